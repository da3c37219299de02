// SPDX-License-Identifier: GPL-2.0-or-later
// A change of what is wanted: a draft is edited, checked, and then takes effect whole or not at
// all. Stores, the start, a reload and a retry of skipped items are all changes.
//
// Every function that can fail adds the item and the cause to `why`.
#pragma once

#include "percgroup/percgroup.h"
#include "selection/syntax.h"

// Who waits for the change. It sets how long that may take, as pmcd drops an agent after 5 s.
enum change_kind {
    CHANGE_STORE,   // a client, which expects the counters to be open afterwards
    CHANGE_UNASKED, // nobody, but a request may come at any moment. counting_work opens them
    CHANGE_DRY_RUN, // a command that only reports; there is no limit, and nothing is opened
};

struct change {
    struct counting *counting;
    struct percgroup *percgroup; // set only for a client's store
    enum change_kind kind;
    uint64_t deadline; // by clock_now. What is not done by then is left for later, or refused

    struct wanted draft;
    struct event_set disabled;
    struct event_set resets;
    struct descriptions descriptions; // for papi.control.describe
    struct text blamed_item;          // the last item that needs more counters; an error names it
    bool edits;                       // whether it is more than a reset
    bool reloads;                     // whether it asks for papi.conf to be read again

    size_t event_count, id_count; // the catalog's before the change, for a rollback
    uint64_t probe_deadline;      // the probe's before the change
};

// The draft starts as a copy of what is wanted.
void change_begin(struct change *change, struct counting *counting, enum change_kind kind);
// Makes the draft what is wanted, or fails and leaves everything as it was. Ends the change.
int change_commit(struct change *change, struct text *why);
// The same for a change without a blamed_item, which cannot fail.
void change_commit_surely(struct change *change);
// Drops the draft.
void change_end(struct change *change);

// One for each control, with the value that was stored.
int change_enable(struct change *change, const char *selection, struct text *why);
int change_disable(struct change *change, const char *selection, struct text *why);
int change_reset(struct change *change, const char *selection, struct text *why);
int change_multiplex(struct change *change, const char *value, struct text *why);
int change_domain(struct change *change, const char *value, struct text *why);
int change_guests(struct change *change, const char *value, struct text *why);
int change_cgroups(struct change *change, const char *patterns, struct text *why);
int change_describe(struct change *change, const char *typed, struct text *why);
int change_pause(struct change *change, const char *value, struct text *why);
int change_reload(struct change *change, const char *value, struct text *why);

// Enables one item of a file and checks the limits at once. A failure leaves the draft as it was,
// and sets `reason`. If a CPU later fails to open the item, the change is not rolled back: that CPU
// is retried.
int change_try_enable(struct change *change, struct span item, enum skip_reason *reason,
                      struct text *why);
