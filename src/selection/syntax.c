// SPDX-License-Identifier: GPL-2.0-or-later
#include "selection/syntax.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\n\r\f\v"
#define SEPARATORS "," BLANKS
#define DIGITS "0123456789"

// The length of the N or N-M at `text`, if a separator or the end follows; otherwise 0.
static size_t whole_run(const char *text)
{
    size_t length = strspn(text, DIGITS);

    if (length && text[length] == '-' && isdigit((unsigned char)text[length + 1]))
        length += 1 + strspn(text + length + 1, DIGITS);
    return strchr(SEPARATORS, text[length]) ? length : 0;
}

// The length of /TERMS/ at `text`, or 1 if the second slash is missing. White space belongs to the
// terms only beside a comma or an equals sign, or just inside a slash.
static size_t terms_length(const char *text)
{
    for (size_t at = 1; text[at] && !strchr("{}@", text[at]);) {
        size_t blanks = strspn(text + at, BLANKS);

        if (text[at] == '/')
            return at + 1;
        if (blanks && !strchr(",=/", text[at - 1]) && !strchr(",=/", text[at + blanks]))
            break;
        at += blanks ? blanks : 1;
    }
    return 1;
}

// The length of {MEMBERS} at `text`. Braces that are not closed take all up to the next ones, so
// that no part of them is counted on its own.
static size_t braces_length(const char *text)
{
    size_t length = 1 + strcspn(text + 1, "{}");

    if (text[length] == '}')
        return length + 1;
    while (strchr(SEPARATORS, text[length - 1]))
        length--;
    return length;
}

bool selection_next(const char **cursor, struct span *span)
{
    const char *start = *cursor + strspn(*cursor, SEPARATORS), *end = start;
    bool has_terms = false, has_cpus = false;

    while (!strchr(SEPARATORS, *end)) {
        size_t length = 1;

        if (*end == '{')
            length = braces_length(end);
        else if (*end == '/' && !has_terms)
            length = terms_length(end);
        has_terms |= *end == '/';
        has_cpus |= *end == '@';
        end += length;
    }
    for (size_t run; has_cpus && *end == ',' && (run = whole_run(end + 1));)
        end += 1 + run;
    *span = (struct span){start, (size_t)(end - start)};
    *cursor = end;
    return end > start;
}

static const char *advice_on(char character)
{
    if (character == '*')
        return "a PMU's name without its number, as in uncore_imc/.../, is all of its units";
    if (character == '{' || character == '}')
        return "braces go round a whole item, as in {cycles,instructions}:u";
    if (character == '"' || character == '\'')
        return "leave the quotes out";
    return "separate items with spaces or commas";
}

static int check_name(const char *name, struct text *why)
{
    const char *bad = name + strspn(name, WORD_CHARACTERS ":=/,");

    if (!*bad)
        return 0;
    text_add(why, "no event's name holds \"");
    text_add_escaped(why, bad, 1);
    return text_fail(why, -EINVAL, "\"; %s", advice_on(*bad));
}

// Leaves in `span` what follows the braces.
static int take_braces(struct item *item, struct span *span, struct text *why)
{
    const char *close = memchr(span->start, '}', span->length);

    item->members = (struct span){0};
    if (!span->length || span->start[0] != '{')
        return 0;
    if (!close || memchr(span->start + 1, '{', span->length - 1))
        return text_fail(why, -EINVAL,
                         "each { needs its }, and braces do not nest; write them as in "
                         "{cycles,instructions} {branches,branch-misses}");
    item->members = (struct span){span->start + 1, (size_t)(close - span->start) - 1};
    *span = (struct span){close + 1, span->length - item->members.length - 2};
    return 0;
}

int selection_parse_item(struct item *item, struct span span, struct text *why)
{
    int error = take_braces(item, &span, why);
    char *cpus = item->name, *end = item->name;

    if (error)
        return error;
    if (span.length > ITEM_MAX)
        return text_fail(why, -E2BIG, "the item is %zu bytes long, and the limit is %d",
                         span.length, ITEM_MAX);
    for (size_t i = 0; i < span.length; i++)
        if (!strchr(BLANKS, span.start[i]))
            *end++ = span.start[i];
    *end = '\0';
    strsep(&cpus, "@");
    item->has_cpus = cpus != NULL;
    if (!item->name[0] && !item->members.start)
        return text_fail(why, -EINVAL, "no event stands before the @");
    error = check_name(item->name, why);
    return error || !cpus ? error : cpuset_parse(&item->cpus, cpus, why);
}

bool selection_hex(const char *digits, uint64_t *code)
{
    size_t length = strspn(digits, DIGITS "abcdefABCDEF");

    *code = strtoull(digits, NULL, 16);
    return length >= 1 && length <= 16 && !digits[length];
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
        size_t start = selection->length + (*name == '{' ? strlen(name) : 0);
        text_add(selection, "%s@", name);
        cpu = cpuset_format_run(cpus, cpu, selection);
        while (cpu >= 0 && selection->length - start + sizeof ",8190-8191" - 1 <= ITEM_MAX) {
            text_add(selection, ",");
            cpu = cpuset_format_run(cpus, cpu, selection);
        }
    }
}
