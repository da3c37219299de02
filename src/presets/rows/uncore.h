// SPDX-License-Identifier: GPL-2.0-or-later
// The portable events that PMUs outside the cores count: clocks, memory traffic and energy.
#pragma once

#include "presets/recipe.h"

// `number` is a portable event's. False if that PMU does not count it.
bool uncore_recipe(struct recipe *recipe, const struct machine *machine, const struct pmu *pmu,
                   unsigned number);
// Says why no PMU has a recipe.
void uncore_explain(const struct machine *machine, unsigned number, struct text *why);
