// SPDX-License-Identifier: GPL-2.0-or-later
// Works out by how much to scale the counts of a multiplexed group. Pure arithmetic.
//
// perf scales by time enabled over time running. Over a short interval that goes wrong in two ways.
// A group's turn on the PMU begins in an interrupt and is read by one, so a small part of a turn is
// busier than the time around it; such an interval is scaled by a window of recent ones instead.
// And if another program has kept the counters, nothing is known about that time, so it is not
// estimated at all: the group is then called starved.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// In nanoseconds. As a scale, it multiplies counts by enabled / running.
struct times {
    uint64_t enabled, running;
};

// The groups that one meter multiplexes.
struct multiplexing {
    unsigned groups;
    bool crowded; // whether they were kept small for another user, and so may also run at once
};

// What one group's past says. Zeroed, it is that of a group that has just started.
struct estimate {
    struct times window; // its recent intervals, older ones fading; without time that it starved
    uint64_t waited;     // enabled since it last ran
    double last_scale;   // enabled / running in the last interval in which it ran
    bool starved;        // whether it has gone without a turn for longer than multiplexing explains
    bool doubtful;       // whether it ran in the last interval, but starved for some of it
};

// Takes in the interval between two reads, and returns the scale for its counts.
struct times estimate_advance(struct estimate *estimate, struct times interval,
                              struct multiplexing multiplexing);
