// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/perf_list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/word.h"
#include "host/child.h"
#include "names/generation.h"
#include "names/sysfs.h"
#include "selection/syntax.h"

// perf takes 30 ms, or a second if it must come from disk. pmcd waits 5 s for the whole store.
#define PATIENCE (1500 * MILLISECOND)
// An unknown name runs perf again only after this long, in case it was installed or upgraded.
#define REST (10 * SECOND)

#define UNIT "Unit: "

enum { OUTPUT_LIMIT = 16 << 20, DOUBLINGS_MAX = 6 };

struct table {
    struct perf_entry *entries;
    size_t count;
};

// There is one perf on a machine, and so one of these.
static struct {
    struct table table;
    int error; // of the last run
    unsigned timeouts;
    uint64_t rest_until;
    size_t pmus_seen; // perf lists the events of loaded PMUs only
} known;

// An entry is printed as its name, its description in brackets over several lines, and its code:
//
//   l3_misses
//        [L3 Misses. Unit: amd_l3]
//         amd_l3/event=0x4,umask=0x1/
struct parser {
    const struct machine *machine;
    bool describe;
    struct table table;
    const char *name;
    struct text description;
};

// perf ends a description with the PMU that its table names. NULL if it has not.
static const char *unit_in(const char *description)
{
    const char *last = NULL;

    for (const char *found = description; (found = strstr(found, UNIT)); found++)
        last = found;
    return last;
}

// The code names the first unit of a family, or the family even if the event is one unit's. Only
// the description says which is meant.
static char *pmu_of(const struct parser *parser, const char *printed)
{
    const char *unit = unit_in(text_string(&parser->description));
    const struct pmu *pmu = sysfs_first_of(parser->machine, printed);

    if (!pmu || pmu->kind == PMU_SOFTWARE)
        return NULL;
    if (pmu->kind == PMU_CORE)
        return alloc_string(pmu->name);
    if (!unit)
        return NULL;
    unit += strlen(UNIT);
    char *family = alloc_span(unit, strcspn(unit, " ]"));
    if (sysfs_first_of(parser->machine, family))
        return family;
    free(family);
    return NULL;
}

// Newer perfs list the kernel's generic events under hundreds of spellings. In perf 6.1, the
// memory controllers' free-running counters are given a PMU and a code that are not theirs.
static bool is_usable(const char *name, const char *pmu, const char *terms)
{
    return !word_after(terms, "legacy-") && (!strstr(name, "_freerun") || strstr(pmu, "_free_"));
}

// Without its brackets and its unit.
static char *description_of(const struct parser *parser)
{
    const char *text = text_string(&parser->description), *unit = unit_in(text);
    const char *end = unit ? unit : text + parser->description.length - 1;

    text += *text == '[';
    while (end > text && strchr(". ", end[-1]))
        end--;
    return alloc_span(text, (size_t)(end - text));
}

static void take_code(struct parser *parser, char *code)
{
    const char *printed = strsep(&code, "/"), *terms = strsep(&code, "/");
    char *pmu = pmu_of(parser, printed);
    struct table *table = &parser->table;

    if (!pmu || !is_usable(parser->name, pmu, terms)) {
        free(pmu);
        return;
    }
    table->entries = alloc_resize(table->entries, table->count + 1, sizeof *table->entries);
    table->entries[table->count++] =
        (struct perf_entry){alloc_string(parser->name), pmu, alloc_string(terms),
                            parser->describe ? description_of(parser) : NULL};
}

// A line with more than a name on it is an event of sysfs, which the agent reads for itself.
static const char *name_in(char *line)
{
    char *end = line + strspn(line, WORD_CHARACTERS);

    if (end == line || end[strspn(end, " ")])
        return NULL;
    *end = '\0';
    return line;
}

static bool is_code(const char *line)
{
    const char *terms = line + strspn(line, WORD_CHARACTERS);

    return *terms == '/' && terms[1 + strcspn(terms + 1, "/ ")] == '/';
}

static void take_line(struct parser *parser, char *line)
{
    size_t indent = strspn(line, " ");
    struct text *description = &parser->description;
    bool described = description->length && description->bytes[description->length - 1] == ']';

    line += indent;
    if (indent <= 2) {
        parser->name = indent ? name_in(line) : NULL;
        text_cut(description, 0);
    } else if (parser->name && described && is_code(line)) {
        take_code(parser, line);
        parser->name = NULL;
    } else {
        text_separate(description, " ");
        text_add(description, "%s", line);
    }
}

static int by_name(const void *a, const void *b)
{
    return strcasecmp(((const struct perf_entry *)a)->name, ((const struct perf_entry *)b)->name);
}

static struct table parse(const struct machine *machine, char *output, bool describe)
{
    struct parser parser = {.machine = machine, .describe = describe};

    while (output)
        take_line(&parser, strsep(&output, "\n"));
    text_free(&parser.description);
    if (parser.table.count)
        qsort(parser.table.entries, parser.table.count, sizeof(struct perf_entry), by_name);
    return parser.table;
}

static void table_free(struct table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        free(table->entries[i].name);
        free(table->entries[i].pmu);
        free(table->entries[i].terms);
        free(table->entries[i].description);
    }
    free(table->entries);
    *table = (struct table){0};
}

static struct perf_entries table_find(const struct table *table, const char *name)
{
    struct perf_entries found = {0};

    for (size_t i = 0; i < table->count; i++)
        if (strcasecmp(table->entries[i].name, name) == 0 && !found.count++)
            found.first = &table->entries[i];
    return found;
}

// perf gives an AMD processor that is newer than itself the table of the last one it knows.
static int check_table(const struct table *table, const struct processor *processor)
{
    const struct generation *generation = generation_of(processor);

    if (!table->count)
        return -ENODATA;
    return !generation || table_find(table, generation->witness).count ? 0 : -ESTALE;
}

// What an earlier run gave is kept if this one gives nothing.
static void run(const struct machine *machine, bool describe)
{
    static const char *const argv[] = {"perf", "list", "--details", "--deprecated", "pmu", NULL};
    struct text output = {0};
    struct table table = {0};

    known.error = child_output(argv, PATIENCE, OUTPUT_LIMIT, &output);
    if (!known.error) {
        table = parse(machine, output.bytes, describe);
        known.error = check_table(&table, &machine->processor);
    }
    table_free(known.error ? &table : &known.table);
    if (!known.error)
        known.table = table;
    // Each run of a perf that hangs keeps every client of pmcd waiting.
    known.timeouts = known.error == -ETIME ? known.timeouts + (known.timeouts < DOUBLINGS_MAX) : 0;
    known.rest_until = clock_now() + (REST << known.timeouts);
    known.pmus_seen = machine->pmu_count;
    text_free(&output);
}

int perf_list_find(const struct machine *machine, const char *name, uint64_t until,
                   struct perf_entries *found, struct text *why)
{
    bool new_pmus = known.pmus_seen != machine->pmu_count && !known.timeouts;

    *found = table_find(&known.table, name);
    if (!found->count && (new_pmus || clock_now() >= known.rest_until)) {
        if (clock_now() >= until)
            return text_fail(why, -ETIME, "no time was left to ask perf for it; try again");
        run(machine, false);
        *found = table_find(&known.table, name);
    }
    if (found->count)
        return 0;
    if (known.error != -ETIME)
        return -ENOENT;
    perf_list_explain("only perf could know this name, and ", why);
    return -ETIME;
}

void perf_list_load(const struct machine *machine)
{
    run(machine, true);
    known.rest_until = NEVER;
}

struct perf_entries perf_list_entries(void)
{
    return (struct perf_entries){known.table.entries, known.table.count};
}

static const char *cause(void)
{
    switch (known.error) {
    case -ETIME:
        return "perf list did not answer in time; try again later";
    case -ENOENT:
        return "perf is not installed, or may not be run: with it (linux-perf), the vendors' event "
               "names work too";
    case -ENODATA:
        return "the installed perf has no event names for this processor: a newer one may";
    case -ESTALE:
        return "the installed perf takes this processor for an older one, so its event names are "
               "not used: install a newer perf";
    default:
        return "perf list fails, so its event names are not known: try it as an ordinary user";
    }
}

void perf_list_explain(const char *separator, struct text *out)
{
    if (known.error == -ETIME || (known.error && !known.table.count))
        text_add(out, "%s%s", separator, cause());
}
