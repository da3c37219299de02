// SPDX-License-Identifier: GPL-2.0-or-later
// Asking the kernel what it can count, by opening counters and closing them again.
//
// These are never started, so they neither take a counter nor mind who holds one.
#pragma once

#include "engine/meter.h"

// One core event that is kept open between trials. Intel's driver sets up buffers for every CPU
// when the first is opened, and frees them when the last is closed. Zeroed, it holds nothing.
struct reservation {
    bool held;
    int fd;
};

// Whether an idle PMU could count the whole request at once. Fails as perf_event_open does.
int trial_together(const struct request *request);
// The same for one definition.
int trial_definition(const struct definition *definition, int cpu, struct reservation *reservation);
// Whether this process may count on the CPU at all.
int trial_permission(int cpu);
// How many hardware counters the CPU has, or an error if the kernel could not be asked.
int trial_counters(const struct machine *machine, const struct pmu *pmu, int cpu,
                   struct reservation *reservation);
void trial_release(struct reservation *reservation);
