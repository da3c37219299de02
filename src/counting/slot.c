// SPDX-License-Identifier: GPL-2.0-or-later
#include "counting/slot.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "engine/cause.h"

#define BACKOFF_FIRST (100 * MILLISECOND)
#define BACKOFF_MAX (60 * SECOND)

void slot_order(struct order *order, const struct wanted *wanted, struct probe *probe, int cpu)
{
    size_t count = 0;

    for (size_t i = 0; i < wanted->count; i++) {
        const struct wish *wish = &wanted->wishes[i];

        if (!cpuset_has(&wish->cpus, cpu) || !cpuset_has(&probe->machine->online, cpu))
            continue;
        order->definitions[count] = probe_definition_on(probe, wish->event, cpu);
        if (order->definitions[count])
            order->events[count++] = wish->event;
    }
    order->request = (struct request){cpu, wanted->domain, order->definitions, count};
}

static void bank(struct slot *slot, int cpu)
{
    struct sample sample;

    for (size_t i = 0; i < slot->count; i++) {
        if (!slot->events[i])
            continue;
        meter_sample(slot->meter, i, &sample);
        tally_add(&slot->events[i]->tallies[cpu], &slot->definitions[i]->formula, &sample);
    }
    meter_take(slot->meter);
}

// Banks the meter's last reading, and closes it.
static void release(struct slot *slot, int cpu)
{
    bank(slot, cpu);
    choice_close(slot->meter);
    for (size_t i = 0; i < slot->count; i++)
        if (slot->events[i])
            slot->events[i]->tallies[cpu].open = false;
    free(slot->events);
    free(slot->definitions);
    *slot = (struct slot){
        .error = slot->error, .backoff = slot->backoff, .group_limit = slot->group_limit};
}

static void retire(struct slot *slot, int cpu)
{
    struct meter *meter = slot->meter;

    if (!meter)
        return;
    if (meter->engine->read(meter))
        meter->engine->salvage(meter);
    release(slot, cpu);
}

static void install(struct slot *slot, struct meter *meter, const struct order *order)
{
    size_t count = order->request.count;

    slot->meter = meter;
    slot->events = alloc_copy(order->events, count, sizeof(struct event *));
    slot->definitions = alloc_copy(order->definitions, count, sizeof(struct definition *));
    slot->count = count;
    slot->error = 0;
    slot->retry_at = 0;
    for (size_t i = 0; i < count; i++)
        order->events[i]->tallies[meter->cpu].open = true;
}

static struct policy policy_for(struct counting *counting, const struct slot *slot)
{
    enum engine_choice engine = counting->probe.engine;
    struct text ignored = {0};
    bool papi =
        engine != ENGINE_PERF && probe_papi(&counting->probe, counting->wanted.domain, &ignored);

    text_free(&ignored);
    return (struct policy){papi, engine != ENGINE_PAPI, counting->wanted.multiplex,
                           slot->group_limit};
}

// A failure that the CPU's going offline explains is none.
static bool went_offline(struct counting *counting, int cpu)
{
    machine_rescan(counting->machine);
    if (cpuset_has(&counting->machine->online, cpu))
        return false;
    slot_clear(counting, cpu);
    return true;
}

static int reopen(struct counting *counting, const struct order *order)
{
    int cpu = order->request.cpu;
    struct slot *slot = &counting->slots[cpu];
    struct policy policy = policy_for(counting, slot);
    struct meter *fresh = choice_take_over(slot->meter, &order->request, &policy);
    int error = 0;

    if (fresh) {
        release(slot, cpu);
    } else {
        retire(slot, cpu);
        error = choice_open(&order->request, &policy, &counting->memo, &fresh);
    }
    if (!error)
        install(slot, fresh, order);
    return error && !went_offline(counting, cpu) ? error : 0;
}

static bool fills(const struct slot *slot, const struct order *order, bool multiplex)
{
    return slot->meter && slot->meter->domain == order->request.domain &&
           slot->count == order->request.count &&
           memcmp(slot->events, order->events, slot->count * sizeof(struct event *)) == 0 &&
           (multiplex || !meter_rotates(slot->meter));
}

int slot_follow(struct counting *counting, int cpu)
{
    struct slot *slot = &counting->slots[cpu];
    struct order order;

    slot_order(&order, &counting->wanted, &counting->probe, cpu);
    if (!order.request.count || counting->wanted.pause.seconds) {
        slot_clear(counting, cpu);
        return 0;
    }
    if (fills(slot, &order, counting->wanted.multiplex))
        return 0;
    slot->group_limit = 0;
    return reopen(counting, &order);
}

static void retry_after(struct counting *counting, struct slot *slot, uint64_t delay)
{
    slot->retry_at = clock_now() + delay;
    if (slot->retry_at < counting->retry_at)
        counting->retry_at = slot->retry_at;
}

// A group that gets no turn is too large for what others leave free, so it is split.
static void watch_starvation(struct counting *counting, struct slot *slot)
{
    const struct meter *meter = slot->meter;

    slot->starves = false;
    for (size_t i = 0; i < meter->group_count; i++) {
        const struct group *group = &meter->groups[i];

        if (!meter_group_starves(meter, group))
            continue;
        slot->starves = true;
        if (group->users > 1 && group->hardware > 1 &&
            (!slot->group_limit || group->hardware <= slot->group_limit)) {
            slot->group_limit = group->hardware - 1;
            retry_after(counting, slot, 0);
        }
    }
}

void slot_read(struct counting *counting, int cpu)
{
    struct slot *slot = &counting->slots[cpu];

    if (!slot->meter || slot->error || slot->round == counting->round)
        return;
    slot->round = counting->round;
    // Each tally is in an array of its own, and can come from memory while the kernel answers.
    for (size_t i = 0; i < slot->count; i++)
        __builtin_prefetch(&slot->events[i]->tallies[cpu], 1);
    int error = slot->meter->engine->read(slot->meter);
    if (error) {
        if (!went_offline(counting, cpu))
            slot_fail(counting, cpu, error);
        return;
    }
    bank(slot, cpu);
    watch_starvation(counting, slot);
    if (slot->backoff)
        log_line(LOG_INFO, "cpu%d counts again", cpu);
    slot->backoff = 0;
}

void slot_clear(struct counting *counting, int cpu)
{
    retire(&counting->slots[cpu], cpu);
    counting->slots[cpu] = (struct slot){0};
}

bool slot_drop_unwanted(struct counting *counting, int cpu)
{
    struct slot *slot = &counting->slots[cpu];
    bool dropped = false;

    for (size_t i = 0; i < slot->count; i++) {
        const struct wish *wish = wanted_find(&counting->wanted, slot->events[i]);

        if (wish && cpuset_has(&wish->cpus, cpu))
            continue;
        slot->events[i]->tallies[cpu].open = false;
        slot->events[i] = NULL;
        dropped = true;
    }
    return dropped;
}

void slot_fail(struct counting *counting, int cpu, int error)
{
    struct slot *slot = &counting->slots[cpu];

    if (!slot->backoff) {
        struct text cause = {0};

        cause_of_error(error, &cause);
        log_line(LOG_ERR, "cpu%d cannot count, and will be retried: %s", cpu, text_string(&cause));
        text_free(&cause);
    }
    slot->error = error;
    slot->backoff = slot->backoff ? 2 * slot->backoff : BACKOFF_FIRST;
    if (slot->backoff > BACKOFF_MAX)
        slot->backoff = BACKOFF_MAX;
    retry_after(counting, slot, slot->backoff);
}

static int renew(struct counting *counting, int cpu)
{
    struct slot *slot = &counting->slots[cpu];
    struct order order;

    slot_order(&order, &counting->wanted, &counting->probe, cpu);
    if (!order.request.count) {
        slot_clear(counting, cpu);
        return 0;
    }
    int error = reopen(counting, &order);
    return error || !slot->meter ? error : slot->meter->engine->read(slot->meter);
}

void slot_retry(struct counting *counting, int cpu)
{
    struct slot *slot = &counting->slots[cpu];

    slot->retry_at = 0;
    // If the same counters answer again, nothing was lost.
    if (slot->error && slot->meter && slot->meter->engine->read(slot->meter) == 0) {
        slot->error = 0;
        bank(slot, cpu);
        return;
    }
    int error = renew(counting, cpu);
    if (error)
        slot_fail(counting, cpu, error);
}
