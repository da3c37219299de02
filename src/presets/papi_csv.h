// SPDX-License-Identifier: GPL-2.0-or-later
// The file papi_events.csv, which PAPI installs: the same table as is built into libpapi.
#pragma once

#include "presets/recipe.h"

// Picks the lines of one processor, which has libpfm4's name, out of the whole file.
void papi_csv_select(struct text *rows, const char *file, const char *processor);
// Fails with -ENOENT if those lines lack the preset, and with -EINVAL if it is not a sum.
int papi_csv_recipe(struct recipe *recipe, const char *rows, int preset);
