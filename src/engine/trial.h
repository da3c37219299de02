// SPDX-License-Identifier: GPL-2.0-or-later
// Asking the kernel what it can count, by opening counters and closing them again.
//
// These are never started, so they neither take a counter nor mind who holds one.
#pragma once

#include "engine/meter.h"

// Whether an idle PMU could count the whole request at once. Fails as perf_event_open does.
int trial_together(const struct request *request);
// Whether this process may count on the CPU at all.
int trial_permission(int cpu);
// How many hardware counters the CPU has, or an error if the kernel could not be asked.
int trial_counters(const struct machine *machine, int kind, int cpu);
