// SPDX-License-Identifier: GPL-2.0-or-later
#include "counting/counting.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "counting/slot.h"
#include "counting/totals.h"

// How long pmcd, and with it every client, may be kept waiting by work that nobody asked for.
#define STRETCH (250 * MILLISECOND)

void counting_open(struct counting *counting, struct machine *machine, enum engine_choice engine)
{
    *counting = (struct counting){.machine = machine, .wanted.multiplex = true, .retry_at = NEVER};
    catalog_open(&counting->catalog);
    probe_open(&counting->probe, machine, engine);
    counting->slots = alloc_zeroed((size_t)machine->cpu_limit, sizeof *counting->slots);
}

void counting_close(struct counting *counting)
{
    cpuset_for_each (cpu, &counting->machine->allowed)
        slot_clear(counting, cpu);
    probe_rest(&counting->probe);
    choice_forget(&counting->memo);
    wanted_free(&counting->wanted);
    catalog_close(&counting->catalog);
    free(counting->slots);
}

static void mark_stale(struct counting *counting)
{
    counting->stale = counting->machine->allowed;
    counting->catching_up = true;
    choice_forget(&counting->memo);
}

struct wanted counting_swap(struct counting *counting, struct wanted wanted)
{
    struct wanted before = counting->wanted;

    for (size_t i = 0; i < wanted.count; i++) {
        struct event *event = wanted.wishes[i].event;

        catalog_adopt(&counting->catalog, event);
        if (!event->tallies)
            event->tallies =
                alloc_zeroed((size_t)counting->machine->cpu_limit, sizeof(struct tally));
    }
    counting->wanted = wanted;
    counting->revision++;
    mark_stale(counting);
    return before;
}

void counting_apply(struct counting *counting, uint64_t deadline, struct setback *setback)
{
    cpuset_for_each (cpu, &counting->stale) {
        bool was_well = !counting->slots[cpu].error;
        int error = slot_follow(counting, cpu);

        if (error && was_well && setback) {
            *setback = (struct setback){cpu, error};
            break;
        }
        if (error)
            slot_fail(counting, cpu, error);
        cpuset_remove(&counting->stale, cpu);
        if (clock_now() >= deadline)
            break;
    }
    counting->catching_up = !cpuset_empty(&counting->stale);
    if (!counting->catching_up)
        choice_forget(&counting->memo);
}

void counting_undo(struct counting *counting)
{
    uint64_t deadline = clock_now() + STRETCH;

    // Each CPU is reopened as it is closed, for as long as there is time.
    cpuset_for_each (cpu, &counting->machine->allowed)
        if (slot_drop_unwanted(counting, cpu) &&
            (clock_now() >= deadline || slot_follow(counting, cpu)))
            slot_clear(counting, cpu);
    counting_apply(counting, deadline, NULL);
}

void counting_reset(struct counting *counting, const struct wanted *resets)
{
    totals_begin(counting);
    for (size_t i = 0; i < resets->count; i++)
        totals_reset(counting, resets->wishes[i].event, &resets->wishes[i].cpus);
}

void counting_hotplug(struct counting *counting, const struct cpuset *lost)
{
    machine_rescan(counting->machine);
    cpuset_for_each (cpu, &counting->machine->allowed)
        if (cpuset_has(lost, cpu))
            slot_clear(counting, cpu);
    mark_stale(counting);
}

uint64_t counting_due(const struct counting *counting)
{
    const struct pause *pause = &counting->wanted.pause;

    if (counting->catching_up)
        return 0;
    return pause->seconds ? pause->until : counting->retry_at;
}

static void retry(struct counting *counting, uint64_t now)
{
    counting->retry_at = NEVER;
    cpuset_for_each (cpu, &counting->machine->allowed) {
        const struct slot *slot = &counting->slots[cpu];

        if (slot->retry_at && slot->retry_at <= now && clock_now() < now + STRETCH)
            slot_retry(counting, cpu);
        if (slot->retry_at && slot->retry_at < counting->retry_at)
            counting->retry_at = slot->retry_at;
    }
    choice_forget(&counting->memo);
}

void counting_work(struct counting *counting)
{
    struct pause *pause = &counting->wanted.pause;
    uint64_t now = clock_now();

    if (pause->seconds && pause->until <= now) {
        *pause = (struct pause){0};
        mark_stale(counting);
        log_line(LOG_INFO, "the pause is over");
    }
    if (counting->catching_up)
        counting_apply(counting, now + STRETCH, NULL);
    else if (counting->retry_at <= now)
        retry(counting, now);
    probe_rest(&counting->probe);
}
