// SPDX-License-Identifier: GPL-2.0-or-later
#include "selection/syntax.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/word.h"
#include "selection/catalog.h"

#define BLANKS " \t\n\r\f\v"
#define SEPARATORS ",;" BLANKS
#define DIGITS "0123456789"

_Static_assert(NATIVE_NAME_MAX + sizeof "@8190-8191" - 1 <= ITEM_MAX,
               "an instance name must be an item again, also with a range of CPUs after it");

// The length of the N or N-M at `text`, if a separator or the end follows; otherwise 0.
static size_t whole_run(const char *text)
{
    size_t length = strspn(text, DIGITS);

    if (length && text[length] == '-' && isdigit((unsigned char)text[length + 1]))
        length += 1 + strspn(text + length + 1, DIGITS);
    return strchr(SEPARATORS, text[length]) ? length : 0;
}

// The length of the quoted value at `text`, as in name='L1.FILLS', with its quotes; otherwise 0.
static size_t quoted_length(const char *text)
{
    if (*text != '\'' && *text != '"')
        return 0;
    size_t length = 1 + strcspn(text + 1, "'\"{}\n");
    return text[length] == *text ? length + 1 : 0;
}

// The length of /TERMS/ at `text`, or 1 if the second slash is missing. White space belongs to the
// terms only beside a comma or an equals sign, or just inside a slash.
static size_t terms_length(const char *text)
{
    for (size_t at = 1; text[at] && !strchr("{}@", text[at]);) {
        size_t blanks = strspn(text + at, BLANKS), quoted = quoted_length(text + at);

        if (text[at] == '/')
            return at + 1;
        if (blanks && !strchr(",=/", text[at - 1]) && !strchr(",=/", text[at + blanks]))
            break;
        at += blanks ? blanks : quoted ? quoted : 1;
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

// A comment runs from # to the end of its line. In a selection of a single line, # is an error
// instead: a file whose lines were joined must not be taken for one long comment.
static const char *skip_to_item(const char *text)
{
    for (;;) {
        size_t gap = strspn(text, SEPARATORS);
        size_t line = text[gap] == '#' ? strcspn(text + gap, "\n") : 0;

        if (!line || (!text[gap + line] && !memchr(text, '\n', gap)))
            return text + gap;
        text += gap + line;
    }
}

bool selection_next(const char **cursor, struct span *span)
{
    const char *start = skip_to_item(*cursor), *end = start;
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
        return "only the value of name= may be in quotes";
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

// Copies the item without white space, and without the quotes of name='LABEL'. A label becomes
// part of an instance name, which must be valid without quotes, so _ replaces what needed them.
static void copy_plain(char *name, struct span span)
{
    char text[ITEM_MAX + 1] = "", *end = name;

    memcpy(text, span.start, span.length);
    for (const char *at = text; *at; at++) {
        size_t key = strlen("name=");
        bool is_label = (size_t)(end - name) >= key && strncasecmp(end - key, "name=", key) == 0;
        size_t quoted = is_label ? quoted_length(at) : 0;

        for (size_t i = 1; i + 1 < quoted; i++)
            *end++ = (char)(strchr(WORD_CHARACTERS ":", at[i]) ? at[i] : '_');
        if (quoted)
            at += quoted - 1;
        else if (!strchr(BLANKS, *at))
            *end++ = *at;
    }
    *end = '\0';
}

// The instance name of a copy, such as TOT_CYC~2, selects its original.
static void drop_copy_number(char *name)
{
    char *mark = strrchr(name, *COPY_MARK);

    if (mark && mark > name && mark[1] && !mark[1 + strspn(mark + 1, DIGITS)])
        *mark = '\0';
}

int selection_parse_item(struct item *item, struct span span, struct text *why)
{
    int error = take_braces(item, &span, why);
    char *cpus = item->name;

    if (error)
        return error;
    if (span.length > ITEM_MAX)
        return text_fail(why, -E2BIG, "the item is %zu bytes long, and the limit is %d",
                         span.length, ITEM_MAX);
    copy_plain(item->name, span);
    strsep(&cpus, "@");
    item->has_cpus = cpus != NULL;
    if (!item->name[0] && !item->members.start)
        return text_fail(why, -EINVAL, "no event stands before the @");
    drop_copy_number(item->name);
    error = check_name(item->name, why);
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
        size_t start = selection->length + (*name == '{' ? strlen(name) : 0);
        text_add(selection, "%s@", name);
        cpu = cpuset_format_run(cpus, cpu, selection);
        while (cpu >= 0 && selection->length - start + sizeof ",8190-8191" - 1 <= ITEM_MAX) {
            text_add(selection, ",");
            cpu = cpuset_format_run(cpus, cpu, selection);
        }
    }
}
