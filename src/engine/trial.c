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

// Adds the event to the group as often as the kernel accepts it. Returns the new size.
static int fill(struct counter *counters, int size, const struct native *native, int cpu)
{
    for (; size < COUNTERS_MAX; size++) {
        counters[size].native = native;
        int error = try_group(counters, (size_t)size + 1, cpu, DOMAIN_ALL);
        if (error)
            return syscall_refused(error) ? size : error;
    }
    return size;
}

int trial_counters(const struct machine *machine, int kind, int cpu)
{
    // First those that need a general counter, then those that may have a fixed one.
    static const char *const fillers[] = {"branches",  "branch-misses", "instructions",
                                          "cycles",    "ref-cycles",    "PM_RUN_INST_CMPL",
                                          "PM_RUN_CYC"};
    struct native natives[COUNT_OF(fillers)][KINDS_MAX] = {0};
    struct counter counters[COUNTERS_MAX];
    struct text ignored = {0};
    int size = 0;

    for (size_t i = 0; size >= 0 && i < COUNT_OF(fillers); i++)
        if (native_resolve(machine, fillers[i], natives[i], &ignored) > 0 &&
            native_specialise(natives[i], machine, kind))
            size = fill(counters, size, natives[i], cpu);
    for (size_t i = 0; i < COUNT_OF(fillers); i++)
        for (int found = 0; found < KINDS_MAX; found++)
            native_free(&natives[i][found]);
    text_free(&ignored);
    return size;
}
