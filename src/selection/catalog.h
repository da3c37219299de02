// SPDX-License-Identifier: GPL-2.0-or-later
// The events that the agent knows: every preset, and each native that has been selected.
#pragma once

#include "counting/tally.h"
#include "events/presets.h"
#include "host/state.h"

enum { VERDICT_UNTRIED = 1 };

struct event {
    const char *name;
    int preset;           // -1 for a native
    struct native native; // unless a preset
    unsigned id;          // a preset's number, or a native's id

    // By kind of core, filled in when first asked for: see probe.h.
    bool defined;
    struct definition *definitions[KINDS_MAX];
    int verdicts[KINDS_MAX];

    struct tally *tallies; // by CPU; NULL until first selected
};

struct catalog {
    struct event **events; // the presets by number, then the natives
    size_t count;
    struct native_id *ids; // of every native ever selected, in this run or an earlier one
    size_t id_count;
};

void catalog_open(struct catalog *catalog);
void catalog_close(struct catalog *catalog);
// The one event with the native's encoding, added if new. Takes the native.
struct event *catalog_native(struct catalog *catalog, struct native native);
// Whether ids are left for that many more natives.
bool catalog_has_room(const struct catalog *catalog, size_t natives);
// Gives the event its tallies and its id, and keeps it for good.
void catalog_adopt(struct catalog *catalog, struct event *event, int cpu_limit);
// Drops the natives that were only looked up.
void catalog_prune(struct catalog *catalog);
// Undoes the adoption of events that have never counted, back to when there were `id_count` ids.
void catalog_disown(struct catalog *catalog, size_t event_count, size_t id_count);
