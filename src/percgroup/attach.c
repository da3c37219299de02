// SPDX-License-Identifier: GPL-2.0-or-later
#include "percgroup/attach.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "cgroups/taps.h"
#include "percgroup/layout.h"

// How long the kernel may take to let go of a counter. It is 20 ms, unless RCU is lazy.
#define HOLD (30 * SECOND)

struct lease {
    struct books *books;
    struct ledger **ledgers; // one for each group of the meter; NULL if it has no words
    uint8_t *taps;           // one for each counter of the meter, if `whole`
    bool whole;              // whether every counter has a tap
};

static const struct program *program_of(const struct lease *lease)
{
    return &lease->books->cgroups->program;
}

static void lend(struct loan *loan, const struct slot *slot, size_t counter, struct lent lent)
{
    assert(loan->count < TAPS);
    lent.fd = slot->meter->counters[counter].fd;
    slot->lease->taps[counter] = (uint8_t)loan->count;
    loan->counters[loan->count++] = lent;
}

// An anchor counts nothing, so a switch need not read it.
static void lend_group(struct loan *loan, const struct slot *slot, size_t index)
{
    struct lease *lease = slot->lease;
    const struct group *group = &slot->meter->groups[index];
    size_t first = group->first + slot->meter->has_dummy_leader,
           size = group->first + group->size - first;
    const struct ledger *ledger = lease->ledgers[index] =
        ledger_acquire(lease->books, slot, index, first, size);

    lease->whole &= ledger != NULL;
    for (size_t i = 0; ledger && i < size; i++) {
        bool has_times = group->rotates && i == 0;

        lend(loan, slot, first + i,
             (struct lent){.count_word = ledger->words[i],
                           .enabled_word = has_times ? ledger->words[size] : WORD_NONE,
                           .running_word = has_times ? ledger->words[size + 1] : WORD_NONE});
    }
}

int lease_begin(struct books *books, struct slot *slot)
{
    const struct meter *meter = slot->meter;
    struct lease lease = {books, alloc_zeroed(meter->group_count, sizeof(struct ledger *)),
                          alloc_zeroed(meter->counter_count, 1), true};
    struct loan loan = {0};

    assert(!slot->lease);
    slot->lease = alloc_copy(&lease, 1, sizeof lease);
    for (size_t i = 0; i < meter->group_count; i++)
        lend_group(&loan, slot, i);
    loan.charged = loan.count;
    if (meter->has_dummy_leader)
        lend(&loan, slot, 0, (struct lent){-1, WORD_NONE, WORD_NONE, WORD_NONE});
    int error = loan.charged ? taps_start(program_of(&lease), slot->cpu, &loan) : -E2BIG;
    if (error)
        lease_end(slot);
    return error;
}

void lease_stop(struct slot *slot)
{
    if (!slot->lease)
        return;
    taps_stop(program_of(slot->lease), slot->cpu);
    slot->meter->held_until = clock_now() + HOLD;
}

void lease_end(struct slot *slot)
{
    struct lease *lease = slot->lease;

    if (!lease)
        return;
    lease_stop(slot);
    for (size_t i = 0; i < slot->meter->group_count; i++)
        if (lease->ledgers[i])
            ledger_release(lease->books, lease->ledgers[i]);
    free(lease->ledgers);
    free(lease->taps);
    free(lease);
    slot->lease = NULL;
}

bool lease_covers(const struct slot *slot, size_t entry)
{
    return slot->lease && slot->lease->ledgers[slot->meter->placements[entry].group];
}

bool lease_covers_all(const struct slot *slot)
{
    return slot->lease && slot->lease->whole;
}

// Only an engine's own read can tell of a CPU that went offline unannounced.
bool lease_flush(struct slot *slot)
{
    return taps_flush(program_of(slot->lease), slot->cpu) == 0 && slot->lease->whole &&
           !slot->meter->request.site.unwatched;
}

void lease_copy_readings(struct slot *slot)
{
    const struct lease *lease = slot->lease;
    struct meter *meter = slot->meter;

    for (struct group *group = meter->groups; group < meter->groups + meter->group_count; group++)
        for (size_t i = group->first; i < group->first + group->size; i++) {
            struct tap tap = taps_reading(program_of(lease), slot->cpu, lease->taps[i]);

            meter->counters[i].reading = tap.count;
            if (i == group->first)
                group->reading =
                    (struct times){tap.enabled, group->rotates ? tap.running : tap.enabled};
        }
    // libpapi tells no times, so an event set's are the clock's.
    if (meter->engine == &papi_engine)
        meter->groups->reading.enabled = meter->groups->reading.running =
            clock_now() - meter->event_set.started;
}

void lease_note_turns(const struct slot *slot)
{
    for (size_t i = 0; i < slot->meter->group_count; i++) {
        const struct estimate *estimate = &slot->meter->groups[i].estimate;

        if (slot->lease->ledgers[i] && (estimate->starved || estimate->doubtful))
            slot->lease->ledgers[i]->starved = true;
    }
}
