// SPDX-License-Identifier: GPL-2.0-or-later
// The workloads of --verify. Each takes some milliseconds on the CPU that the process is pinned to.
#pragma once

#include "verify/workloads/loops.h"
#include "verify/workloads/memory.h"

// The first are the loops, under their own numbers.
enum workload {
    WORKLOAD_COIN = LOOP_COUNT,
    WORKLOAD_SCATTERED_LOADS,
    WORKLOAD_SCATTERED_STORES,
    WORKLOAD_READ_STREAM,
    WORKLOAD_WRITE_STREAM,
    WORKLOAD_PAGES,
    WORKLOAD_FAULTS,
    WORKLOAD_SWITCHES,
    WORKLOAD_TIME,
    WORKLOAD_TICKS,
    WORKLOAD_COUNT
};

const char *workload_name(enum workload workload);
// Whether this processor can run it.
bool workload_available(enum workload workload);
// Does what must come before each run, and must not be counted.
int workload_prepare(enum workload workload, struct memory *memory);
int workload_run(enum workload workload, struct memory *memory, struct work *work);
