// SPDX-License-Identifier: GPL-2.0-or-later
// What root or papi.conf asked for: events on CPUs, and the settings. A value that can be copied.
#pragma once

#include "base/cpuset.h"
#include "selection/catalog.h"

enum { NATIVES_MAX = 256, WISHES_MAX = FIXED_EVENTS + NATIVES_MAX };

struct wish {
    struct event *event;
    struct cpuset cpus; // never empty
    unsigned bundle;    // those with the same number must be on the counters together; 0 for none
};

// An item of papi.conf or the state file that could not be enabled. It is tried at every start.
struct skipped {
    char *item;
    char *complaint;
};

struct pause {
    uint32_t seconds;           // its whole length; 0 if there is no pause
    uint64_t until, until_wall; // by clock_now and clock_wall
};

struct wanted {
    struct wish *wishes;
    size_t count;
    struct skipped *skipped;
    size_t skipped_count;
    bool multiplex;
    enum domain domain;
    bool guests;           // whether time inside guests is counted too
    unsigned min_interval; // the least time between two reads of a CPU, in milliseconds
    struct pause pause;
};

struct wanted wanted_copy(const struct wanted *wanted);
void wanted_free(struct wanted *wanted);
// NULL if the event is not selected.
const struct wish *wanted_find(const struct wanted *wanted, const struct event *event);
// Returns whether that was anything new.
bool wanted_add(struct wanted *wanted, struct event *event, const struct cpuset *cpus);
void wanted_remove(struct wanted *wanted, const struct event *event, const struct cpuset *cpus);
size_t wanted_natives(const struct wanted *wanted);
// As a selection. Events that are wanted on `everywhere` go without an @.
void wanted_format(const struct wanted *wanted, const struct cpuset *everywhere, struct text *out);

// Takes both strings.
void wanted_skip(struct wanted *wanted, char *item, char *complaint);
// Gives up on the skipped items that are `item`, with or without CPUs after it, or on all for
// NULL. Returns whether there were any.
bool wanted_unskip(struct wanted *wanted, const char *item);
