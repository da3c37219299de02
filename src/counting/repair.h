// SPDX-License-Identifier: GPL-2.0-or-later
// Recovers slots that fail, or whose counters another program has taken. A read only marks its
// slot; the repairs are made between requests.
#pragma once

#include "counting/counting.h"

// Withholds the slot's values, and sets a time to try again.
void repair_note_failure(struct counting *counting, struct slot *slot, int error);
// The same for a CPU that has been offline, which is no fault: the machine is looked at again.
void repair_note_absence(struct counting *counting, struct slot *slot);
// After a good read: decides whether groups that lost time are starving now, and if one has begun
// to, has the slot regrouped.
void repair_note_starvation(struct counting *counting, struct slot *slot);
// Sets the timers that a slot needs after it was opened, or could not be.
void repair_schedule(struct counting *counting, struct slot *slot);

// Retries and regroups the slots that are due, until the deadline. Reads those whose counts would
// otherwise go wrong, whatever the time.
void repair_due_slots(struct counting *counting, uint64_t deadline);
// Sees whether others have freed the counters of the slots that are due, until the deadline.
void repair_review_slots(struct counting *counting, uint64_t deadline);
