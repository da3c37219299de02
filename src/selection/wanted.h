// SPDX-License-Identifier: GPL-2.0-or-later
// What root or papi.conf has asked for: events on CPUs, and the settings. A change edits a copy of
// it. The events in one pair of braces are called a bundle.
#pragma once

#include "base/cpuset.h"
#include "config/settings.h"
#include "selection/catalog.h"

enum { NATIVES_MAX = 256, SELECTED_MAX = FIXED_EVENTS + NATIVES_MAX };
// The most events in one pair of braces.
enum { BUNDLE_MAX = 64 };

// There is at most one for each event.
struct selected_event {
    struct event *event;
    struct cpuset cpus; // never empty
    unsigned bundle;    // those with the same number must be on the counters together; 0 for none
};

enum skip_reason {
    SKIP_UNRESOLVED, // its syntax, a name or a CPU is wrong here
    SKIP_REFUSED,    // the machine cannot count it, or it is over a limit
    SKIP_ABSENT,     // a group in papi.conf of which the machine can count nothing: no fault
    SKIP_BUSY,       // the kernel gave an error that may pass
    SKIP_UNTRIED,    // time ran out before the answer was known
};

// An item of papi.conf or the state file that could not be enabled, and is kept to be tried again.
struct skipped {
    char *item;
    char *complaint; // where it stands and why it is skipped, for people
    unsigned line;   // of papi.conf; 0 if only the state file has it
    enum skip_reason reason;
};

struct pause {
    uint32_t seconds;           // its whole length; 0 if there is no pause
    uint64_t until, until_wall; // by clock_now and clock_wall
};

struct wanted {
    struct selected_event *events;
    size_t count;
    struct skipped *skipped;
    size_t skipped_count;
    struct settings settings;
    struct pause pause;
    char *cgroups; // patterns, separated by single spaces; NULL for none
};

struct wanted wanted_copy(const struct wanted *wanted);
void wanted_free(struct wanted *wanted);
// NULL if the event is not selected.
const struct selected_event *wanted_find(const struct wanted *wanted, const struct event *event);
// Whether the event is selected on all of those CPUs.
bool wanted_covers(const struct wanted *wanted, const struct event *event,
                   const struct cpuset *cpus);
// Returns whether that was anything new.
bool wanted_add(struct wanted *wanted, struct event *event, const struct cpuset *cpus);
// An event that no longer shares a CPU with any other of its bundle leaves the bundle.
void wanted_remove(struct wanted *wanted, const struct event *event, const struct cpuset *cpus);
// Puts events that are selected already into one bundle. An event is counted once, so bundles that
// have one in common become one. Returns whether that was anything new.
bool wanted_bundle(struct wanted *wanted, struct event *const *events, size_t count);
size_t wanted_natives(const struct wanted *wanted);
// As a selection. Events that are wanted on `everywhere` go without an @.
void wanted_format(const struct wanted *wanted, const struct cpuset *everywhere, struct text *out);
// Whether time inside KVM guests is counted. While `guests` is unset, it is if `machines` is
// watched.
bool wanted_counts_guests(const struct wanted *wanted);
// Replaces the patterns with a copy of these.
void wanted_set_cgroups(struct wanted *wanted, const char *patterns);

// Takes both of its strings.
void wanted_skip(struct wanted *wanted, struct skipped skipped);
// Gives up on one skipped item. Those after it move up.
void wanted_unskip(struct wanted *wanted, size_t index);
