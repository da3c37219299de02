// SPDX-License-Identifier: GPL-2.0-or-later
// Who is on the counters while time passes: first the pinned groups, then the others in turn.
#include <stdlib.h>

#include "pmu.h"

// The groups of one PMU at one CPU that are not pinned.
struct queue {
    int cpu;
    uint32_t type;
    struct demands pinned;
    size_t own, count; // those after `own` are another user's
    struct pmu_event *leaders[GROUPS_MAX];
    struct stretch heads[GROUPS_MAX]; // the time for which each is first
    struct stretch runs[GROUPS_MAX];  // and for which it is on the counters
};

static struct queue queue;

static bool leads_live_group(const struct pmu_event *event)
{
    return event->leader == event && event->on && !event->evicted && !event->dead;
}

static bool leads_group_of(struct pmu_event *event, uint32_t type)
{
    return leads_live_group(event) && driver_of_group(event) == type;
}

static void claim_some(struct demands *demands, const struct device *device, unsigned count)
{
    while (count && counters_claim(demands, counters_general(device), 1))
        count--;
}

// merge_sched_in: once one pinned group has found no room, those behind it are not even tried.
static struct demands pin(int number, uint32_t type)
{
    const struct pmu_cpu *cpu = &pmu.cpus[number];
    const struct device *device = pmu.devices[type];
    struct demands demands = {0};
    bool room = true, listed;

    if (cpu->watchdog && device->traits & TRAIT_CORE)
        counters_claim(&demands, counters_for(device, true, PERF_COUNT_HW_CPU_CYCLES, &listed), 1);
    claim_some(&demands, device, device->sites[number].held);
    for (size_t i = 0; i < cpu->count; i++)
        if (cpu->events[i]->attr.pinned && leads_group_of(cpu->events[i], type)) {
            room = room && counters_claim_group(&demands, cpu->events[i]);
            cpu->events[i]->evicted = !room;
        }
    claim_some(&demands, device, device->sites[number].taken);
    return demands;
}

// Calls `visit` once for the CPU's core PMU, and once for each other PMU with a group there.
static void for_each_type(int number, void (*visit)(int, uint32_t, uint64_t), uint64_t argument)
{
    const struct pmu_cpu *cpu = &pmu.cpus[number];
    bool seen[PMU_TYPES] = {false};

    seen[driver_of_core(number)] = true;
    visit(number, driver_of_core(number), argument);
    for (size_t i = 0; i < cpu->count; i++) {
        uint32_t type = leads_live_group(cpu->events[i]) ? driver_of_group(cpu->events[i]) : 0;

        if (type && !seen[type])
            visit(number, type, argument);
        seen[type] = true;
    }
}

static void repin(int cpu, uint32_t type, uint64_t unused)
{
    (void)unused;
    pin(cpu, type);
}

void pmu_repin(int cpu)
{
    if (pmu.cpus[cpu].count)
        for_each_type(cpu, repin, 0);
}

static void line_up(int number, uint32_t type)
{
    const struct pmu_cpu *cpu = &pmu.cpus[number];

    queue.cpu = number;
    queue.type = type;
    queue.pinned = pin(number, type);
    queue.own = 0;
    for (size_t i = 0; i < cpu->count && queue.own < GROUPS_MAX; i++)
        if (!cpu->events[i]->attr.pinned && leads_group_of(cpu->events[i], type))
            queue.leaders[queue.own++] = cpu->events[i];
    queue.count = queue.own + pmu.devices[type]->sites[number].rivals;
    if (queue.count > GROUPS_MAX)
        abort();
}

// How many groups go on, in order from `first`, before one does not fit.
static size_t admitted(size_t first)
{
    const struct device *device = pmu.devices[queue.type];
    struct demands demands = queue.pinned;
    size_t count = 0;

    for (; count < queue.count; count++) {
        size_t group = (first + count) % queue.count;

        if (!(group < queue.own ? counters_claim_group(&demands, queue.leaders[group])
                                : counters_claim(&demands, counters_general(device),
                                                 device->sites[queue.cpu].rival_size)))
            break;
    }
    return count;
}

static void run_group(struct pmu_event *leader, uint64_t enabled, struct stretch run)
{
    for_each_member (event, leader) {
        if (!event->on || event->dead)
            continue;
        event->enabled += enabled;
        if (event->waits)
            continue;
        if (pmu.devices[event->type]->energy_bits)
            energy_run(event, run.time);
        else
            rate_count(event,
                       driver_has(event, TRAIT_CORE) ? run.work : (wide)run.time * LEVEL_BUSY);
        event->running += run.time;
    }
}

static void add_stretch(struct stretch *sum, struct stretch more)
{
    sum->time += more.time;
    sum->work += more.work;
}

// Gives each group its part of `queue.heads`, which has an entry even if the queue is empty.
static void run_queue(bool rotates)
{
    struct pmu_cpu *cpu = &pmu.cpus[queue.cpu];
    struct stretch whole = queue.heads[0];

    for (size_t i = 1; i < queue.count; i++)
        add_stretch(&whole, queue.heads[i]);
    for (size_t i = 0; i < queue.count; i++)
        queue.runs[i] = rotates ? (struct stretch){0} : whole;
    for (size_t first = 0; rotates && first < queue.count; first++)
        for (size_t i = queue.heads[first].work || queue.heads[first].time ? admitted(first) : 0;
             i--;)
            add_stretch(&queue.runs[(first + i) % queue.count], queue.heads[first]);
    for (size_t i = 0; i < queue.own; i++)
        run_group(queue.leaders[i], whole.time, queue.runs[i]);
    for (size_t i = 0; i < cpu->count; i++)
        if (cpu->events[i]->attr.pinned && leads_group_of(cpu->events[i], queue.type))
            run_group(cpu->events[i], whole.time, whole);
    if (queue.type != driver_of_core(queue.cpu))
        return;
    cpu->load.done += whole.work;
    if (pmu.primary)
        pmu.board->work[queue.cpu] = (uint64_t)(cpu->load.done / LEVEL_BUSY);
}

// perf_rotate_context: while some group is left out, each tick moves the first to the end.
static void advance(int cpu, uint32_t type, uint64_t nanoseconds)
{
    line_up(cpu, type);
    bool rotates = admitted(0) < queue.count;
    load_divide(type == driver_of_core(cpu) ? cpu : -1, nanoseconds, rotates, queue.heads,
                queue.count ? queue.count : 1);
    run_queue(rotates);
}

void pmu_advance(uint64_t nanoseconds)
{
    for (int cpu = 0; cpu < pmu.cpu_count; cpu++)
        if (!pmu.cpus[cpu].offline)
            for_each_type(cpu, advance, nanoseconds);
    pmu.now += nanoseconds;
    if (pmu.primary)
        pmu.board->now = pmu.now;
}

// The work comes just before the read, and so goes to the groups whose turn it was then.
void pmu_disturb(int cpu)
{
    struct load *load = &pmu.cpus[cpu].load;

    if (!load->read_work || load->last_read_at == pmu.now || pmu.cpus[cpu].offline)
        return;
    load->last_read_at = pmu.now;
    line_up(cpu, driver_of_core(cpu));
    size_t groups = queue.count ? queue.count : 1;
    for (size_t i = 0; i < groups; i++)
        queue.heads[i] = (struct stretch){0};
    queue.heads[(pmu.now - 1) / TICK % groups].work = (wide)load->read_work * LEVEL_BUSY;
    run_queue(admitted(0) < queue.count);
}
