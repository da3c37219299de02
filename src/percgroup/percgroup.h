// SPDX-License-Identifier: GPL-2.0-or-later
// Counting per cgroup: following the patterns, lending the slots' counters, and the values.
#pragma once

#include "counting/counting.h"

struct cgroup;
struct roster;

void percgroup_open(struct counting *counting);
// Loads the BPF program, which takes root. Without it no cgroup is counted.
void percgroup_load(struct counting *counting, unsigned cgroup_limit);
// Before the slots are destroyed.
void percgroup_close(struct counting *counting);
// Fails, with the cause, where no cgroup could be counted.
int percgroup_usable(const struct counting *counting, struct text *why);
// Follows the wanted patterns if they may have changed, and lends what is not lent yet.
void percgroup_follow(struct counting *counting, uint64_t deadline);
// Lends a slot's counters, if cgroups are being counted and it is one of a CPU's own.
void percgroup_lend(struct counting *counting, struct slot *slot);
// Zeroes the cgroups' totals of those wishes that name every CPU.
void percgroup_reset(struct counting *counting, const struct wanted *resets);

// For the loop: percgroup_work has something to do when the descriptor is readable, or at that
// time.
int percgroup_descriptor(const struct counting *counting);
uint64_t percgroup_due(const struct counting *counting);
// Call at every turn, before any request. Cgroups come and go only here and in percgroup_follow.
void percgroup_work(struct counting *counting);

const struct roster *percgroup_roster(const struct counting *counting);
// Whether the event is wanted on counters that can be divided among cgroups.
bool percgroup_apply_to(const struct counting *counting, struct event *event);
// These three read nothing; see reading_for_cgroups. The first two return false for no value.
bool percgroup_count(const struct counting *counting, struct event *event,
                     const struct cgroup *cgroup, uint64_t *value);
bool percgroup_time(const struct counting *counting, const struct cgroup *cgroup, uint64_t *value);
// Only once its values are final.
bool percgroup_ended(const struct counting *counting, const struct cgroup *cgroup);

// Whether percgroup_report has anything to say.
bool percgroup_degraded(const struct counting *counting);
// Adds, each after `separator`, the reasons why a cgroup or one of its events is not counted.
void percgroup_report(const struct counting *counting, const char *separator, struct text *out);
