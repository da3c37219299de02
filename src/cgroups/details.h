// SPDX-License-Identifier: GPL-2.0-or-later
// Fills in what a run's path does not tell: its user, its job's number and its allowed CPUs.
//
// A manager makes a cgroup first, and sets its limits and starts its tasks afterwards. So a new run
// is inspected again and again, at growing intervals, and later whenever it has been running.
#pragma once

#include "cgroups/describe.h"
#include "cgroups/users.h"

// Zeroed, it is ready for details_add.
struct details {
    struct descriptions descriptions;
    struct users users;
    uint64_t due_at; // by clock_now: when details_work next has something to do
};

void details_add(struct details *details, struct run *run);
// Call when the run has used CPU time.
void details_note_activity(struct details *details, struct run *run);
// Inspects the runs that are due, until `deadline`.
void details_work(struct details *details, struct cgroup_table *table, const char *mount,
                  uint64_t deadline);
void details_free(struct details *details);
