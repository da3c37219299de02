// SPDX-License-Identifier: GPL-2.0-or-later
// Names that libpfm4 encodes as something other than the vendor says.
#pragma once

#include "base/text.h"
#include "names/encoding.h"

struct correction {
    const char *tables;       // libpfm4's, between spaces
    const char *name;         // EVENT or EVENT:MASK
    uint64_t config, config1; // the right ones; both 0 if the vendor lists no such event
};

// Whether libpfm4's full spelling is that of an uncore PMU's event with a wrong code.
bool correction_disputed(const char *papi_name);
// The correction for that event of that table, if its unit mask is among those in `spelling`.
const struct correction *correction_find(const char *table, const char *event,
                                         const char *papi_name);
// `wrong` is what libpfm4 makes of the correction's name alone. Returns 1 if it has corrected the
// encoding, 0 if this libpfm4 is right, and an error if it cannot be put right.
int correction_apply(const struct correction *correction, const struct encoding *wrong,
                     struct encoding *encoding, struct text *why);
