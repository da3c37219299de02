// SPDX-License-Identifier: GPL-2.0-or-later
// Estimates what a group that takes turns on the counters would have counted in one cgroup.
// Pure arithmetic.
//
// The CPU's own scale would not do. The scheduler and the rotation both follow the tick, so one of
// two neighbours can get every turn of a group. A cgroup is therefore scaled by its own times, in
// batches that have enough running time, however many fetches that takes.
#pragma once

#include <stddef.h>

#include "engine/estimate.h"

// Zeroed, it is that of a cgroup that has not run yet.
struct batch {
    struct times times;
    struct {
        uint64_t counted;
        uint64_t shown; // the estimate so far; after a batch, by how much that was too high
    } counters[];
};

// What the cgroup did since the last call.
struct batch_step {
    struct times times;
    struct rotation rotation;
    bool starved; // on some CPU someone else has kept the counters, and that time is not estimated
    bool closes;  // nothing is to be carried over to the next call
    size_t size;
    uint64_t *counts; // as counted; replaced by what the estimates have grown
};

// How much of a cgroup's time since its last reset a count stands for.
struct coverage {
    uint64_t ran;
    uint64_t unestimated; // of that, while its batch has too little running time to scale from
};

size_t batch_size(size_t counters);
// Returns the time in the batch that its estimates do not stand for yet.
uint64_t batch_advance(struct batch *batch, const struct batch_step *step);
bool coverage_suffices(struct coverage coverage);
