// SPDX-License-Identifier: GPL-2.0-or-later
// One CPU's meter: opening it, banking its counts into the tallies, and coping when it fails.
#pragma once

#include "counting/counting.h"

struct slot {
    struct meter *meter;   // NULL if nothing is open
    struct event **events; // those that it counts, in the order of its request
    const struct definition **definitions;
    size_t count;
    uint64_t round; // in which it was last read

    int error;          // while set, the CPU has no values and is not read
    uint64_t retry_at;  // 0 if no retry is due
    uint64_t backoff;   // 0 once a fetch has read the CPU well
    size_t group_limit; // lowered when a group starves; 0 for none
    bool starves;
};

// What `wanted` asks of one CPU, paused or not.
struct order {
    struct request request;
    struct event *events[WISHES_MAX];
    const struct definition *definitions[WISHES_MAX];
};

void slot_order(struct order *order, const struct wanted *wanted, struct probe *probe, int cpu);
// Opens what is wanted of the CPU, unless that is open already. A failure leaves nothing open.
int slot_follow(struct counting *counting, int cpu);
// Banks the CPU's counts, unless that was done in this round.
void slot_read(struct counting *counting, int cpu);
// Banks what can be banked, closes everything and forgets any failure.
void slot_clear(struct counting *counting, int cpu);
// Stops banking the events that are not wanted there. If there were any, the CPU must be followed
// or cleared before anything else.
bool slot_drop_unwanted(struct counting *counting, int cpu);
// Withholds the CPU's values and sets a time to try again.
void slot_fail(struct counting *counting, int cpu, int error);
void slot_retry(struct counting *counting, int cpu);
