// SPDX-License-Identifier: GPL-2.0-or-later
// What stands between the slashes of perf's syntax, as in event=0xd1,umask=0x20, and its code.
#pragma once

#include "names/native.h"

// For `perf_until`, which is otherwise the time after which perf must not be started.
#define WITHOUT_PERF 0

// Gives the native its encoding on that PMU, its scale and its unit. Its name becomes the terms in
// a standard form, which needs sysfs alone to be encoded again.
int perf_terms_encode(const struct machine *machine, const struct pmu *pmu, const char *terms,
                      uint64_t perf_until, struct native *native, struct text *why);
