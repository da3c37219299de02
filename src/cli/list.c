// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/kernel.h"
#include "events/library.h"
#include "events/tables.h"
#include "events/topics.h"
#include "selection/resolve.h"
#include "service/report.h"

struct listing {
    struct counting *counting;
    const char *filter;
    const char *heading; // until it has been printed
    unsigned rows;
};

// Prints the item and whether it can be counted, unless it is filtered out or no valid item.
static void print_row(struct listing *listing, const char *item, const char *details)
{
    struct resolved resolved;
    struct text ignored = {0};

    if (!strcasestr(item, listing->filter) && !strcasestr(details, listing->filter))
        return;
    bool valid = !resolve_item(&listing->counting->catalog, &listing->counting->probe,
                               (struct span){item, strlen(item)}, &resolved, &ignored);
    if (valid) {
        bool countable = !resolve_countable(&listing->counting->probe, &resolved, &ignored);

        if (listing->heading)
            printf("%s%s\n", listing->rows ? "\n" : "", listing->heading);
        listing->heading = NULL;
        listing->rows++;
        printf("  %-*s %-3s  %s\n", strstr(item, "::") ? 52 : 13, item, countable ? "yes" : "no",
               details);
    }
    resolve_free(&resolved);
    text_free(&ignored);
    catalog_prune(&listing->counting->catalog);
}

static void list_preset(struct listing *listing, struct event *event)
{
    const struct machine *machine = listing->counting->machine;
    struct text category = {0}, details = {0};

    library_category((int)event->id, &category);
    text_add(&details, "%-11s  ", text_string(&category));
    library_describe((int)event->id, &details);
    for (int kind = 0; kind < machine->core_count; kind++) {
        struct definition *definition =
            definition_of_preset((int)event->id, machine, machine->cores[kind]);

        if (definition) {
            text_add(&details, "\n%21s%s%s= ", "",
                     machine_hybrid(machine) ? machine->cores[kind]->name : "",
                     machine_hybrid(machine) ? " " : "");
            definition_describe(definition, &details);
        }
        definition_free(definition);
    }
    print_row(listing, event->name, text_string(&details));
    text_free(&category);
    text_free(&details);
}

static void list_topic(struct listing *listing, const struct topic *topic)
{
    struct text item = {0}, details = {0};

    text_add(&item, TOPIC_PREFIX "%s", topic->name);
    text_add(&details, "%s: %s", topic->purpose, topic->members);
    print_row(listing, text_string(&item), text_string(&details));
    text_free(&item);
    text_free(&details);
}

static void list_kernel_event(struct listing *listing, const struct kernel_event *event)
{
    struct text item = {0}, details = {0};

    text_add(&item, KERNEL_PMU "%s", event->name);
    text_add(&details, "%s", event->spelling);
    if (event->alias)
        text_add(&details, ", or %s", event->alias);
    print_row(listing, text_string(&item), text_string(&details));
    text_free(&item);
    text_free(&details);
}

static void list_native(const struct table_entry *entry, void *listing)
{
    struct text item = {0}, details = {0};

    text_add(&item, "%s::%s", entry->table, entry->event);
    if (entry->mask)
        text_add(&item, ":%s", entry->mask);
    text_add(&details, "%s", entry->description ? entry->description : "");
    for (size_t i = 0; i < details.length; i++)
        if (details.bytes[i] == '\n')
            details.bytes[i] = ' ';
    print_row(listing, text_string(&item), text_string(&details));
    text_free(&item);
    text_free(&details);
}

int list_events(struct service *service, const char *filter)
{
    struct listing listing = {&service->counting, filter, NULL, 0};
    struct text notes = {0};

    listing.heading = "Presets (countable here, category, description, definition):";
    for (int preset = 0; preset < PRESET_COUNT; preset++)
        list_preset(&listing, service->counting.catalog.events[preset]);
    listing.heading = "Groups (any member countable here, purpose, members):";
    for (size_t i = 0; i < topic_count; i++)
        list_topic(&listing, &topics[i]);
    listing.heading = "Kernel events (countable here, other names):";
    for (size_t i = 0; i < kernel_event_count; i++)
        list_kernel_event(&listing, &kernel_events[i]);
    listing.heading = "Native events and their unit masks (countable here, description):";
    tables_walk(true, list_native, &listing);

    if (listing.rows) {
        report_limits(service, "\nNote: ", &notes);
    } else {
        text_add(&notes, "nothing matches \"");
        text_add_escaped(&notes, filter, strlen(filter));
        text_add(&notes, "\"");
    }
    fflush(stdout);
    if (notes.length)
        fprintf(stderr, "Note: %s\n", text_string(&notes));
    text_free(&notes);
    return listing.rows ? EXIT_SUCCESS : EXIT_FAILURE;
}
