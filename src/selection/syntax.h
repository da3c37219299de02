// SPDX-License-Identifier: GPL-2.0-or-later
// The syntax of a selection: items of the form NAME or {NAME,...}:MODIFIERS, each perhaps with
// @CPUS. Names are not looked up here.
#pragma once

#include <stdbool.h>

#include "base/cpuset.h"

// In braces, the limit is for each member, and for what follows them.
enum { ITEM_MAX = 255 };

// Where an item stands in a selection.
struct span {
    const char *start;
    size_t length;
};

struct item {
    struct span members;     // what stands in its braces; `start` is NULL without them
    char name[ITEM_MAX + 1]; // with braces, the modifiers after them
    bool has_cpus;
    struct cpuset cpus;
};

// Finds the next item and moves the cursor past it; false at the end.
bool selection_next(const char **cursor, struct span *span);
int selection_parse_item(struct item *item, struct span span, struct text *why);
// Adds NAME, or NAME@CPUS unless `cpus` is NULL: as several items if one would be too long.
void selection_add(struct text *selection, const char *name, const struct cpuset *cpus);
