// SPDX-License-Identifier: GPL-2.0-or-later
// What each event should count on which workloads, and within what bounds.
#pragma once

#include <stddef.h>

#include "verify/workloads/workloads.h"

// In percent of what is expected.
struct bounds {
    unsigned low, high;
};

struct expectation {
    const char *event;   // its name in the catalog
    unsigned quantities; // a bit for each of those whose sum it counts
    unsigned workloads;  // a bit for each that it is checked on
    struct bounds bounds;
};

// What an event should count in one run of a workload.
struct range {
    uint64_t expected, low, high;
};

extern const struct expectation expectations[];
extern const size_t expectation_count;

// NULL if no workload has a known count of the event.
const struct expectation *expectation_find(const char *event);
// Whether the event is checked on the workload, and this processor can run that.
bool expectation_uses(const struct expectation *expectation, enum workload workload);
struct range expectation_range(const struct expectation *expectation, const struct work *work);
