// SPDX-License-Identifier: GPL-2.0-or-later
#include "selection/wanted.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "selection/named_sets.h"
#include "selection/syntax.h"

struct wanted wanted_copy(const struct wanted *wanted)
{
    struct wanted copy = *wanted;

    copy.events = alloc_copy(wanted->events, wanted->count, sizeof *copy.events);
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
    free(wanted->events);
    *wanted = (struct wanted){0};
}

static size_t position(const struct wanted *wanted, const struct event *event)
{
    size_t i = 0;

    while (i < wanted->count && wanted->events[i].event != event)
        i++;
    return i;
}

const struct selected_event *wanted_find(const struct wanted *wanted, const struct event *event)
{
    size_t i = position(wanted, event);

    return i < wanted->count ? &wanted->events[i] : NULL;
}

bool wanted_covers(const struct wanted *wanted, const struct event *event,
                   const struct cpuset *cpus)
{
    const struct selected_event *selected = wanted_find(wanted, event);
    struct cpuset missing = *cpus;

    if (selected)
        cpuset_subtract(&missing, &selected->cpus);
    return cpuset_empty(&missing);
}

bool wanted_add(struct wanted *wanted, struct event *event, const struct cpuset *cpus)
{
    size_t i = position(wanted, event);

    assert(!cpuset_empty(cpus));
    if (i == wanted->count) {
        wanted->events = alloc_resize(wanted->events, ++wanted->count, sizeof *wanted->events);
        wanted->events[i] = (struct selected_event){.event = event};
    }
    struct cpuset before = wanted->events[i].cpus;
    cpuset_unite(&wanted->events[i].cpus, cpus);
    return !cpuset_equal(&before, &wanted->events[i].cpus);
}

static bool has_partner(const struct wanted *wanted, const struct selected_event *selected)
{
    struct cpuset shared = {0};

    for (const struct selected_event *other = wanted->events;
         other < wanted->events + wanted->count; other++)
        if (other != selected && other->bundle == selected->bundle)
            cpuset_unite(&shared, &other->cpus);
    cpuset_intersect(&shared, &selected->cpus);
    return !cpuset_empty(&shared);
}

static void release_loners(struct wanted *wanted, unsigned bundle)
{
    for (size_t i = 0; bundle && i < wanted->count; i++)
        if (wanted->events[i].bundle == bundle && !has_partner(wanted, &wanted->events[i]))
            wanted->events[i].bundle = 0;
}

void wanted_remove(struct wanted *wanted, const struct event *event, const struct cpuset *cpus)
{
    size_t i = position(wanted, event);

    if (i == wanted->count)
        return;
    struct selected_event *selected = &wanted->events[i];
    unsigned bundle = selected->bundle;
    cpuset_subtract(&selected->cpus, cpus);
    if (cpuset_empty(&selected->cpus))
        memmove(selected, selected + 1, (--wanted->count - i) * sizeof *selected);
    release_loners(wanted, bundle);
}

static unsigned unused_bundle(const struct wanted *wanted)
{
    unsigned highest = 0;

    for (size_t i = 0; i < wanted->count; i++)
        if (wanted->events[i].bundle > highest)
            highest = wanted->events[i].bundle;
    return highest + 1;
}

// Moves the selected event into the bundle, with all the others of the bundle that it was in.
static void join(struct wanted *wanted, struct selected_event *selected, unsigned bundle)
{
    unsigned old = selected->bundle;

    selected->bundle = bundle;
    for (size_t i = 0; old && i < wanted->count; i++)
        if (wanted->events[i].bundle == old)
            wanted->events[i].bundle = bundle;
}

bool wanted_bundle(struct wanted *wanted, struct event *const *events, size_t count)
{
    bool grown = false;

    for (size_t i = 1; i < count; i++) {
        assert(wanted_find(wanted, events[0]) && wanted_find(wanted, events[i]));
        struct selected_event *first = &wanted->events[position(wanted, events[0])];
        struct selected_event *other = &wanted->events[position(wanted, events[i])];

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
        natives += wanted->events[i].event->kind == EVENT_NATIVE;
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
    for (const struct selected_event *selected = wanted->events;
         selected < wanted->events + wanted->count; selected++) {
        if (selected->bundle == bundle && cpuset_has(&selected->cpus, cpu)) {
            text_add(&names, "%s%s", members++ ? "," : "{", selected->event->name);
            cpuset_intersect(&alike, &selected->cpus);
        } else if (selected->bundle == bundle) {
            cpuset_subtract(&alike, &selected->cpus);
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
    unsigned bundle = wanted->events[member].bundle;
    struct cpuset left = {0};

    for (size_t i = 0; i < wanted->count; i++) {
        if (wanted->events[i].bundle != bundle)
            continue;
        if (i < member)
            return;
        cpuset_unite(&left, &wanted->events[i].cpus);
    }
    cpuset_for_each (cpu, &left) {
        struct cpuset done = format_members(wanted, bundle, cpu, everywhere, out);

        cpuset_subtract(&left, &done);
    }
}

static const struct named_set *set_of(const struct event *event)
{
    for (size_t i = 0; event->kind == EVENT_PORTABLE && i < named_set_count; i++)
        if (strstr(named_sets[i].members, event->name))
            return &named_sets[i];
    return NULL;
}

// A portable event can only be selected as group:NAME, which is written where its first member
// stands.
static void format_named_set(const struct wanted *wanted, size_t member,
                             const struct cpuset *everywhere, struct text *out)
{
    const struct named_set *named_set = set_of(wanted->events[member].event);
    struct cpuset cpus = {0};
    struct text name = {0};

    assert(named_set);
    for (size_t i = 0; i < wanted->count; i++) {
        if (set_of(wanted->events[i].event) != named_set)
            continue;
        if (i < member)
            return;
        cpuset_unite(&cpus, &wanted->events[i].cpus);
    }
    text_add(&name, NAMED_SET_PREFIX "%s", named_set->name);
    format_item(text_string(&name), &cpus, everywhere, out);
    text_free(&name);
}

void wanted_format(const struct wanted *wanted, const struct cpuset *everywhere, struct text *out)
{
    for (size_t i = 0; i < wanted->count; i++) {
        const struct selected_event *selected = &wanted->events[i];

        if (selected->bundle)
            format_bundle(wanted, i, everywhere, out);
        else if (selected->event->kind == EVENT_PORTABLE)
            format_named_set(wanted, i, everywhere, out);
        else
            format_item(selected->event->name, &selected->cpus, everywhere, out);
    }
}

static bool has_word(const char *list, const char *word)
{
    for (size_t length; *(list += strspn(list, " ")); list += length) {
        length = strcspn(list, " ");
        if (length == strlen(word) && memcmp(list, word, length) == 0)
            return true;
    }
    return false;
}

bool wanted_counts_guests(const struct wanted *wanted)
{
    if (wanted->settings.guests != SETTING_UNSET)
        return wanted->settings.guests;
    return wanted->cgroups && has_word(wanted->cgroups, "machines");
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
