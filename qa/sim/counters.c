// SPDX-License-Identifier: GPL-2.0-or-later
// Which events can be on a PMU at once, as arch/x86/events/core.c decides it.
#include "pmu.h"

#define GENERAL ((UINT64_C(1) << COUNTERS_FIXED) - 1)

uint64_t counters_general(const struct device *device)
{
    return (UINT64_C(1) << device->general) - 1;
}

uint64_t counters_for(const struct device *device, bool generic, uint64_t config, bool *listed)
{
    for (size_t i = 0; i < device->constraint_count; i++) {
        const struct constraint *constraint = &device->constraints[i];

        *listed = constraint->generic == generic && (config & constraint->mask) == constraint->code;
        if (*listed)
            return constraint->counters & (~GENERAL | counters_general(device));
    }
    *listed = false;
    return counters_general(device);
}

bool counters_are_metric(uint64_t counters)
{
    return (counters & ~COUNTERS_PAIR) >> COUNTERS_METRICS;
}

// __perf_sched_find_counter: a fixed counter if one is free, or else the lowest general one.
static bool take(uint64_t set, uint64_t *used)
{
    uint64_t busy = set & COUNTERS_PAIR ? *used | *used >> 1 : *used;
    uint64_t free = set & ~COUNTERS_PAIR & ~busy;

    if (free & ~GENERAL)
        free &= ~GENERAL;
    uint64_t lowest = free & -free;
    *used |= set & COUNTERS_PAIR ? lowest * 3 : lowest;
    return lowest;
}

// perf_assign_events: those with the least choice go first, and no choice is taken back.
static bool fit(const struct demands *demands)
{
    uint64_t used = 0;

    for (int weight = 1, next; weight <= 64; weight = next) {
        next = 65;
        for (size_t i = 0; i < demands->count; i++) {
            int own = __builtin_popcountll(demands->sets[i] & ~COUNTERS_PAIR);

            if (own == weight && !take(demands->sets[i], &used))
                return false;
            if (own > weight && own < next)
                next = own;
        }
    }
    return true;
}

static bool add(struct demands *demands, uint64_t counters)
{
    if (demands->count == sizeof demands->sets / sizeof *demands->sets)
        return false;
    if (counters)
        demands->sets[demands->count++] = counters;
    return true;
}

static bool settle(struct demands *demands, size_t before, bool added)
{
    if (added && (demands->count == before || fit(demands)))
        return true;
    demands->count = before;
    return false;
}

bool counters_claim(struct demands *demands, uint64_t counters, unsigned times)
{
    size_t before = demands->count;
    bool added = true;

    while (added && times--)
        added = add(demands, counters);
    return settle(demands, before, added);
}

bool counters_claim_group(struct demands *demands, struct pmu_event *leader)
{
    size_t before = demands->count;
    bool added = true;

    for_each_member (member, leader)
        added = added && (!member->on || add(demands, member->counters));
    return settle(demands, before, added);
}
