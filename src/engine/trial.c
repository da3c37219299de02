// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/trial.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "base/alloc.h"
#include "engine/syscall.h"

enum { COUNTERS_MAX = 64 };

// Closes a group that opened, but for the leader if it is the first of a core PMU.
static void close_trial(struct counter *counters, size_t size, const struct pmu *pmu,
                        struct reservation *reservation)
{
    if (size && pmu->kind == PMU_CORE && !reservation->held) {
        *reservation = (struct reservation){true, counters[0].fd};
        counters[0].fd = -1;
    }
    syscall_close_group(counters, size);
}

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

int trial_definition(const struct definition *definition, int cpu, struct reservation *reservation)
{
    struct meter *meter = meter_create(&(struct request){cpu, DOMAIN_ALL, &definition, 1}, NULL);
    int error =
        syscall_open_group(meter->counters, meter->counter_count, cpu, DOMAIN_ALL, ROLE_TRIAL);

    if (!error)
        close_trial(meter->counters, meter->counter_count, definition->pmu, reservation);
    meter_destroy(meter);
    return error;
}

void trial_release(struct reservation *reservation)
{
    if (reservation->held)
        close(reservation->fd);
    reservation->held = false;
}

int trial_permission(int cpu)
{
    static const struct native faults = {
        .encoding = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS}};
    struct counter counter = {.native = &faults};

    return try_group(&counter, 1, cpu, DOMAIN_ALL);
}

// Adds the event to the open group as often as the kernel accepts it.
static int fill(struct counter *counters, size_t *size, const struct native *native, int cpu)
{
    for (; *size < COUNTERS_MAX; ++*size) {
        struct counter *next = &counters[*size];

        next->native = native;
        int error = *size ? syscall_join_group(counters[0].fd, next, 1, cpu, DOMAIN_ALL)
                          : syscall_open_group(next, 1, cpu, DOMAIN_ALL, ROLE_TRIAL);
        if (error)
            return syscall_refused(error) ? 0 : error;
    }
    return 0;
}

int trial_counters(const struct machine *machine, const struct pmu *pmu, int cpu,
                   struct reservation *reservation)
{
    // First those that need a general counter, then those that may have a fixed one.
    static const char *const fillers[] = {"branches",  "branch-misses", "instructions",
                                          "cycles",    "ref-cycles",    "PM_RUN_INST_CMPL",
                                          "PM_RUN_CYC"};
    struct native natives[COUNT_OF(fillers)][CORES_MAX] = {0};
    struct counter counters[COUNTERS_MAX];
    struct text ignored = {0};
    size_t size = 0;
    int error = 0;

    for (size_t i = 0; !error && i < COUNT_OF(fillers); i++)
        if (native_resolve(machine, fillers[i], natives[i], &ignored) > 0 &&
            native_specialise(natives[i], machine, pmu))
            error = fill(counters, &size, natives[i], cpu);
    close_trial(counters, size, pmu, reservation);
    for (size_t i = 0; i < COUNT_OF(fillers); i++)
        for (int found = 0; found < CORES_MAX; found++)
            native_free(&natives[i][found]);
    text_free(&ignored);
    return error ? error : (int)size;
}
