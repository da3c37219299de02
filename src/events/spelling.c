// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/spelling.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "events/kernel.h"
#include "events/presets.h"
#include "events/tables.h"
#include "events/topics.h"

static void offer_entry(const struct table_entry *entry, void *nearest)
{
    nearest_offer(nearest, entry->event);
}

static void offer_events(struct nearest *nearest)
{
    for (int preset = 0; preset < PRESET_COUNT; preset++)
        nearest_offer(nearest, preset_name(preset));
    for (size_t i = 0; i < kernel_event_count; i++)
        nearest_offer(nearest, kernel_events[i].name);
    tables_walk(false, offer_entry, nearest);
}

int spelling_unknown_event(const char *name, struct text *why)
{
    const char *table_end = strstr(name, "::");
    const char *event = table_end ? table_end + 2 : preset_unprefixed(name);
    char *word = alloc_span(event, strcspn(event, ":."));
    struct nearest nearest = {.word = word};
    bool has_attributes = event[strlen(word)] != '\0';

    if (has_attributes && !table_end && preset_find(word) >= 0) {
        text_add(why, "a preset takes no modifiers; store to papi.control.domain instead");
    } else if (has_attributes && kernel_event_find(word)) {
        text_add(why, "a kernel event takes no modifiers but u, k, h, mg and mh");
    } else if (topic_find(name)) {
        text_add(why, "unknown event (the nearest is " TOPIC_PREFIX "%s)", name);
    } else {
        offer_events(&nearest);
        text_add(why, "unknown event");
        nearest_suggest(&nearest, why);
        text_add(why, "%s; see pmdapapi --list",
                 has_attributes ? ", and tracepoints are refused" : "");
    }
    free(word);
    return -ENOENT;
}

int spelling_unknown_topic(const char *name, struct text *why)
{
    struct nearest nearest = {.word = name};

    for (size_t i = 0; i < topic_count; i++)
        nearest_offer(&nearest, topics[i].name);
    text_add(why, "unknown group");
    nearest_suggest(&nearest, why);
    for (size_t i = 0; i < topic_count; i++)
        text_add(why, "%s %s", i ? "," : "; the groups are", topics[i].name);
    return -ENOENT;
}
