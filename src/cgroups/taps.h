// SPDX-License-Identifier: GPL-2.0-or-later
// Lends one CPU's counters to the program, and takes them back.
#pragma once

#include "cgroups/program.h"

struct loan {
    unsigned charged; // the first so many are read at every switch; at least 1
    unsigned count;   // the rest only by a flush, for their readings
    struct lent {
        int fd;
        uint8_t count_word, enabled_word, running_word; // or WORD_NONE
    } counters[TAPS];
};

// From now on, what the counters gain is charged.
int taps_start(const struct program *program, int cpu, const struct loan *loan);
// Charges the task that is running there. Fails if a counter could not be read, or stands still.
int taps_flush(const struct program *program, int cpu);
// Charges it for the last time. The kernel holds on to the counters for some 20 ms more, even if
// they are closed: they stay in their groups, and on the PMU unless they are stopped.
void taps_stop(const struct program *program, int cpu);
// The latest reading of the loan's counter, by a switch or a flush.
struct tap taps_reading(const struct program *program, int cpu, unsigned counter);
