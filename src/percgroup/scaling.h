// SPDX-License-Identifier: GPL-2.0-or-later
// Estimates what a multiplexed group would have counted in one cgroup. Pure arithmetic.
//
// The CPU's own scale would not do. The scheduler and the kernel's multiplexing both follow the
// tick, so one of two neighbours can get every turn of a group. A cgroup is therefore scaled by its
// own times. Its counts are collected in a window, over as many fetches as it takes to gather
// enough running time, and the estimate is reported as it grows.
#pragma once

#include <stddef.h>

#include "engine/estimate.h"

struct estimated {
    uint64_t counted;
    // How much has been reported. Reports cannot fall, so any excess is carried into the next
    // window.
    uint64_t reported;
};

// Zeroed, it is that of a cgroup that has not run yet.
struct scaling_window {
    const struct row_layout *layout; // which it is for; this file does not look into it
    struct times times;
    uint64_t waited;      // CPU time since the group last had a turn in this cgroup
    uint64_t unestimated; // CPU time in this window that the estimates do not stand for yet
    struct estimated time, counters[];
};

// What the cgroup did since the last step.
struct scaling_step {
    struct times times;
    struct multiplexing multiplexing;
    bool starved; // another user kept the counters of a CPU that it ran on; that is not estimated
    bool closes;  // nothing is to be carried over to the next step
    size_t size;
    uint64_t *counts; // as counted; replaced by what the estimates have grown
};

// The caller frees it.
struct scaling_window *scaling_window_create(const struct row_layout *layout, size_t counters);
// Returns how much further CPU time the estimates stand for.
uint64_t scaling_advance(struct scaling_window *window, const struct scaling_step *step);
// The cgroup has run for that long on CPUs with other layouts, which makes an old wait matter less.
void scaling_note_time_elsewhere(struct scaling_window *window, uint64_t time);
// Whether an estimate may be shown, if `unestimated` of the CPU time `selected` is missing from it.
bool scaling_covers_enough(uint64_t selected, uint64_t unestimated);
