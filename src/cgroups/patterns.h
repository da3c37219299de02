// SPDX-License-Identifier: GPL-2.0-or-later
// Which cgroups are wanted: shell globs on their paths, and words for the usual layouts.
#pragma once

#include <stdbool.h>

#include "base/text.h"

struct patterns {
    struct glob *globs;
    size_t count;
};

// What the patterns say of one cgroup.
struct verdict {
    bool matches;
    bool leads_on; // whether one below it could match
};

// Adds what a user typed to `clean`, a list separated by single spaces, without repeating any.
// Cleaning a clean list changes nothing.
int patterns_clean(const char *typed, struct text *clean, struct text *why);
// From a clean list.
void patterns_compile(struct patterns *patterns, const char *clean);
// `name` is what cgroup_name_of makes of the cgroup's path.
struct verdict patterns_judge(const struct patterns *patterns, const char *name);
void patterns_free(struct patterns *patterns);
