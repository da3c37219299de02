// SPDX-License-Identifier: GPL-2.0-or-later
#include "service/change.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/word.h"
#include "selection/resolve.h"
#include "service/limits.h"

// pmcd drops an agent that takes 5 s to answer. CPUs not reached by then are opened afterwards.
#define STORE_TIME (3 * SECOND)
// A change asks the kernel again about what it refused longer ago than this.
#define REFUSAL_LIFE (60 * SECOND)

typedef int item_action(struct change *change, struct span span, struct text *why);

void change_begin(struct change *change, struct counting *counting)
{
    *change = (struct change){.counting = counting,
                              .draft = wanted_copy(&counting->wanted),
                              .event_count = counting->catalog.count,
                              .id_count = counting->catalog.id_count};
    probe_doubt(&counting->probe, REFUSAL_LIFE);
}

static bool unskip(struct change *change, struct span span)
{
    char *item = alloc_span(span.start, span.length);
    bool any = wanted_unskip(&change->draft, item);

    free(item);
    return any;
}

static void demand(struct change *change, struct span span)
{
    text_cut(&change->demand, 0);
    text_add_escaped(&change->demand, span.start, span.length);
}

static int add_item(struct change *change, struct span span, struct text *why)
{
    struct resolved resolved;
    int error =
        resolve_item(&change->counting->catalog, &change->counting->probe, span, &resolved, why);

    if (!error)
        error = resolve_countable(&change->counting->probe, &resolved, why);
    for (size_t i = 0; !error && i < resolved.count; i++)
        if (wanted_add(&change->draft, resolved.events[i], &resolved.cpus))
            demand(change, span);
    resolve_free(&resolved);
    return error;
}

static int enable_item(struct change *change, struct span span, struct text *why)
{
    int error = add_item(change, span, why);

    if (error)
        return error;
    unskip(change, span);
    // No need to look up the rest of a selection that is too long already.
    return wanted_natives(&change->draft) > NATIVES_MAX
               ? limits_check(change->counting, &change->draft, why)
               : 0;
}

// For disable and reset, `all` covers the natives too.
static int resolve_widely(struct change *change, struct span span, struct resolved *resolved,
                          struct text *why)
{
    const struct catalog *catalog = &change->counting->catalog;
    int error =
        resolve_item(&change->counting->catalog, &change->counting->probe, span, resolved, why);

    if (!error && resolved->everything) {
        free(resolved->events);
        resolved->events = alloc_copy(catalog->events, catalog->count, sizeof(struct event *));
        resolved->count = catalog->count;
    }
    return error;
}

static int disable_item(struct change *change, struct span span, struct text *why)
{
    struct resolved resolved;
    bool was_skipped = unskip(change, span);
    int error = resolve_widely(change, span, &resolved, why);

    for (size_t i = 0; !error && i < resolved.count; i++) {
        wanted_remove(&change->draft, resolved.events[i], &resolved.cpus);
        if (resolved.every_cpu)
            wanted_unskip(&change->draft, resolved.everything ? NULL : resolved.events[i]->name);
    }
    resolve_free(&resolved);
    // An item that was skipped for being unknown can be taken back all the same.
    return was_skipped ? 0 : error;
}

static int reset_item(struct change *change, struct span span, struct text *why)
{
    struct resolved resolved;
    int error = resolve_widely(change, span, &resolved, why);

    for (size_t i = 0; !error && i < resolved.count; i++)
        if (resolved.events[i]->kept)
            wanted_add(&change->resets, resolved.events[i], &resolved.cpus);
    resolve_free(&resolved);
    return error;
}

static int one_item(struct change *change, struct span span, item_action *act, struct text *why)
{
    size_t before = why->length;

    text_add_escaped(why, span.start, span.length);
    text_add(why, ": ");
    int error = act(change, span, why);
    if (!error)
        text_cut(why, before);
    return error;
}

static int each_item(struct change *change, const char *selection, item_action *act,
                     struct text *why)
{
    struct span span;
    int error = 0;

    while (!error && selection_next(&selection, &span))
        error = one_item(change, span, act, why);
    return error;
}

static bool is_empty(const char *selection)
{
    struct span span;

    return !selection_next(&selection, &span);
}

int change_enable(struct change *change, const char *selection, struct text *why)
{
    change->edits |= !is_empty(selection);
    return each_item(change, selection, enable_item, why);
}

int change_disable(struct change *change, const char *selection, struct text *why)
{
    change->edits |= !is_empty(selection);
    return each_item(change, selection, disable_item, why);
}

int change_reset(struct change *change, const char *selection, struct text *why)
{
    return each_item(change, is_empty(selection) ? "all" : selection, reset_item, why);
}

int change_multiplex(struct change *change, const char *value, struct text *why)
{
    bool before = change->draft.multiplex;
    int error = multiplex_parse(&change->draft.multiplex, value, why);

    change->edits = true;
    if (before && !change->draft.multiplex && !change->demand.length)
        text_add(&change->demand, "multiplex 0");
    return error;
}

int change_domain(struct change *change, const char *value, struct text *why)
{
    enum domain before = change->draft.domain;
    int error = domain_parse(&change->draft.domain, value, why);

    change->edits = true;
    if (before != change->draft.domain && !change->demand.length)
        text_add(&change->demand, "domain %s", domain_name(change->draft.domain));
    return error;
}

int change_pause(struct change *change, const char *value, struct text *why)
{
    uint64_t seconds;

    if (!word_number(value, UINT32_MAX, &seconds))
        return text_fail(why, -EINVAL, "pause takes a number of seconds");
    change->edits = true;
    change->draft.pause = (struct pause){0};
    if (seconds)
        change->draft.pause = (struct pause){(uint32_t)seconds, clock_now() + seconds * SECOND,
                                             clock_wall() + seconds * SECOND};
    return 0;
}

static int enable_within_limits(struct change *change, struct span span, struct text *why)
{
    text_cut(&change->demand, 0);
    int error = add_item(change, span, why);

    return error || !change->demand.length ? error
                                           : limits_check(change->counting, &change->draft, why);
}

int change_try_enable(struct change *change, struct span item, struct text *why)
{
    struct wanted before = wanted_copy(&change->draft);
    int error = one_item(change, item, enable_within_limits, why);

    if (error) {
        wanted_free(&change->draft);
        change->draft = before;
    } else {
        wanted_free(&before);
    }
    return error;
}

void change_end(struct change *change)
{
    wanted_free(&change->draft);
    wanted_free(&change->resets);
    text_free(&change->demand);
    catalog_prune(&change->counting->catalog);
    probe_rest(&change->counting->probe);
}

// Only a change that asks for more can fail: nothing may keep root from freeing the counters.
static int apply(struct change *change, struct text *why)
{
    struct counting *counting = change->counting;
    uint64_t deadline = change->draft.pause.seconds ? NEVER : clock_now() + STORE_TIME;
    struct setback setback = {0};

    change->draft = counting_swap(counting, change->draft);
    counting_apply(counting, deadline, change->demand.length ? &setback : NULL);
    if (!setback.error)
        return 0;
    change->draft = counting_swap(counting, change->draft);
    limits_explain(counting, &change->draft, setback, why);
    counting_undo(counting);
    catalog_disown(&counting->catalog, change->event_count, change->id_count);
    return setback.error;
}

int change_commit(struct change *change, struct text *why)
{
    size_t before = why->length;
    int error = 0;

    text_add(why, "%s: ", text_string(&change->demand));
    if (change->demand.length)
        error = limits_check(change->counting, &change->draft, why);
    if (!error && change->edits)
        error = apply(change, why);
    if (!error) {
        text_cut(why, before);
        counting_reset(change->counting, &change->resets);
    }
    change_end(change);
    return error;
}

void change_commit_lazily(struct change *change)
{
    change->draft = counting_swap(change->counting, change->draft);
    change_end(change);
}
