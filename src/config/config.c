// SPDX-License-Identifier: GPL-2.0-or-later
// Splits papi.conf into lines of the form key = value, and words the messages about bad ones.
#include "config/config.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/nearest.h"
#include "base/word.h"

enum { CONFIG_LIMIT = 1024 * 1024, PROBLEMS_MAX = 32, MISSPELLING_MAX = 2 };

static const char blanks[] = " \t\f\v";
static const char byte_order_mark[] = "\xef\xbb\xbf";
static const char no_break_space[] = "\xc2\xa0"; // comes with text that is copied from a web page

void config_add_line(struct config_lines *list, unsigned number, enum key key, const char *text)
{
    list->lines = alloc_resize(list->lines, list->count + 1, sizeof *list->lines);
    list->lines[list->count++] = (struct config_line){number, key, alloc_string(text)};
}

static void forbid_all_cpus(struct config *config)
{
    config->has_cpus = true;
    config->cpus = (struct cpuset){0};
}

void config_report(struct config *config, unsigned number, enum key key, const char *problem)
{
    // The first bad `cpus` line stops all counting, so it is reported however late it comes.
    if (config->problems.count < PROBLEMS_MAX || (key == KEY_CPUS && !config->bad[key]))
        config_add_line(&config->problems, number, key, problem);
    else if (config->problems.count == PROBLEMS_MAX)
        config_add_line(&config->problems, number, KEY_COUNT,
                        "bad lines from here on are skipped without a report");
    if (key != KEY_COUNT)
        config->bad[key] = true;
    if (key == KEY_CPUS)
        forbid_all_cpus(config);
}

static void refuse_file(struct config *config, int error)
{
    struct text problem = {0};

    if (error == -EILSEQ)
        text_add(&problem, "it holds NUL bytes, as UTF-16 does; save it as UTF-8");
    else if (error == -EFBIG)
        text_add(&problem, "it is larger than the limit of 1 MB; check the path given with -c");
    else
        text_add(&problem, "it cannot be read (%s); check its path, and let all users read it",
                 strerror(-error));
    config_report(config, 0, KEY_CPUS, text_string(&problem));
    config->unreadable = true;
    for (enum key key = 0; key < KEY_COUNT; key++)
        config->bad[key] = true;
    text_free(&problem);
}

static char *trim(char *text)
{
    text += strspn(text, blanks);
    for (size_t end = strlen(text); end && strchr(blanks, text[end - 1]);)
        text[--end] = '\0';
    return text;
}

// Replaces each pair of quotes with blanks, since people quote values as they would in a shell.
static int blank_quotes(char *value, struct text *why)
{
    for (char *open; (open = strpbrk(value, "\"'"));) {
        char *close = strchr(open + 1, *open);

        if (!close)
            return text_fail(why, -EINVAL, "a quote is not closed");
        *open = *close = ' ';
        value = close;
    }
    return 0;
}

static int set_cpus(struct config *config, const char *value, struct text *why)
{
    struct cpuset cpus = {0};
    bool all = strcasecmp(value, "all") == 0;
    int error = all ? 0 : cpuset_parse(&cpus, value, why);

    if (!error && !config->bad[KEY_CPUS]) {
        config->has_cpus = !all;
        config->cpus = cpus;
    }
    return error;
}

static struct nearest nearest_key(const char *word)
{
    struct nearest nearest = {.word = word};

    for (enum key key = 0; key < KEY_COUNT; key++)
        nearest_offer(&nearest, key_name(key));
    return nearest;
}

static int refuse_unknown_key(const char *name, struct text *why)
{
    struct nearest nearest = nearest_key(name);

    text_add(why, "unknown key \"");
    text_add_escaped(why, name, strlen(name));
    text_add(why, "\"");
    nearest_suggest(&nearest, why);
    text_add(why, "; the keys are %s", key_name(0));
    for (enum key key = 1; key < KEY_COUNT; key++)
        text_add(why, "%s%s", key + 1 < KEY_COUNT ? ", " : " and ", key_name(key));
    return -EINVAL;
}

static struct config_lines *lines_of(struct config *config, enum key key)
{
    if (key == KEY_METRIC)
        return &config->metrics;
    return key == KEY_ENABLE ? &config->enable : &config->cgroups;
}

static int parse_assignment(struct config *config, unsigned number, char *line, struct text *why)
{
    char *value = line, *name = trim(strsep(&value, "="));
    enum key key = key_find(name);

    if (!value)
        return text_fail(why, -EINVAL, "not of the form key = value");
    int error = blank_quotes(value, why);
    if (error)
        return error;
    value = trim(value);
    if (key == KEY_COUNT)
        return refuse_unknown_key(name, why);
    if (key_is_setting(key))
        return settings_parse(&config->settings, key, value, why);
    if (key == KEY_CPUS)
        return set_cpus(config, value, why);
    config_add_line(lines_of(config, key), number, key, value);
    return 0;
}

// The key that a bad line was probably meant to set; KEY_COUNT if it resembles none. A lost `cpus`
// line does the most harm, so all of these count as one: `cpus: 0-3`, `cups = 1`, `cpu_list = 2`.
static enum key intended_key(const char *line)
{
    char *word = alloc_span(line, strcspn(line, "=: \t"));
    char *name = alloc_span(line, strcspn(line, "="));
    struct nearest nearest = nearest_key(word);
    enum key key = KEY_COUNT;

    if (nearest.distance <= MISSPELLING_MAX)
        key = key_find(nearest.best);
    else if (strcasestr(name, "cpu") && strpbrk(line, "0123456789"))
        key = KEY_CPUS;
    free(word);
    free(name);
    return key;
}

// In a formula, a # before a letter starts a constant wherever a value is expected.
static bool starts_constant(const char *line, const char *mark)
{
    size_t end = (size_t)(mark - line);

    if (!word_after(line, key_name(KEY_METRIC)) || !isalpha((unsigned char)mark[1]))
        return false;
    while (strchr(blanks, line[end - 1]))
        end--;
    size_t start = end;
    while (start && (isalnum((unsigned char)line[start - 1]) || line[start - 1] == '_'))
        start--;
    if (start == end)
        return strchr("=+-*/%(,<>&|^", line[end - 1]);
    return word_after(line + start, "if") == line + end ||
           word_after(line + start, "else") == line + end;
}

static char *cut_comment(char *line)
{
    char *mark = strchr(line, '#');

    while (mark && starts_constant(line, mark))
        mark = strchr(mark + 1, '#');
    if (mark)
        *mark = '\0';
    return line;
}

static void parse_line(struct config *config, unsigned number, char *line)
{
    struct text why = {0};

    for (char *space; (space = strstr(line, no_break_space));)
        memset(space, ' ', strlen(no_break_space));
    line = trim(cut_comment(line + strspn(line, blanks)));
    char *copy = alloc_string(line);
    if (*line && parse_assignment(config, number, copy, &why))
        config_report(config, number, intended_key(line), text_string(&why));
    free(copy);
    text_free(&why);
}

// Lines end in LF, CR LF or CR.
static char *next_line(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");

    *rest = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
    *end = '\0';
    return line;
}

void config_parse(struct config *config, const char *bytes, size_t length)
{
    *config = (struct config){.settings = settings_default()};
    if (memchr(bytes, '\0', length)) {
        refuse_file(config, -EILSEQ);
        return;
    }

    char *copy = alloc_span(bytes, length), *rest = copy;
    if (word_after(rest, byte_order_mark))
        rest += strlen(byte_order_mark);
    for (unsigned number = 1; rest; number++)
        parse_line(config, number, next_line(&rest));
    free(copy);
}

void config_load(struct config *config, const char *path)
{
    struct text content = {0};
    struct stat link;
    uint64_t stamp = file_stamp(path);
    int error = file_read(path, CONFIG_LIMIT, &content);
    // A symbolic link that leads nowhere is a file that cannot be read, not a missing one.
    bool missing = error == -ENOENT && lstat(path, &link) < 0;

    config_parse(config, text_string(&content), error ? 0 : content.length);
    config->stamp = stamp;
    if (error && !missing)
        refuse_file(config, error);
    text_free(&content);
}

bool config_forbids_all_cpus(const struct config *config)
{
    return config->bad[KEY_CPUS] && !config->kept[KEY_CPUS];
}

void config_locate(unsigned line, struct text *out)
{
    if (line)
        text_add(out, "papi.conf line %u: ", line);
    else
        text_add(out, "papi.conf is ignored: ");
}

void config_explain(const struct config *config, const struct config_line *problem,
                    struct text *out)
{
    config_locate(problem->number, out);
    text_add(out, "%s", problem->text);
    if (problem->key == KEY_CPUS && config_forbids_all_cpus(config))
        text_add(out, "; no CPU is touched until that is fixed and the agent reloaded");
    else if (config->unreadable)
        text_add(out, "; the values from before the reload still apply");
    else if (problem->key != KEY_COUNT && config->kept[problem->key])
        text_add(out, "; %s keeps its value from before the reload", key_name(problem->key));
}

static void free_lines(struct config_lines *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->lines[i].text);
    free(list->lines);
}

void config_free(struct config *config)
{
    free_lines(&config->enable);
    free_lines(&config->cgroups);
    free_lines(&config->metrics);
    free_lines(&config->problems);
}
