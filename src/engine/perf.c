// SPDX-License-Identifier: GPL-2.0-or-later
// The perf engine: counters opened with perf_event_open, and one read for each group.
#include <errno.h>

#include "engine/engine.h"
#include "engine/syscall.h"

static void store(struct meter *meter, struct group *group, const struct group_values *values)
{
    group->enabled.now = values->enabled;
    group->running.now = values->running;
    for (size_t i = 0; i < group->size; i++)
        meter->counters[group->first + i].value.now = values->values[i];
}

static int read_group(struct meter *meter, struct group *group)
{
    struct group_values values;
    int error = syscall_read_group(meter->counters[group->first].fd, &values);

    if (!error && values.size != group->size)
        error = -EIO;
    if (!error)
        store(meter, group, &values);
    return error;
}

static int perf_read(struct meter *meter)
{
    int error = 0;

    for (size_t i = 0; !error && i < meter->group_count; i++)
        error = read_group(meter, &meter->groups[i]);
    return error;
}

// The leader of a dissolved group reads as a group of one.
static void perf_salvage(struct meter *meter)
{
    struct group_values values;

    for (struct group *group = meter->groups; group < meter->groups + meter->group_count; group++) {
        const struct counter *counters = &meter->counters[group->first];

        if (syscall_read_group(counters->fd, &values) == 0 &&
            (values.size == group->size ||
             (values.size == 1 && syscall_read_members(counters, group->size, values.values))))
            store(meter, group, &values);
    }
}

static void perf_close(struct meter *meter)
{
    syscall_close_group(meter->counters, meter->counter_count);
}

static bool is_pinned(const struct group *group)
{
    return group->hardware && !group->rotates;
}

static int start_group(struct meter *meter, struct group *group)
{
    int error = syscall_start(meter->counters[group->first].fd);

    // Only a read tells whether a pinned group got its counters.
    return error || !is_pinned(group) ? error : read_group(meter, group);
}

static int perf_open(struct meter *meter)
{
    int error = 0;

    for (size_t i = 0; !error && i < meter->group_count; i++) {
        const struct group *group = &meter->groups[i];

        error = syscall_open_group(&meter->counters[group->first], group->size, meter->cpu,
                                   meter->domain, is_pinned(group) ? ROLE_PINNED : ROLE_LEADER);
    }
    for (size_t i = 0; !error && i < meter->group_count; i++)
        error = start_group(meter, &meter->groups[i]);
    if (error)
        perf_close(meter);
    return error;
}

// Adds `count` counters to the meter's running group, and reads them all, those last.
static int enlarge(const struct meter *meter, struct counter *joiners, size_t count,
                   enum domain domain, struct group_values *values)
{
    int anchor = meter->counters[0].fd;
    int error = syscall_join_group(anchor, joiners, count, meter->cpu, domain);

    if (!error && count)
        error = syscall_admit_members(anchor, meter->cpu, domain);
    if (!error)
        error = syscall_read_group(anchor, values);
    if (!error && values->size != meter->counter_count + count)
        error = -EIO;
    if (error)
        syscall_close_group(joiners, count);
    return error;
}

// A second group would not do: the CPU runs on between the last read of one and the first of the
// other, for as long as the agent is kept waiting.
int perf_engine_take_over(struct meter *old, struct meter *fresh)
{
    struct group_values values;
    size_t kept = 0;

    while (kept < fresh->counter_count && fresh->counters[kept].fd >= 0)
        kept++;
    int error =
        enlarge(old, fresh->counters + kept, fresh->counter_count - kept, fresh->domain, &values);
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
    meter_take(fresh);
    return 0;
}

const struct engine perf_engine = {"perf", perf_open, perf_read, perf_salvage, perf_close};
