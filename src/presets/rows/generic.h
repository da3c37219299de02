// SPDX-License-Identifier: GPL-2.0-or-later
// Presets in terms of the kernel's generic events, for processors where no other table has a row.
#pragma once

#include "presets/recipe.h"

// False if no generic event matches the preset in meaning on that microarchitecture.
bool generic_recipe(struct recipe *recipe, uarch_set uarch, int preset);
