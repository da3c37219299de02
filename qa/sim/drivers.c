// SPDX-License-Identifier: GPL-2.0-or-later
// What the kernel and a PMU's driver check when an event is opened.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmu.h"

enum { PMU_TYPE_SHIFT = 32, TYPE_ARM = 8 };
// The flags are edge, inv, cmask, any and those of TSX.
enum { INTEL_SLOTS = 0x400, INTEL_CODE = 0xffff };
#define INTEL_FLAGS UINT64_C(0x3ffa40000)

struct device *driver_add(uint32_t type, unsigned traits, unsigned general)
{
    if (type >= PMU_TYPES || general > COUNTERS_FIXED)
        abort();
    if (!pmu.devices[type]) {
        if (!(pmu.devices[type] = calloc(1, sizeof(struct device))))
            abort();
        for (int cpu = 0; cpu <= PMU_CPUS; cpu++)
            pmu.devices[type]->sites[cpu].reader = traits & TRAIT_SHARED ? -EINVAL : cpu;
    }
    pmu.devices[type]->traits = traits;
    pmu.devices[type]->general = general;
    return pmu.devices[type];
}

bool driver_has(const struct pmu_event *event, enum trait trait)
{
    return pmu.devices[event->type] && pmu.devices[event->type]->traits & trait;
}

uint32_t driver_of_group(struct pmu_event *leader)
{
    for_each_member (member, leader)
        if (!driver_has(member, TRAIT_SOFT))
            return member->type;
    return PERF_TYPE_SOFTWARE;
}

uint32_t driver_of_core(int cpu)
{
    return pmu.cpus[cpu].type ? pmu.cpus[cpu].type : PERF_TYPE_RAW;
}

static bool is_generic(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

// perf, which the agent may run for its tables, tries all sorts of events to see what works.
static bool is_perf(void)
{
    return strcmp(program_invocation_short_name, "perf") == 0;
}

// perf_init_event, and the check of each core PMU that the CPU is one of its own.
static int find_type(struct pmu_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    uint64_t type = is_generic(attr) ? attr->config >> PMU_TYPE_SHIFT : attr->type;
    uint32_t own = driver_of_core(event->cpu);

    if (!type || (type == PERF_TYPE_RAW && own == TYPE_ARM))
        type = own;
    if (type >= PMU_TYPES || !pmu.devices[type])
        return -ENOENT;
    bool core = pmu.devices[type]->traits & TRAIT_CORE;
    if (core ? !pmu.devices[type]->general : is_generic(attr))
        return -ENOENT;
    if (core && type != own) {
        pmu.board->misplaced += !is_perf();
        return -ENOENT;
    }
    event->type = (uint32_t)type;
    return 0;
}

// perf_try_init_event, and __hw_perf_event_init of s390's perf_cpum_cf.c.
static int check_exclusions(const struct pmu_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    bool modes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;

    if (driver_has(event, TRAIT_NO_EXCLUDE))
        return modes || attr->exclude_idle || attr->exclude_guest || attr->exclude_host ? -EINVAL
                                                                                        : 0;
    if (!driver_has(event, TRAIT_RAW_ALL_MODES))
        return 0;
    if (attr->type == PERF_TYPE_HW_CACHE)
        return -ENOENT;
    return (is_generic(attr) ? attr->exclude_user && !attr->exclude_kernel : modes) ? -EOPNOTSUPP
                                                                                    : 0;
}

static bool is_slots(const struct perf_event_attr *attr)
{
    return !is_generic(attr) && (attr->config & INTEL_CODE) == INTEL_SLOTS;
}

// intel_pmu_hw_config: top-down's events take no flags, and a metric needs slots as its leader.
static int check_topdown(const struct pmu_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    bool metric = counters_are_metric(event->counters);

    if (!driver_has(event, TRAIT_METRICS) || !(metric || is_slots(attr)))
        return 0;
    if (attr->config1 || attr->config2 || attr->config & INTEL_FLAGS)
        return -EINVAL;
    return metric && !(event->leader && is_slots(&event->leader->attr)) ? -EINVAL : 0;
}

// perf_event_open, then validate_group: a group must fit on the PMU with nothing else there.
static int check_group(const struct pmu_event *event)
{
    struct pmu_event *leader = event->leader;
    struct demands demands = {0};

    if (leader->cpu != event->cpu || leader->leader != leader || event->attr.pinned)
        return -EINVAL;
    if (driver_has(event, TRAIT_SOFT))
        return 0;
    uint32_t type = driver_of_group(leader);
    if (type != PERF_TYPE_SOFTWARE && type != event->type)
        return -EINVAL;
    if (driver_has(event, TRAIT_ANY_GROUP))
        return 0;
    bool with_leader = !driver_has(event, TRAIT_SKIPS_STOPPED) || leader->attr.enable_on_exec;
    for_each_member (member, leader)
        if (member->on || (member == leader && with_leader))
            counters_claim(&demands, member->counters, 1);
    return counters_claim(&demands, event->counters, 1) ? 0 : -EINVAL;
}

// A shared unit's driver puts the event on the unit's reader, whichever CPU was asked for.
static int place(struct pmu_event *event)
{
    const struct device *device = pmu.devices[event->type];
    const struct site *site = &device->sites[event->cpu];
    bool generic = is_generic(&event->attr), listed;
    uint64_t config = event->attr.config;

    if (site->reader < 0)
        return site->reader;
    event->cpu = site->reader;
    event->unit = site->unit;
    if (event->attr.type == PERF_TYPE_HW_CACHE)
        config = UINT32_MAX;
    event->counters = counters_for(device, generic, config, &listed);
    return listed || !(device->traits & TRAIT_LISTED_ONLY) ? 0 : -EINVAL;
}

int driver_admit(struct pmu_event *event)
{
    const struct pmu_cpu *cpu = &pmu.cpus[event->cpu];

    if (cpu->open_error || cpu->offline)
        return cpu->offline ? -ENODEV : -cpu->open_error;
    if ((event->attr.sample_period || event->attr.precise_ip) && !is_perf())
        abort();
    int error = find_type(event);
    if (!error && rate_refused(&event->attr))
        error = -ENOENT;
    if (!error)
        error = place(event);
    if (!error)
        error = check_exclusions(event);
    if (!error)
        error = check_topdown(event);
    return error || !event->leader ? error : check_group(event);
}
