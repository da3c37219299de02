// SPDX-License-Identifier: GPL-2.0-or-later
// The cgroups that have values: those that are watched, and those that have ended and linger.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#include "cgroups/bpf/charge.h"

struct cgroup {
    char *path;        // as the file system has it
    char *name;        // as text, and unique in the roster
    uint64_t id;       // the kernel's; a path that is made again gets another
    unsigned seat;     // below the limit, and its own while it is in the roster
    bool is_new;       // set when it takes the seat, for whoever keeps values by seat to clear
    uint64_t ended_at; // by clock_now; 0 while it exists
    TAILQ_ENTRY(cgroup) lingering;
    LIST_ENTRY(cgroup) in_bucket;

    size_t gained;         // the gains from this word on are 0
    uint64_t gains[WORDS]; // its rows and those below it, until the caller takes them
};

struct roster {
    unsigned limit, count;
    struct cgroup **seats; // NULL where free
    unsigned seats_used;   // those from here on have never been taken
    unsigned first_free;   // none below this is free
    unsigned revision;     // grows when a cgroup comes or goes; not when one ends
    // A hash table of `limit` buckets, since a fetch looks up every ancestor of each that has run.
    LIST_HEAD(bucket, cgroup) * by_id;
    void *by_path, *by_name;
    TAILQ_HEAD(, cgroup) ended; // the oldest first
};

void roster_open(struct roster *roster, unsigned limit);
void roster_close(struct roster *roster);
// One that lingers under the path goes on. Otherwise the oldest that lingers gives way, if that is
// needed. NULL if every seat is taken by a cgroup that exists.
struct cgroup *roster_admit(struct roster *roster, const char *path, uint64_t id);
void roster_end(struct roster *roster, struct cgroup *cgroup);
void roster_remove(struct roster *roster, struct cgroup *cgroup);
// Removes those that ended at least `linger` nanoseconds ago.
void roster_expire(struct roster *roster, uint64_t linger);
// NULL if there is none.
struct cgroup *roster_find(const struct roster *roster, uint64_t id);
