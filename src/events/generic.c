// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/generic.h"

#include <errno.h>
#include <stdio.h>

#include "events/presets.h"

enum { GENERIC_TERMS = 3 };

// The level-2 and level-3 presets are absent on purpose. The kernel's "last level" and
// cache-misses mean level 1, 2 or 3 depending on the processor, and it does not say which.
static const struct {
    const char *events[GENERIC_TERMS];
    bool subtracts;
} rows[PRESET_COUNT] = {
    [PRESET_TOT_INS] = {.events = {"instructions"}},
    [PRESET_TOT_CYC] = {.events = {"cpu-cycles"}},
    [PRESET_REF_CYC] = {.events = {"ref-cycles"}},
    [PRESET_RES_STL] = {.events = {"stalled-cycles-backend"}},
    [PRESET_BR_INS] = {.events = {"branch-instructions"}},
    [PRESET_BR_MSP] = {.events = {"branch-misses"}},
    [PRESET_L1_DCR] = {.events = {"l1-dcache-loads"}},
    [PRESET_L1_DCW] = {.events = {"l1-dcache-stores"}},
    [PRESET_L1_DCA] = {.events = {"l1-dcache-loads", "l1-dcache-stores"}},
    [PRESET_L1_LDM] = {.events = {"l1-dcache-load-misses"}},
    [PRESET_L1_STM] = {.events = {"l1-dcache-store-misses"}},
    [PRESET_L1_DCM] = {.events = {"l1-dcache-load-misses", "l1-dcache-store-misses"}},
    [PRESET_PRF_DM] = {.events = {"l1-dcache-prefetch-misses"}},
    [PRESET_L1_ICR] = {.events = {"l1-icache-loads"}},
    [PRESET_L1_ICA] = {.events = {"l1-icache-loads"}},
    [PRESET_L1_ICM] = {.events = {"l1-icache-load-misses"}},
    [PRESET_L1_ICH] = {.events = {"l1-icache-loads", "l1-icache-load-misses"}, .subtracts = true},
    [PRESET_L1_TCR] = {.events = {"l1-dcache-loads", "l1-icache-loads"}},
    [PRESET_L1_TCA] = {.events = {"l1-dcache-loads", "l1-dcache-stores", "l1-icache-loads"}},
    [PRESET_L1_TCM] = {.events = {"l1-dcache-load-misses", "l1-dcache-store-misses",
                                  "l1-icache-load-misses"}},
    [PRESET_TLB_IM] = {.events = {"itlb-load-misses"}},
    [PRESET_TLB_DM] = {.events = {"dtlb-load-misses", "dtlb-store-misses"}},
    [PRESET_TLB_TL] = {.events = {"dtlb-load-misses", "dtlb-store-misses", "itlb-load-misses"}},
};

int generic_recipe(int preset, struct recipe *recipe)
{
    size_t terms = 0;

    for (; terms < GENERIC_TERMS && rows[preset].events[terms]; terms++)
        snprintf(recipe->names[terms], sizeof recipe->names[terms], "%s",
                 rows[preset].events[terms]);
    if (!terms)
        return -ENOENT;
    return formula_parse(&recipe->formula, rows[preset].subtracts ? "DERIVED_SUB" : "DERIVED_ADD",
                         "", terms);
}
