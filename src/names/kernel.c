// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/kernel.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/alloc.h"
#include "base/word.h"

// Newer than some distributions' headers.
#define SW_CGROUP_SWITCHES 11

// clang-format off
#define SOFTWARE(name, alias, id) \
    {name, alias, "PERF_COUNT_SW_" #id, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id}
#define HARDWARE(name, alias, id) \
    {name, alias, "PERF_COUNT_HW_" #id, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id}
#define CACHE(name, id, op, result) \
    {name, NULL, "PERF_COUNT_HW_CACHE_" #id ":" #op ":" #result, PERF_TYPE_HW_CACHE, \
     PERF_COUNT_HW_CACHE_##id | PERF_COUNT_HW_CACHE_OP_##op << 8 | \
         PERF_COUNT_HW_CACHE_RESULT_##result << 16}
#define LOADS(name, id) \
    CACHE(name "-loads", id, READ, ACCESS), CACHE(name "-load-misses", id, READ, MISS)
#define STORES(name, id) \
    CACHE(name "-stores", id, WRITE, ACCESS), CACHE(name "-store-misses", id, WRITE, MISS)
#define PREFETCHES(name, id) \
    CACHE(name "-prefetches", id, PREFETCH, ACCESS), \
    CACHE(name "-prefetch-misses", id, PREFETCH, MISS)

const struct kernel_event kernel_events[] = {
    SOFTWARE("page-faults", "faults", PAGE_FAULTS),
    SOFTWARE("minor-faults", NULL, PAGE_FAULTS_MIN),
    SOFTWARE("major-faults", NULL, PAGE_FAULTS_MAJ),
    SOFTWARE("context-switches", "cs", CONTEXT_SWITCHES),
    SOFTWARE("cpu-migrations", "migrations", CPU_MIGRATIONS),
    SOFTWARE("cpu-clock", NULL, CPU_CLOCK),
    SOFTWARE("task-clock", NULL, TASK_CLOCK),
    SOFTWARE("alignment-faults", NULL, ALIGNMENT_FAULTS),
    SOFTWARE("emulation-faults", NULL, EMULATION_FAULTS),
    {"cgroup-switches", NULL, "PERF_COUNT_SW_CGROUP_SWITCHES", PERF_TYPE_SOFTWARE,
     SW_CGROUP_SWITCHES},

    HARDWARE("cpu-cycles", "cycles", CPU_CYCLES),
    HARDWARE("instructions", NULL, INSTRUCTIONS),
    HARDWARE("cache-references", NULL, CACHE_REFERENCES),
    HARDWARE("cache-misses", NULL, CACHE_MISSES),
    HARDWARE("branch-instructions", "branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", NULL, BRANCH_MISSES),
    HARDWARE("bus-cycles", NULL, BUS_CYCLES),
    HARDWARE("stalled-cycles-frontend", "idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", "idle-cycles-backend", STALLED_CYCLES_BACKEND),
    HARDWARE("ref-cycles", NULL, REF_CPU_CYCLES),

    LOADS("l1-dcache", L1D), STORES("l1-dcache", L1D), PREFETCHES("l1-dcache", L1D),
    LOADS("l1-icache", L1I), PREFETCHES("l1-icache", L1I),
    LOADS("llc", LL), STORES("llc", LL), PREFETCHES("llc", LL),
    LOADS("dtlb", DTLB), STORES("dtlb", DTLB), PREFETCHES("dtlb", DTLB),
    LOADS("itlb", ITLB),
    LOADS("branch", BPU),
    LOADS("node", NODE), STORES("node", NODE), PREFETCHES("node", NODE),
};
// clang-format on

const size_t kernel_event_count = COUNT_OF(kernel_events);

// perf takes a cache's name and then an operation, a result or both, each in several spellings.
// The rows are in the order of the kernel's numbers.
static const char *const caches[] = {"l1-dcache l1-d l1d l1-data",
                                     "l1-icache l1-i l1i l1-instruction",
                                     "llc l2",
                                     "dtlb d-tlb data-tlb",
                                     "itlb i-tlb instruction-tlb",
                                     "branch bpu btb bpc",
                                     "node"};
static const char *const operations[] = {"load loads read", "store stores write",
                                         "prefetch prefetches speculative-read speculative-load"};
static const char *const results[] = {"refs reference ops access", "misses miss"};

// Moves `name` past a spelling and its hyphen, and returns that one's row; -1 if none leads it.
static int take_part(const char **name, const char *const *rows, size_t count)
{
    for (size_t row = 0; row < count; row++)
        for (const char *word = rows[row]; *word; word += *word == ' ') {
            size_t length = strcspn(word, " ");

            if (strncasecmp(*name, word, length) == 0 && strchr("-", (*name)[length])) {
                *name += length + ((*name)[length] && (*name)[length + 1]);
                return (int)row;
            }
            word += length;
        }
    return -1;
}

static const struct kernel_event *find_cache_event(const char *name)
{
    int cache = take_part(&name, caches, COUNT_OF(caches));
    int operation = take_part(&name, operations, COUNT_OF(operations));
    int result = take_part(&name, results, COUNT_OF(results));

    if (operation < 0)
        operation = take_part(&name, operations, COUNT_OF(operations));
    // A cache's name alone, such as L1D, is left to the processor's tables.
    if (cache < 0 || *name || (operation < 0 && result < 0))
        return NULL;
    int config = cache | (operation < 0 ? 0 : operation) << 8 | (result < 0 ? 0 : result) << 16;
    return kernel_event_encoded(
        &(struct encoding){.type = PERF_TYPE_HW_CACHE, .config = (uint64_t)config});
}

const struct kernel_event *kernel_event_find(const char *name)
{
    const char *unprefixed = word_after(name, KERNEL_PMU);

    if (unprefixed)
        name = unprefixed;
    for (const struct kernel_event *event = kernel_events;
         event < kernel_events + kernel_event_count; event++)
        if (strcasecmp(name, event->name) == 0 || strcasecmp(name, event->papi_name) == 0 ||
            (event->alias && strcasecmp(name, event->alias) == 0))
            return event;
    return find_cache_event(name);
}

const struct kernel_event *kernel_event_encoded(const struct encoding *encoding)
{
    for (size_t i = 0; i < kernel_event_count; i++)
        if (kernel_events[i].type == encoding->type && kernel_events[i].config == encoding->config)
            return &kernel_events[i];
    return NULL;
}
