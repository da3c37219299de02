// SPDX-License-Identifier: GPL-2.0-or-later
// By how much to scale the counts of a group that takes turns on the counters. Pure arithmetic.
//
// Two things must not go into the scale. One is a sliver of a turn: turns begin in an interrupt
// and are read by one, so a short piece is busier than the time that it would stand for. The other
// is time in which someone else kept the counters, since nothing is known about that.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// In nanoseconds. As a scale, it multiplies counts by enabled / running.
struct times {
    uint64_t enabled, running;
};

// The groups that one meter has in rotation.
struct rotation {
    unsigned groups;
    bool crowded; // whether they were kept small for another user, and so may also run at once
};

// What one group's past says. Zeroed, it is that of a group that has just started.
struct estimate {
    struct times window; // its recent intervals, older ones fading; without time that it starved
    uint64_t waited;     // enabled since it last ran
    double last_scale;   // enabled / running in the last interval in which it ran
    bool starved;        // whether it has gone without a turn for longer than rotation explains
    bool doubtful;       // whether it ran in the last interval, but starved for some of it
};

// Takes in the interval between two reads, and returns the scale for its counts.
struct times estimate_advance(struct estimate *estimate, struct times interval,
                              struct rotation rotation);
