// SPDX-License-Identifier: GPL-2.0-or-later
// libpfm4's tables of native events. Names must have been through modifiers_split first.
#pragma once

#include "base/text.h"
#include "events/encoding.h"

#define TABLES_NO_TRACEPOINTS "tracepoints are refused; count them with pmdabpftrace"
#define TABLES_NO_PMU "the kernel has no PMU for it: its module is not loaded, or this is a VM"

enum { TABLES_MAX = 8 };

struct table_entry {
    const char *table, *event;
    const char *mask; // NULL for the event itself
    const char *description;
};

struct table_code {
    struct encoding encoding;
    struct text spelling; // with table, unit masks and no idle modifier
    bool uncore;
    bool corrected; // libpfm4 itself, and so libpapi, would encode that spelling wrongly
};

typedef void table_visitor(const struct table_entry *entry, void *context);

// The tables of this machine's cores, the architectural one last. Returns their number.
size_t tables_present(const char *names[TABLES_MAX]);
// Whether the table that `name` starts with holds for every kind of core.
bool table_is_architectural(const char *name);
// Visits the events of those tables, each followed by its unit masks if `masks`.
void tables_walk(bool masks, table_visitor *visit, void *context);
// The same, with the masks, for the tables of shared units. Of several alike, it takes the first.
void tables_walk_uncore(table_visitor *visit, void *context);
// Fails with -ENOENT, and nothing in `why`, if no table has the event. The caller frees the
// spelling either way.
int tables_encode(const char *name, struct table_code *code, struct text *why);
