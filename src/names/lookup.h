// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the natives that a user's name stands for, wherever that name is known.
//
// The kernel's events, raw codes and libpfm4's tables come first, then tracepoints, the aliases
// in sysfs, and the tables of the installed perf.
#pragma once

#include "names/native.h"

// Returns their number, which is above 1 only on a hybrid processor. perf is not started after
// `perf_until`. -ETIME may pass, and -ENODEV or -ENOENT when a module is loaded.
int lookup_natives(const struct machine *machine, const char *name, uint64_t perf_until,
                   struct native found[CORES_MAX], struct text *why);
