// SPDX-License-Identifier: GPL-2.0-or-later
#include "presets/presets.h"

#include <papi.h>

#include "base/alloc.h"
#include "base/word.h"

static const char *const names[] = {
#define PRESET(item, name) [item] = #name,
#include "presets/presets.def"
#undef PRESET
};

static const int papi_codes[] = {
#define PRESET(item, name) [item] = PAPI_##name,
#include "presets/presets.def"
#undef PRESET
};

const char *preset_name(int preset)
{
    return names[preset];
}

int preset_papi_code(int preset)
{
    return papi_codes[preset];
}

const char *preset_unprefixed(const char *name)
{
    static const char *const prefixes[] = {"papi.percpu.", "papi.persocket.", "papi.percgroup.",
                                           "papi.", "papi_"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *rest = word_after(name, prefixes[i]);

        if (rest)
            return rest;
    }
    return name;
}

int preset_find(const char *name)
{
    return word_choose(preset_unprefixed(name), names, PRESET_COUNT);
}
