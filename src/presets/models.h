// SPDX-License-Identifier: GPL-2.0-or-later
// The processors that are known by model. Every table of definitions names them by these bits.
#pragma once

#include <stdint.h>

#include "host/machine.h"

// A set of microarchitectures, one bit each. Two share a bit unless some table tells them apart.
typedef uint64_t uarch_set;

#define UNKNOWN_UARCH (UINT64_C(1) << 0)
#define ANY_POWER (UINT64_C(1) << 1)

#define OTHER_INTEL (UINT64_C(1) << 8)
#define SANDY_BRIDGE (UINT64_C(1) << 9) // to Broadwell
#define SKYLAKE (UINT64_C(1) << 10)     // to Cascade and Comet Lake
#define ICE_LAKE (UINT64_C(1) << 11)    // to Tiger and Rocket Lake
#define GOLDEN_COVE (UINT64_C(1) << 12) // in clients, to Meteor Lake
#define SAPPHIRE_RAPIDS (UINT64_C(1) << 13)
#define GRANITE_RAPIDS (UINT64_C(1) << 14)
#define LION_COVE (UINT64_C(1) << 15)
#define TREMONT (UINT64_C(1) << 16)
#define GRACEMONT (UINT64_C(1) << 17)
#define CRESTMONT (UINT64_C(1) << 18)
#define SKYMONT (UINT64_C(1) << 19)
#define SIERRA_FOREST (UINT64_C(1) << 20)
#define CLEARWATER_FOREST (UINT64_C(1) << 21)
// Sapphire Rapids or later under a kernel that does not know it. Such a kernel puts events on
// counters that cannot count them.
#define BARE_RAPIDS (UINT64_C(1) << 22)

#define BEFORE_ZEN (UINT64_C(1) << 32)
#define ZEN_1 (UINT64_C(1) << 33)
#define ZEN_2 (UINT64_C(1) << 34)
#define ZEN_3 (UINT64_C(1) << 35)
#define ZEN_4 (UINT64_C(1) << 36)
#define ZEN_5 (UINT64_C(1) << 37)

#define OTHER_ARMV8 (UINT64_C(1) << 48)
#define CORTEX_A57 (UINT64_C(1) << 49) // and others whose driver may count loads and stores apart
#define NEOVERSE_N1 (UINT64_C(1) << 50)
#define EARLY_N2 (UINT64_C(1) << 51) // r0p0 to r0p2, which count one stalled slot too many a cycle
#define NEOVERSE_N2 (UINT64_C(1) << 52)
#define NEOVERSE_N3 (UINT64_C(1) << 53)
#define NEOVERSE_V1 (UINT64_C(1) << 54)
#define NEOVERSE_V2 (UINT64_C(1) << 55)
#define NEOVERSE_V3 (UINT64_C(1) << 56)

#define ANY_INTEL (BEFORE_ZEN - OTHER_INTEL)
#define ANY_ZEN (OTHER_ARMV8 - ZEN_1)
#define ANY_ARMV8 (0 - OTHER_ARMV8)
#define ANY_UARCH UINT64_MAX

struct model {
    const char *name; // NULL unless the very model is known
    uarch_set uarch;
};

// The model of a core PMU's CPUs; for any other PMU, that of the machine.
struct model model_of(const struct machine *machine, const struct pmu *pmu);
// The PMU tells the kinds of core of Intel's hybrids apart.
struct model model_find(const struct processor *processor, const struct pmu *pmu);
