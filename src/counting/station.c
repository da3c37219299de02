// SPDX-License-Identifier: GPL-2.0-or-later
#include "counting/station.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "counting/cause.h"

#define BACKOFF_FIRST (100 * MILLISECOND)
#define BACKOFF_MAX (60 * SECOND)

void station_order(struct order *order, const struct wanted *wanted, struct ability *ability,
                   int cpu)
{
    size_t count = 0;

    for (size_t i = 0; i < wanted->count; i++) {
        const struct wish *wish = &wanted->wishes[i];

        if (!cpuset_has(&wish->cpus, cpu) || !cpuset_has(&ability->machine->online, cpu))
            continue;
        order->definitions[count] = ability_definition(ability, wish->event, cpu);
        if (order->definitions[count])
            order->events[count++] = wish->event;
    }
    order->request = (struct request){cpu, wanted->domain, order->definitions, count};
}

static void bank(struct station *station, int cpu)
{
    struct sample sample;

    for (size_t i = 0; i < station->count; i++) {
        if (!station->events[i])
            continue;
        meter_sample(station->meter, i, &sample);
        tally_add(&station->events[i]->tallies[cpu], &station->definitions[i]->formula, &sample);
    }
    meter_take(station->meter);
}

// Banks the meter's last reading, and closes it.
static void release(struct station *station, int cpu)
{
    bank(station, cpu);
    choice_close(station->meter);
    for (size_t i = 0; i < station->count; i++)
        if (station->events[i])
            station->events[i]->tallies[cpu].open = false;
    free(station->events);
    free(station->definitions);
    *station = (struct station){
        .error = station->error, .backoff = station->backoff, .group_limit = station->group_limit};
}

static void retire(struct station *station, int cpu)
{
    struct meter *meter = station->meter;

    if (!meter)
        return;
    if (meter->engine->read(meter))
        meter->engine->salvage(meter);
    release(station, cpu);
}

static void install(struct station *station, struct meter *meter, const struct order *order)
{
    size_t count = order->request.count;

    station->meter = meter;
    station->events = alloc_copy(order->events, count, sizeof(struct event *));
    station->definitions = alloc_copy(order->definitions, count, sizeof(struct definition *));
    station->count = count;
    station->error = 0;
    station->retry_at = 0;
    for (size_t i = 0; i < count; i++)
        order->events[i]->tallies[meter->cpu].open = true;
}

static struct policy policy_for(struct counting *counting, const struct station *station)
{
    enum engine_choice engine = counting->ability.engine;
    struct text ignored = {0};
    bool papi = engine != ENGINE_PERF &&
                ability_papi(&counting->ability, counting->wanted.domain, &ignored);

    text_free(&ignored);
    return (struct policy){papi, engine != ENGINE_PAPI, counting->wanted.multiplex,
                           station->group_limit};
}

// A failure that the CPU's going offline explains is none.
static bool went_offline(struct counting *counting, int cpu)
{
    machine_rescan(counting->machine);
    if (cpuset_has(&counting->machine->online, cpu))
        return false;
    station_clear(counting, cpu);
    return true;
}

static int reopen(struct counting *counting, const struct order *order)
{
    int cpu = order->request.cpu;
    struct station *station = &counting->stations[cpu];
    struct policy policy = policy_for(counting, station);
    struct meter *fresh = choice_take_over(station->meter, &order->request, &policy);
    int error = 0;

    if (fresh) {
        release(station, cpu);
    } else {
        retire(station, cpu);
        error = choice_open(&order->request, &policy, &counting->memo, &fresh);
    }
    if (!error)
        install(station, fresh, order);
    return error && !went_offline(counting, cpu) ? error : 0;
}

static bool fills(const struct station *station, const struct order *order, bool multiplex)
{
    return station->meter && station->meter->domain == order->request.domain &&
           station->count == order->request.count &&
           memcmp(station->events, order->events, station->count * sizeof(struct event *)) == 0 &&
           (multiplex || !meter_rotates(station->meter));
}

int station_follow(struct counting *counting, int cpu)
{
    struct station *station = &counting->stations[cpu];
    struct order order;

    station_order(&order, &counting->wanted, &counting->ability, cpu);
    if (!order.request.count || counting->wanted.pause.seconds) {
        station_clear(counting, cpu);
        return 0;
    }
    if (fills(station, &order, counting->wanted.multiplex))
        return 0;
    station->group_limit = 0;
    return reopen(counting, &order);
}

static void retry_after(struct counting *counting, struct station *station, uint64_t delay)
{
    station->retry_at = clock_now() + delay;
    if (station->retry_at < counting->retry_at)
        counting->retry_at = station->retry_at;
}

// A group that gets no turn is too large for what others leave free, so it is split.
static void watch_starvation(struct counting *counting, struct station *station)
{
    const struct meter *meter = station->meter;

    station->starves = false;
    for (size_t i = 0; i < meter->group_count; i++) {
        const struct group *group = &meter->groups[i];

        if (!meter_group_starves(meter, group))
            continue;
        station->starves = true;
        if (group->users > 1 && group->hardware > 1 &&
            (!station->group_limit || group->hardware <= station->group_limit)) {
            station->group_limit = group->hardware - 1;
            retry_after(counting, station, 0);
        }
    }
}

void station_read(struct counting *counting, int cpu)
{
    struct station *station = &counting->stations[cpu];

    if (!station->meter || station->error || station->round == counting->round)
        return;
    station->round = counting->round;
    // Each tally is in an array of its own, and can come from memory while the kernel answers.
    for (size_t i = 0; i < station->count; i++)
        __builtin_prefetch(&station->events[i]->tallies[cpu], 1);
    int error = station->meter->engine->read(station->meter);
    if (error) {
        if (!went_offline(counting, cpu))
            station_fail(counting, cpu, error);
        return;
    }
    bank(station, cpu);
    watch_starvation(counting, station);
    if (station->backoff)
        log_line(LOG_INFO, "cpu%d counts again", cpu);
    station->backoff = 0;
}

void station_clear(struct counting *counting, int cpu)
{
    retire(&counting->stations[cpu], cpu);
    counting->stations[cpu] = (struct station){0};
}

bool station_drop_unwanted(struct counting *counting, int cpu)
{
    struct station *station = &counting->stations[cpu];
    bool dropped = false;

    for (size_t i = 0; i < station->count; i++) {
        const struct wish *wish = wanted_find(&counting->wanted, station->events[i]);

        if (wish && cpuset_has(&wish->cpus, cpu))
            continue;
        station->events[i]->tallies[cpu].open = false;
        station->events[i] = NULL;
        dropped = true;
    }
    return dropped;
}

void station_fail(struct counting *counting, int cpu, int error)
{
    struct station *station = &counting->stations[cpu];

    if (!station->backoff) {
        struct text cause = {0};

        cause_of_error(error, &cause);
        log_line(LOG_ERR, "cpu%d cannot count, and will be retried: %s", cpu, text_string(&cause));
        text_free(&cause);
    }
    station->error = error;
    station->backoff = station->backoff ? 2 * station->backoff : BACKOFF_FIRST;
    if (station->backoff > BACKOFF_MAX)
        station->backoff = BACKOFF_MAX;
    retry_after(counting, station, station->backoff);
}

static int renew(struct counting *counting, int cpu)
{
    struct station *station = &counting->stations[cpu];
    struct order order;

    station_order(&order, &counting->wanted, &counting->ability, cpu);
    if (!order.request.count) {
        station_clear(counting, cpu);
        return 0;
    }
    int error = reopen(counting, &order);
    return error || !station->meter ? error : station->meter->engine->read(station->meter);
}

void station_retry(struct counting *counting, int cpu)
{
    struct station *station = &counting->stations[cpu];

    station->retry_at = 0;
    // If the same counters answer again, nothing was lost.
    if (station->error && station->meter && station->meter->engine->read(station->meter) == 0) {
        station->error = 0;
        bank(station, cpu);
        return;
    }
    int error = renew(counting, cpu);
    if (error)
        station_fail(counting, cpu, error);
}
