// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/generation.h"

#include <string.h>

static const struct generation zen4 = {"de_no_dispatch_per_slot.no_ops_from_frontend",
                                       "amd64_fam19h_zen3"};
static const struct generation zen6 = {"ex_ret_brn_cond_misp", "amd64_fam1ah_zen5"};

// Whether the model's first hexadecimal digit is one of those.
static bool among(const struct processor *processor, const char *digits)
{
    return strchr(digits, "0123456789abcdef"[processor->model >> 4 & 0xf]) != NULL;
}

// The models of Zen 3 and Zen 5 are those of perf's pmu-events/arch/x86/mapfile.csv.
const struct generation *generation_of(const struct processor *processor)
{
    if (processor->vendor != VENDOR_AMD)
        return NULL;
    if (processor->family == 0x19 && !among(processor, "0245"))
        return &zen4;
    if (processor->family == 0x1a && !among(processor, "012467"))
        return &zen6;
    return NULL;
}
