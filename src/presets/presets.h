// SPDX-License-Identifier: GPL-2.0-or-later
// PAPI's presets by number. A preset's number is the item of its PMIDs.
#pragma once

enum {
#define PRESET(item, name) PRESET_##name = (item),
#include "presets/presets.def"
#undef PRESET
    PRESET_COUNT
};

const char *preset_name(int preset);
int preset_papi_code(int preset);
// What follows a leading PAPI_, papi. or papi.percpu.; all of `name` if none leads.
const char *preset_unprefixed(const char *name);
// Takes any letter case and prefix; -1 if there is no such preset.
int preset_find(const char *name);
