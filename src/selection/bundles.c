// SPDX-License-Identifier: GPL-2.0-or-later
#include "selection/bundles.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct event *bundle_find(const struct bundle *bundle, const struct event *event)
{
    for (size_t i = 0; i < bundle->count; i++)
        if (bundle->events[i] == event || bundle->events[i]->original == event)
            return bundle->events[i];
    return NULL;
}

struct bundle bundle_of(struct event *const *events, size_t count, const struct cpuset *cpus)
{
    struct bundle bundle = {.cpus = *cpus};

    for (size_t i = 0; i < count; i++)
        if (!bundle_find(&bundle, events[i])) {
            assert(bundle.count < BUNDLE_MAX);
            bundle.events[bundle.count++] = events[i];
        }
    return bundle;
}

bool bundle_includes(const struct bundle *bundle, const struct bundle *other)
{
    for (size_t i = 0; i < other->count; i++)
        if (!bundle_find(bundle, other->events[i]))
            return false;
    return true;
}

struct bundles bundles_copy(const struct bundles *bundles)
{
    return (struct bundles){alloc_copy(bundles->list, bundles->count, sizeof *bundles->list),
                            bundles->count};
}

void bundles_free(struct bundles *bundles)
{
    free(bundles->list);
    *bundles = (struct bundles){0};
}

void bundles_append(struct bundles *bundles, const struct bundle *bundle)
{
    bundles->list = alloc_resize(bundles->list, bundles->count + 1, sizeof *bundle);
    bundles->list[bundles->count++] = *bundle;
}

bool bundles_cover(const struct bundles *bundles, const struct bundle *bundle)
{
    struct cpuset left = bundle->cpus;

    for (size_t i = 0; i < bundles->count; i++)
        if (bundle_includes(&bundles->list[i], bundle))
            cpuset_subtract(&left, &bundles->list[i].cpus);
    return bundle->count < 2 || cpuset_empty(&left);
}

struct cpuset bundles_cpus_of(const struct bundles *bundles, const struct event *event)
{
    struct cpuset cpus = {0};

    for (size_t i = 0; i < bundles->count; i++)
        if (bundle_find(&bundles->list[i], event))
            cpuset_unite(&cpus, &bundles->list[i].cpus);
    return cpus;
}

// `earlier` stands before `later`. Two with the same events become one.
static void remove_overlap(struct bundle *earlier, struct bundle *later)
{
    bool has_later = bundle_includes(earlier, later), has_earlier = bundle_includes(later, earlier);

    if (has_later && has_earlier)
        cpuset_unite(&earlier->cpus, &later->cpus);
    if (has_later)
        cpuset_subtract(&later->cpus, &earlier->cpus);
    else if (has_earlier)
        cpuset_subtract(&earlier->cpus, &later->cpus);
}

static void drop_empty(struct bundles *bundles)
{
    size_t kept = 0;

    for (size_t i = 0; i < bundles->count; i++)
        if (bundles->list[i].count > 1 && !cpuset_empty(&bundles->list[i].cpus))
            bundles->list[kept++] = bundles->list[i];
    bundles->count = kept;
}

void bundles_add(struct bundles *bundles, const struct bundle *bundle)
{
    bundles_append(bundles, bundle);
    for (size_t i = 0; i + 1 < bundles->count; i++)
        remove_overlap(&bundles->list[i], &bundles->list[bundles->count - 1]);
    drop_empty(bundles);
}

void bundles_remove_event(struct bundles *bundles, const struct event *event,
                          const struct cpuset *cpus)
{
    struct cpuset holding = bundles_cpus_of(bundles, event);
    struct bundles rest = {0};

    if (!cpuset_overlaps(&holding, cpus))
        return;
    for (const struct bundle *old = bundles->list; old < bundles->list + bundles->count; old++) {
        struct bundle whole = *old, smaller = {.cpus = old->cpus};

        cpuset_subtract(&whole.cpus, cpus);
        cpuset_intersect(&smaller.cpus, cpus);
        for (size_t i = 0; i < old->count; i++)
            if (old->events[i] != event)
                smaller.events[smaller.count++] = old->events[i];
        bundles_add(&rest, &whole);
        bundles_add(&rest, &smaller);
    }
    bundles_free(bundles);
    *bundles = rest;
}

bool bundles_remove(struct bundles *bundles, const struct bundle *bundle)
{
    bool found = false;

    for (struct bundle *each = bundles->list; each < bundles->list + bundles->count; each++)
        if (each->count == bundle->count && bundle_includes(each, bundle)) {
            found |= cpuset_overlaps(&each->cpus, &bundle->cpus);
            cpuset_subtract(&each->cpus, &bundle->cpus);
        }
    drop_empty(bundles);
    return found;
}
