// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps what is open on the CPUs in step with what is wanted.
#pragma once

#include "counting/tally.h"
#include "engine/choice.h"
#include "selection/probe.h"
#include "selection/wanted.h"

struct counting {
    struct machine *machine;
    struct catalog catalog;
    struct probe probe;
    struct wanted wanted;
    unsigned revision; // grows when `wanted` is replaced

    struct slot *slots;  // by CPU
    struct cpuset stale; // CPUs that have yet to follow `wanted`
    bool catching_up;    // whether there are any
    uint64_t retry_at;   // the earliest of the slots'
    uint64_t round;      // of reading: a CPU is read at most once in each
    struct memo memo;
};

// Where applying stopped, and why.
struct setback {
    int cpu, error;
};

void counting_open(struct counting *counting, struct machine *machine, enum engine_choice engine);
void counting_close(struct counting *counting);

// Makes `wanted` what is wanted, and returns what was. Nothing opens or closes yet.
struct wanted counting_swap(struct counting *counting, struct wanted wanted);
// Brings stale CPUs in step until `deadline`. With `setback`, it stops at the first CPU that was
// well and now fails; otherwise such a CPU is tried again later.
void counting_apply(struct counting *counting, uint64_t deadline, struct setback *setback);
// The same after a swap back: drops what was counted of events that are not wanted after all.
void counting_undo(struct counting *counting);
// Zeroes the totals of the wishes in `resets`.
void counting_reset(struct counting *counting, const struct wanted *resets);
// Takes note that CPUs came or went; the counters of those in `lost` are dead.
void counting_hotplug(struct counting *counting, const struct cpuset *lost);

// When counting_work next has something to do, by clock_now; NEVER if only a client can cause any.
uint64_t counting_due(const struct counting *counting);
// Does a short stretch of what is due: ends a pause, catches up, retries.
void counting_work(struct counting *counting);
