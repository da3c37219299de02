// SPDX-License-Identifier: GPL-2.0-or-later
// The perf engine: counters opened with perf_event_open, and one read for each group.
#include <errno.h>

#include "base/clock.h"
#include "engine/engine.h"
#include "engine/syscall.h"

static bool perf_usable(__attribute__((unused)) enum domain domain,
                        __attribute__((unused)) struct text *why)
{
    return true;
}

static bool perf_knows(__attribute__((unused)) const struct definition *definition)
{
    return true;
}

static void store(struct meter *meter, struct group *group, const struct group_values *values)
{
    group->reading = (struct times){values->enabled, values->running};
    for (size_t i = 0; i < group->size; i++)
        meter->counters[group->first + i].reading = values->values[i];
}

// An uncore PMU's group that has moved to another CPU, and then lost that too, keeps its size on
// most kernels. Each former member then reads 0.
static bool has_hollow_member(const struct counter *counters, const struct group_values *values)
{
    for (size_t i = 1; i < values->size; i++)
        if (counters[i].reading && !values->values[i])
            return true;
    return false;
}

static int read_group(struct meter *meter, struct group *group)
{
    const struct counter *counters = &meter->counters[group->first];
    struct group_values values;
    int error = syscall_read_group(counters->fd, &values);

    if (error)
        return error;
    // Going offline dissolves a group: the leader is left alone, and each keeps its last value.
    if (values.size != group->size && values.size != 1)
        return -EIO;
    bool dissolved = values.size != group->size || has_hollow_member(counters, &values);
    if (dissolved && !syscall_read_members(counters, group->size, values.values))
        return -EIO;
    store(meter, group, &values);
    return dissolved ? -ENODEV : 0;
}

static int perf_read(struct meter *meter)
{
    int error = 0;

    for (size_t i = 0; (!error || error == -ENODEV) && i < meter->group_count; i++) {
        int result = read_group(meter, &meter->groups[i]);

        error = result ? result : error;
    }
    return error;
}

static void perf_close(struct meter *meter)
{
    syscall_close_group(meter->counters, meter->counter_count);
}

static bool is_pinned(const struct group *group)
{
    return group->hardware && !group->is_multiplexed;
}

static int start_group(struct meter *meter, struct group *group)
{
    int error = syscall_start(meter->counters[group->first].fd);

    // Only a read tells whether a pinned group got its counters.
    return error || !is_pinned(group) ? error : read_group(meter, group);
}

// Each call opens at least one more group.
static int open_groups(struct meter *meter, uint64_t deadline)
{
    bool progress = false;

    for (struct group *group = meter->groups; group < meter->groups + meter->group_count; group++) {
        struct counter *counters = &meter->counters[group->first];

        if (counters->fd >= 0)
            continue;
        if (progress && clock_now() >= deadline)
            return -ETIME;
        int error = syscall_open_group(&meter->request.site, counters, group->size,
                                       is_pinned(group) ? ROLE_PINNED : ROLE_LEADER);
        if (error)
            return error;
        progress = true;
    }
    return 0;
}

static int perf_open(struct meter *meter, uint64_t deadline)
{
    int error = open_groups(meter, deadline);

    for (size_t i = 0; !error && i < meter->group_count; i++)
        error = start_group(meter, &meter->groups[i]);
    if (error && error != -ETIME)
        perf_close(meter);
    return error;
}

// Adds `count` counters to the meter's running group, and reads them all, those last.
static int enlarge(const struct meter *meter, const struct site *site, struct counter *joiners,
                   size_t count, struct group_values *values)
{
    int leader = meter->counters[0].fd;
    int error = syscall_join_group(site, leader, joiners, count);

    if (!error && count)
        error = syscall_admit_members(site, leader);
    if (!error)
        error = syscall_read_group(leader, values);
    if (!error && values->size != meter->counter_count + count)
        error = -EIO;
    if (error)
        syscall_close_group(joiners, count);
    return error;
}

// A second group would not do: the CPU runs on between the last read of one and the first of the
// other, for as long as the agent is kept waiting.
static int perf_hand_over(struct meter *old, struct meter *fresh)
{
    struct group_values values;
    size_t kept = 0;

    while (kept < fresh->counter_count && fresh->counters[kept].fd >= 0)
        kept++;
    int error = enlarge(old, &fresh->request.site, fresh->counters + kept,
                        fresh->counter_count - kept, &values);
    if (error)
        return error;
    store(old, old->groups, &values);

    // Without those that are about to be closed, the values are in the order of the new meter.
    for (size_t from = 0, to = 0; from < values.size; from++) {
        bool is_old = from < old->counter_count;

        if (is_old && (to == kept || old->counters[from].fd != fresh->counters[to].fd))
            continue;
        if (is_old)
            old->counters[from].fd = -1;
        values.values[to++] = values.values[from];
    }
    store(fresh, fresh->groups, &values);
    meter_advance(fresh);
    return 0;
}

const struct engine perf_engine = {
    .name = "perf",
    .usable = perf_usable,
    .knows = perf_knows,
    .open = perf_open,
    .read = perf_read,
    .hand_over = perf_hand_over,
    .close = perf_close,
};
