// SPDX-License-Identifier: GPL-2.0-or-later
// perf_event_open, and what is done with its descriptors.
#pragma once

#include "engine/meter.h"

enum { GROUP_MAX = 512 };

// The leader of a group is opened stopped. Members follow their leader.
enum role {
    ROLE_MEMBER,
    ROLE_WITNESS,  // a member that tells its own times
    ROLE_LEADER,   // takes its turn with other groups
    ROLE_PINNED,   // is always on the PMU, or fails to read
    ROLE_TRIAL,    // will never be started
    ROLE_STAND_IN, // a leader that reads as libpapi's do
};

// What a read of a group gives.
struct group_values {
    uint64_t size, enabled, running;
    uint64_t values[GROUP_MAX];
};

// Opens `size` counters as one group on a CPU, or on this process for -1. A failure closes them.
int syscall_open_group(struct counter *counters, size_t size, int cpu, enum domain domain,
                       enum role leader);
// Opens counters at the end of a group, which may be running. A failure closes them.
int syscall_join_group(int leader, struct counter *members, size_t count, int cpu,
                       enum domain domain);
// Makes those that have joined a running group of kernel events count, or fails.
int syscall_admit_members(int leader, int cpu, enum domain domain);
void syscall_close_group(struct counter *counters, size_t size);
int syscall_start(int leader);
// Fails with -ENOSPC for a pinned group that is not on the PMU, and -EIO for a malformed answer.
int syscall_read_group(int fd, struct group_values *values);
// Reads each member of a dissolved group into its place in `values`. The leader's stays as it is.
bool syscall_read_members(const struct counter *counters, size_t size, uint64_t *values);
// Whether the error says that the PMU cannot take the event, rather than that the call failed.
bool syscall_refused(int error);
