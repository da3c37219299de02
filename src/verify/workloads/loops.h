// SPDX-License-Identifier: GPL-2.0-or-later
// Loops in assembly language, so that what they execute does not depend on the compiler.
#pragma once

#include <stdbool.h>

#include "verify/workloads/work.h"

enum loop {
    LOOP_MIXED,  // branches, loads and stores, all predictable and within the first cache
    LOOP_CHAIN,  // additions that each wait for the one before
    LOOP_SCALAR, // this and the rest are floating point, in both precisions
    LOOP_128,
    LOOP_FUSED,
    LOOP_256,
    LOOP_512,
    LOOP_SVE,
    LOOP_COUNT
};

// Whether this processor can run it. Only x86-64, arm64 and POWER can run any.
bool loop_available(enum loop loop);
struct work loop_run(enum loop loop, uint64_t iterations);
