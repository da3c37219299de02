// SPDX-License-Identifier: GPL-2.0-or-later
// libpfm4's tables of native events. Names must have been through modifiers_split first.
#pragma once

#include "base/text.h"
#include "names/encoding.h"

#define MESSAGE_NO_PMU "the kernel has no PMU for it: its module is not loaded, or this is a VM"

enum { LIBPFM_TABLES_MAX = 8 };

struct libpfm_entry {
    const char *table, *event;
    const char *mask; // NULL for the event itself
    const char *description;
};

struct libpfm_code {
    struct encoding encoding;
    struct text papi_name; // with table and unit masks, and without modifiers that change nothing
    bool uncore;
    bool corrected; // libpfm4 itself, and so libpapi, would encode that spelling wrongly
};

typedef void libpfm_visitor(const struct libpfm_entry *entry, void *context);

// The tables of this machine's cores, the architectural one last. Returns their number.
size_t libpfm_tables(const char *names[LIBPFM_TABLES_MAX]);
// Whether the table that `name` starts with holds for every kind of core.
bool libpfm_is_architectural(const char *name);
// Visits the events of those tables, each followed by its unit masks if `masks`.
void libpfm_walk(bool masks, libpfm_visitor *visit, void *context);
// The same, with the masks, for the uncore tables. Of several identical ones, it visits the first.
void libpfm_walk_uncore(libpfm_visitor *visit, void *context);
// Fails with -ENOENT, and nothing in `why`, if no table has the event. The caller frees the
// spelling either way.
int libpfm_encode(const char *name, struct libpfm_code *code, struct text *why);
