// SPDX-License-Identifier: GPL-2.0-or-later
#include "percgroup/percgroup.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "counting/totals.h"
#include "percgroup/attach.h"
#include "percgroup/layout.h"

// A cgroup that has run for so long without a turn of an event has no value of it.
#define PATIENCE (500 * MILLISECOND)
// How long a flood of new cgroups may keep pmcd waiting.
#define TURN (50 * MILLISECOND)

static bool is_on(const struct counting *counting)
{
    return counting->books->cgroups->on;
}

static bool is_behind(const struct counting *counting)
{
    return counting->books->revision != counting->revision;
}

// Other PMUs count for no task in particular.
static bool is_divisible(const struct slot *slot)
{
    return pmu_is_core_or_software(slot->pmu);
}

void percgroup_open(struct counting *counting)
{
    struct books books = {.cgroups = alloc_zeroed(1, sizeof(struct cgroups)),
                          .catalog = &counting->catalog};

    counting->books = alloc_copy(&books, 1, sizeof books);
}

void percgroup_load(struct counting *counting, unsigned cgroup_limit)
{
    cgroups_load(counting->books->cgroups, cgroup_limit, counting->machine->cpu_limit);
}

static void stop(struct counting *counting)
{
    for (size_t i = 0; i < counting->slot_count; i++)
        lease_end(counting->slots[i]);
    books_clear(counting->books);
}

void percgroup_close(struct counting *counting)
{
    stop(counting);
    cgroups_close(counting->books->cgroups);
    free(counting->books->cgroups);
    free(counting->books);
}

static bool is_to_be_lent(const struct slot *slot)
{
    return is_divisible(slot) && slot->meter && !slot->error && !slot->stale;
}

void percgroup_lend(struct counting *counting, struct slot *slot)
{
    if (is_on(counting) && is_to_be_lent(slot) && !slot->lease)
        slot->lease_error = lease_begin(counting->books, slot);
}

static void flush_all(struct counting *counting)
{
    for (size_t i = 0; i < counting->slot_count; i++)
        if (counting->slots[i]->lease)
            lease_flush(counting->slots[i]);
}

static void follow_patterns(struct counting *counting, uint64_t deadline)
{
    struct cgroups *cgroups = counting->books->cgroups;
    const struct wanted *wanted = &counting->wanted;

    if (!wanted->cgroups && cgroups->on)
        stop(counting);
    // What ran before now is not a newcomer's.
    if (cgroups_would_change(cgroups, wanted->cgroups))
        flush_all(counting);
    cgroups_watch(cgroups, wanted->cgroups, wanted->settings.cgroup_linger);
    cgroups_work(cgroups, deadline < clock_now() + SECOND ? deadline : clock_now() + SECOND);
}

void percgroup_follow(struct counting *counting, uint64_t deadline)
{
    if (is_behind(counting))
        follow_patterns(counting, deadline);
    counting->books->revision = counting->revision;
    for (size_t i = 0; is_on(counting) && i < counting->slot_count; i++) {
        struct slot *slot = counting->slots[i];

        // While the CPUs changed over one by one, the old groups held words as well as the new.
        if (!counting->stale_count && !lease_covers_all(slot))
            lease_end(slot);
        percgroup_lend(counting, slot);
    }
}

int percgroup_usable(const struct counting *counting, struct text *why)
{
    return cgroups_usable(counting->books->cgroups, why);
}

const struct roster *percgroup_roster(const struct counting *counting)
{
    return &counting->books->cgroups->roster;
}

int percgroup_descriptor(const struct counting *counting)
{
    return cgroups_descriptor(counting->books->cgroups);
}

uint64_t percgroup_due(const struct counting *counting)
{
    return is_behind(counting) ? 0 : cgroups_due(counting->books->cgroups);
}

void percgroup_work(struct counting *counting)
{
    if (is_behind(counting))
        percgroup_follow(counting, clock_now() + TURN);
    else if (is_on(counting))
        cgroups_work(counting->books->cgroups, clock_now() + TURN);
}

static void settle_for_reset(struct counting *counting)
{
    struct books *books = counting->books;

    flush_all(counting);
    // An open batch would bring an estimate of earlier time after the reset.
    for (struct ledger *each = LIST_FIRST(&books->ledgers); each; each = LIST_NEXT(each, link))
        each->closes = true;
    cgroups_gather_all(books->cgroups);
    books_post(books);
}

void percgroup_reset(struct counting *counting, const struct wanted *resets)
{
    bool settled = false;

    for (size_t i = 0; i < resets->count; i++) {
        struct shares *shares = resets->events[i].event->shares;

        if (!shares || !cpuset_equal(&resets->events[i].cpus, &counting->machine->possible))
            continue;
        if (!settled)
            settle_for_reset(counting);
        settled = true;
        for (unsigned seat = 0; seat < counting->books->cgroups->roster.seats_used; seat++) {
            tally_reset(&shares->by_seat[seat].tally);
            shares->by_seat[seat].coverage = (struct coverage){0};
        }
    }
}

bool percgroup_apply_to(const struct counting *counting, struct event *event)
{
    for (size_t i = 0; i < counting->slot_count; i++) {
        const struct tally *tally = slot_find(counting->slots[i], event);

        if (tally && tally->wanted && is_divisible(counting->slots[i]))
            return true;
    }
    return false;
}

// Whether some CPU counts the event without charging it, so that any cgroup's value may fall short.
static bool escapes(const struct counting *counting, struct event *event)
{
    for (size_t i = 0; i < counting->slot_count; i++) {
        const struct slot *slot = counting->slots[i];
        const struct tally *tally = is_divisible(slot) ? slot_find(slot, event) : NULL;

        if (tally && slot_counts(slot, tally) &&
            !lease_covers(slot, (size_t)(tally - slot->tallies)))
            return true;
    }
    return false;
}

bool percgroup_count(const struct counting *counting, struct event *event,
                     const struct cgroup *cgroup, uint64_t *value)
{
    struct shares *shares = event->shares;

    if (!shares)
        return false;
    if (shares->round != counting->round) {
        shares->round = counting->round;
        shares->has_values =
            totals_count(counting, event, WHOLE_MACHINE, value) && !escapes(counting, event);
    }
    const struct share *share = &shares->by_seat[cgroup->seat];
    *value = share->tally.total;
    return shares->has_values && !cgroup->is_new && coverage_suffices(share->coverage) &&
           share->waited <= (share->tally.has_run ? PATIENCE : 0);
}

bool percgroup_time(const struct counting *counting, const struct cgroup *cgroup, uint64_t *value)
{
    if (cgroup->is_new || LIST_EMPTY(&counting->books->ledgers))
        return false;
    *value = counting->books->times[cgroup->seat];
    return true;
}

bool percgroup_ended(const struct counting *counting, const struct cgroup *cgroup)
{
    return cgroup->ended_at && cgroup->ended_at <= counting->books->read_at;
}

// The first slot whose counters are not all charged; NULL if there is none.
static const struct slot *first_uncovered(const struct counting *counting)
{
    for (size_t i = 0; is_on(counting) && i < counting->slot_count; i++)
        if (is_to_be_lent(counting->slots[i]) && !lease_covers_all(counting->slots[i]))
            return counting->slots[i];
    return NULL;
}

bool percgroup_degraded(const struct counting *counting)
{
    return cgroups_lack_some(counting->books->cgroups) || first_uncovered(counting);
}

void percgroup_report(const struct counting *counting, const char *separator, struct text *out)
{
    const struct slot *slot = first_uncovered(counting);
    struct text why = {0};

    // --check follows nothing.
    if (counting->wanted.cgroups && is_behind(counting) && percgroup_usable(counting, &why)) {
        text_separate(out, separator);
        text_add(out, "%s", text_string(&why));
    }
    text_free(&why);
    cgroups_faults(counting->books->cgroups, separator, out);
    if (!slot)
        return;
    text_separate(out, separator);
    for (size_t i = 0; i < counting->wanted.count; i++)
        if (escapes(counting, counting->wanted.events[i].event))
            text_add(out, "%s ", counting->wanted.events[i].event->name);
    if (slot->lease_error && slot->lease_error != -E2BIG)
        text_add(out, "cannot be counted per cgroup: BPF cannot read the counters of cpu%d: %s",
                 slot->cpu, strerror(-slot->lease_error));
    else
        text_add(out,
                 "cannot be counted per cgroup: a cgroup has room for %d counters, less 2 for "
                 "each group in rotation; disable some events",
                 WORDS - 1);
}
