// SPDX-License-Identifier: GPL-2.0-or-later
#include "host.h"

#include "base/alloc.h"
#include "base/text.h"

enum role { OTHER, RUNS, STARTED, RESETS, ONLINE, EVENT_CPUS, PACKAGE, DRAM, CYCLES, BUSY };

static const struct {
    const char *prefix;
    enum role role;
} roles[] = {
    {"papi.cgroup.runs", RUNS},      {"papi.agent.started", STARTED},
    {"papi.agent.resets", RESETS},   {"papi.available.cpus", ONLINE},
    {"papi.event.cpus", EVENT_CPUS}, {"papi.energy.package", PACKAGE},
    {"papi.energy.dram", DRAM},      {"papi.TOT_CYC", CYCLES},
    {"kernel.all.cpu.", BUSY},
};

enum { BUSY_MODES = 4 }; // user, nice, sys and intr

struct metric {
    pmDesc desc;
    enum role role;
    struct text seen;     // its last instances, and their values unless it is a counter
    uint64_t now, before; // its first value in this sample and in the one before
    bool is_there, was_there;
};

struct host {
    struct metric *metrics; // in the order of their PMIDs
    size_t count;
    struct text scratch;
    uint64_t online, cpus_with_cycles;
};

static int by_pmid(const void *a, const void *b)
{
    pmID first = ((const pmDesc *)a)->pmid, second = ((const pmDesc *)b)->pmid;

    return (first > second) - (first < second);
}

static enum role role_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strncmp(name, roles[i].prefix, strlen(roles[i].prefix)) == 0)
            return roles[i].role;
    return OTHER;
}

struct host *host_create(int count, const char *const *names, const pmID *pmids)
{
    struct host *host = alloc_zeroed(1, sizeof *host);

    host->metrics = alloc_zeroed((size_t)count, sizeof *host->metrics);
    for (int i = 0; i < count; i++)
        if (pmLookupDesc(pmids[i], &host->metrics[host->count].desc) >= 0)
            host->metrics[host->count++].role = role_of(names[i]);
    qsort(host->metrics, host->count, sizeof *host->metrics, by_pmid);
    return host;
}

void host_destroy(struct host *host)
{
    for (size_t i = 0; i < host->count; i++)
        text_free(&host->metrics[i].seen);
    free(host->metrics);
    text_free(&host->scratch);
    free(host);
}

// NULL unless the set has values that are wanted. The runs are there even if none has run.
static struct metric *metric_of(const struct host *host, const pmValueSet *set)
{
    struct metric *metric = set->numval < 0 ? NULL
                                            : bsearch(&(pmDesc){.pmid = set->pmid}, host->metrics,
                                                      host->count, sizeof *metric, by_pmid);

    return metric && (set->numval || metric->role == RUNS) ? metric : NULL;
}

bool host_repeats(const struct host *host, const pmResult *record)
{
    for (int i = 0; i < record->numpmid; i++) {
        const struct metric *metric = metric_of(host, record->vset[i]);

        if (metric && metric->is_there && metric->desc.type != PM_TYPE_STRING)
            return true;
    }
    return false;
}

// Returns whether it differs from what was seen last.
static bool note_change(struct host *host, struct metric *metric, const pmValueSet *set)
{
    bool may_grow = metric->desc.sem == PM_SEM_COUNTER && metric->role != RESETS;
    struct text fresh = host->scratch, old = metric->seen;

    text_cut(&fresh, 0);
    for (const pmValue *value = set->vlist; value < set->vlist + set->numval; value++) {
        text_add_bytes(&fresh, (const char *)&value->inst, sizeof value->inst);
        if (!may_grow && set->valfmt == PM_VAL_INSITU)
            text_add_bytes(&fresh, (const char *)&value->value.lval, sizeof value->value.lval);
        else if (!may_grow)
            text_add_bytes(&fresh, (const char *)value->value.pval, value->value.pval->vlen);
    }
    metric->seen = fresh;
    host->scratch = old;
    return fresh.length != old.length || memcmp(fresh.bytes, old.bytes, fresh.length) != 0;
}

static uint64_t number_at(const struct metric *metric, const pmValueSet *set, int index)
{
    pmAtomValue atom = {0};

    pmExtractValue(set->valfmt, set->vlist + index, metric->desc.type, &atom, PM_TYPE_U64);
    return atom.ull;
}

static uint64_t cpus_with_cycles(const struct metric *metric, const pmValueSet *set)
{
    int instance = pmLookupInDom(metric->desc.indom, "TOT_CYC");

    for (int i = 0; i < set->numval; i++)
        if (set->vlist[i].inst == instance)
            return number_at(metric, set, i);
    return 0;
}

// Returns whether more has changed than a counter's value.
static bool add_values(struct host *host, struct metric *metric, const pmValueSet *set)
{
    bool has_changed =
        note_change(host, metric, set) || (!metric->was_there && metric->role != BUSY);

    if (metric->role != OTHER)
        metric->now = number_at(metric, set, 0);
    if (metric->role == ONLINE)
        host->online = metric->now;
    if (metric->role == EVENT_CPUS && has_changed)
        host->cpus_with_cycles = cpus_with_cycles(metric, set);
    return has_changed;
}

struct host_news host_add(struct host *host, const pmResult *record)
{
    struct host_news news = {0};

    for (int i = 0; i < record->numpmid; i++) {
        struct metric *metric = metric_of(host, record->vset[i]);

        if (!metric)
            continue;
        metric->is_there = news.has_values = true;
        if (metric->role == RUNS)
            news.runs = record->vset[i];
        else
            news.has_changes |= add_values(host, metric, record->vset[i]);
    }
    return news;
}

// How many of the sample's metrics have the role.
static size_t count_of(const struct host *host, enum role role)
{
    size_t count = 0;

    for (const struct metric *each = host->metrics; each < host->metrics + host->count; each++)
        count += each->is_there && each->role == role;
    return count;
}

static double rise_of(const struct host *host, enum role role)
{
    uint64_t sum = 0;

    for (const struct metric *each = host->metrics; each < host->metrics + host->count; each++)
        if (each->is_there && each->role == role)
            sum += each->now - each->before;
    return (double)sum;
}

bool host_has_agent(const struct host *host)
{
    for (const struct metric *each = host->metrics; each < host->metrics + host->count; each++)
        if (each->is_there && each->role != BUSY)
            return true;
    return false;
}

bool host_is_routine(const struct host *host)
{
    for (const struct metric *each = host->metrics; each < host->metrics + host->count; each++)
        if (each->is_there != each->was_there || (each->is_there && each->now < each->before))
            return false;
    return count_of(host, RUNS) && count_of(host, STARTED);
}

struct energy_price host_energy_price(const struct host *host)
{
    struct energy_price price = {-1, -1};
    double joules = rise_of(host, PACKAGE) + rise_of(host, DRAM);
    double cycles = rise_of(host, CYCLES), milliseconds = rise_of(host, BUSY);

    if (!count_of(host, PACKAGE) || !count_of(host, RESETS))
        return price;
    if (cycles > 0 && count_of(host, EVENT_CPUS) && host->cpus_with_cycles == host->online)
        price.per_cycle = joules / cycles;
    if (milliseconds > 0 && count_of(host, BUSY) == BUSY_MODES)
        price.per_nanosecond = joules / milliseconds / 1e6;
    return price;
}

void host_end_sample(struct host *host)
{
    bool has_agent = host_has_agent(host);

    for (struct metric *each = host->metrics; each < host->metrics + host->count; each++) {
        if (has_agent) {
            each->before = each->now;
            each->was_there = each->is_there;
        }
        each->is_there = false;
    }
}

void host_forget_sample(struct host *host)
{
    for (struct metric *each = host->metrics; each < host->metrics + host->count; each++)
        each->was_there = false;
}
