// SPDX-License-Identifier: GPL-2.0-or-later
// From one item of a selection to the events and the CPUs that it names.
#pragma once

#include "selection/probe.h"
#include "selection/syntax.h"

struct resolved {
    struct event **events;
    unsigned *members; // for each event, which name in the braces it came from; until it is tried
    size_t count;
    struct cpuset cpus;
    bool everything;  // the item was `all`, and `events` are the presets
    bool some_enough; // it names a group, whose uncountable members are passed over
    bool bundle;      // it has braces: its events are counted together, or not at all
    bool every_cpu;   // it has no @
};

// Natives that are new go into the catalog, until it is pruned.
int resolve_item(struct catalog *catalog, const struct probe *probe, struct span span,
                 struct resolved *resolved, struct text *why);
// Keeps the events that can be counted on one of the CPUs. Fails if that leaves none, or none
// for a name in braces: with -EOPNOTSUPP if that is final. Also fails if a trial was inconclusive.
int resolve_countable(struct probe *probe, struct resolved *resolved, struct text *why);
void resolve_free(struct resolved *resolved);
