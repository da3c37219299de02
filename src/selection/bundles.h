// SPDX-License-Identifier: GPL-2.0-or-later
// Bundles: events that must be on the counters at the same times, as those in one pair of braces.
#pragma once

#include "base/cpuset.h"
#include "selection/catalog.h"

// The most events in one.
enum { BUNDLE_MAX = 64 };

struct bundle {
    struct event *events[BUNDLE_MAX]; // each at most once
    size_t count;
    struct cpuset cpus;
    bool weak; // whether it may be split where it does not fit, as a metric's may
};

// Zeroed, it is empty.
struct bundles {
    struct bundle *list;
    size_t count;
};

// Leaves out repeats.
struct bundle bundle_of(struct event *const *events, size_t count, const struct cpuset *cpus);
// The member that is the event or a copy of it; NULL if there is none.
struct event *bundle_find(const struct bundle *bundle, const struct event *event);
// Whether it has each of the other's events, or a copy, on whichever CPUs.
bool bundle_includes(const struct bundle *bundle, const struct bundle *other);

struct bundles bundles_copy(const struct bundles *bundles);
void bundles_free(struct bundles *bundles);
void bundles_append(struct bundles *bundles, const struct bundle *bundle);
// Whether on each of its CPUs some bundle includes this one.
bool bundles_cover(const struct bundles *bundles, const struct bundle *bundle);
// The CPUs on which the event is in some bundle.
struct cpuset bundles_cpus_of(const struct bundles *bundles, const struct event *event);

// These three keep the list short: no bundle has a single event, or is part of another on a CPU.
void bundles_add(struct bundles *bundles, const struct bundle *bundle);
void bundles_remove_event(struct bundles *bundles, const struct event *event,
                          const struct cpuset *cpus);
// Removes the bundle with just those events. Returns whether there was one on any of its CPUs.
bool bundles_remove(struct bundles *bundles, const struct bundle *bundle);
