// SPDX-License-Identifier: GPL-2.0-or-later
// The life of an event, as in kernel/events/core.c: open, start, read, move and close.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmu.h"

struct pmu pmu = {.guests = 10, .cpu_count = PMU_CPUS};

static unsigned core_events; // open on the whole machine

static void account(const struct pmu_event *event, int change)
{
    if (event->cpu == PMU_CPUS || event->opener != getpid())
        return;
    pmu.board->descriptors[event->cpu] += (uint64_t)change;
    pmu.board->descriptors_of_type[event->type] += (uint64_t)change;
}

static void attach(struct pmu_event *event)
{
    struct pmu_cpu *cpu = &pmu.cpus[event->cpu];

    if (!(cpu->events = reallocarray(cpu->events, cpu->count + 1, sizeof(struct pmu_event *))))
        abort();
    cpu->events[cpu->count++] = event;
    account(event, 1);
}

static void detach(const struct pmu_event *event)
{
    struct pmu_cpu *cpu = &pmu.cpus[event->cpu];
    size_t kept = 0;

    for (size_t i = 0; i < cpu->count; i++)
        if (cpu->events[i] != event)
            cpu->events[kept++] = cpu->events[i];
    cpu->count = kept;
    account(event, -1);
}

// As in Linux 7.3: only the PMU of an event that joins a running group is rescheduled. The clocks
// and msr each have one of their own, and so wait until another event joins.
static void join(struct pmu_event *event)
{
    const struct pmu_cpu *cpu = &pmu.cpus[event->cpu];
    struct pmu_event *last = event->leader;
    bool apart = event->type == PERF_TYPE_SOFTWARE
                     ? event->attr.config <= PERF_COUNT_SW_TASK_CLOCK
                     : driver_has(event, TRAIT_SOFT) && event->type != event->leader->type;

    while (last->sibling)
        last = last->sibling;
    last->sibling = event;
    if (!event->leader->on)
        return;
    event->waits = cpu->deaf || apart;
    for (size_t i = 0; !event->waits && i < cpu->count; i++)
        cpu->events[i]->waits = false;
}

// x86_reserve_hardware: the machine's first event has buffers made for every CPU, even if it is
// then refused. The watchdog's event is always there before.
static void reserve(void)
{
    if (core_events || pmu.cpus[0].watchdog)
        return;
    pmu.board->reservations++;
    clock_spend(pmu.reserve_cost);
}

static void start(struct pmu_event *event)
{
    if (!event->on)
        for_each_member (member, event)
            energy_start(member);
    event->on = true;
}

int pmu_open(const struct perf_event_attr *attr, int pid, int cpu, struct pmu_event *leader,
             struct pmu_event **opened)
{
    static uint64_t last_id;
    struct pmu_event draft = {.cpu = pid >= 0 ? PMU_CPUS : cpu, .leader = leader, .references = 1};

    if (cpu >= PMU_CPUS || (cpu < 0 && pid < 0))
        return -EINVAL;
    memcpy(&draft.attr, attr, PERF_ATTR_SIZE_VER1);
    clock_spend(pmu.open_cost);
    if (draft.cpu < PMU_CPUS)
        pmu.board->opens[cpu]++;
    int error = driver_admit(&draft);
    if (driver_has(&draft, TRAIT_CORE))
        reserve();
    if (error)
        return error;

    struct pmu_event *event = *opened = malloc(sizeof *event);
    if (!event)
        abort();
    *event = draft;
    event->id = ++last_id;
    event->leader = leader ? leader : event;
    event->opener = getpid();
    core_events += driver_has(event, TRAIT_CORE);
    if (!attr->disabled)
        start(event);
    if (leader)
        join(event);
    attach(event);
    pmu_repin(event->cpu);
    return 0;
}

// perf_group_detach: members go on alone, but for metrics, which cannot.
static void leave_group(struct pmu_event *event)
{
    for_each_member (member, event->leader)
        if (member->sibling == event)
            member->sibling = event->sibling;
    for (struct pmu_event *member = event->sibling, *next; member && event->leader == event;
         member = next) {
        next = member->sibling;
        member->leader = member;
        member->sibling = NULL;
        member->evicted = counters_are_metric(member->counters);
    }
}

void pmu_close(struct pmu_event *event)
{
    if (--event->references)
        return;
    leave_group(event);
    detach(event);
    core_events -= driver_has(event, TRAIT_CORE);
    free(event);
}

static void control(struct pmu_event *event, unsigned long request)
{
    if (event->leader->on)
        energy_update(event, pmu.now);
    if (request == PERF_EVENT_IOC_RESET) {
        event->count = event->fraction = 0;
    } else if (request == PERF_EVENT_IOC_DISABLE) {
        for_each_member (member, event->leader == event && event->on ? event : NULL)
            energy_update(member, pmu.now);
        event->on = false;
    } else if (event->leader != event || !counters_are_metric(event->counters)) {
        start(event);
        event->evicted = false;
    }
}

int pmu_ioctl(struct pmu_event *event, unsigned long request, void *argument)
{
    if (request == PERF_EVENT_IOC_ID) {
        *(uint64_t *)argument = event->id;
        return 0;
    }
    if (request != PERF_EVENT_IOC_RESET && request != PERF_EVENT_IOC_DISABLE &&
        request != PERF_EVENT_IOC_ENABLE)
        return -ENOTTY;
    if (request == PERF_EVENT_IOC_ENABLE && pmu.cpus[event->cpu].start_error)
        return -pmu.cpus[event->cpu].start_error;
    if ((uintptr_t)argument & PERF_IOC_FLAG_GROUP)
        for_each_member (member, event->leader)
            control(member, request);
    else
        control(event, request);
    pmu_repin(event->cpu);
    return 0;
}

// Returns the number of words. As in Linux 6.1, a dead member has left its group, yet still points
// to the leader. But a group that has migrated dies leader first, which keeps its size: each former
// member then reads 0.
static size_t lay_out(struct pmu_event *event, uint64_t *words)
{
    uint64_t format = event->attr.read_format;
    struct pmu_event *first = format & PERF_FORMAT_GROUP ? event->leader : event;
    size_t count = 1;

    for_each_member (member, event->leader->on ? event->leader : NULL)
        energy_update(member, pmu.now);
    words[0] = format & PERF_FORMAT_GROUP ? 0 : event->count;
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        words[count++] = first->enabled;
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        words[count++] = first->running;
    if (!(format & PERF_FORMAT_GROUP) && format & PERF_FORMAT_ID)
        words[count++] = event->id;
    for_each_member (member, format & PERF_FORMAT_GROUP ? first : NULL) {
        bool gone = member->dead && member != first;

        if (gone && !first->migrated)
            continue;
        words[0]++;
        words[count++] = gone ? 0 : member->count;
        if (format & PERF_FORMAT_ID)
            words[count++] = member->id;
    }
    return count;
}

long pmu_read(struct pmu_event *event, void *buffer, size_t size)
{
    struct pmu_cpu *cpu = &pmu.cpus[event->cpu];
    uint64_t words[3 + 2 * GROUPS_MAX];

    clock_spend(pmu.read_cost);
    if (event->cpu < PMU_CPUS) {
        pmu.board->reads[event->cpu]++;
        pmu.board->reads_of_type[event->type]++;
        pmu_disturb(event->cpu);
    }
    if (cpu->reads_to_fail) {
        cpu->reads_to_fail--;
        return -EIO;
    }
    if (cpu->read_error || event->evicted)
        return -cpu->read_error;
    size_t count = lay_out(event, words);
    if (size < count * sizeof *words)
        return -ENOSPC;
    count -= cpu->short_reads;
    memcpy(buffer, words, count * sizeof *words);
    return (long)(count * sizeof *words);
}

// __perf_event_exit_context: every event stops for good, and its group is dissolved.
void pmu_unplug(int cpu)
{
    for (size_t i = 0; i < pmu.cpus[cpu].count; i++) {
        struct pmu_event *event = pmu.cpus[cpu].events[i];

        if (event->leader->on)
            energy_update(event, pmu.now);
        event->dead = true;
        event->evicted |= counters_are_metric(event->counters);
    }
}

// perf_pmu_migrate_context: groups stay whole, and what was stopped is started.
void pmu_migrate(uint32_t type, int from, int to)
{
    for (size_t i = 0; i < pmu.cpus[from].count;) {
        struct pmu_event *event = pmu.cpus[from].events[i];

        if (event->dead || driver_of_group(event->leader) != type) {
            i++;
            continue;
        }
        detach(event);
        event->cpu = to;
        event->migrated = true;
        attach(event);
        start(event);
    }
    pmu_repin(to);
}
