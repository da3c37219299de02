// SPDX-License-Identifier: GPL-2.0-or-later
// The CPUs of this machine: which can exist, which are online, and of what kind each is.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cpuset.h"

enum { KINDS_MAX = 4, KIND_UNKNOWN = -1 };

// CPUs with the same PMU. Only a hybrid processor has more than one kind.
struct core_kind {
    char name[64]; // the kernel's name for the PMU, such as cpu_atom; empty unless hybrid
    uint32_t type; // its perf_event type
    struct cpuset cpus;
};

struct cpu_place {
    bool known;
    int core, socket, numa_node; // each -1 where the kernel does not say
};

struct machine {
    struct cpuset possible, online;
    struct cpuset allowed; // the possible CPUs that the agent may touch
    int cpu_limit;         // above every possible CPU
    struct core_kind kinds[KINDS_MAX];
    int kind_count;
    struct cpu_place *places; // by CPU, looked up when first asked for
    unsigned revision;        // grows when CPUs come or go
};

// `only` limits the allowed CPUs, unless NULL.
int machine_scan(struct machine *machine, const struct cpuset *only);
void machine_rescan(struct machine *machine);
void machine_free(struct machine *machine);
bool machine_hybrid(const struct machine *machine);
int machine_kind_of(const struct machine *machine, int cpu);
// An online, allowed CPU of that kind, or of any for KIND_UNKNOWN; -1 if there is none.
int machine_sample_cpu(const struct machine *machine, int kind);
struct cpu_place machine_place(struct machine *machine, int cpu);
// kernel.perf_event_paranoid; INT_MIN on a kernel without perf events.
int machine_paranoia(void);
