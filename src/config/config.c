// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/config.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/nearest.h"
#include "base/word.h"

enum { CONFIG_LIMIT = 1024 * 1024, PROBLEMS_MAX = 32, MISSPELLING_MAX = 2 };
enum { MIN_INTERVAL_MAX = 3600 * 1000 }; // an hour

// A line of the form key = value, trimmed.
struct entry {
    unsigned line;
    const char *key, *value;
};

static const char blanks[] = " \t\f\v";
static const char byte_order_mark[] = "\xef\xbb\xbf";
static const char no_break_space[] = "\xc2\xa0"; // comes with text that is copied from a web page

static void append(struct config_line **lines, size_t *count, unsigned number, const char *text)
{
    *lines = alloc_resize(*lines, *count + 1, sizeof **lines);
    (*lines)[(*count)++] = (struct config_line){number, alloc_string(text)};
}

void config_report(struct config *config, unsigned number, const char *problem)
{
    if (config->problem_count < PROBLEMS_MAX)
        append(&config->problems, &config->problem_count, number, problem);
    else if (config->problem_count == PROBLEMS_MAX)
        append(&config->problems, &config->problem_count, number,
               "bad lines from here on are skipped without a report");
}

// Allows no CPU. The first cause of that is always reported, however many bad lines precede it.
static void fail_closed(struct config *config, unsigned number, struct text *problem)
{
    text_add(problem, "; no CPU is touched until that is mended and the agent reloaded");
    if (config->closed)
        config_report(config, number, text_string(problem));
    else
        append(&config->problems, &config->problem_count, number, text_string(problem));
    config->closed = config->has_cpus = true;
    config->cpus = (struct cpuset){0};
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
    config->unreadable = true;
    fail_closed(config, 0, &problem);
    text_free(&problem);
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

static int set_number(uint32_t *number, struct entry entry, uint32_t least, uint32_t most,
                      const char *unit, struct text *why)
{
    uint64_t value;

    if (word_number(entry.value, most, &value) && value >= least) {
        *number = (uint32_t)value;
        return 0;
    }
    text_add(why, "%s cannot be \"", entry.key);
    text_add_escaped(why, entry.value, strlen(entry.value));
    return text_fail(why, -EINVAL, "\"; use a plain number of %s from %" PRIu32 " to %" PRIu32,
                     unit, least, most);
}

static int set_enable(struct config *config, struct entry entry, struct text *why)
{
    (void)why;
    append(&config->selections, &config->selection_count, entry.line, entry.value);
    return 0;
}

static int set_multiplex(struct config *config, struct entry entry, struct text *why)
{
    return switch_parse(&config->multiplex, entry.key, entry.value, why);
}

static int set_domain(struct config *config, struct entry entry, struct text *why)
{
    return domain_parse(&config->domain, entry.value, why);
}

static int set_cpus(struct config *config, struct entry entry, struct text *why)
{
    struct cpuset cpus = {0};
    bool all = strcasecmp(entry.value, "all") == 0;
    int error = all ? 0 : cpuset_parse(&cpus, entry.value, why);

    if (!error && !config->closed) {
        config->has_cpus = !all;
        config->cpus = cpus;
    }
    return error;
}

static int set_engine(struct config *config, struct entry entry, struct text *why)
{
    return engine_choice_parse(&config->engine, entry.value, why);
}

static int set_guests(struct config *config, struct entry entry, struct text *why)
{
    return switch_parse(&config->guests, entry.key, entry.value, why);
}

static int set_min_interval(struct config *config, struct entry entry, struct text *why)
{
    int error = set_number(&config->min_interval, entry, 0, MIN_INTERVAL_MAX, "milliseconds", why);

    config->min_interval_set |= !error;
    return error;
}

static int set_cgroups(struct config *config, struct entry entry, struct text *why)
{
    (void)why;
    append(&config->cgroups, &config->cgroup_count, entry.line, entry.value);
    return 0;
}

static int set_cgroup_limit(struct config *config, struct entry entry, struct text *why)
{
    return set_number(&config->cgroup_limit, entry, 1, CGROUP_LIMIT_MAX, "cgroups", why);
}

static int set_cgroup_linger(struct config *config, struct entry entry, struct text *why)
{
    return set_number(&config->cgroup_linger, entry, 0, UINT32_MAX, "seconds", why);
}

static const struct key {
    const char *name;
    int (*set)(struct config *config, struct entry entry, struct text *why);
} keys[] = {
    {"enable", set_enable},
    {"multiplex", set_multiplex},
    {"domain", set_domain},
    {"cpus", set_cpus},
    {"engine", set_engine},
    {"guests", set_guests},
    {"min_interval", set_min_interval},
    {"cgroups", set_cgroups},
    {"cgroup_limit", set_cgroup_limit},
    {"cgroup_linger", set_cgroup_linger},
};

static struct nearest nearest_key(const char *word)
{
    struct nearest nearest = {.word = word};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        nearest_offer(&nearest, keys[i].name);
    return nearest;
}

static int unknown_key(const char *key, struct text *why)
{
    struct nearest nearest = nearest_key(key);

    text_add(why, "unknown key \"");
    text_add_escaped(why, key, strlen(key));
    text_add(why, "\"");
    nearest_suggest(&nearest, why);
    text_add(why, "; the keys are %s", keys[0].name);
    for (size_t i = 1; i < COUNT_OF(keys); i++)
        text_add(why, "%s%s", i + 1 < COUNT_OF(keys) ? ", " : " and ", keys[i].name);
    return -EINVAL;
}

static int parse_entry(struct config *config, unsigned number, char *line, struct text *why)
{
    char *value = line, *key = trim(strsep(&value, "="));

    if (!value)
        return text_fail(why, -EINVAL, "not of the form key = value");
    int error = blank_quotes(value, why);
    if (error)
        return error;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcasecmp(key, keys[i].name) == 0)
            return keys[i].set(config, (struct entry){number, keys[i].name, trim(value)}, why);
    return unknown_key(key, why);
}

// Whether a bad line may have been meant to limit the CPUs, as these were:
//     cpus: 0-3        cups = 1        cpu_list = 2
static bool resembles_cpus(const char *line)
{
    char *word = alloc_span(line, strcspn(line, "=: \t"));
    char *key = alloc_span(line, strcspn(line, "="));
    struct nearest nearest = nearest_key(word);
    bool resembles = nearest.distance <= MISSPELLING_MAX
                         ? strcmp(nearest.best, "cpus") == 0
                         : strcasestr(key, "cpu") && strpbrk(line, "0123456789");

    free(word);
    free(key);
    return resembles;
}

static void parse_line(struct config *config, unsigned number, char *line)
{
    struct text why = {0};

    line[strcspn(line, "#")] = '\0';
    for (char *space; (space = strstr(line, no_break_space));)
        memset(space, ' ', strlen(no_break_space));
    line = trim(line);
    char *copy = alloc_string(line);
    if (*line && parse_entry(config, number, copy, &why)) {
        if (resembles_cpus(line))
            fail_closed(config, number, &why);
        else
            config_report(config, number, text_string(&why));
    }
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
    *config = (struct config){.multiplex = true,
                              .cgroup_limit = CGROUP_LIMIT_DEFAULT,
                              .cgroup_linger = CGROUP_LINGER_DEFAULT};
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
    free_lines(config->cgroups, config->cgroup_count);
    free_lines(config->problems, config->problem_count);
}
