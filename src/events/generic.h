// SPDX-License-Identifier: GPL-2.0-or-later
// Presets in terms of the kernel's generic events, for processors where no other table has a row.
#pragma once

#include "events/recipe.h"

// False if no generic event matches the preset in meaning on that design.
bool generic_recipe(struct recipe *recipe, design_set design, int preset);
