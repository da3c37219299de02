// SPDX-License-Identifier: GPL-2.0-or-later
// The vendors' event names, as the installed perf(1) lists them for this machine.
//
// Its tables follow the kernel, so the agent needs no copy of its own. perf is run only for a name
// that nothing else knows, and what it said is kept.
#pragma once

#include "base/text.h"
#include "host/machine.h"

struct perf_entry {
    char *name;
    char *pmu; // one PMU, or a family
    char *terms;
    char *description; // NULL unless perf_list_load was asked for it
};

struct perf_entries {
    const struct perf_entry *first;
    size_t count;
};

// The entries with that name in any letter case, one for each PMU that has it. They last until the
// next call. perf is not started after `until`. Fails with -ETIME for that or if perf was too slow,
// and otherwise with -ENOENT.
int perf_list_find(const struct machine *machine, const char *name, uint64_t until,
                   struct perf_entries *found, struct text *why);
// For a listing: runs perf now and not again, and keeps the descriptions too.
void perf_list_load(const struct machine *machine);
// All that is known so far, by name.
struct perf_entries perf_list_entries(void);
// If perf was asked and could not help, adds `separator`, the cause and the remedy.
void perf_list_explain(const char *separator, struct text *out);
