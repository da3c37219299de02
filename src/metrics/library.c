// SPDX-License-Identifier: GPL-2.0-or-later
#include "metrics/library.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

void metric_source_set(struct metric_source *source, int part, const char *text)
{
    char *copy = alloc_string(text ? text : "");

    for (char *at = copy; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = ' ';
    free(source->parts[part]);
    source->parts[part] = copy;
}

bool metric_source_answers_to(const struct metric_source *source, const char *name)
{
    for (const char *group = source->parts[METRIC_GROUPS]; *group; group += *group == ';') {
        size_t length = strcspn(group, ";");

        if (length == strlen(name) && strncasecmp(group, name, length) == 0)
            return true;
        group += length;
    }
    return strcasecmp(source->parts[METRIC_NAME], name) == 0;
}

struct metric_source *library_add(struct library *library, enum metric_origin origin,
                                  const char *const parts[METRIC_PARTS])
{
    struct metric_source *source = alloc_zeroed(1, sizeof *source);

    source->origin = origin;
    for (int part = 0; part < METRIC_PARTS; part++)
        metric_source_set(source, part, parts[part]);
    library->sources =
        alloc_resize(library->sources, library->count + 1, sizeof(struct metric_source *));
    return library->sources[library->count++] = source;
}

struct metric_source *library_find(const struct library *library, enum metric_origin origin,
                                   const char *name)
{
    for (size_t i = 0; i < library->count; i++)
        if (library->sources[i]->origin == origin &&
            strcasecmp(library->sources[i]->parts[METRIC_NAME], name) == 0)
            return library->sources[i];
    return NULL;
}

static void destroy(struct metric_source *source)
{
    for (int part = 0; part < METRIC_PARTS; part++)
        free(source->parts[part]);
    free(source);
}

void library_remove_all(struct library *library, enum metric_origin origin)
{
    size_t kept = 0;

    for (size_t i = 0; i < library->count; i++) {
        if (library->sources[i]->origin == origin)
            destroy(library->sources[i]);
        else
            library->sources[kept++] = library->sources[i];
    }
    library->count = kept;
}

void library_cut(struct library *library, size_t count)
{
    while (library->count > count)
        destroy(library->sources[--library->count]);
}

void library_free(struct library *library)
{
    library_cut(library, 0);
    free(library->sources);
    *library = (struct library){0};
}

void library_save(const struct library *library, struct text *lines)
{
    for (size_t i = 0; i < library->count; i++)
        for (int part = 0; library->sources[i]->origin == FROM_PERF_TABLES && part < METRIC_PARTS;
             part++)
            text_add(lines, "%s%c", library->sources[i]->parts[part],
                     part + 1 < METRIC_PARTS ? '\t' : '\n');
}

void library_load(struct library *library, const char *lines)
{
    char *copy = alloc_string(lines), *rest = copy;

    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        const char *parts[METRIC_PARTS];

        for (int part = 0; part < METRIC_PARTS; part++)
            parts[part] = strsep(&line, "\t");
        library_add(library, FROM_PERF_TABLES, parts);
    }
    free(copy);
}
