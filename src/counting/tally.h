// SPDX-License-Identifier: GPL-2.0-or-later
// One event's total on one CPU, built up interval by interval. Pure arithmetic.
#pragma once

#include "engine/meter.h"

__extension__ typedef __int128 tally_balance;

struct tally {
    // Counted but not shown: the fraction of an estimate or, below zero, what a subtracting
    // formula lost in an interval and must win back before the total moves again.
    tally_balance balance;
    uint64_t total;
    uint64_t enabled, running;
    uint64_t unseen; // enabled time that no estimate covers yet
    bool has_run;
    bool open; // whether a meter feeds it now
};

void tally_add(struct tally *tally, const struct formula *formula, const struct sample *sample);
// Zeroes the total and leaves the times alone.
void tally_reset(struct tally *tally);
