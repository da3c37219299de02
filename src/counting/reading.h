// SPDX-License-Identifier: GPL-2.0-or-later
// The first half of a fetch: reading the slots that its answers rest on, each at most once.
#pragma once

#include "counting/counting.h"

// Part of the machine: one CPU, one socket, or with both at -1 all of it.
struct place {
    int cpu, socket;
};

#define WHOLE_MACHINE ((struct place){-1, -1})

// Starts a round: what is asked for next is read afresh, as far as min_interval allows. While
// that is not set, clients other than root share one read of each CPU in 10 ms.
void reading_begin(struct counting *counting, bool for_root);
// Whether the round has dealt with every slot, so that there is nothing more to ask for.
bool reading_is_complete(const struct counting *counting);
void reading_for_event(struct counting *counting, struct event *event, struct place place);
// Reads the slot, however recently it was read before.
void reading_for_slot(struct counting *counting, struct slot *slot);
// Reads the slots that nobody has read for a second, so that their health is known.
void reading_for_health(struct counting *counting);
