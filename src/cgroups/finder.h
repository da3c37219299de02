// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the nodes in step with the file system, from inotify's events and by listing directories.
#pragma once

#include <dirent.h>

#include "cgroups/nodes.h"

struct finder {
    struct nodes nodes;
    DIR *listing; // a large directory takes several turns
};

// Fails if inotify does. Nothing below the root is found before finder_work.
int finder_open(struct finder *finder, const char *mount, uint64_t root_id,
                const struct patterns *patterns, struct rows *rows);
void finder_close(struct finder *finder);
// Has every watched directory listed again.
void finder_relist(struct finder *finder);
// Works until `deadline`, or until it has caught up, which it returns.
bool finder_work(struct finder *finder, uint64_t deadline);
// Whether a directory waits to be listed. Events show on inotify's descriptor instead.
bool finder_has_listings(const struct finder *finder);
// Whether the nodes show all that has happened so far. This changes none of them.
bool finder_has_caught_up(const struct finder *finder);
