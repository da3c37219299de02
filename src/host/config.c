// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/word.h"
#include "host/file.h"

enum { CONFIG_LIMIT = 1024 * 1024, PROBLEMS_MAX = 32 };
enum key { KEY_ENABLE, KEY_MULTIPLEX, KEY_DOMAIN, KEY_CPUS, KEY_ENGINE };

static const char *const keys[] = {"enable", "multiplex", "domain", "cpus", "engine"};
static const char blanks[] = " \t\f\v";
static const char byte_order_mark[] = "\xef\xbb\xbf";

static void append(struct config_line **lines, size_t *count, unsigned number, const char *text)
{
    *lines = alloc_resize(*lines, *count + 1, sizeof **lines);
    (*lines)[(*count)++] = (struct config_line){number, alloc_string(text)};
}

static void report(struct config *config, unsigned number, const char *problem)
{
    if (config->problem_count < PROBLEMS_MAX)
        append(&config->problems, &config->problem_count, number, problem);
    else if (config->problem_count == PROBLEMS_MAX)
        append(&config->problems, &config->problem_count, number,
               "bad lines from here on are skipped without a report");
}

static void refuse_file(struct config *config, const char *problem)
{
    config->unreadable = true;
    report(config, 0, problem);
}

static char *trim(char *text)
{
    text += strspn(text, blanks);
    for (size_t end = strlen(text); end && strchr(blanks, text[end - 1]);)
        text[--end] = '\0';
    return text;
}

// No value holds a quote of its own, so a pair of them only stands around words.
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

    if (!error) {
        config->has_cpus = !all;
        config->cpus = cpus;
    }
    return error;
}

static int unknown_key(const char *key, struct text *why)
{
    struct nearest nearest = {.word = key};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        nearest_offer(&nearest, keys[i]);
    text_add(why, "unknown key \"");
    text_add_escaped(why, key, strlen(key));
    text_add(why, "\"");
    nearest_suggest(&nearest, why);
    return text_fail(why, -EINVAL, "; the keys are enable, multiplex, domain, cpus and engine");
}

static int set(struct config *config, unsigned number, const char *key, const char *value,
               struct text *why)
{
    switch (word_choose(key, keys, COUNT_OF(keys))) {
    case KEY_ENABLE:
        append(&config->selections, &config->selection_count, number, value);
        return 0;
    case KEY_MULTIPLEX:
        return multiplex_parse(&config->multiplex, value, why);
    case KEY_DOMAIN:
        return domain_parse(&config->domain, value, why);
    case KEY_CPUS:
        return set_cpus(config, value, why);
    case KEY_ENGINE:
        return engine_choice_parse(&config->engine, value, why);
    default:
        return unknown_key(key, why);
    }
}

static int parse_line(struct config *config, unsigned number, char *line, struct text *why)
{
    line[strcspn(line, "#")] = '\0';
    char *value = trim(line);
    if (!*value)
        return 0;
    char *key = strsep(&value, "=");
    if (!value)
        return text_fail(why, -EINVAL, "not of the form key = value");
    int error = blank_quotes(value, why);
    return error ? error : set(config, number, trim(key), trim(value), why);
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
    *config = (struct config){.multiplex = true};
    if (memchr(bytes, '\0', length)) {
        refuse_file(config, "it holds NUL bytes, as UTF-16 does; save it as UTF-8");
        return;
    }

    char *copy = alloc_span(bytes, length), *rest = copy;
    struct text why = {0};
    if (word_after(rest, byte_order_mark))
        rest += strlen(byte_order_mark);
    for (unsigned number = 1; rest; number++) {
        text_cut(&why, 0);
        if (parse_line(config, number, next_line(&rest), &why))
            report(config, number, text_string(&why));
    }
    text_free(&why);
    free(copy);
}

void config_load(struct config *config, const char *path)
{
    struct text content = {0};
    int error = file_read(path, CONFIG_LIMIT, &content);

    config_parse(config, text_string(&content), error ? 0 : content.length);
    text_cut(&content, 0);
    if (error == -EFBIG)
        refuse_file(config, "it is larger than the limit of 1 MB; check the path given with -c");
    else if (error && error != -ENOENT) {
        text_add(&content, "it cannot be read (%s); check its path and mode", strerror(-error));
        refuse_file(config, text_string(&content));
    }
    text_free(&content);
}

void config_locate(unsigned line, struct text *out)
{
    if (line)
        text_add(out, "papi.conf line %u: ", line);
    else
        text_add(out, "papi.conf is ignored: ");
}

static void free_lines(struct config_line *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(lines[i].text);
    free(lines);
}

void config_free(struct config *config)
{
    free_lines(config->selections, config->selection_count);
    free_lines(config->problems, config->problem_count);
}
