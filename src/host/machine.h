// SPDX-License-Identifier: GPL-2.0-or-later
// This machine: which CPUs can exist, which are online, and its PMUs.
#pragma once

#include "host/pmu.h"
#include "host/topology.h"

// The most kinds of core on one processor.
enum { CORES_MAX = 4 };

struct machine {
    struct cpuset possible, online;
    struct cpuset allowed; // the possible CPUs that the agent may touch
    int cpu_limit;         // above every possible CPU
    struct processor processor;

    // The list only grows, and a PMU keeps its address. One that has gone is left with no CPUs.
    struct pmu **pmus;
    size_t pmu_count;
    struct pmu *software;
    // In the order of their types. There is one even without counters, and more only if hybrid.
    struct pmu *cores[CORES_MAX];
    int core_count;

    struct known_topology *topologies; // by CPU
    int *sockets;                      // by CPU, for each that has read an uncore PMU; otherwise -1
    unsigned revision;                 // grows when CPUs or PMUs come or go
};

// For both, `only` limits the allowed CPUs, unless NULL.
int machine_scan(struct machine *machine, const struct cpuset *only);
void machine_allow(struct machine *machine, const struct cpuset *only);
void machine_free(struct machine *machine);
// Looks again at which CPUs are online, and which of them each PMU is opened on.
void machine_rescan(struct machine *machine);
// Whether the online CPUs are no longer those of the last scan.
bool machine_outdated(const struct machine *machine);
// Whether the CPU is offline now, whatever the last scan found.
bool machine_has_lost(const struct machine *machine, int cpu);
// Takes in the PMUs of modules that were loaded since. Returns whether there were any.
bool machine_rescan_pmus(struct machine *machine);

bool machine_hybrid(const struct machine *machine);
// NULL on a hybrid processor that has not said yet what kind of core the CPU is.
const struct pmu *machine_core_of(const struct machine *machine, int cpu);
// An online, allowed CPU on which the PMU is opened; -1 if there is none.
int machine_sample_cpu(const struct machine *machine, const struct pmu *pmu);
// The socket of a CPU that reads an uncore PMU, even if it has gone offline since.
int machine_socket_of_reader(const struct machine *machine, int cpu);
struct topology machine_topology(struct machine *machine, int cpu);
// kernel.perf_event_paranoid; INT_MIN on a kernel without perf events.
int machine_paranoia(void);
