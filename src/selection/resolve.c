// SPDX-License-Identifier: GPL-2.0-or-later
#include "selection/resolve.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/word.h"
#include "events/spelling.h"
#include "events/topics.h"

static void add(struct resolved *resolved, struct event *event)
{
    resolved->events = alloc_resize(resolved->events, resolved->count + 1, sizeof(struct event *));
    resolved->events[resolved->count++] = event;
}

static int add_event(struct catalog *catalog, const struct probe *probe, const char *name,
                     struct resolved *resolved, struct text *why)
{
    struct native found[CORES_MAX];
    int preset = preset_find(name);

    if (preset >= 0) {
        add(resolved, catalog->events[preset]);
        return 0;
    }
    int count = native_resolve(probe->machine, name, found, why);
    if (count < 0)
        return count == -ENOENT ? spelling_unknown_event(name, why) : count;
    for (int i = 0; i < count; i++)
        add(resolved, catalog_native(catalog, found[i]));
    return 0;
}

static int add_topic(struct catalog *catalog, const struct probe *probe, const char *name,
                     struct resolved *resolved, struct text *why)
{
    const struct topic *topic = topic_find(name);
    struct span span;
    int error = 0;

    if (!topic)
        return spelling_unknown_topic(name, why);
    for (const char *cursor = topic->members; !error && selection_next(&cursor, &span);) {
        char *member = alloc_span(span.start, span.length);

        error = add_event(catalog, probe, member, resolved, why);
        free(member);
    }
    return error;
}

static int check_cpus(const struct machine *machine, const struct cpuset *cpus, struct text *why)
{
    struct cpuset outside = *cpus;

    cpuset_subtract(&outside, &machine->allowed);
    int cpu = cpuset_next(&outside, 0);
    if (cpu < 0)
        return 0;
    if (cpuset_has(&machine->possible, cpu)) {
        text_add(why, "CPU %d lies outside papi.conf's cpus = ", cpu);
        cpuset_format(&machine->allowed, why);
    } else {
        text_add(why, "CPU %d cannot exist on this machine, whose CPUs are ", cpu);
        cpuset_format(&machine->possible, why);
    }
    return -ERANGE;
}

int resolve_item(struct catalog *catalog, const struct probe *probe, struct span span,
                 struct resolved *resolved, struct text *why)
{
    struct item item;

    *resolved = (struct resolved){0};
    int error = selection_parse_item(&item, span, why);
    if (error)
        return error;
    const char *topic = word_after(item.name, TOPIC_PREFIX);
    resolved->every_cpu = !item.has_cpus;
    resolved->cpus = item.has_cpus ? item.cpus : probe->machine->allowed;
    resolved->everything = strcasecmp(item.name, "all") == 0;
    resolved->some_enough = resolved->everything || topic;

    if (resolved->everything)
        for (int preset = 0; preset < PRESET_COUNT; preset++)
            add(resolved, catalog->events[preset]);
    else if (topic)
        error = add_topic(catalog, probe, topic, resolved, why);
    else
        error = add_event(catalog, probe, item.name, resolved, why);
    return error ? error : check_cpus(probe->machine, &resolved->cpus, why);
}

int resolve_countable(struct probe *probe, struct resolved *resolved, struct text *why)
{
    size_t before = why->length, kept = 0;

    if (cpuset_empty(&resolved->cpus))
        return text_fail(why, -ERANGE, "papi.conf's cpus names no CPU of this machine");
    if (resolved->some_enough)
        text_add(why, "none of its events can be counted; %s: ", resolved->events[0]->name);
    for (size_t i = 0; i < resolved->count; i++) {
        int result = probe_check(probe, resolved->events[i], &resolved->cpus, i ? NULL : why);

        if (!result || (result == PROBE_UNTOLD && !resolved->some_enough))
            resolved->events[kept++] = resolved->events[i];
    }
    resolved->count = kept;
    if (!kept)
        return -EOPNOTSUPP;
    text_cut(why, before);
    return 0;
}

void resolve_free(struct resolved *resolved)
{
    free(resolved->events);
}
