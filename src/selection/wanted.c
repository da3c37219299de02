// SPDX-License-Identifier: GPL-2.0-or-later
#include "selection/wanted.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "events/selection.h"
#include "events/topics.h"

struct wanted wanted_copy(const struct wanted *wanted)
{
    struct wanted copy = *wanted;

    copy.wishes = alloc_copy(wanted->wishes, wanted->count, sizeof *copy.wishes);
    copy.skipped = alloc_copy(wanted->skipped, wanted->skipped_count, sizeof *copy.skipped);
    for (size_t i = 0; i < wanted->skipped_count; i++) {
        copy.skipped[i].item = alloc_string(wanted->skipped[i].item);
        copy.skipped[i].complaint = alloc_string(wanted->skipped[i].complaint);
    }
    copy.cgroups = wanted->cgroups ? alloc_string(wanted->cgroups) : NULL;
    return copy;
}

void wanted_free(struct wanted *wanted)
{
    while (wanted->skipped_count)
        wanted_unskip(wanted, wanted->skipped_count - 1);
    free(wanted->cgroups);
    free(wanted->skipped);
    free(wanted->wishes);
    *wanted = (struct wanted){0};
}

static size_t position(const struct wanted *wanted, const struct event *event)
{
    size_t i = 0;

    while (i < wanted->count && wanted->wishes[i].event != event)
        i++;
    return i;
}

const struct wish *wanted_find(const struct wanted *wanted, const struct event *event)
{
    size_t i = position(wanted, event);

    return i < wanted->count ? &wanted->wishes[i] : NULL;
}

bool wanted_covers(const struct wanted *wanted, const struct event *event,
                   const struct cpuset *cpus)
{
    const struct wish *wish = wanted_find(wanted, event);
    struct cpuset missing = *cpus;

    if (wish)
        cpuset_subtract(&missing, &wish->cpus);
    return cpuset_empty(&missing);
}

bool wanted_add(struct wanted *wanted, struct event *event, const struct cpuset *cpus)
{
    size_t i = position(wanted, event);

    assert(!cpuset_empty(cpus));
    if (i == wanted->count) {
        wanted->wishes = alloc_resize(wanted->wishes, ++wanted->count, sizeof *wanted->wishes);
        wanted->wishes[i] = (struct wish){.event = event};
    }
    struct cpuset before = wanted->wishes[i].cpus;
    cpuset_unite(&wanted->wishes[i].cpus, cpus);
    return !cpuset_equal(&before, &wanted->wishes[i].cpus);
}

static bool has_partner(const struct wanted *wanted, const struct wish *wish)
{
    struct cpuset shared = {0};

    for (const struct wish *other = wanted->wishes; other < wanted->wishes + wanted->count; other++)
        if (other != wish && other->bundle == wish->bundle)
            cpuset_unite(&shared, &other->cpus);
    cpuset_intersect(&shared, &wish->cpus);
    return !cpuset_empty(&shared);
}

static void release_loners(struct wanted *wanted, unsigned bundle)
{
    for (size_t i = 0; bundle && i < wanted->count; i++)
        if (wanted->wishes[i].bundle == bundle && !has_partner(wanted, &wanted->wishes[i]))
            wanted->wishes[i].bundle = 0;
}

void wanted_remove(struct wanted *wanted, const struct event *event, const struct cpuset *cpus)
{
    size_t i = position(wanted, event);

    if (i == wanted->count)
        return;
    struct wish *wish = &wanted->wishes[i];
    unsigned bundle = wish->bundle;
    cpuset_subtract(&wish->cpus, cpus);
    if (cpuset_empty(&wish->cpus))
        memmove(wish, wish + 1, (--wanted->count - i) * sizeof *wish);
    release_loners(wanted, bundle);
}

static unsigned unused_bundle(const struct wanted *wanted)
{
    unsigned highest = 0;

    for (size_t i = 0; i < wanted->count; i++)
        if (wanted->wishes[i].bundle > highest)
            highest = wanted->wishes[i].bundle;
    return highest + 1;
}

// Moves the wish into the bundle, with all the others of the bundle that it was in.
static void join(struct wanted *wanted, struct wish *wish, unsigned bundle)
{
    unsigned old = wish->bundle;

    wish->bundle = bundle;
    for (size_t i = 0; old && i < wanted->count; i++)
        if (wanted->wishes[i].bundle == old)
            wanted->wishes[i].bundle = bundle;
}

bool wanted_bundle(struct wanted *wanted, struct event *const *events, size_t count)
{
    bool grown = false;

    for (size_t i = 1; i < count; i++) {
        assert(wanted_find(wanted, events[0]) && wanted_find(wanted, events[i]));
        struct wish *first = &wanted->wishes[position(wanted, events[0])];
        struct wish *other = &wanted->wishes[position(wanted, events[i])];

        if (other == first || (first->bundle && other->bundle == first->bundle))
            continue;
        if (!first->bundle)
            first->bundle = unused_bundle(wanted);
        join(wanted, other, first->bundle);
        grown = true;
    }
    return grown;
}

size_t wanted_natives(const struct wanted *wanted)
{
    size_t natives = 0;

    for (size_t i = 0; i < wanted->count; i++)
        natives += wanted->wishes[i].event->kind == EVENT_NATIVE;
    return natives;
}

static void format_item(const char *name, const struct cpuset *cpus,
                        const struct cpuset *everywhere, struct text *out)
{
    selection_add(out, name, cpuset_equal(cpus, everywhere) ? NULL : cpus);
}

// Formats the members of the bundle that `cpu` has, and gives the CPUs that have just those.
static struct cpuset format_members(const struct wanted *wanted, unsigned bundle, int cpu,
                                    const struct cpuset *everywhere, struct text *out)
{
    struct text names = {0};
    struct cpuset alike;
    size_t members = 0;

    memset(&alike, 0xff, sizeof alike);
    for (const struct wish *wish = wanted->wishes; wish < wanted->wishes + wanted->count; wish++) {
        if (wish->bundle == bundle && cpuset_has(&wish->cpus, cpu)) {
            text_add(&names, "%s%s", members++ ? "," : "{", wish->event->name);
            cpuset_intersect(&alike, &wish->cpus);
        } else if (wish->bundle == bundle) {
            cpuset_subtract(&alike, &wish->cpus);
        }
    }
    if (members > 1)
        text_add(&names, "}");
    format_item(text_string(&names) + (members == 1), &alike, everywhere, out);
    text_free(&names);
    return alike;
}

// A bundle is formatted where its first member stands, as one item for each set of members that
// some CPU has: `{a,b}@0-1 a@2-3`.
static void format_bundle(const struct wanted *wanted, size_t member,
                          const struct cpuset *everywhere, struct text *out)
{
    unsigned bundle = wanted->wishes[member].bundle;
    struct cpuset left = {0};

    for (size_t i = 0; i < wanted->count; i++) {
        if (wanted->wishes[i].bundle != bundle)
            continue;
        if (i < member)
            return;
        cpuset_unite(&left, &wanted->wishes[i].cpus);
    }
    cpuset_for_each (cpu, &left) {
        struct cpuset done = format_members(wanted, bundle, cpu, everywhere, out);

        cpuset_subtract(&left, &done);
    }
}

static const struct topic *topic_of(const struct event *event)
{
    for (size_t i = 0; event->kind == EVENT_PORTABLE && i < topic_count; i++)
        if (strstr(topics[i].members, event->name))
            return &topics[i];
    return NULL;
}

// Portable events can only be selected by their topic, which stands where its first member does.
static void format_topic(const struct wanted *wanted, size_t member,
                         const struct cpuset *everywhere, struct text *out)
{
    const struct topic *topic = topic_of(wanted->wishes[member].event);
    struct cpuset cpus = {0};
    struct text name = {0};

    assert(topic);
    for (size_t i = 0; i < wanted->count; i++) {
        if (topic_of(wanted->wishes[i].event) != topic)
            continue;
        if (i < member)
            return;
        cpuset_unite(&cpus, &wanted->wishes[i].cpus);
    }
    text_add(&name, TOPIC_PREFIX "%s", topic->name);
    format_item(text_string(&name), &cpus, everywhere, out);
    text_free(&name);
}

void wanted_format(const struct wanted *wanted, const struct cpuset *everywhere, struct text *out)
{
    for (size_t i = 0; i < wanted->count; i++) {
        const struct wish *wish = &wanted->wishes[i];

        if (wish->bundle)
            format_bundle(wanted, i, everywhere, out);
        else if (wish->event->kind == EVENT_PORTABLE)
            format_topic(wanted, i, everywhere, out);
        else
            format_item(wish->event->name, &wish->cpus, everywhere, out);
    }
}

void wanted_set_cgroups(struct wanted *wanted, const char *patterns)
{
    free(wanted->cgroups);
    wanted->cgroups = patterns && *patterns ? alloc_string(patterns) : NULL;
}

void wanted_skip(struct wanted *wanted, struct skipped skipped)
{
    wanted->skipped =
        alloc_resize(wanted->skipped, wanted->skipped_count + 1, sizeof *wanted->skipped);
    wanted->skipped[wanted->skipped_count++] = skipped;
}

void wanted_unskip(struct wanted *wanted, size_t index)
{
    assert(index < wanted->skipped_count);
    struct skipped *skipped = &wanted->skipped[index];

    free(skipped->item);
    free(skipped->complaint);
    memmove(skipped, skipped + 1, (--wanted->skipped_count - index) * sizeof *skipped);
}
