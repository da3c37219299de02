// SPDX-License-Identifier: GPL-2.0-or-later
// Topics: the events that one item such as group:ipc selects. In the code, "group" is the kernel's.
#pragma once

#include <stddef.h>

#define TOPIC_PREFIX "group:"

struct topic {
    const char *name, *purpose;
    const char *members; // a selection
};

extern const struct topic topics[];
extern const size_t topic_count;

const struct topic *topic_find(const char *name);
