// SPDX-License-Identifier: GPL-2.0-or-later
#include "selection/wanted.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/word.h"
#include "events/selection.h"

struct wanted wanted_copy(const struct wanted *wanted)
{
    struct wanted copy = *wanted;

    copy.wishes = alloc_copy(wanted->wishes, wanted->count, sizeof *copy.wishes);
    copy.skipped = alloc_zeroed(wanted->skipped_count, sizeof *copy.skipped);
    for (size_t i = 0; i < wanted->skipped_count; i++)
        copy.skipped[i] = (struct skipped){alloc_string(wanted->skipped[i].item),
                                           alloc_string(wanted->skipped[i].complaint)};
    return copy;
}

void wanted_free(struct wanted *wanted)
{
    wanted_unskip(wanted, NULL);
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

bool wanted_add(struct wanted *wanted, struct event *event, const struct cpuset *cpus)
{
    size_t i = position(wanted, event);

    if (i == wanted->count) {
        wanted->wishes = alloc_resize(wanted->wishes, ++wanted->count, sizeof *wanted->wishes);
        wanted->wishes[i] = (struct wish){.event = event};
    }
    struct cpuset before = wanted->wishes[i].cpus;
    cpuset_unite(&wanted->wishes[i].cpus, cpus);
    return !cpuset_equal(&before, &wanted->wishes[i].cpus);
}

void wanted_remove(struct wanted *wanted, const struct event *event, const struct cpuset *cpus)
{
    size_t i = position(wanted, event);

    if (i == wanted->count)
        return;
    struct wish *wish = &wanted->wishes[i];
    cpuset_subtract(&wish->cpus, cpus);
    if (cpuset_empty(&wish->cpus))
        memmove(wish, wish + 1, (--wanted->count - i) * sizeof *wish);
}

size_t wanted_natives(const struct wanted *wanted)
{
    size_t natives = 0;

    for (size_t i = 0; i < wanted->count; i++)
        natives += wanted->wishes[i].event->kind == EVENT_NATIVE;
    return natives;
}

void wanted_format(const struct wanted *wanted, const struct cpuset *everywhere, struct text *out)
{
    for (size_t i = 0; i < wanted->count; i++) {
        const struct wish *wish = &wanted->wishes[i];

        selection_add(out, wish->event->name,
                      cpuset_equal(&wish->cpus, everywhere) ? NULL : &wish->cpus);
    }
}

void wanted_skip(struct wanted *wanted, char *item, char *complaint)
{
    wanted->skipped =
        alloc_resize(wanted->skipped, wanted->skipped_count + 1, sizeof *wanted->skipped);
    wanted->skipped[wanted->skipped_count].item = item;
    wanted->skipped[wanted->skipped_count++].complaint = complaint;
}

static bool covers(const char *item, const char *skipped)
{
    const char *rest = word_after(preset_unprefixed(skipped), preset_unprefixed(item));

    return rest && (!*rest || *rest == '@');
}

bool wanted_unskip(struct wanted *wanted, const char *item)
{
    size_t before = wanted->skipped_count;

    wanted->skipped_count = 0;
    for (size_t i = 0; i < before; i++) {
        struct skipped skipped = wanted->skipped[i];

        if (item && !covers(item, skipped.item)) {
            wanted->skipped[wanted->skipped_count++] = skipped;
        } else {
            free(skipped.item);
            free(skipped.complaint);
        }
    }
    return wanted->skipped_count < before;
}
