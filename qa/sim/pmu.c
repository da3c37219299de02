// SPDX-License-Identifier: GPL-2.0-or-later
#include "pmu.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TICK UINT64_C(4000000)

enum { GROUPS_MAX = 2048, PMU_TYPE_SHIFT = 32, TYPE_ARM = 8 };

__extension__ typedef unsigned __int128 wide;

struct pmu pmu = {.counters = 4};

static bool is_hardware(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE;
}

// Events per microsecond, before CPU and mode are applied. qa/harness/sim.py has the same formula.
static int64_t base_rate(const struct perf_event_attr *attr)
{
    const struct pmu_rule *found = NULL;

    for (const struct pmu_rule *rule = pmu.rules; rule < pmu.rules + pmu.rule_count; rule++)
        if (rule->type == attr->type && rule->config == attr->config &&
            (rule->exact ? rule->config1 == attr->config1 : !found || !found->exact))
            found = rule;
    if (found)
        return found->rate;
    uint64_t key = attr->config % 1009 * 31 + attr->config1 % 1009 * 7 + attr->type * UINT64_C(101);
    return (int64_t)(1 + key * (1 + pmu.seed) % 997);
}

static uint64_t rate(const struct pmu_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    unsigned modes = (attr->exclude_user ? 0U : 3U) + (attr->exclude_kernel ? 0U : 1U);
    unsigned places = (attr->exclude_host ? 0U : 1U) + (attr->exclude_guest ? 0U : 10U);

    return (uint64_t)base_rate(attr) * modes * (is_hardware(attr) ? places : 1) *
           (1 + (unsigned)event->cpu % 2);
}

static unsigned counters_of(const struct pmu_event *leader)
{
    const struct pmu_cpu *cpu = &pmu.cpus[leader->cpu];
    unsigned counters = 0;

    for (size_t i = 0; i < cpu->count; i++)
        counters += cpu->events[i]->leader == leader && is_hardware(&cpu->events[i]->attr);
    return counters;
}

static int check_kind(const struct perf_event_attr *attr, const struct pmu_cpu *cpu)
{
    bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    uint64_t type = generic ? attr->config >> PMU_TYPE_SHIFT : attr->type;

    if (!type || type == (cpu->type ? cpu->type : PERF_TYPE_RAW) ||
        (type == PERF_TYPE_RAW && cpu->type == TYPE_ARM))
        return 0;
    pmu.board->misplaced++;
    return -ENOENT;
}

static int admit(const struct perf_event_attr *attr, int cpu, const struct pmu_event *leader)
{
    const struct pmu_cpu *on = &pmu.cpus[cpu];

    if (on->open_error || on->offline)
        return on->offline ? -ENODEV : -on->open_error;
    if (attr->sample_period || attr->precise_ip)
        abort();
    if (leader && (leader->cpu != cpu || leader->leader != leader || attr->pinned))
        return -EINVAL;
    if (base_rate(attr) < 0)
        return -ENOENT;
    if (!is_hardware(attr))
        return 0;
    if (!pmu.counters || check_kind(attr, on))
        return -ENOENT;
    return leader && counters_of(leader) >= pmu.counters ? -EINVAL : 0;
}

// As in Linux 7.3: a clock that joins a running group waits until another event does.
static void join(struct pmu_event *event, const struct pmu_cpu *cpu)
{
    event->waits =
        cpu->deaf || (!is_hardware(&event->attr) && event->attr.config <= PERF_COUNT_SW_TASK_CLOCK);
    for (size_t i = 0; !event->waits && i < cpu->count; i++)
        cpu->events[i]->waits = false;
}

int pmu_open(const struct perf_event_attr *attr, int pid, int cpu, struct pmu_event *leader,
             struct pmu_event **opened)
{
    if (cpu >= PMU_CPUS || (cpu < 0 && pid < 0))
        return -EINVAL;
    if (pmu.open_cost) {
        nanosleep(&(struct timespec){.tv_nsec = (long)pmu.open_cost}, NULL);
        pmu_advance(pmu.open_cost);
    }
    cpu = pid >= 0 ? PMU_CPUS : cpu;
    int error = admit(attr, cpu, leader);
    if (cpu < PMU_CPUS) {
        pmu.board->opens[cpu]++;
        pmu.board->descriptors[cpu] += !error;
    }
    if (error)
        return error;

    struct pmu_cpu *on = &pmu.cpus[cpu];
    struct pmu_event *event = *opened = calloc(1, sizeof *event);
    on->events = reallocarray(on->events, on->count + 1, sizeof(struct pmu_event *));
    if (!event || !on->events)
        abort();
    memcpy(&event->attr, attr, PERF_ATTR_SIZE_VER1);
    event->cpu = cpu;
    event->leader = leader ? leader : event;
    event->references = 1;
    event->opener = getpid();
    event->on = !attr->disabled;
    if (leader && leader->on)
        join(event, on);
    on->events[on->count++] = event;
    pmu_repin(cpu);
    return 0;
}

void pmu_close(struct pmu_event *event)
{
    struct pmu_cpu *cpu = &pmu.cpus[event->cpu];
    size_t kept = 0;

    if (--event->references)
        return;
    for (size_t i = 0; i < cpu->count; i++) {
        if (cpu->events[i]->leader == event)
            cpu->events[i]->leader = cpu->events[i];
        if (cpu->events[i] != event)
            cpu->events[kept++] = cpu->events[i];
    }
    cpu->count = kept;
    if (event->cpu < PMU_CPUS && event->opener == getpid())
        pmu.board->descriptors[event->cpu]--;
    free(event);
}

static bool leads_live_group(const struct pmu_event *event)
{
    return event->leader == event && event->on && !event->evicted && !event->dead;
}

// Returns the counters that are left.
static unsigned pin(struct pmu_cpu *cpu)
{
    unsigned left = pmu.counters > cpu->held ? pmu.counters - cpu->held : 0;

    for (size_t i = 0; i < cpu->count; i++) {
        struct pmu_event *event = cpu->events[i];

        if (!event->attr.pinned || !leads_live_group(event))
            continue;
        event->evicted = counters_of(event) > left;
        left -= event->evicted ? 0 : counters_of(event);
    }
    return left;
}

void pmu_repin(int cpu)
{
    pin(&pmu.cpus[cpu]);
}

int pmu_ioctl(struct pmu_event *event, unsigned long request)
{
    if (request == PERF_EVENT_IOC_RESET) {
        event->count = event->thousandths = 0;
    } else if (request == PERF_EVENT_IOC_DISABLE) {
        event->on = false;
    } else if (request != PERF_EVENT_IOC_ENABLE) {
        return -ENOTTY;
    } else if (pmu.cpus[event->cpu].start_error) {
        return -pmu.cpus[event->cpu].start_error;
    } else {
        event->on = true;
        event->evicted = false;
        pmu_repin(event->cpu);
    }
    return 0;
}

long pmu_read(struct pmu_event *event, void *buffer, size_t size)
{
    struct pmu_cpu *cpu = &pmu.cpus[event->cpu];
    bool grouped = event->attr.read_format & PERF_FORMAT_GROUP;
    const struct pmu_event *timed = grouped ? event->leader : event;
    uint64_t words[3 + GROUPS_MAX];
    size_t count = 1;

    if (pmu.read_cost)
        pmu_advance(pmu.read_cost);
    words[0] = grouped ? 0 : event->count;
    if (event->cpu < PMU_CPUS)
        pmu.board->reads[event->cpu]++;
    if (cpu->reads_to_fail) {
        cpu->reads_to_fail--;
        return -EIO;
    }
    if (cpu->read_error || event->evicted)
        return -cpu->read_error;
    if (event->attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        words[count++] = timed->enabled;
    if (event->attr.read_format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        words[count++] = timed->running;
    // As in Linux 6.1: a dead member has left its group, yet still points to the leader.
    for (size_t i = 0; grouped && i < cpu->count; i++)
        if (cpu->events[i]->leader == event->leader &&
            (!cpu->events[i]->dead || cpu->events[i] == event->leader)) {
            words[count++] = cpu->events[i]->count;
            words[0]++;
        }
    if (size < count * sizeof *words)
        return -ENOSPC;
    count -= cpu->short_reads;
    memcpy(buffer, words, count * sizeof *words);
    return (long)(count * sizeof *words);
}

void pmu_unplug(int cpu)
{
    for (size_t i = 0; i < pmu.cpus[cpu].count; i++)
        pmu.cpus[cpu].events[i]->dead = true;
}

static void run_group(const struct pmu_event *leader, uint64_t enabled, uint64_t running)
{
    const struct pmu_cpu *cpu = &pmu.cpus[leader->cpu];

    for (size_t i = 0; i < cpu->count; i++) {
        struct pmu_event *event = cpu->events[i];

        if (event->leader != leader || !event->on)
            continue;
        event->enabled += enabled;
        if (event->waits)
            continue;
        wide thousandths = (wide)rate(event) * running + event->thousandths;
        event->count += (uint64_t)(thousandths / 1000);
        event->thousandths = (uint64_t)(thousandths % 1000);
        event->running += running;
    }
}

struct turn {
    struct pmu_event *leader;
    unsigned counters;
    uint64_t running;
};

// How much of the time up to `until` is spent in ticks where group `first` heads the queue.
static uint64_t time_at_head(uint64_t until, size_t first, size_t groups)
{
    uint64_t cycle = groups * TICK, into = until % cycle, start = first * TICK;
    uint64_t partial = into <= start ? 0 : into - start;

    return until / cycle * TICK + (partial < TICK ? partial : TICK);
}

// As the kernel does: groups go on in order until one does not fit, and each tick moves the first
// to the end.
static void rotate(struct pmu_cpu *cpu, struct turn *turns, size_t groups, uint64_t nanoseconds)
{
    unsigned unpinned = pin(cpu), room = unpinned > cpu->taken ? unpinned - cpu->taken : 0;

    for (size_t first = 0; first < groups; first++) {
        uint64_t time = time_at_head(cpu->ticks + nanoseconds, first, groups) -
                        time_at_head(cpu->ticks, first, groups);
        unsigned left = room;

        for (size_t i = 0; i < groups && turns[(first + i) % groups].counters <= left; i++) {
            left -= turns[(first + i) % groups].counters;
            turns[(first + i) % groups].running += time;
        }
    }
    cpu->ticks += nanoseconds;
    for (size_t i = 0; i < groups; i++)
        run_group(turns[i].leader, nanoseconds, turns[i].running);
}

void pmu_advance(uint64_t nanoseconds)
{
    static struct turn turns[GROUPS_MAX];

    pmu.now += nanoseconds;
    for (struct pmu_cpu *cpu = pmu.cpus; cpu < pmu.cpus + PMU_CPUS; cpu++) {
        size_t groups = 0;

        for (size_t i = 0; i < cpu->count; i++) {
            struct pmu_event *event = cpu->events[i];

            if (!leads_live_group(event))
                continue;
            if (event->attr.pinned || !counters_of(event))
                run_group(event, nanoseconds, nanoseconds);
            else
                turns[groups++] = (struct turn){event, counters_of(event), 0};
        }
        rotate(cpu, turns, groups, nanoseconds);
    }
}
