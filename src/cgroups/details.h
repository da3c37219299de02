// SPDX-License-Identifier: GPL-2.0-or-later
// Fills in what a run's path does not tell: its user, job number, names and allowed CPUs.
//
// A manager makes a cgroup first, and sets its limits and starts its tasks afterwards. So a new run
// is inspected again and again, at growing intervals, and later whenever it has been running.
#pragma once

#include "cgroups/describe.h"
#include "cgroups/kubelet.h"
#include "cgroups/users.h"

// Zeroed, it is ready for details_add.
struct details {
    struct descriptions descriptions;
    struct users users;
    struct kubelet_links links;
    bool has_pods;   // whether any run has been in a pod
    uint64_t due_at; // by clock_now: when details_work next has something to do
};

void details_add(struct details *details, struct run *run);
// Call when the run has used CPU time.
void details_note_activity(struct details *details, struct run *run);
// Makes details_work due if kubelet's links have changed. Nothing wakes the agent for a link, since
// it outlasts its container's cgroup, so call this whenever the agent is awake.
void details_check_links(struct details *details);
// Inspects the runs that are due, until `deadline`.
void details_work(struct details *details, struct cgroup_table *table, const char *mount,
                  uint64_t deadline);
void details_free(struct details *details);
