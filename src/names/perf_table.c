// SPDX-License-Identifier: GPL-2.0-or-later
// Parses `perf list`, whose output differs by version:
//
//   to 6.1      Text only. An event without a description has no code.
//   6.2 to 6.5  JSON, with an entry for each PMU of a family. The description names the family.
//   6.6 to 6.9  JSON, which calls the core PMU "default_core".
//   from 6.6    An uncore event without a description is named "PMU/NAME/".
//   7.2         Only the text has the deprecated names.
#include "names/perf_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/word.h"
#include "names/sysfs.h"

#define UNIT_PREFIX "Unit: "

// An event as perf prints it. A part that is missing is empty.
struct listed_event {
    const char *name, *pmu, *description;
    const char *code; // PMU/TERMS/
};

struct table_builder {
    const struct machine *machine;
    bool descriptions;
    struct perf_table table;
    size_t sorted; // so many entries, those from the JSON, are sorted already
};

// Finds the "Unit: PMU" with which older perfs end a description; NULL if there is none.
static const char *unit_in(const char *description)
{
    const char *last = NULL;

    for (const char *found = description; (found = strstr(found, UNIT_PREFIX)); found++)
        last = found;
    return last;
}

// The PMU or family that has the event, or NULL if the machine lacks it. Older perfs print a single
// PMU of the family, and only the description tells whether the event is that one's alone.
static char *pmu_of(const struct machine *machine, const struct listed_event *event)
{
    const struct pmu *pmu = sysfs_first_of(machine, event->pmu);
    const char *unit = unit_in(event->description);

    if (strcmp(event->pmu, "default_core") == 0 && !machine_hybrid(machine))
        pmu = machine->cores[0];
    if (!pmu || pmu->kind == PMU_SOFTWARE)
        return NULL;
    if (pmu->kind == PMU_CORE)
        return alloc_string(pmu->name);
    unit = unit ? unit + strlen(UNIT_PREFIX) : event->pmu;
    char *family = alloc_span(unit, strcspn(unit, " "));
    if (sysfs_first_of(machine, family))
        return family;
    free(family);
    return NULL;
}

// The B of "A/B/"; NULL if the text has another form.
static char *between_slashes(const char *text)
{
    const char *first = strchr(text, '/'), *second = first ? strchr(first + 1, '/') : NULL;

    return second ? alloc_span(first + 1, (size_t)(second - first - 1)) : NULL;
}

static char *description_of(const struct listed_event *event)
{
    const char *text = event->description, *unit = unit_in(text);
    const char *end = unit ? unit : text + strlen(text);

    while (end > text && strchr(". ", end[-1]))
        end--;
    return alloc_span(text, (size_t)(end - text));
}

static bool is_usable(const struct machine *machine, const struct perf_entry *entry)
{
    if (!entry->pmu || !*entry->name || entry->name[strspn(entry->name, WORD_CHARACTERS)])
        return false;
    // Newer perfs list the kernel's generic events under hundreds of spellings.
    if (entry->terms && word_after(entry->terms, "legacy-"))
        return false;
    // Older tables give the memory controllers' free-running counters a wrong PMU and code.
    if (strstr(entry->name, "_freerun") && !strstr(entry->pmu, "_free_"))
        return false;
    return !sysfs_alias_exact(sysfs_first_of(machine, entry->pmu), entry->name);
}

static void entry_free(struct perf_entry *entry)
{
    free(entry->name);
    free(entry->pmu);
    free(entry->terms);
    free(entry->description);
}

static int by_name_and_pmu(const void *first, const void *second)
{
    const struct perf_entry *a = first, *b = second;
    int order = strcasecmp(a->name, b->name);

    return order ? order : strcmp(a->pmu, b->pmu);
}

static void add_event(struct table_builder *builder, const struct listed_event *event)
{
    struct perf_table *table = &builder->table;
    char *bare_name = between_slashes(event->name);
    struct perf_entry entry = {.name = bare_name ? bare_name : alloc_string(event->name),
                               .pmu = pmu_of(builder->machine, event),
                               .terms = between_slashes(event->code),
                               .description = builder->descriptions ? description_of(event) : NULL};

    if (!is_usable(builder->machine, &entry) ||
        (builder->sorted &&
         bsearch(&entry, table->entries, builder->sorted, sizeof entry, by_name_and_pmu))) {
        entry_free(&entry);
        return;
    }
    table->entries = alloc_resize(table->entries, table->count + 1, sizeof entry);
    table->entries[table->count++] = entry;
}

static int parse_json(struct table_builder *builder, const char *output)
{
    struct json_object *array = json_tokener_parse(output);
    bool valid = json_object_is_type(array, json_type_array);

    for (size_t i = 0; valid && i < json_object_array_length(array); i++) {
        struct json_object *object = json_object_array_get_idx(array, i);

        add_event(builder, &(struct listed_event){json_string_in(object, "EventName"),
                                                  json_string_in(object, "Unit"),
                                                  json_string_in(object, "BriefDescription"),
                                                  json_string_in(object, "Encoding")});
    }
    json_object_put(array);
    return valid ? 0 : -EIO;
}

// The text has two forms of entry. A description may take several lines, and so may a code.
//
//   l3_misses
//        [L3 Misses. Unit: amd_l3]
//         amd_l3/event=0x4,umask=0x1/
//   ls_inef_sw_pref.all OR cpu/ls_inef_sw_pref.all/    [Kernel PMU event]
struct text_parser {
    struct table_builder *builder;
    const char *name; // of the entry whose code is still to come
    struct text description, code;
};

static bool starts_with_slashes(const char *line)
{
    const char *terms = line + strspn(line, WORD_CHARACTERS);

    return *terms == '/' && terms[1 + strcspn(terms + 1, "/ ")] == '/';
}

static void add_text_event(struct table_builder *builder, const char *name, const char *description,
                           const char *slashed, bool is_code)
{
    char *pmu = alloc_span(slashed, strcspn(slashed, "/"));

    add_event(builder, &(struct listed_event){name, pmu, description, is_code ? slashed : ""});
    free(pmu);
}

static void take_first_line(struct text_parser *parser, char *line)
{
    const char *name = strsep(&line, " "), *alias = line ? word_after(line, "OR ") : NULL;

    if (alias && starts_with_slashes(alias))
        add_text_event(parser->builder, name, "", alias, false);
    else if (!line || !line[strspn(line, " ")])
        parser->name = name;
}

static void take_code_line(struct text_parser *parser, const char *line)
{
    struct text *description = &parser->description;

    text_add(&parser->code, "%s", line);
    if (!starts_with_slashes(text_string(&parser->code)))
        return;
    text_cut(description, description->length - 1);
    add_text_event(parser->builder, parser->name, description->bytes + 1,
                   text_string(&parser->code), true);
    parser->name = NULL;
}

static void take_line(struct text_parser *parser, char *line)
{
    size_t indent = strspn(line, " ");
    struct text *description = &parser->description;
    bool described = description->length > 1 && description->bytes[description->length - 1] == ']';

    line += indent;
    if (indent <= 2) {
        parser->name = NULL;
        text_cut(description, 0);
        text_cut(&parser->code, 0);
        if (indent)
            take_first_line(parser, line);
    } else if (parser->name && described &&
               (parser->code.length || line[strspn(line, WORD_CHARACTERS)] == '/')) {
        take_code_line(parser, line);
    } else {
        text_separate(description, " ");
        text_add(description, "%s", line);
    }
}

static void parse_text(struct table_builder *builder, char *output)
{
    struct text_parser parser = {.builder = builder};

    while (output)
        take_line(&parser, strsep(&output, "\n"));
    text_free(&parser.description);
    text_free(&parser.code);
}

static void sort_without_repeats(struct perf_table *table)
{
    size_t kept = 0;

    if (table->count)
        qsort(table->entries, table->count, sizeof *table->entries, by_name_and_pmu);
    for (size_t i = 0; i < table->count; i++) {
        if (kept && by_name_and_pmu(&table->entries[kept - 1], &table->entries[i]) == 0)
            entry_free(&table->entries[i]);
        else
            table->entries[kept++] = table->entries[i];
    }
    table->count = kept;
}

int perf_table_parse(struct perf_table *table, const struct machine *machine, struct text *json,
                     struct text *text, bool descriptions)
{
    struct table_builder builder = {.machine = machine, .descriptions = descriptions};
    int error = json->length ? parse_json(&builder, json->bytes) : 0;

    sort_without_repeats(&builder.table);
    builder.sorted = builder.table.count;
    parse_text(&builder, text->bytes);
    sort_without_repeats(&builder.table);
    *table = builder.table;
    return error;
}

struct perf_table perf_table_find(const struct perf_table *table, const char *name)
{
    struct perf_table found = {0};

    for (size_t i = 0; i < table->count; i++)
        if (strcasecmp(table->entries[i].name, name) == 0 && !found.count++)
            found.entries = &table->entries[i];
    return found;
}

void perf_table_free(struct perf_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        entry_free(&table->entries[i]);
    free(table->entries);
    *table = (struct perf_table){0};
}
