// SPDX-License-Identifier: GPL-2.0-or-later
// Reads an archive for a report of runs, and skips the samples in which nothing happens but that
// counters grow and runs start or end. Python would take ten times as long as libpcp for each.
//
// A run's counts are cumulative, so of many routine samples in a row only the last is handed on. In
// place of its own runs it has the last record of each run that had any, and a struct skipped for
// each. Every other sample is handed on as it is, and Python deals with whatever happened in it.
//
// Records are gathered into samples by the rule of moments() in samples.py. One that has a change
// is handed on before the next is read, since libpcp names instances as of the last record read.
#include "base/alloc.h"
#include "runs.h"

#define EXPORTED __attribute__((visibility("default")))

// Python gets a turn after so many samples, to show progress and to notice Ctrl-C.
enum { SKIPPED_MAX = 512 };

// These two are in skip.py too. Times are in seconds since the epoch.
struct rules {
    double after;       // only a sample that follows one after this time may be skipped
    double start, end;  // the report's window: the first sample in it and after it are handed on
    double same_moment; // SAME_MOMENT
    struct run_limits limits;
};

struct step {
    pmResult *record; // for the caller to free
    // NULL unless the record stands for skipped samples. They last until the next call.
    const char *runs, *skipped;
    size_t runs_size, skipped_size;
};

struct records {
    pmResult **items;
    size_t count;
};

struct sample {
    struct records records; // those that have not been handed on
    double began, time;  // of its first record, and of the one with the runs. 0 while it is empty
    pmResult *with_runs; // which record has them, unless it has been handed on
    bool is_eventful;
};

struct skipper {
    int context, error; // the error comes after all that is ready
    struct rules rules;
    struct host *host;
    struct runs runs;
    struct sample gathered, skipped; // the second is the last that was skipped, if it is still here
    unsigned skipped_count;
    double previous_began, previous_time; // of the sample before the gathered one
    struct records ready;                 // for the caller
    size_t taken;                         // of those
    pmResult *with_summary;               // the one among them that stands for skipped samples
    struct text summary_runs, summary_skipped;
};

EXPORTED struct skipper *skipper_create(int context, int count, const char *const *names,
                                        const pmID *pmids, const struct rules *rules);
EXPORTED int skipper_next(struct skipper *skipper, struct step *step);
EXPORTED void skipper_destroy(struct skipper *skipper);

static void records_add(struct records *records, pmResult *record)
{
    records->items = alloc_resize(records->items, records->count + 1, sizeof *records->items);
    records->items[records->count++] = record;
}

static void records_move(struct records *to, struct records *from)
{
    for (size_t i = 0; i < from->count; i++)
        records_add(to, from->items[i]);
    from->count = 0;
}

static void records_free(struct records *records, size_t from)
{
    for (size_t i = from; i < records->count; i++)
        pmFreeResult(records->items[i]);
    free(records->items);
    *records = (struct records){0};
}

static void hand_on_skipped(struct skipper *skipper)
{
    if (!skipper->skipped_count)
        return;
    runs_summarise(&skipper->runs, &skipper->summary_runs, &skipper->summary_skipped);
    skipper->with_summary = skipper->skipped.with_runs;
    records_move(&skipper->ready, &skipper->skipped.records);
    skipper->skipped_count = 0;
}

static void hand_on_gathered(struct skipper *skipper)
{
    hand_on_skipped(skipper);
    if (skipper->gathered.with_runs)
        runs_remember(&skipper->runs);
    skipper->gathered.with_runs = NULL;
    records_move(&skipper->ready, &skipper->gathered.records);
}

static bool may_skip(const struct skipper *skipper, struct interval interval)
{
    const struct rules *rules = &skipper->rules;
    bool opens_window = interval.start < rules->start && interval.end >= rules->start;

    return !skipper->gathered.is_eventful && skipper->previous_began > rules->after &&
           !opens_window && host_is_routine(skipper->host) &&
           runs_are_routine(&skipper->runs, interval);
}

static void skip_gathered(struct skipper *skipper, struct interval interval)
{
    runs_skip(&skipper->runs, interval, host_energy_price(skipper->host));
    records_free(&skipper->skipped.records, 0);
    skipper->skipped = skipper->gathered;
    skipper->gathered.records = (struct records){0};
    if (++skipper->skipped_count == SKIPPED_MAX)
        hand_on_skipped(skipper);
}

// A sample that has only the kernel's metrics tells nothing of the runs.
static void end_sample(struct skipper *skipper)
{
    struct interval interval = {skipper->previous_time, skipper->gathered.time};

    if (host_has_agent(skipper->host)) {
        if (may_skip(skipper, interval))
            skip_gathered(skipper, interval);
        else
            hand_on_gathered(skipper);
        skipper->previous_began = skipper->gathered.began;
        skipper->previous_time = skipper->gathered.time;
    }
    host_end_sample(skipper->host);
    records_free(&skipper->gathered.records, 0);
    skipper->gathered = (struct sample){0};
}

static void gather(struct skipper *skipper, pmResult *record, double time)
{
    struct sample *sample = &skipper->gathered;

    if (sample->time &&
        (time > sample->time + skipper->rules.same_moment || host_repeats(skipper->host, record)))
        end_sample(skipper);
    struct host_news news = host_add(skipper->host, record);
    if (!news.has_values) {
        pmFreeResult(record);
        return;
    }
    if (!sample->time)
        sample->began = sample->time = time;
    if (news.runs) {
        sample->time = time;
        sample->with_runs = record;
        sample->is_eventful |= !runs_parse(&skipper->runs, news.runs);
    }
    records_add(&sample->records, record);
    sample->is_eventful |= news.has_changes;
    if (sample->is_eventful)
        hand_on_gathered(skipper);
}

// PCP 7 has a timespec where PCP 6 has a timeval.
static double time_of(const pmResult *record)
{
    return _Generic(record->timestamp, struct timeval
                    : pmtimevalToReal, struct timespec
                    : pmtimespecToReal)(&record->timestamp);
}

static void read_record(struct skipper *skipper)
{
    pmResult *record = NULL;
    int error = pmFetchArchive(&record);

    // A record without metrics is the mark that pmlogger leaves at a break.
    if (error >= 0 && record->numpmid && time_of(record) <= skipper->rules.end) {
        gather(skipper, record, time_of(record));
        return;
    }
    end_sample(skipper);
    hand_on_skipped(skipper);
    host_forget_sample(skipper->host);
    if (error < 0)
        skipper->error = error;
    else
        records_add(&skipper->ready, record);
}

struct skipper *skipper_create(int context, int count, const char *const *names, const pmID *pmids,
                               const struct rules *rules)
{
    struct skipper skipper = {.context = context, .rules = *rules, .runs.limits = rules->limits};

    pmUseContext(context);
    skipper.host = host_create(count, names, pmids);
    return alloc_copy(&skipper, 1, sizeof skipper);
}

// Returns 0, or the error of pmFetchArchive.
int skipper_next(struct skipper *skipper, struct step *step)
{
    if (skipper->taken == skipper->ready.count) {
        skipper->taken = skipper->ready.count = 0;
        skipper->with_summary = NULL;
        pmUseContext(skipper->context);
        while (!skipper->ready.count && !skipper->error)
            read_record(skipper);
    }
    if (!skipper->ready.count)
        return skipper->error;
    *step = (struct step){.record = skipper->ready.items[skipper->taken++]};
    if (step->record == skipper->with_summary)
        *step = (struct step){step->record, skipper->summary_runs.bytes,
                              text_string(&skipper->summary_skipped), skipper->summary_runs.length,
                              skipper->summary_skipped.length};
    return 0;
}

void skipper_destroy(struct skipper *skipper)
{
    records_free(&skipper->gathered.records, 0);
    records_free(&skipper->skipped.records, 0);
    records_free(&skipper->ready, skipper->taken);
    host_destroy(skipper->host);
    runs_free(&skipper->runs);
    text_free(&skipper->summary_runs);
    text_free(&skipper->summary_skipped);
    free(skipper);
}
