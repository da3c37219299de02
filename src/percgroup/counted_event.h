// SPDX-License-Identifier: GPL-2.0-or-later
// The events that cgroups have totals of. They are known by name alone, because a total outlives
// the selection of its event, and comes back from the checkpoint before anything is selected.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct counted_event {
    char *name;
    bool is_silent;  // its PMU runs and counts nothing, so its zeros are wrong
    size_t position; // of its total in the run or cgroup that was last searched
};

// Zeroed, it is empty.
struct counted_events {
    void *by_name; // a search tree
};

// NULL if no cgroup has ever had a total of that name.
struct counted_event *counted_events_find(const struct counted_events *events, const char *name);
// The same, but adds it if it is new.
struct counted_event *counted_events_get(struct counted_events *events, const char *name);
void counted_events_free(struct counted_events *events);
