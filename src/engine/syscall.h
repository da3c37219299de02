// SPDX-License-Identifier: GPL-2.0-or-later
// perf_event_open, and what is done with its descriptors.
#pragma once

#include "engine/meter.h"

enum { GROUP_MAX = 512 };

// The leader of a group is opened stopped. Members follow their leader.
enum role {
    ROLE_MEMBER,
    ROLE_PROBE,    // a member that tells its own times
    ROLE_LEADER,   // is multiplexed with other groups
    ROLE_PINNED,   // is always on the PMU, or fails to read
    ROLE_TRIAL,    // will never be started
    ROLE_STAND_IN, // a leader that reads as libpapi's do
};

// What a read of a group gives.
struct group_values {
    uint64_t size, enabled, running;
    uint64_t values[GROUP_MAX];
};

// Opens `size` counters as one group; a CPU of -1 is this process. A failure closes them.
int syscall_open_group(const struct site *site, struct counter *counters, size_t size,
                       enum role leader);
// Opens counters at the end of a group, which may be running. A failure closes them.
int syscall_join_group(const struct site *site, int leader, struct counter *members, size_t count);
// Starts the members that have joined a running group of kernel events, and checks that they run.
int syscall_admit_members(const struct site *site, int leader);
void syscall_close_group(struct counter *counters, size_t size);
int syscall_start(int leader);
// Stops the members too.
void syscall_stop(int leader);
// A number that is higher for each event opened later; 0 if the descriptor is no event.
uint64_t syscall_id(int fd);
// Fails with -ENOSPC for a pinned group that is not on the PMU, and -EIO for a malformed answer.
int syscall_read_group(int fd, struct group_values *values);
// Reads each member of a dissolved group into its place in `values`. The leader's stays as it is.
bool syscall_read_members(const struct counter *counters, size_t size, uint64_t *values);
// Whether the error says that the PMU cannot take the events, rather than that the call failed.
bool syscall_refused(int error);
