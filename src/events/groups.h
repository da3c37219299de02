// SPDX-License-Identifier: GPL-2.0-or-later
// The named groups of a selection: group:ipc and the like.
#pragma once

#include <stddef.h>

#define GROUP_PREFIX "group:"

struct event_group {
    const char *name, *purpose;
    const char *members; // a selection
};

extern const struct event_group event_groups[];
extern const size_t event_group_count;

const struct event_group *event_group_find(const char *name);
