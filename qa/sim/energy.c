// SPDX-License-Identifier: GPL-2.0-or-later
// RAPL's 32-bit registers, and what arch/x86/events/rapl.c and intel_rapl_common.c make of them.
// Flows and counts are in 2^-32 joules.
#include "pmu.h"

static unsigned bits_of(const struct pmu_event *event)
{
    return pmu.devices[event->type]->energy_bits;
}

// A domain that the package lacks reads 0.
static uint32_t register_at(const struct pmu_event *event, uint64_t time)
{
    const struct flow *flow = rate_flow(event);

    if (!flow)
        return 0;
    wide billionths = flow->before + (wide)flow->per_second * (time - flow->since);
    return (uint32_t)(billionths / SECOND >> (32 - bits_of(event)));
}

void energy_start(struct pmu_event *event)
{
    if (bits_of(event))
        event->energy = register_at(event, pmu.now);
}

// rapl_event_update: one driver takes over 2^31 as a step back, and the other every wrap.
void energy_update(struct pmu_event *event, uint64_t time)
{
    if (!bits_of(event) || !event->on || event->dead)
        return;
    uint32_t now = register_at(event, time);
    int64_t step = driver_has(event, TRAIT_UNSIGNED) ? (int64_t)now - event->energy
                                                     : (int32_t)(now - event->energy);
    event->count += (uint64_t)step << (32 - bits_of(event));
    event->energy = now;
}

// The drivers' timer fires in half the time that 200 W take to wrap the register.
void energy_run(struct pmu_event *event, uint64_t nanoseconds)
{
    uint64_t period = SECOND / 400 << (32 - bits_of(event));

    for (uint64_t at = period - event->running % period; at <= nanoseconds; at += period)
        energy_update(event, pmu.now + at);
}
