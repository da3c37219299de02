// SPDX-License-Identifier: GPL-2.0-or-later
// What is wanted of each PMU at each CPU, paused or not. It opens nothing that counts.
#pragma once

#include "selection/probe.h"
#include "selection/wanted.h"

struct plan {
    struct request request;
    struct event *events[SELECTED_MAX]; // one for each entry of the request
    struct entry entries[SELECTED_MAX];

    // Events that an uncore PMU should count and cannot: it refuses them, or its reader CPU is not
    // allowed. Their totals would lack that unit.
    struct event *lacking[SELECTED_MAX];
    size_t lacking_count;
};

// Returns 0 to go on.
typedef int plan_visitor(const struct plan *plan, void *context);

// A CPU's kernel events are counted with those of its core PMU, so either gives the same plan.
void plan_make(struct plan *plan, const struct wanted *wanted, struct probe *probe,
               const struct pmu *pmu, int cpu);
// Visits each plan that is not empty, one PMU after another. Returns what stopped it, or 0.
int plan_each(const struct wanted *wanted, struct probe *probe, plan_visitor *visit, void *context);
