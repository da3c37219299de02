// SPDX-License-Identifier: GPL-2.0-or-later
// A slot's counters while the BPF program reads them too, and charges them to cgroups.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct books;
struct slot;

// Lends the counters of the slot's meter: those of every group for which there are words.
int lease_begin(struct books *books, struct slot *slot);
// These two do nothing without a lease. Stop it before the meter's last read, or any change to its
// groups. End it after that read, which tells whether a group has starved.
void lease_stop(struct slot *slot);
void lease_end(struct slot *slot);
// Whether the meter's entry is being charged; and whether all are.
bool lease_covers(const struct slot *slot, size_t entry);
bool lease_covers_all(const struct slot *slot);

// Charges the task that is running on the CPU. Returns whether that has also read every counter.
bool lease_flush(struct slot *slot);
// After such a flush, gives the meter its readings without another interrupt.
void lease_copy_readings(struct slot *slot);
// After each step of the meter: takes note of groups that have starved.
void lease_note_turns(const struct slot *slot);
