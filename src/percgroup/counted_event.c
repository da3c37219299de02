// SPDX-License-Identifier: GPL-2.0-or-later
#include "percgroup/counted_event.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/search_tree.h"

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct counted_event *)a)->name, ((const struct counted_event *)b)->name);
}

struct counted_event *counted_events_find(const struct counted_events *events, const char *name)
{
    return search_tree_find(&events->by_name, &(struct counted_event){.name = (char *)name},
                            compare_names);
}

struct counted_event *counted_events_get(struct counted_events *events, const char *name)
{
    struct counted_event *event = counted_events_find(events, name);

    if (event)
        return event;
    event = alloc_zeroed(1, sizeof *event);
    event->name = alloc_string(name);
    search_tree_add(&events->by_name, event, compare_names);
    return event;
}

static void free_event(void *event)
{
    free(((struct counted_event *)event)->name);
    free(event);
}

void counted_events_free(struct counted_events *events)
{
    tdestroy(events->by_name, free_event);
    events->by_name = NULL;
}
