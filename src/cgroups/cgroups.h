// SPDX-License-Identifier: GPL-2.0-or-later
// The cgroups that match the patterns, and what the program has charged to them.
//
// Counters are lent to the program through taps.h. What they gained in each cgroup arrives in the
// roster, as words whose meaning is the lender's.
#pragma once

#include "cgroups/finder.h"

struct cgroups {
    struct program program;
    struct text unloaded; // why the program could not be loaded
    unsigned limit;
    uint64_t linger;

    char *list;          // the patterns as last given; NULL for none
    bool on;             // whether they are being followed, and the fields below are in use
    struct text trouble; // why not
    char *mount;
    struct patterns patterns;
    struct roster roster;
    struct rows rows;
    struct finder finder;
};

// Loads the program into a zeroed struct, which takes root. A failure is kept for cgroups_usable.
void cgroups_load(struct cgroups *cgroups, unsigned limit, int cpu_limit);
void cgroups_close(struct cgroups *cgroups);
// Fails, with the cause, where patterns could not be followed.
int cgroups_usable(const struct cgroups *cgroups, struct text *why);
// Follows a clean list of patterns from now on. With NULL it stops; no counter may be lent then.
// Given the same list, it makes another attempt at whatever has failed or was left out.
void cgroups_watch(struct cgroups *cgroups, const char *list, unsigned linger_seconds);
// Whether that could add or remove a cgroup.
bool cgroups_would_change(const struct cgroups *cgroups, const char *list);

// cgroups_work has something to do when this is readable (-1 for none), or at that time.
int cgroups_descriptor(const struct cgroups *cgroups);
uint64_t cgroups_due(const struct cgroups *cgroups);
// Follows the file system until `deadline`. Only this and cgroups_watch add or remove cgroups.
void cgroups_work(struct cgroups *cgroups, uint64_t deadline);
// Moves what has been charged so far into the gains of the roster's cgroups.
void cgroups_gather(struct cgroups *cgroups);
// The same, without holding back what may belong to a cgroup that is yet to be found.
void cgroups_gather_all(struct cgroups *cgroups);

// Whether a cgroup that is wanted is not counted.
bool cgroups_lack_some(const struct cgroups *cgroups);
// Adds a line, after `separator`, for each reason for that.
void cgroups_faults(const struct cgroups *cgroups, const char *separator, struct text *out);
