// SPDX-License-Identifier: GPL-2.0-or-later
// A model of the kernel's perf events over a PMU with known rates and a clock that tests move.
//
// Calls return what the system calls would, with errors as negative numbers.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { PMU_CPUS = 1024, BOARD_SCRIPT = 16 << 20 };

// Memory shared with the test: see qa/harness/sim.py.
struct board {
    uint64_t script_length; // the test appends commands; the rest is written here
    uint64_t mapped;        // counter pages of CPUs
    uint64_t misplaced;     // raw codes opened on the wrong kind of core
    uint64_t descriptors[PMU_CPUS], opens[PMU_CPUS], reads[PMU_CPUS];
    char script[BOARD_SCRIPT];
};

struct pmu_cpu {
    bool offline;
    uint32_t type;  // of its PMU
    unsigned held;  // counters that something else has pinned
    unsigned taken; // counters that something else takes only from groups that rotate
    int open_error, start_error, read_error;
    unsigned reads_to_fail; // the next so many give EIO
    bool short_reads;
    bool deaf;                 // no member that joins a running group is ever scheduled
    struct pmu_event **events; // in the order of opening
    size_t count;
    uint64_t ticks; // the time for which its groups have rotated
};

// Overrides an event's rate. A negative one makes the PMU refuse the event.
struct pmu_rule {
    uint32_t type;
    uint64_t config;
    int64_t rate;
    bool exact; // holds for one config1 only, and then comes before the others
    uint64_t config1;
};

extern struct pmu {
    struct board *board;
    uint64_t now, slept, open_cost, read_cost, seed;
    unsigned counters;
    struct pmu_cpu cpus[PMU_CPUS + 1]; // the last holds events that follow a process
    struct pmu_rule *rules;
    size_t rule_count;
} pmu;

struct pmu_event {
    struct perf_event_attr attr;
    int cpu;
    struct pmu_event *leader; // itself, if it leads
    unsigned references;
    pid_t opener;
    bool on, evicted, dead;
    bool waits; // has joined a running group, which has not been rescheduled since
    uint64_t count, thousandths, enabled, running;
};

int pmu_open(const struct perf_event_attr *attr, int pid, int cpu, struct pmu_event *leader,
             struct pmu_event **opened);
void pmu_close(struct pmu_event *event);
int pmu_ioctl(struct pmu_event *event, unsigned long request);
long pmu_read(struct pmu_event *event, void *buffer, size_t size);
void pmu_advance(uint64_t nanoseconds);
// Kills the CPU's counters, as going offline does.
void pmu_unplug(int cpu);
// Evicts the pinned groups that no longer fit.
void pmu_repin(int cpu);

// Carries out the commands that the test has added since the last call.
void script_catch_up(void);
