// SPDX-License-Identifier: GPL-2.0-or-later
// The PAPI engine: one event set attached to the CPU, never multiplexed and never edited.
//
// libpapi hides the set's descriptors, yet cannot itself read or stop a set whose CPU has been
// offline. They are found without its help: it reopens them all, in order, at every change, so
// in this single-threaded process they are the lowest that were free before the set was built.
#include <errno.h>
#include <fcntl.h>
#include <papi.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "engine/engine.h"
#include "engine/syscall.h"
#include "events/library.h"

// CPUs on which a set had to be abandoned. They get no other, which bounds what is lost.
static struct cpuset abandoned;

static int papi_domain(enum domain domain)
{
    return (domain != DOMAIN_KERNEL ? PAPI_DOM_USER : 0) |
           (domain != DOMAIN_USER ? PAPI_DOM_KERNEL : 0);
}

bool papi_engine_usable(enum domain domain, struct text *why)
{
    if (library_component() < 0) {
        library_explain(why);
        return false;
    }
    int domains = PAPI_get_component_info(library_component())->available_domains;
    if (papi_domain(domain) & ~domains) {
        text_add(why, "libpapi counts kernel mode only if root starts the agent");
        return false;
    }
    return true;
}

bool papi_engine_knows(const struct definition *definition)
{
    int code;

    for (size_t term = 0; term < definition->formula.terms; term++)
        if (!definition->natives[term].spelling ||
            PAPI_event_name_to_code(definition->natives[term].spelling, &code) != PAPI_OK)
            return false;
    return true;
}

static int to_errno(int code)
{
    switch (code) {
    case PAPI_OK:
        return 0;
    case PAPI_ECNFLCT:
        return -ENOSPC;
    case PAPI_ECOUNT:
        return -EMFILE;
    case PAPI_EPERM:
        return -EACCES;
    case PAPI_ENOSUPP:
        return -ENODEV;
    case PAPI_ENOMEM:
        return -ENOMEM;
    case PAPI_ESYS:
        return -EIO;
    default:
        return -EOPNOTSUPP;
    }
}

// The order matters: any other leaves the set on the wrong CPU, thread or domain, unreported.
static int attach(const struct meter *meter)
{
    int set = meter->event_set;
    PAPI_option_t granularity = {.granularity = {.eventset = set, .granularity = PAPI_GRN_SYS}};
    PAPI_option_t cpu = {.cpu = {.eventset = set, .cpu_num = (unsigned)meter->cpu}};
    PAPI_option_t domain = {.domain = {.def_cidx = library_component(),
                                       .eventset = set,
                                       .domain = papi_domain(meter->domain)}};
    int code = PAPI_assign_eventset_component(set, library_component());

    if (code == PAPI_OK)
        code = PAPI_set_opt(PAPI_GRANUL, &granularity);
    if (code == PAPI_OK)
        code = PAPI_set_opt(PAPI_CPU_ATTACH, &cpu);
    if (code == PAPI_OK)
        code = PAPI_set_opt(PAPI_DOMAIN, &domain);
    return code;
}

static int build(struct meter *meter)
{
    int code = attach(meter);

    for (size_t i = 0; code == PAPI_OK && i < meter->counter_count; i++)
        code = PAPI_add_named_event(meter->event_set, meter->counters[i].native->spelling);
    return code == PAPI_OK ? PAPI_start(meter->event_set) : code;
}

static void destroy(struct meter *meter)
{
    PAPI_cleanup_eventset(meter->event_set);
    PAPI_destroy_eventset(&meter->event_set);
}

// Notes the descriptors that the next opens will return.
static int foresee_descriptors(struct meter *meter)
{
    size_t taken = 0;

    while (taken < meter->counter_count &&
           (meter->counters[taken].fd = fcntl(STDERR_FILENO, F_DUPFD, 0)) >= 0)
        taken++;
    int error = taken < meter->counter_count ? -errno : 0;
    while (taken--)
        close(meter->counters[taken].fd);
    return error;
}

static bool descriptors_as_foreseen(const struct meter *meter)
{
    for (size_t i = 0; i < meter->counter_count; i++)
        if (fcntl(meter->counters[i].fd, F_SETFD, FD_CLOEXEC) < 0)
            return false;
    return true;
}

// PAPI_stop insists on a good read first. Puts a healthy group of the same size in the leader's
// place, to be read instead.
static int stop_with_stand_in(struct meter *meter)
{
    size_t size = meter->counter_count;
    struct counter *stand_in = alloc_zeroed(size, sizeof *stand_in);
    int code = PAPI_ESYS;

    for (size_t i = 0; i < size; i++)
        stand_in[i].native = &meter_dummy;
    if (syscall_open_group(stand_in, size, -1, DOMAIN_USER, ROLE_STAND_IN) == 0) {
        if (dup2(stand_in[0].fd, meter->counters[0].fd) >= 0)
            code = PAPI_stop(meter->event_set, NULL);
        syscall_close_group(stand_in, size);
    }
    free(stand_in);
    return code;
}

static void papi_close(struct meter *meter)
{
    if (PAPI_stop(meter->event_set, NULL) == PAPI_OK || stop_with_stand_in(meter) == PAPI_OK) {
        destroy(meter);
        return;
    }
    // libpapi never touches the set again, since nothing calls PAPI_shutdown.
    syscall_close_group(meter->counters, meter->counter_count);
    cpuset_add(&abandoned, meter->cpu);
    log_line(LOG_WARNING, "cpu%d: libpapi cannot stop its event set, and gets no other there",
             meter->cpu);
}

static int papi_open(struct meter *meter)
{
    if (cpuset_has(&abandoned, meter->cpu) || meter->counter_count > GROUP_MAX)
        return -EOPNOTSUPP;
    int error = foresee_descriptors(meter);
    meter->event_set = PAPI_NULL;
    if (error || (error = to_errno(PAPI_create_eventset(&meter->event_set))))
        return error;

    error = to_errno(build(meter));
    meter->started = clock_now();
    if (!error && !descriptors_as_foreseen(meter)) {
        PAPI_stop(meter->event_set, NULL);
        error = -EOPNOTSUPP;
    }
    if (error)
        destroy(meter);
    return error;
}

// A set is pinned, so it runs for as long as it is open and can be read.
static void note_time(struct meter *meter)
{
    meter->groups[0].enabled.now = meter->groups[0].running.now = clock_now() - meter->started;
}

static int papi_read(struct meter *meter)
{
    long long values[GROUP_MAX];
    int error = to_errno(PAPI_read(meter->event_set, values));

    if (error)
        return error;
    for (size_t i = 0; i < meter->counter_count; i++)
        meter->counters[i].value.now = (uint64_t)values[i];
    note_time(meter);
    return 0;
}

// The leader of a dissolved group reads as a group of one: its size, then its value.
static void papi_salvage(struct meter *meter)
{
    uint64_t values[1 + GROUP_MAX];

    if (read(meter->counters[0].fd, values, sizeof values) != 2 * sizeof *values ||
        values[0] != 1 || !syscall_read_members(meter->counters, meter->counter_count, values + 1))
        return;
    for (size_t i = 0; i < meter->counter_count; i++)
        meter->counters[i].value.now = values[1 + i];
    note_time(meter);
}

const struct engine papi_engine = {"papi", papi_open, papi_read, papi_salvage, papi_close};
