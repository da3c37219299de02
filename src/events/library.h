// SPDX-License-Identifier: GPL-2.0-or-later
// libpapi as a source of knowledge: whether it works here, and what it says of each preset.
#pragma once

#include <stdbool.h>

#include "base/text.h"
#include "events/recipe.h"

enum library_status {
    LIBRARY_READY,
    LIBRARY_NO_PRESETS,  // it knows the CPU, but has no table for it
    LIBRARY_UNKNOWN_CPU, // this and the following switch its event sets off
    LIBRARY_PARANOID,
    LIBRARY_BROKEN,
};

// Starts libpapi and libpfm4. Unless root does this, libpapi cannot count kernel mode.
void library_open(void);
enum library_status library_status(void);
// Says what the status costs and how to lift it; nothing for LIBRARY_READY.
void library_explain(struct text *out);
// The index of its perf_event component; -1 if that is off.
int library_component(void);
void library_version(struct text *out);

// Whether PAPI's table for this processor is at hand, in libpapi or as its installed file.
bool library_has_table(void);
// Fails with -ENOENT if the table has no such row, and with -EINVAL if it is not a sum.
int library_recipe(struct recipe *recipe, int preset);
void library_describe(int preset, struct text *out);
void library_category(int preset, struct text *out);
