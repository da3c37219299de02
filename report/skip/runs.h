// SPDX-License-Identifier: GPL-2.0-or-later
// Each run's last record, and what it did in the samples that are being skipped. Follower.advance
// of runs/follow.py does the same for other samples.
#pragma once

#include "base/text.h"
#include "host.h"
#include "record.h"

// What the last record of a run does not tell of the skipped samples. It is Skipped in Python.
struct skipped {
    double busy_until;       // the end of the last interval in which it was busy, or 0
    double energy;           // its share, in joules
    double time_with_energy; // the CPU time in the intervals whose energy is known
};

// IDLE_CPUS and THROUGHOUT of the Python code.
struct run_limits {
    double idle_cpus, throughout;
};

// From the sample before to this one, in seconds since the epoch.
struct interval {
    double start, end;
};

struct runs {
    struct run_limits limits;
    void *by_id;              // a search tree
    struct run *first, *last; // the list of those that have records in the skipped samples
    struct record *records;   // of the sample that is being judged
    size_t count, room;
};

void runs_free(struct runs *runs);

// Takes the records of a sample. Returns false, and has none, if they are damaged.
bool runs_parse(struct runs *runs, const pmValueSet *set);
// Whether each of those is of a new run, or goes on from the last with all events counted.
bool runs_are_routine(const struct runs *runs, struct interval interval);
// One of these two follows, as the sample is skipped or not.
void runs_skip(struct runs *runs, struct interval interval, struct energy_price price);
void runs_remember(struct runs *runs);

// Ends the skipped samples. Writes a pmEventArray of the last record of each run that had any, and
// a struct skipped for each of those.
void runs_summarise(struct runs *runs, struct text *records, struct text *skipped);
