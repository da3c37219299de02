// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel's own events, software and generic hardware ones, under the names of perf(1).
//
// They are listed here because they open whatever tables libpfm4 has loaded.
#pragma once

#include <stddef.h>

#include "names/encoding.h"

#define KERNEL_PMU "perf::"

struct kernel_event {
    const char *name, *alias;
    const char *papi_name; // libpfm4's
    uint32_t type;
    uint64_t config;
};

extern const struct kernel_event kernel_events[];
extern const size_t kernel_event_count;

// Takes any of perf's names for it or libpfm4's, in any letter case and with or without perf::.
const struct kernel_event *kernel_event_find(const char *name);
const struct kernel_event *kernel_event_encoded(const struct encoding *encoding);
