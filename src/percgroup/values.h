// SPDX-License-Identifier: GPL-2.0-or-later
// What may be said about the cgroups: their values, and why some have none. It reads nothing.
#pragma once

#include "percgroup/percgroup.h"

// Whether the event is wanted on counters that count for tasks.
bool percgroup_applies_to(const struct percgroup *percgroup, struct event *event);
// The event to give to totals_of_cgroup; NULL if no cgroup has a value of it now.
struct counted_event *percgroup_counted_event(const struct percgroup *percgroup,
                                              struct event *event);
// These two return false if there is no value.
bool percgroup_time(const struct percgroup *percgroup, const struct cgroup *cgroup, uint64_t *time);
bool percgroup_missed(const struct cgroup *cgroup, uint64_t *time);

// Whether percgroup_faults has anything to say.
bool percgroup_degraded(const struct percgroup *percgroup);
// Adds, each after `separator`, the reasons why a cgroup or one of its events is not counted.
void percgroup_faults(const struct percgroup *percgroup, const char *separator, struct text *out);
// The same for what a user should know although all is counted.
void percgroup_notes(const struct percgroup *percgroup, const char *separator, struct text *out);
