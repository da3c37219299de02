// SPDX-License-Identifier: GPL-2.0-or-later
// Names in perf's syntax, PMU/TERMS/MODIFIERS, for one PMU or for all the units of a family.
#pragma once

#include "names/perf_terms.h"

// Returns 1, and a native for native_finish. Fails with -ENODEV if the machine has no such PMU.
int perf_syntax_resolve(const struct machine *machine, const char *name, uint64_t perf_until,
                        struct native *native, struct text *why);
