// SPDX-License-Identifier: GPL-2.0-or-later
// The rows that the program charges: who has which, and moving their counts to the roster.
//
// A row names its cgroup's whole lineage, so emptying it credits every ancestor that is watched.
#pragma once

#include "cgroups/program.h"
#include "cgroups/roster.h"

// Rows beyond the limit, so that one that is released need not serve again at once.
enum { RESTING_ROWS = 32 };

// A spare is offered, and then claimed by the program. It is noticed, settled once its cgroup can
// be told, and after a rest offered again.
enum spare_state { SPARE_NEW, SPARE_OFFERED, SPARE_NOTICED, SPARE_SETTLED, SPARE_RESTING };

struct rows {
    const struct program *program;
    struct roster *roster;
    size_t width;     // the words from here on have never been used
    bool *in_use;     // by row
    unsigned taken;   // how many are
    unsigned next;    // where the search for a free one goes on
    unsigned touched; // those from here on have never been handed out

    enum spare_state spares[SPARES];
    uint64_t rested_at; // when rows_offer_spares next has work; NEVER if no spare waits
};

// These two are for each time that the program is attached. The first time, `rows` is zeroed.
void rows_open(struct rows *rows, const struct program *program, struct roster *roster);
void rows_close(struct rows *rows);

// Call before the program adds to a word below `width`.
void rows_widen(struct rows *rows, size_t width);
// A row for the cgroup at the end of the lineage. There is one for each seat of the roster.
unsigned rows_take(struct rows *rows, const uint64_t lineage[DEPTH_MAX + 1]);
void rows_release(struct rows *rows, unsigned row);
// Empties all but the spares.
void rows_drain(struct rows *rows);
// Leaves nothing in any row. A cgroup that is not in the roster yet loses its start by that.
void rows_drain_all(struct rows *rows);

// Notes which spares have been claimed. Returns how many.
unsigned rows_notice_spares(struct rows *rows);
// Empties those. Call it once the roster has every cgroup that was made before they were noticed.
void rows_settle_spares(struct rows *rows);
// Gives the program those that have rested.
void rows_offer_spares(struct rows *rows);
