// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/trial.h"

#include <linux/perf_event.h>

#include "base/alloc.h"
#include "engine/syscall.h"

enum { COUNTERS_MAX = 64 };

static int try_group(struct counter *counters, size_t size, int cpu, enum domain domain)
{
    int error = syscall_open_group(counters, size, cpu, domain, ROLE_TRIAL);

    if (!error)
        syscall_close_group(counters, size);
    return error;
}

int trial_together(const struct request *request)
{
    struct meter *meter = meter_create(request, NULL);
    int error = try_group(meter->counters, meter->counter_count, meter->cpu, meter->domain);

    meter_destroy(meter);
    return error;
}

int trial_permission(int cpu)
{
    static const struct native faults = {
        .encoding = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS}};
    struct counter counter = {.native = &faults};

    return try_group(&counter, 1, cpu, DOMAIN_ALL);
}

int trial_counters(const struct machine *machine, int kind, int cpu)
{
    // First those that need a general counter, then those that may have a fixed one.
    static const uint64_t fillers[] = {PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
                                       PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_INSTRUCTIONS,
                                       PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_REF_CPU_CYCLES};
    struct native natives[COUNT_OF(fillers)];
    struct counter counters[COUNTERS_MAX];
    size_t size = 0;

    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        int error = 0;

        natives[i] = (struct native){.encoding = {.type = PERF_TYPE_HARDWARE, .config = fillers[i]},
                                     .kind = KIND_EVERY};
        native_specialise(&natives[i], machine, kind);
        while (!error && size < COUNTERS_MAX) {
            counters[size].native = &natives[i];
            error = try_group(counters, size + 1, cpu, DOMAIN_ALL);
            size += !error;
        }
        if (error && !syscall_refused(error))
            return error;
    }
    return (int)size;
}
