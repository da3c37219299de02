// SPDX-License-Identifier: GPL-2.0-or-later
// Rows of PAPI's tables that count something else than their preset's description says.
#pragma once

#include "presets/recipe.h"

// What is wrong with PAPI's recipe for the preset, to follow "PAPI's row"; NULL if nothing known.
const char *errata_find(const struct recipe *recipe, uarch_set uarch, int preset);
