// SPDX-License-Identifier: GPL-2.0-or-later
#include "percgroup/layout.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static size_t words_of(const struct ledger *ledger)
{
    return ledger->size + (ledger->rotation.groups ? 2 : 0);
}

static struct batch *batch_of(const struct ledger *ledger, unsigned seat)
{
    return (void *)(ledger->batches + seat * batch_size(ledger->size));
}

// With no words yet.
static struct ledger *describe(const struct slot *slot, size_t group, size_t first, size_t size)
{
    const struct meter *meter = slot->meter;
    struct ledger *ledger = alloc_zeroed(1, sizeof *ledger);

    ledger->size = size;
    if (meter->groups[group].rotates)
        ledger->rotation = meter->rotation;
    ledger->columns = alloc_zeroed(slot->open_count, sizeof *ledger->columns);
    for (size_t entry = 0; entry < slot->open_count; entry++) {
        if (meter->placements[entry].group != group)
            continue;
        struct column *column = &ledger->columns[ledger->column_count++];
        column->event = slot->tallies[entry].event;
        column->definition = meter->request.entries[entry].definition;
        for (size_t term = 0; term < column->definition->formula.terms; term++)
            column->counters[term] = (uint16_t)(meter->placements[entry].counters[term] - first);
    }
    return ledger;
}

static bool are_alike(const struct ledger *a, const struct ledger *b)
{
    if (a->size != b->size || a->column_count != b->column_count ||
        a->rotation.groups != b->rotation.groups || a->rotation.crowded != b->rotation.crowded)
        return false;
    for (size_t i = 0; i < a->column_count; i++)
        if (a->columns[i].event != b->columns[i].event ||
            a->columns[i].definition != b->columns[i].definition ||
            memcmp(a->columns[i].counters, b->columns[i].counters, sizeof a->columns->counters) !=
                0)
            return false;
    return true;
}

static bool take_words(struct books *books, struct ledger *ledger)
{
    size_t found = 0;

    for (size_t word = WORD_TIME + 1; word < WORDS && found < words_of(ledger); word++)
        if (!books->word_taken[word])
            ledger->words[found++] = (uint8_t)word;
    if (!found || found < words_of(ledger))
        return false;
    rows_widen(&books->cgroups->rows, ledger->words[found - 1] + 1U);
    while (found--)
        books->word_taken[ledger->words[found]] = true;
    return true;
}

static void enter(struct books *books, struct ledger *ledger)
{
    unsigned seats = books->cgroups->limit;

    for (size_t i = 0; i < ledger->column_count; i++) {
        struct event *event = ledger->columns[i].event;

        if (!event->shares)
            event->shares = alloc_zeroed(1, sizeof(struct shares) + seats * sizeof(struct share));
    }
    if (ledger->rotation.groups)
        ledger->batches = alloc_zeroed(seats, batch_size(ledger->size));
    LIST_INSERT_HEAD(&books->ledgers, ledger, link);
}

static void destroy(struct ledger *ledger)
{
    free(ledger->columns);
    free(ledger->batches);
    free(ledger);
}

struct ledger *ledger_acquire(struct books *books, const struct slot *slot, size_t group,
                              size_t first, size_t size)
{
    struct ledger *fresh = describe(slot, group, first, size),
                  *ledger = LIST_FIRST(&books->ledgers);

    while (ledger && !are_alike(ledger, fresh))
        ledger = LIST_NEXT(ledger, link);
    if (!ledger && take_words(books, fresh))
        enter(books, ledger = fresh);
    else
        destroy(fresh);
    if (ledger)
        ledger->users++;
    return ledger;
}

void ledger_release(struct books *books, struct ledger *ledger)
{
    if (--ledger->users)
        return;
    // Its words will get another meaning, so nothing may stay behind in them.
    cgroups_gather_all(books->cgroups);
    books_post(books);
    for (size_t i = 0; i < words_of(ledger); i++)
        books->word_taken[ledger->words[i]] = false;
    LIST_REMOVE(ledger, link);
    destroy(ledger);
}

// In one step a cgroup can have a turn on one CPU, and run for long on another that is starved.
static uint64_t time_waited(const struct ledger *ledger, uint64_t before, struct times times)
{
    uint64_t explained = times.running * ledger->rotation.groups;

    if (!times.running)
        return before + times.enabled;
    return ledger->starved && times.enabled > explained ? times.enabled - explained : 0;
}

static void post_column(const struct ledger *ledger, const struct column *column, unsigned seat,
                        const uint64_t *counts, struct times times, uint64_t unestimated)
{
    struct share *share = &column->event->shares->by_seat[seat];
    const struct formula *formula = &column->definition->formula;
    struct sample sample;

    sample.times = times;
    sample.scale = (struct times){1, 1};
    for (size_t term = 0; term < formula->terms; term++)
        sample.counts[term] = counts[column->counters[term]];
    tally_add(&share->tally, formula, &sample);
    share->waited = time_waited(ledger, share->waited, times);
    share->coverage = (struct coverage){share->coverage.ran + times.enabled, unestimated};
}

static void post(const struct ledger *ledger, const struct cgroup *cgroup)
{
    uint64_t figures[WORDS], any = 0, unestimated = 0;
    struct times times = {cgroup->gains[WORD_TIME], cgroup->gains[WORD_TIME]};

    for (size_t i = 0; i < words_of(ledger); i++)
        any |= figures[i] = cgroup->gains[ledger->words[i]];
    if (ledger->batches) {
        times = (struct times){cgroup->gains[ledger->words[ledger->size]],
                               cgroup->gains[ledger->words[ledger->size + 1]]};
        unestimated = batch_advance(batch_of(ledger, cgroup->seat),
                                    &(struct batch_step){times, ledger->rotation, ledger->starved,
                                                         ledger->closes, ledger->size, figures});
    }
    for (size_t i = 0; any && i < ledger->column_count; i++)
        post_column(ledger, &ledger->columns[i], cgroup->seat, figures, times, unestimated);
}

// The seat may have been another cgroup's.
static void clear_seat(struct books *books, unsigned seat)
{
    books->times[seat] = 0;
    for (size_t i = 0; i < books->catalog->count; i++)
        if (books->catalog->events[i]->shares)
            books->catalog->events[i]->shares->by_seat[seat] = (struct share){0};
    for (struct ledger *each = LIST_FIRST(&books->ledgers); each; each = LIST_NEXT(each, link))
        if (each->batches)
            memset(batch_of(each, seat), 0, batch_size(each->size));
}

static void post_cgroup(struct books *books, struct cgroup *cgroup)
{
    if (cgroup->is_new)
        clear_seat(books, cgroup->seat);
    cgroup->is_new = false;
    for (struct ledger *each = LIST_FIRST(&books->ledgers); each; each = LIST_NEXT(each, link))
        if (cgroup->gained || each->starved || each->closes)
            post(each, cgroup);
    books->times[cgroup->seat] += cgroup->gained ? cgroup->gains[WORD_TIME] : 0;
    memset(cgroup->gains, 0, cgroup->gained * sizeof *cgroup->gains);
    cgroup->gained = 0;
}

void books_post(struct books *books)
{
    const struct roster *roster = &books->cgroups->roster;

    if (!books->times)
        books->times = alloc_zeroed(books->cgroups->limit, sizeof *books->times);
    for (unsigned seat = 0; seat < roster->seats_used; seat++)
        if (roster->seats[seat])
            post_cgroup(books, roster->seats[seat]);
    for (struct ledger *each = LIST_FIRST(&books->ledgers); each; each = LIST_NEXT(each, link))
        each->starved = each->closes = false;
}

void books_clear(struct books *books)
{
    assert(LIST_EMPTY(&books->ledgers));
    for (size_t i = 0; i < books->catalog->count; i++) {
        free(books->catalog->events[i]->shares);
        books->catalog->events[i]->shares = NULL;
    }
    free(books->times);
    books->times = NULL;
}
