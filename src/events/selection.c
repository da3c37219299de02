// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/selection.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define SEPARATORS ", \t\n\r\f\v"
#define DIGITS "0123456789"

// The length of the N or N-M at `text`, if a separator or the end follows; otherwise 0.
static size_t whole_run(const char *text)
{
    size_t length = strspn(text, DIGITS);

    if (length && text[length] == '-' && isdigit((unsigned char)text[length + 1]))
        length += 1 + strspn(text + length + 1, DIGITS);
    return strchr(SEPARATORS, text[length]) ? length : 0;
}

bool selection_next(const char **cursor, struct span *span)
{
    const char *start = *cursor + strspn(*cursor, SEPARATORS);
    size_t length = strcspn(start, SEPARATORS);

    if (memchr(start, '@', length))
        for (size_t run; start[length] == ',' && (run = whole_run(start + length + 1));)
            length += 1 + run;
    *span = (struct span){start, length};
    *cursor = start + length;
    return length > 0;
}

static int check_name(const char *name, struct text *why)
{
    if (!*name)
        return text_fail(why, -EINVAL, "no event stands before the @");
    for (; *name; name++) {
        if (isalnum((unsigned char)*name) || strchr("_-.:=", *name))
            continue;
        text_add(why, "no event's name holds \"");
        text_add_escaped(why, name, 1);
        return text_fail(why, -EINVAL, "\"; separate items with spaces or commas");
    }
    return 0;
}

int selection_parse_item(struct item *item, struct span span, struct text *why)
{
    if (span.length > ITEM_MAX)
        return text_fail(why, -E2BIG, "the item is %zu bytes long, and the limit is %d",
                         span.length, ITEM_MAX);
    memcpy(item->name, span.start, span.length);
    item->name[span.length] = '\0';

    char *cpus = item->name;
    strsep(&cpus, "@");
    item->has_cpus = cpus != NULL;
    int error = check_name(item->name, why);
    return error || !cpus ? error : cpuset_parse(&item->cpus, cpus, why);
}

void selection_add(struct text *selection, const char *name, const struct cpuset *cpus)
{
    if (!cpus) {
        text_separate(selection, " ");
        text_add(selection, "%s", name);
        return;
    }
    for (int cpu = cpuset_next(cpus, 0); cpu >= 0;) {
        text_separate(selection, " ");
        size_t start = selection->length;
        text_add(selection, "%s@", name);
        cpu = cpuset_format_run(cpus, cpu, selection);
        while (cpu >= 0 && selection->length - start + sizeof ",8190-8191" - 1 <= ITEM_MAX) {
            text_add(selection, ",");
            cpu = cpuset_format_run(cpus, cpu, selection);
        }
    }
}
