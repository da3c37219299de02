// SPDX-License-Identifier: GPL-2.0-or-later
// The vendors' event names, as the installed perf(1) knows them for this machine.
//
// perf's tables are updated with the kernel, so the agent ships no copy. perf is run only for a
// name that no other source knows, and its answers are cached.
#pragma once

#include "base/text.h"
#include "names/perf_table.h"

// Finds the entries with that name in any letter case, one for each PMU or family that has it. They
// are valid until the next call. perf is not started after `deadline`. Fails with -ETIME for that
// or if perf was too slow, and otherwise with -ENOENT and nothing in `why`.
int perf_list_find(const struct machine *machine, const char *name, uint64_t deadline,
                   struct perf_table *found, struct text *why);
// Adds the terms that `perf stat` opens for that name on that PMU. Fails as perf_list_find, or with
// -EIO if the listed terms may be incomplete and perf does not confirm them.
int perf_list_terms(const struct machine *machine, const struct pmu *pmu, const char *name,
                    uint64_t deadline, struct text *terms, struct text *why);
// For --list: runs perf now and never again, and keeps the descriptions too.
void perf_list_load(const struct machine *machine);
// All names that are cached. Their terms may be incomplete.
struct perf_table perf_list_entries(void);
// If perf was run and gave no names, adds `separator`, the cause and the remedy.
void perf_list_explain(const char *separator, struct text *out);
