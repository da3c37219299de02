// SPDX-License-Identifier: GPL-2.0-or-later
// The values of events. Each function reads the CPUs that it needs, once in a round.
#pragma once

#include "counting/counting.h"

struct event_times {
    uint64_t enabled, running;
};

// Starts a round: what is asked for next is read afresh.
void totals_begin(struct counting *counting);
// These two return false where there is no value.
bool totals_on_cpu(struct counting *counting, const struct event *event, int cpu, uint64_t *value);
bool totals_overall(struct counting *counting, const struct event *event, uint64_t *value);
struct event_times totals_times(struct counting *counting, const struct event *event);
void totals_reset(struct counting *counting, const struct event *event, const struct cpuset *cpus);

// These read no counter.
unsigned totals_cpus(const struct counting *counting, const struct event *event);
// NULL if no engine counts the event.
const char *totals_engines(const struct counting *counting, const struct event *event);
