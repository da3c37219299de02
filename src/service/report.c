// SPDX-License-Identifier: GPL-2.0-or-later
#include "service/report.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "counting/slot.h"
#include "engine/cause.h"
#include "events/library.h"

enum { COMPLAINTS_SHOWN = 32 };

// Whether no CPU that the event is wanted on is both online and able.
static bool has_no_cpu(struct counting *counting, const struct wish *wish)
{
    cpuset_for_each (cpu, &wish->cpus)
        if (cpuset_has(&counting->machine->online, cpu) &&
            probe_definition_on(&counting->probe, wish->event, cpu))
            return false;
    return true;
}

static bool is_degraded(struct service *service)
{
    struct counting *counting = &service->counting;

    if (service->config.unreadable || service->persist.loss.length ||
        counting->wanted.skipped_count || counting->catching_up)
        return true;
    for (int cpu = 0; cpu < service->machine.cpu_limit; cpu++)
        if (counting->slots[cpu].error || counting->slots[cpu].starves)
            return true;
    for (size_t i = 0; i < counting->wanted.count; i++)
        if (has_no_cpu(counting, &counting->wanted.wishes[i]))
            return true;
    return false;
}

enum report_state report_state(struct service *service)
{
    if (service->counting.wanted.pause.seconds)
        return STATE_PAUSED;
    if (is_degraded(service))
        return STATE_DEGRADED;
    return service->counting.wanted.count ? STATE_RUNNING : STATE_STOPPED;
}

uint32_t report_pause_left(const struct service *service)
{
    const struct pause *pause = &service->counting.wanted.pause;
    uint64_t now = clock_now();

    if (!pause->seconds)
        return 0;
    return pause->until > now ? (uint32_t)((pause->until - now + SECOND - 1) / SECOND) : 1;
}

void report_status(struct service *service, struct text *out)
{
    const struct wanted *wanted = &service->counting.wanted;
    enum report_state state = report_state(service);
    struct text selection = {0};

    if (state == STATE_PAUSED)
        text_add(out, "paused for %u s more", report_pause_left(service));
    else
        text_add(out, wanted->count ? "running" : "stopped");
    wanted_format(wanted, &service->machine.allowed, &selection);
    text_add(out, ": %s", wanted->count ? text_string(&selection) : "nothing is selected");
    if (wanted->domain != DOMAIN_ALL)
        text_add(out, " (%s mode only)", domain_name(wanted->domain));
    if (state == STATE_DEGRADED)
        text_add(out, "; something wanted is not counting, see papi.available.diagnosis");
    text_free(&selection);
}

void report_presets(struct service *service, struct text *out)
{
    struct counting *counting = &service->counting;

    for (int preset = 0; preset < PRESET_COUNT; preset++) {
        struct event *event = counting->catalog.events[preset];

        if (probe_check(&counting->probe, event, &service->machine.allowed, NULL) == 0)
            selection_add(out, event->name, NULL);
    }
}

void report_limits(struct service *service, const char *separator, struct text *out)
{
    int counters = probe_counters(&service->counting.probe);

    if (counters <= 0 || library_status() != LIBRARY_READY)
        text_separate(out, separator);
    if (counters < 0) {
        cause_of_error(counters, out);
    } else if (counters == 0) {
        cause_no_pmu(out);
    } else if (library_status() != LIBRARY_READY) {
        text_add(out, "only presets that the kernel's generic events match can be counted: %s",
                 machine_hybrid(&service->machine) ? "this processor is hybrid, and " : "");
        library_explain(out);
    }
    if (service->hotplug.fd < 0) {
        text_separate(out, separator);
        text_add(out,
                 "the kernel sends no news of CPUs (%s); allow netlink sockets, or restart pmcd "
                 "after taking CPUs on or offline",
                 strerror(-service->hotplug.error));
    }
}

static void report_files(const struct service *service, const char *separator, struct text *out)
{
    const struct config *config = &service->config;
    const struct persist *persist = &service->persist;

    for (size_t i = 0; i < config->problem_count; i++) {
        text_separate(out, separator);
        config_locate(config->problems[i].number, out);
        text_add(out, "%s", config->problems[i].text);
    }
    if (persist->loss.length) {
        text_separate(out, separator);
        text_add(out, "%s", text_string(&persist->loss));
    }
    if (persist->save_error && persist->stored) {
        text_separate(out, separator);
        persist_explain_save_error(persist, out);
    }
}

static void report_events(struct counting *counting, const char *separator, struct text *out)
{
    const struct wanted *wanted = &counting->wanted;

    for (size_t i = 0; i < wanted->skipped_count && i < COMPLAINTS_SHOWN; i++) {
        text_separate(out, separator);
        text_add(out, "%s", wanted->skipped[i].complaint);
    }
    if (wanted->skipped_count > COMPLAINTS_SHOWN)
        text_add(out, "%s%zu more items are skipped; see the log", separator,
                 wanted->skipped_count - COMPLAINTS_SHOWN);
    for (size_t i = 0; i < wanted->count; i++)
        if (has_no_cpu(counting, &wanted->wishes[i])) {
            text_separate(out, separator);
            text_add(out, "%s: no CPU that is selected and can count it is online",
                     wanted->wishes[i].event->name);
        }
}

static void report_cpus(const struct cpuset *cpus, const char *trouble, int error,
                        const char *separator, struct text *out)
{
    if (cpuset_empty(cpus))
        return;
    text_separate(out, separator);
    text_add(out, "on CPU ");
    cpuset_format(cpus, out);
    text_add(out, " %s: ", trouble);
    cause_of_error(error, out);
}

void report_faults(struct service *service, const char *separator, struct text *out)
{
    struct cpuset failing = {0}, starving = {0};
    int error = 0;

    report_files(service, separator, out);
    report_events(&service->counting, separator, out);
    for (int cpu = 0; cpu < service->machine.cpu_limit; cpu++) {
        const struct slot *slot = &service->counting.slots[cpu];

        if (slot->error) {
            cpuset_add(&failing, cpu);
            error = slot->error;
        } else if (slot->starves) {
            cpuset_add(&starving, cpu);
        }
    }
    report_cpus(&failing, "counting has failed and is being retried", error, separator, out);
    report_cpus(&starving, "some events get no turn", -ENOSPC, separator, out);
}
