// SPDX-License-Identifier: GPL-2.0-or-later
// Presets in terms of the kernel's generic events, for CPUs where PAPI's table has no row.
#pragma once

#include "events/library.h"

// Fails with -ENOENT if no generic event matches the preset in meaning.
int generic_recipe(int preset, struct recipe *recipe);
