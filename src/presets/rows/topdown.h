// SPDX-License-Identifier: GPL-2.0-or-later
// Level 1 of top-down analysis: how each microarchitecture's pipeline slots divide into four
// shares.
#pragma once

#include "presets/recipe.h"

// `number` is a portable event's. False where that cannot be counted rightly.
bool topdown_recipe(struct recipe *recipe, const struct machine *machine, const struct pmu *pmu,
                    unsigned number);
// Says why the machine's first kind of core has no recipe.
void topdown_explain(const struct machine *machine, struct text *why);
