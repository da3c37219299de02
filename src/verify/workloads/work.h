// SPDX-License-Identifier: GPL-2.0-or-later
// What a workload of --verify is known to have done.
#pragma once

#include <stdint.h>

enum quantity {
    WORK_INSTRUCTIONS,
    WORK_CYCLES, // the fewest that it can take
    WORK_TAKEN,  // these two are conditional branches
    WORK_NOT_TAKEN,
    WORK_JUMPS,
    WORK_MISPREDICTIONS,
    WORK_LOADS,
    WORK_STORES,

    WORK_DOUBLE_FLOPS, // operations: one for each element, and two if fused
    WORK_SINGLE_FLOPS,
    WORK_ADDITIONS, // these five are floating-point instructions
    WORK_MULTIPLICATIONS,
    WORK_FUSED,
    WORK_DOUBLE_VECTORS,
    WORK_SINGLE_VECTORS,

    WORK_MISSES, // of every level of cache
    WORK_TLB_MISSES,
    WORK_BYTES_READ, // from memory, and not from a cache
    WORK_BYTES_WRITTEN,
    WORK_FAULTS,
    WORK_SWITCHES,
    WORK_NANOSECONDS,
    WORK_TICKS, // of x86's time-stamp counter
    QUANTITY_COUNT
};

// A quantity is 0 both where there was none of it and where it is not known.
struct work {
    uint64_t of[QUANTITY_COUNT];
};
