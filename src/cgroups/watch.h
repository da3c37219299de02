// SPDX-License-Identifier: GPL-2.0-or-later
// The interface of this folder: watches the cgroups that match the patterns, keeps their runs in a
// table, and moves what BPF has charged to them into the runs' deltas.
//
// It knows no event. The caller attaches counters (counters.h) and gives the columns their meaning.
#pragma once

#include "cgroups/scan.h"

struct watch {
    struct program program;
    struct text unloaded; // why BPF could not be loaded
    char *boot_id;        // with a cgroup's id, it identifies a run
    unsigned limit;
    uint64_t linger;
    struct details details;

    char *list;          // the patterns as last given; NULL for none
    bool on;             // whether they are being followed, and the fields below are in use
    struct text trouble; // why not
    char *mount;
    struct patterns patterns;
    struct cgroup_table table;
    struct rows rows;
    struct admission admission;
    struct scan scan;
    uint64_t settled_until; // by clock_now: no provisional row has counts from before this
};

// Loads BPF into a zeroed struct, which takes root. A failure is kept for watch_usable.
void watch_load(struct watch *watch, unsigned limit, int cpu_limit);
void watch_close(struct watch *watch);
// Fails, with the cause, where patterns could not be followed.
int watch_usable(const struct watch *watch, struct text *why);
// Follows a clean list of patterns from now on. With NULL it stops; no counters may be attached
// then. Given the same list, it makes another attempt at whatever has failed. No cgroup is looked
// for before watch_work, so runs from a checkpoint can be put into the table in between.
void watch_set_patterns(struct watch *watch, const char *list, unsigned linger_seconds);

// watch_work has something to do when this is readable (-1 for none), or at that time.
int watch_descriptor(const struct watch *watch);
uint64_t watch_due(const struct watch *watch);
// Follows the file system until `deadline`.
void watch_work(struct watch *watch, uint64_t deadline);
// Does that too, and moves what has been charged so far into the runs' deltas.
void watch_gather(struct watch *watch, uint64_t deadline);
// The same, without holding back what may belong to a cgroup that is yet to be found.
void watch_gather_all(struct watch *watch, uint64_t deadline);

// Whether a cgroup that is wanted is not counted.
bool watch_lacks_some(const struct watch *watch);
// Adds a line, after `separator`, for each reason for that.
void watch_faults(const struct watch *watch, const char *separator, struct text *out);
// The same for what a user should know although all is counted.
void watch_notes(const struct watch *watch, const char *separator, struct text *out);
