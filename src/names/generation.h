// SPDX-License-Identifier: GPL-2.0-or-later
// AMD's generations that share a CPUID family with an older one, and so are mistaken for it.
#pragma once

#include "host/processor.h"

struct generation {
    const char *witness;     // a name that perf's table for it has, and the older one's lacks
    const char *older_table; // libpfm4's table for the older one
};

// NULL for a processor that cannot be mistaken.
const struct generation *generation_of(const struct processor *processor);
