// SPDX-License-Identifier: GPL-2.0-or-later
// A table of the vendors' event names, parsed from the output of `perf list`.
#pragma once

#include "base/text.h"
#include "host/machine.h"

// One name on one PMU.
struct perf_entry {
    char *name;
    char *pmu;         // one PMU, or a family such as uncore_imc
    char *terms;       // as in "event=0x4,umask=0x1"; NULL if perf lists none
    char *description; // NULL unless descriptions were asked for
    bool confirmed;    // whether `perf stat` has been asked for the code
};

// Sorted by name, then by PMU.
struct perf_table {
    struct perf_entry *entries;
    size_t count;
};

// Parses both forms of the listing, and overwrites the text. Where both have an event, the JSON
// wins. Leaves out the names that sysfs has, and the PMUs that the machine lacks. Fails with -EIO
// for broken JSON. The caller frees the table either way.
int perf_table_parse(struct perf_table *table, const struct machine *machine, struct text *json,
                     struct text *text, bool descriptions);
// The entries with that name in any letter case, as a slice of the table.
struct perf_table perf_table_find(const struct perf_table *table, const char *name);
void perf_table_free(struct perf_table *table);
