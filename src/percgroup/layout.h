// SPDX-License-Identifier: GPL-2.0-or-later
// What the words of a cgroup's row mean, and turning them into its totals.
//
// A ledger is the words of one kind of group. CPUs that have such a group alike share them.
#pragma once

#include "cgroups/cgroups.h"
#include "counting/slot.h"
#include "percgroup/scaling.h"

// One event in one cgroup.
struct share {
    struct tally tally;
    uint64_t waited; // how long the cgroup has run since the event last had a turn there
    struct coverage coverage;
};

// One event in all cgroups.
struct shares {
    uint64_t round; // in which `has_values` was worked out
    bool has_values;
    struct share by_seat[];
};

struct ledger {
    LIST_ENTRY(ledger) link;
    unsigned users;
    struct rotation rotation; // zeroed if the group is always on the counters
    bool starved, closes;     // for its batches at the next posting

    // The events that the group serves, and where among its counters their terms are.
    struct column {
        struct event *event;
        const struct definition *definition;
        uint16_t counters[TERMS_MAX];
    } * columns;
    size_t column_count;

    size_t size;          // in counters
    uint8_t words[WORDS]; // one for each counter; in rotation then time enabled and time running
    char *batches;        // in rotation, one for each seat
};

// All ledgers, and the cgroups that they are kept for.
struct books {
    struct cgroups *cgroups;
    struct catalog *catalog; // its events hold their shares
    LIST_HEAD(, ledger) ledgers;
    bool word_taken[WORDS];
    uint64_t *times;   // each seat's CPU time
    uint64_t read_at;  // by clock_now: when the CPUs were last flushed for a fetch
    uint64_t round;    // in which that was last considered
    unsigned revision; // of what is wanted, as far as it has been followed
};

// For a group of the slot's meter, from its counter `first` on. NULL if too few words are free.
struct ledger *ledger_acquire(struct books *books, const struct slot *slot, size_t group,
                              size_t first, size_t size);
// The caller's CPU no longer adds to its words.
void ledger_release(struct books *books, struct ledger *ledger);

// Posts what has been gathered for each cgroup to its shares.
void books_post(struct books *books);
// Frees every total. No ledger is left by then.
void books_clear(struct books *books);
