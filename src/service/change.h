// SPDX-License-Identifier: GPL-2.0-or-later
// A store, as a draft of what is wanted that takes effect whole or not at all.
//
// Every function that can fail adds the item and the cause to `why`.
#pragma once

#include "counting/counting.h"
#include "events/selection.h"

struct change {
    struct counting *counting;
    struct wanted draft;
    struct wanted resets;         // only its wishes: the totals to zero
    struct text demand;           // the last item that asks more of the machine; empty if none does
    bool edits;                   // whether it is more than a reset
    size_t event_count, id_count; // the catalog's, before
};

void change_begin(struct change *change, struct counting *counting);
int change_enable(struct change *change, const char *selection, struct text *why);
int change_disable(struct change *change, const char *selection, struct text *why);
int change_reset(struct change *change, const char *selection, struct text *why);
int change_multiplex(struct change *change, const char *value, struct text *why);
int change_domain(struct change *change, const char *value, struct text *why);
int change_pause(struct change *change, const char *value, struct text *why);
// Enables one item and checks the limits at once. A failure leaves the draft as it was.
int change_try_enable(struct change *change, struct span item, struct text *why);

// Each of these three ends the change.
int change_commit(struct change *change, struct text *why);
// Makes the draft what is wanted, and leaves the opening to counting_work.
void change_commit_lazily(struct change *change);
// Drops the draft.
void change_end(struct change *change);
