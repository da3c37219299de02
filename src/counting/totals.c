// SPDX-License-Identifier: GPL-2.0-or-later
#include "counting/totals.h"

#include "counting/slot.h"

void totals_begin(struct counting *counting)
{
    counting->round++;
}

// The CPUs that have a tally for the event are those below this.
static int tallied(const struct counting *counting, const struct event *event)
{
    return event->tallies ? counting->machine->cpu_limit : 0;
}

static bool is_counting(const struct counting *counting, const struct event *event, int cpu)
{
    return event->tallies[cpu].open && !counting->slots[cpu].error &&
           !(counting->catching_up && cpuset_has(&counting->stale, cpu));
}

static struct tally *fresh_tally(struct counting *counting, const struct event *event, int cpu)
{
    if (event->tallies[cpu].open)
        slot_read(counting, cpu);
    return &event->tallies[cpu];
}

bool totals_on_cpu(struct counting *counting, const struct event *event, int cpu, uint64_t *value)
{
    if (cpu < 0 || cpu >= tallied(counting, event))
        return false;
    const struct tally *tally = fresh_tally(counting, event, cpu);
    *value = tally->total;
    return tally->has_run && is_counting(counting, event, cpu);
}

// Once a total is shown without a CPU, an estimate of that CPU's past would come as a spike.
static void forgo_unseen_past(const struct counting *counting, const struct event *event)
{
    for (int cpu = 0; cpu < tallied(counting, event); cpu++)
        if (!event->tallies[cpu].has_run)
            event->tallies[cpu].unseen = 0;
}

bool totals_overall(struct counting *counting, const struct event *event, uint64_t *value)
{
    bool any = false, all = true;

    *value = 0;
    // While CPUs are still being opened, the sum would rise too slowly.
    if (counting->catching_up)
        return false;
    for (int cpu = 0; cpu < tallied(counting, event); cpu++) {
        uint64_t part = 0;
        bool has_value = totals_on_cpu(counting, event, cpu, &part);

        any |= has_value;
        all &= has_value;
        *value += part;
    }
    if (any && !all)
        forgo_unseen_past(counting, event);
    return any;
}

struct event_times totals_times(struct counting *counting, const struct event *event)
{
    struct event_times times = {0};

    for (int cpu = 0; cpu < tallied(counting, event); cpu++) {
        const struct tally *tally = fresh_tally(counting, event, cpu);

        times.enabled += tally->enabled;
        times.running += tally->running;
    }
    return times;
}

void totals_reset(struct counting *counting, const struct event *event, const struct cpuset *cpus)
{
    for (int cpu = 0; cpu < tallied(counting, event); cpu++) {
        if (!cpuset_has(cpus, cpu))
            continue;
        // Counters that cannot be read now may answer later, with counts from before the reset.
        if (fresh_tally(counting, event, cpu)->open && counting->slots[cpu].error)
            slot_retry(counting, cpu);
        tally_reset(&event->tallies[cpu]);
    }
}

unsigned totals_cpus(const struct counting *counting, const struct event *event)
{
    unsigned cpus = 0;

    for (int cpu = 0; cpu < tallied(counting, event); cpu++)
        cpus += is_counting(counting, event, cpu);
    return cpus;
}

const char *totals_engines(const struct counting *counting, const struct event *event)
{
    const struct engine *seen = NULL;

    for (int cpu = 0; cpu < tallied(counting, event); cpu++) {
        if (!is_counting(counting, event, cpu))
            continue;
        if (seen && seen != counting->slots[cpu].meter->engine)
            return "papi,perf";
        seen = counting->slots[cpu].meter->engine;
    }
    return seen ? seen->name : NULL;
}
