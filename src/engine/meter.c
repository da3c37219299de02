// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/meter.h"

#include <linux/perf_event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"

// The kernel rotates once a tick, which is at most 10 ms.
#define PATIENCE_PER_GROUP (20 * MILLISECOND)
#define PATIENCE (500 * MILLISECOND)

const struct native meter_dummy = {
    .encoding = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}};

bool request_has_hardware(const struct request *request)
{
    for (size_t i = 0; i < request->count; i++)
        if (request->definitions[i]->hardware)
            return true;
    return false;
}

static uint16_t counter_for(struct meter *meter, struct group *group, const struct native *native)
{
    size_t index = group->first;

    while (index < meter->counter_count &&
           !encoding_equal(&meter->counters[index].native->encoding, &native->encoding))
        index++;
    if (index == meter->counter_count) {
        meter->counters[meter->counter_count++] = (struct counter){.native = native, .fd = -1};
        group->size++;
        group->hardware += encoding_is_hardware(&native->encoding);
    }
    return (uint16_t)index;
}

static void place(struct meter *meter, const struct definition *definition, size_t index,
                  size_t group)
{
    struct placement *placement = &meter->placements[index];

    placement->group = (uint16_t)group;
    placement->terms = (uint16_t)definition->formula.terms;
    for (size_t term = 0; term < placement->terms; term++)
        placement->counters[term] =
            counter_for(meter, &meter->groups[group], &definition->natives[term]);
    meter->groups[group].users++;
}

static void fill_group(struct meter *meter, const struct request *request, const uint16_t *plan,
                       size_t group)
{
    for (int hardware = 1; hardware >= 0; hardware--)
        for (size_t i = 0; i < request->count; i++)
            if ((plan ? plan[i] : 0) == group && request->definitions[i]->hardware == hardware)
                place(meter, request->definitions[i], i, group);
}

// With room for the counters and an anchor, but none laid out.
static struct meter *allocate(const struct request *request, const uint16_t *plan)
{
    struct meter *meter = alloc_zeroed(1, sizeof *meter);
    size_t terms = 0;

    *meter = (struct meter){.cpu = request->cpu, .domain = request->domain, .group_count = 1};
    for (size_t i = 0; i < request->count; i++) {
        terms += request->definitions[i]->formula.terms;
        if (plan && plan[i] >= meter->group_count)
            meter->group_count = plan[i] + 1U;
    }
    meter->counters = alloc_zeroed(terms + 1, sizeof *meter->counters);
    meter->groups = alloc_zeroed(meter->group_count, sizeof *meter->groups);
    meter->placements = alloc_zeroed(request->count, sizeof *meter->placements);
    return meter;
}

struct meter *meter_create(const struct request *request, const uint16_t *plan)
{
    struct meter *meter = allocate(request, plan);

    for (size_t group = 0; group < meter->group_count; group++) {
        meter->groups[group].first = meter->counter_count;
        fill_group(meter, request, plan, group);
        meter->groups[group].rotates = plan && meter->groups[group].hardware;
    }
    return meter;
}

// The request's native with that encoding, or NULL.
static const struct native *requested(const struct request *request,
                                      const struct encoding *encoding)
{
    for (size_t i = 0; i < request->count; i++)
        for (size_t term = 0; term < request->definitions[i]->formula.terms; term++)
            if (encoding_equal(&request->definitions[i]->natives[term].encoding, encoding))
                return &request->definitions[i]->natives[term];
    return NULL;
}

struct meter *meter_create_anchored(const struct request *request, const struct meter *old)
{
    struct meter *meter = allocate(request, NULL);

    meter->anchored = true;
    meter->counters[counter_for(meter, meter->groups, &meter_dummy)].fd =
        old ? old->counters[0].fd : -1;
    for (size_t i = 1; old && old->domain == request->domain && i < old->counter_count; i++) {
        const struct native *native = requested(request, &old->counters[i].native->encoding);

        if (native)
            meter->counters[counter_for(meter, meter->groups, native)].fd = old->counters[i].fd;
    }
    fill_group(meter, request, NULL, 0);
    return meter;
}

void meter_destroy(struct meter *meter)
{
    free(meter->counters);
    free(meter->groups);
    free(meter->placements);
    free(meter);
}

// A figure may wrap, as a u64 does. One that steps back gives nothing rather than centuries.
static uint64_t untaken(const struct reading *reading)
{
    uint64_t step = reading->now - reading->taken;

    return step > INT64_MAX ? 0 : step;
}

void meter_sample(const struct meter *meter, size_t definition, struct sample *sample)
{
    const struct placement *placement = &meter->placements[definition];
    const struct group *group = &meter->groups[placement->group];

    for (size_t term = 0; term < placement->terms; term++)
        sample->counts[term] = untaken(&meter->counters[placement->counters[term]].value);
    sample->enabled = untaken(&group->enabled);
    sample->running = untaken(&group->running);
    sample->rotates = group->rotates;
}

void meter_take(struct meter *meter)
{
    for (size_t i = 0; i < meter->counter_count; i++)
        meter->counters[i].value.taken = meter->counters[i].value.now;
    for (struct group *group = meter->groups; group < meter->groups + meter->group_count; group++) {
        group->waited = untaken(&group->running) ? 0 : group->waited + untaken(&group->enabled);
        group->enabled.taken = group->enabled.now;
        group->running.taken = group->running.now;
    }
}

bool meter_rotates(const struct meter *meter)
{
    for (size_t i = 0; i < meter->group_count; i++)
        if (meter->groups[i].rotates)
            return true;
    return false;
}

bool meter_group_starves(const struct meter *meter, const struct group *group)
{
    return group->waited > PATIENCE + meter->group_count * PATIENCE_PER_GROUP;
}
