// SPDX-License-Identifier: GPL-2.0-or-later
#include "runs.h"

#include <math.h>

#include "base/alloc.h"
#include "base/search_tree.h"

enum { ARRAY_HEADER = offsetof(pmEventArray, ea_record) };

struct run {
    struct record last; // first, so that a record is a key of the tree
    struct text bytes;  // of that record
    struct skipped skipped;
    bool is_listed;
    struct run *next;
};

static int by_id(const void *a, const void *b)
{
    uint64_t first = ((const struct record *)a)->id, second = ((const struct record *)b)->id;

    return (first > second) - (first < second);
}

static void free_run(void *run)
{
    text_free(&((struct run *)run)->bytes);
    free(run);
}

void runs_free(struct runs *runs)
{
    tdestroy(runs->by_id, free_run);
    free(runs->records);
}

bool runs_parse(struct runs *runs, const pmValueSet *set)
{
    const pmEventArray *array = set->numval ? (const void *)set->vlist[0].value.pval : NULL;
    size_t at = ARRAY_HEADER;

    runs->count = 0;
    if (array && (set->valfmt == PM_VAL_INSITU || array->ea_len < ARRAY_HEADER))
        return false;
    for (int i = 0; array && i < array->ea_nrecords; i++) {
        if (runs->count == runs->room) {
            runs->room = 2 * runs->room + 1;
            runs->records = alloc_resize(runs->records, runs->room, sizeof *runs->records);
        }
        if (!record_parse(runs->records + runs->count, (const char *)array + at,
                          array->ea_len - at)) {
            runs->count = 0;
            return false;
        }
        at += runs->records[runs->count++].size;
    }
    return true;
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static double rise(uint64_t before, uint64_t after)
{
    return (double)(int64_t)(after - before);
}

static bool goes_on(const struct record *before, const struct record *after, double throughout)
{
    double gained = rise(before->time, after->time);
    double uncounted = (double)after->event_count * gained - rise(before->counted, after->counted);

    return before->start == after->start && !before->end && gained >= 0 &&
           fabs(uncounted) <= (1 - throughout) * gained && record_has_same_events(before, after);
}

bool runs_are_routine(const struct runs *runs, struct interval interval)
{
    for (const struct record *each = runs->records; each < runs->records + runs->count; each++) {
        const struct run *run = search_tree_find(&runs->by_id, each, by_id);

        if (run ? !goes_on(&run->last, each, runs->limits.throughout)
                : seconds(each->start) < interval.start)
            return false;
    }
    return true;
}

// A new one's last record has nothing but the id.
static struct run *run_of(struct runs *runs, const struct record *record)
{
    struct run *run = search_tree_find(&runs->by_id, record, by_id);

    if (!run) {
        run = alloc_zeroed(1, sizeof *run);
        run->last.id = record->id;
        search_tree_add(&runs->by_id, run, by_id);
    }
    return run;
}

static void keep_record(struct run *run, const struct record *record)
{
    text_cut(&run->bytes, 0);
    text_add_bytes(&run->bytes, record->bytes, record->size);
    run->last = *record;
    run->last.bytes = run->bytes.bytes;
}

static void forget_if_ended(struct runs *runs, struct run *run)
{
    if (run->last.end) {
        search_tree_remove(&runs->by_id, run, by_id);
        free_run(run);
    }
}

static void note_activity(struct run *run, const struct record *after, struct interval interval,
                          double idle_cpus)
{
    const struct record *before = &run->last;
    double start = fmax(interval.start, seconds(after->start));
    double end = after->end ? seconds(after->end) : interval.end;

    if (!before->size || rise(before->time + before->missed, after->time + after->missed) >
                             idle_cpus * 1e9 * (end - start))
        run->skipped.busy_until = end;
}

static void add_energy(struct run *run, const struct record *after, struct energy_price price)
{
    double gained = rise(run->last.time, after->time);
    bool by_cycles = price.per_cycle >= 0 && after->has_cycles;

    if (gained <= 0 || (!by_cycles && price.per_nanosecond < 0))
        return;
    run->skipped.energy += by_cycles ? price.per_cycle * rise(run->last.cycles, after->cycles)
                                     : price.per_nanosecond * gained;
    run->skipped.time_with_energy += gained;
}

void runs_skip(struct runs *runs, struct interval interval, struct energy_price price)
{
    for (const struct record *each = runs->records; each < runs->records + runs->count; each++) {
        struct run *run = run_of(runs, each);

        note_activity(run, each, interval, runs->limits.idle_cpus);
        add_energy(run, each, price);
        keep_record(run, each);
        if (!run->is_listed) {
            *(runs->last ? &runs->last->next : &runs->first) = run;
            runs->last = run;
            run->is_listed = true;
        }
    }
}

void runs_remember(struct runs *runs)
{
    for (const struct record *each = runs->records; each < runs->records + runs->count; each++) {
        struct run *run = run_of(runs, each);

        keep_record(run, each);
        forget_if_ended(runs, run);
    }
}

void runs_summarise(struct runs *runs, struct text *records, struct text *skipped)
{
    pmEventArray header = {0};

    for (const struct run *run = runs->first; run; run = run->next)
        header.ea_nrecords++;
    text_cut(records, 0);
    text_cut(skipped, 0);
    text_add_bytes(records, (const char *)&header, ARRAY_HEADER);
    for (struct run *run = runs->first, *next; run; run = next) {
        next = run->next;
        text_add_bytes(records, run->last.bytes, run->last.size);
        text_add_bytes(skipped, (const char *)&run->skipped, sizeof run->skipped);
        *run = (struct run){.last = run->last, .bytes = run->bytes};
        forget_if_ended(runs, run);
    }
    runs->first = runs->last = NULL;
}
