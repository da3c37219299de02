// SPDX-License-Identifier: GPL-2.0-or-later
// Counts one event over one run of a workload, by the calls that a store and a fetch make.
#pragma once

#include "service/service.h"
#include "verify/cases.h"

struct measurement {
    struct range range;
    uint64_t counted;
    // Counters count for a whole CPU or machine, so other tasks' work spoils a measurement.
    bool disturbed;
};

// Pins this process to the subject's CPU, and counts the subject there instead of the one before.
int measure_begin(struct service *service, const struct verify_case *subject, struct text *why);
// Fails if the event had no value, or was not on a counter throughout.
int measure_run(struct service *service, const struct verify_case *subject, enum workload workload,
                struct memory *memory, struct measurement *measurement, struct text *why);
