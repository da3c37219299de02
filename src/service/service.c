// SPDX-License-Identifier: GPL-2.0-or-later
#include "service/service.h"

#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/trial.h"
#include "events/library.h"
#include "host/privilege.h"

static void log_problems(const struct config *config)
{
    struct text place = {0};

    for (size_t i = 0; i < config->problem_count; i++) {
        text_cut(&place, 0);
        config_locate(config->problems[i].number, &place);
        log_line(LOG_WARNING, "%s%s", text_string(&place), config->problems[i].text);
    }
    text_free(&place);
}

int service_open(struct service *service, const char *config_path, struct text *why)
{
    struct config *config = &service->config;

    config_load(config, config_path);
    log_problems(config);
    // Listen before looking, or a CPU could come or go unnoticed in between.
    hotplug_open(&service->hotplug);
    int error = machine_scan(&service->machine, config->has_cpus ? &config->cpus : NULL);
    if (error) {
        hotplug_close(&service->hotplug);
        config_free(config);
        return text_fail(why, error, "cannot list the CPUs (%s); is /sys mounted?",
                         strerror(-error));
    }
    privilege_descriptors();
    library_open();
    counting_open(&service->counting, &service->machine, config->engine);
    service->persist = (struct persist){0};
    return 0;
}

static bool may_count(const void *context)
{
    const struct machine *machine = context;

    return trial_permission(machine_sample_cpu(machine, machine->software)) == 0;
}

int service_drop_privileges(struct service *service, const char *user, struct text *why)
{
    return privilege_drop(user, may_count, &service->machine, why);
}

void service_restore(struct service *service, const char *state_path)
{
    persist_restore(&service->persist, state_path, &service->config, &service->counting);
}

void service_close(struct service *service)
{
    persist_free(&service->persist);
    counting_close(&service->counting);
    machine_free(&service->machine);
    hotplug_close(&service->hotplug);
    config_free(&service->config);
}

int service_commit(struct service *service, struct change *change, struct text *why)
{
    bool edits = change->edits;
    int error = change_commit(change, why);

    if (!error && edits)
        persist_store(&service->persist, &service->counting);
    return error;
}

int service_timeout(const struct service *service)
{
    uint64_t due = counting_due(&service->counting);

    if (due == NEVER)
        return -1;
    uint64_t now = clock_now();
    uint64_t wait = due > now ? (due - now + MILLISECOND - 1) / MILLISECOND : 0;
    return wait > INT_MAX ? INT_MAX : (int)wait;
}

void service_work(struct service *service, bool news)
{
    if (hotplug_resumed(&service->hotplug))
        counting_hotplug(&service->counting, &service->machine.possible);
    if (news) {
        struct cpuset lost = {0};

        if (hotplug_read(&service->hotplug, &lost))
            counting_hotplug(&service->counting, &lost);
    }
    if (counting_due(&service->counting) != NEVER)
        counting_work(&service->counting);
}
