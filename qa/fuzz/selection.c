// SPDX-License-Identifier: GPL-2.0-or-later
// A selection's way from its text through libpfm4. Every name that comes out must go in again.
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "counting/counting.h"
#include "events/library.h"
#include "fuzz.h"
#include "selection/resolve.h"

static struct counting *counting_once(void)
{
    static struct machine machine;
    static struct counting counting;

    if (!counting.machine) {
#ifdef __x86_64__
        setenv("LIBPFM_FORCE_PMU", "skx", 0);
#endif
        if (machine_scan(&machine, NULL))
            abort();
        library_open();
        counting_open(&counting, &machine, ENGINE_AUTO);
    }
    return &counting;
}

static void resolve_again(struct counting *counting, const struct event *event)
{
    struct resolved again;
    struct text why = {0};
    int error = resolve_item(&counting->catalog, &counting->probe,
                             (struct span){event->name, strlen(event->name)}, &again, &why);

    assert(!error && again.count == 1 && again.events[0] == event);
    resolve_free(&again);
    text_free(&why);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct counting *counting = counting_once();
    char *selection = alloc_span((const char *)data, size);
    struct span span;

    // Items do not affect each other, and an unknown one is slow.
    const char *cursor = selection;
    for (int items = 0; items < 2 && selection_next(&cursor, &span); items++) {
        struct resolved resolved;
        struct text why = {0};
        int error = resolve_item(&counting->catalog, &counting->probe, span, &resolved, &why);

        assert(!error == !why.length);
        for (size_t i = 0; i < why.length; i++)
            assert(why.bytes[i] >= ' ' && why.bytes[i] <= '~');
        for (size_t i = 0; !error && i < resolved.count; i++)
            resolve_again(counting, resolved.events[i]);
        resolve_free(&resolved);
        text_free(&why);
    }
    catalog_prune(&counting->catalog);
    free(selection);
    return 0;
}
