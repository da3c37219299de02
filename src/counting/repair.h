// SPDX-License-Identifier: GPL-2.0-or-later
// Coping with slots that fail or that others crowd. A read only marks its slot; the repairs are
// made between requests.
#pragma once

#include "counting/counting.h"

// Withholds the slot's values, and sets a time to try again.
void repair_note_failure(struct counting *counting, struct slot *slot, int error);
// After a good read: decides whether groups that lost time are starving now, and if one has begun
// to, has the slot regrouped.
void repair_note_turns(struct counting *counting, struct slot *slot);
// Sets the timers that a slot needs after it was opened, or could not be.
void repair_schedule(struct counting *counting, struct slot *slot);

// Mends or regroups the slot now.
void repair_retry(struct counting *counting, struct slot *slot, uint64_t deadline);
// Each does what is due, until the deadline.
void repair_due_slots(struct counting *counting, uint64_t deadline);
void repair_review_slots(struct counting *counting, uint64_t deadline);
