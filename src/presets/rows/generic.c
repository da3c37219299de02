// SPDX-License-Identifier: GPL-2.0-or-later
// A generic event's name does not say what it counts: each driver maps it to what its processor
// has. The rows follow those maps (Linux 6.1 and 6.12: arch/x86/events/*/core.c,
// drivers/perf/arm_pmuv3.c, arch/powerpc/perf), with the vendors' descriptions of the events.
//
// The level-2 and level-3 presets are absent on purpose. The kernel's "last level" and
// cache-misses mean level 1, 2 or 3 depending on the processor, and it does not say which.
#include "presets/rows/generic.h"

#include "base/alloc.h"
#include "presets/presets.h"

#define LOADS NAME(1, "l1-dcache-loads")
#define STORES NAME(1, "l1-dcache-stores")
#define LOAD_MISSES NAME(1, "l1-dcache-load-misses")
#define STORE_MISSES NAME(1, "l1-dcache-store-misses")
#define FETCHES NAME(1, "l1-icache-loads")
#define FETCH_MISSES NAME(1, "l1-icache-load-misses")
#define DTLB_LOAD_MISSES NAME(1, "dtlb-load-misses")
#define DTLB_STORE_MISSES NAME(1, "dtlb-store-misses")
#define ITLB_MISSES NAME(1, "itlb-load-misses")

// Where the "load" events count stores as well.
#define ARM_MERGED (ANY_ARMV8 & ~CORTEX_A57)
#define ALL_ACCESSES (BEFORE_ZEN | ARM_MERGED)
#define ALL_MISSES (SANDY_BRIDGE | SKYLAKE | ICE_LAKE | BEFORE_ZEN | ARM_MERGED)
#define ALL_DTLB_MISSES (BEFORE_ZEN | ARM_MERGED | ANY_POWER)
// Where a "load" event counts loads alone if the PMU takes the "store" event beside it.
#define STORES_APART (ANY_INTEL | CORTEX_A57)
// Zen's events for the instruction cache miscount, and POWER's "loads" are hits.
#define TRUE_FETCHES (ANY_INTEL | BEFORE_ZEN | ANY_ARMV8)
// Some Atoms are given a code for itlb-load-misses that Intel does not list for them.
#define INTEL_ITLB                                                                                 \
    (ANY_INTEL & ~(GRACEMONT | CRESTMONT | SIERRA_FOREST | CLEARWATER_FOREST | OTHER_INTEL))

static const struct row rows[] = {
    {ANY_UARCH, PRESET_TOT_INS, {NAME(1, "instructions")}},
    {ANY_UARCH, PRESET_TOT_CYC, {NAME(1, "cpu-cycles")}},
    {ANY_UARCH, PRESET_REF_CYC, {NAME(1, "ref-cycles")}},
    {ANY_UARCH, PRESET_BR_INS, {NAME(1, "branch-instructions")}},
    {ANY_UARCH, PRESET_BR_MSP, {NAME(1, "branch-misses")}},
    // Kernels before March 2024 open an event for this that Zen 2 and later lack.
    {BEFORE_ZEN | ANY_ARMV8 | ANY_POWER, PRESET_RES_STL, {NAME(1, "stalled-cycles-backend")}},

    {ANY_INTEL | ANY_POWER, PRESET_L1_DCR, {LOADS}},
    {STORES_APART, PRESET_L1_DCW, {STORES}},
    {STORES_APART, PRESET_L1_DCA, {LOADS, STORES}},
    {ALL_ACCESSES, PRESET_L1_DCA, {LOADS}},
    {GOLDEN_COVE | SAPPHIRE_RAPIDS | GRANITE_RAPIDS | LION_COVE | ANY_POWER,
     PRESET_L1_LDM,
     {LOAD_MISSES}},
    {CORTEX_A57 | ANY_POWER, PRESET_L1_STM, {STORE_MISSES}},
    {CORTEX_A57 | ANY_POWER, PRESET_L1_DCM, {LOAD_MISSES, STORE_MISSES}},
    {ALL_MISSES | ANY_ZEN, PRESET_L1_DCM, {LOAD_MISSES}},
    {ANY_INTEL, PRESET_PRF_DM, {NAME(1, "l1-dcache-prefetch-misses")}},

    {TRUE_FETCHES, PRESET_L1_ICR, {FETCHES}},
    {TRUE_FETCHES, PRESET_L1_ICA, {FETCHES}},
    {TRUE_FETCHES | ANY_POWER, PRESET_L1_ICM, {FETCH_MISSES}},
    {TRUE_FETCHES, PRESET_L1_ICH, {FETCHES, NAME(-1, "l1-icache-load-misses")}},
    {ANY_POWER, PRESET_L1_ICH, {FETCHES}},

    {ANY_INTEL, PRESET_L1_TCR, {LOADS, FETCHES}},
    {STORES_APART, PRESET_L1_TCA, {LOADS, STORES, FETCHES}},
    {ALL_ACCESSES, PRESET_L1_TCA, {LOADS, FETCHES}},
    {CORTEX_A57 | ANY_POWER, PRESET_L1_TCM, {LOAD_MISSES, STORE_MISSES, FETCH_MISSES}},
    {ALL_MISSES, PRESET_L1_TCM, {LOAD_MISSES, FETCH_MISSES}},

    {INTEL_ITLB | BEFORE_ZEN | ANY_ZEN | ANY_ARMV8 | ANY_POWER, PRESET_TLB_IM, {ITLB_MISSES}},
    {STORES_APART, PRESET_TLB_DM, {DTLB_LOAD_MISSES, DTLB_STORE_MISSES}},
    {ALL_DTLB_MISSES | ANY_ZEN, PRESET_TLB_DM, {DTLB_LOAD_MISSES}},
    {INTEL_ITLB | CORTEX_A57, PRESET_TLB_TL, {DTLB_LOAD_MISSES, DTLB_STORE_MISSES, ITLB_MISSES}},
    // Not on Zen: these count walks there, and the other tables' TLB_DM and TLB_IM level-1 misses.
    {ALL_DTLB_MISSES, PRESET_TLB_TL, {DTLB_LOAD_MISSES, ITLB_MISSES}},
};

bool generic_recipe(struct recipe *recipe, uarch_set uarch, int preset)
{
    return recipe_find(recipe, rows, COUNT_OF(rows), uarch, (unsigned)preset);
}
