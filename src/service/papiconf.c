// SPDX-License-Identifier: GPL-2.0-or-later
#include "service/papiconf.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/word.h"
#include "cgroups/patterns.h"
#include "presets/presets.h"
#include "selection/syntax.h"

// A bad line adds none of its patterns.
static int add_patterns(const char *line, struct text *patterns, struct text *why)
{
    size_t before = patterns->length;
    int error = patterns_clean(line, patterns, why);

    if (error)
        text_cut(patterns, before);
    return error;
}

void papiconf_load(struct config *config, const char *path)
{
    struct text patterns = {0}, why = {0};

    config_load(config, path);
    for (size_t i = 0; i < config->cgroup_count; i++) {
        text_cut(&why, 0);
        if (add_patterns(config->cgroups[i].text, &patterns, &why))
            config_report(config, config->cgroups[i].number, text_string(&why));
    }
    text_free(&patterns);
    text_free(&why);
}

void papiconf_patterns(const struct config *config, struct text *patterns)
{
    struct text ignored = {0};

    for (size_t i = 0; i < config->cgroup_count; i++)
        add_patterns(config->cgroups[i].text, patterns, &ignored);
    text_free(&ignored);
}

// Lowers the letters, but for the modifier H: that is the host, and h is the hypervisor.
static void fold_case(char *item)
{
    for (char *word = item; *word; word++) {
        size_t length = strcspn(word, ":/@,} \t");
        bool modifiers =
            word > item && strchr(":/", word[-1]) && strspn(word, "uUkKhHgG") == length;

        for (; length; length--, word++)
            if (!modifiers || *word != 'H')
                *word = (char)tolower((unsigned char)*word);
        if (!*word)
            return;
    }
}

// Makes one comma of the blanks and commas between the parts in braces or slashes.
static void drop_layout(char *item)
{
    char *end = item;

    for (const char *next = item; *next;) {
        size_t gap = strspn(next, ", \t");

        next += gap;
        if (gap && end > item && end[-1] != '{' && *next != '}')
            *end++ = ',';
        if (*next)
            *end++ = *next++;
    }
    *end = '\0';
}

static uint64_t digest_item(struct span span)
{
    char *item = alloc_span(span.start, span.length);

    fold_case(item);
    drop_layout(item);
    // A preset's prefix means nothing, but papi.topdown.slots is not the native topdown.slots.
    const char *name = strchr(preset_unprefixed(item), '.') ? item : preset_unprefixed(item);
    uint64_t hash = word_hash(name, strlen(name));
    free(item);
    return hash;
}

// Keys that the first release lacked add nothing while they have their defaults.
static uint64_t digest_settings(const struct config *config)
{
    struct text text = {0};

    text_add(&text, "%d %s %s ", config->multiplex, domain_name(config->domain),
             engine_choice_name(config->engine));
    cpuset_format(&config->cpus, &text);
    if (config->guests)
        text_add(&text, " guests");
    if (config->min_interval)
        text_add(&text, " min_interval %" PRIu32, config->min_interval);
    if (config->cgroup_limit != CGROUP_LIMIT_DEFAULT)
        text_add(&text, " cgroup_limit %" PRIu32, config->cgroup_limit);
    if (config->cgroup_linger != CGROUP_LINGER_DEFAULT)
        text_add(&text, " cgroup_linger %" PRIu32, config->cgroup_linger);
    uint64_t hash = word_hash(text.bytes, text.length);
    text_free(&text);
    return hash;
}

static uint64_t digest_patterns(const struct config *config)
{
    struct text patterns = {0};
    uint64_t sum = 0;

    papiconf_patterns(config, &patterns);
    for (char *rest = patterns.bytes, *pattern; patterns.length && (pattern = strsep(&rest, " "));)
        sum += word_hash(pattern, strlen(pattern));
    text_free(&patterns);
    return sum;
}

// State files hold it: another result for the same file would make papi.conf win on every machine.
uint64_t papiconf_digest(const struct config *config)
{
    uint64_t sum = digest_settings(config) + digest_patterns(config);
    struct span span;

    for (size_t i = 0; i < config->selection_count; i++)
        for (const char *cursor = config->selections[i].text; selection_next(&cursor, &span);)
            sum += digest_item(span);
    return sum;
}

static bool same_problems(const struct config *a, const struct config *b)
{
    for (size_t i = 0; i < a->problem_count && i < b->problem_count; i++)
        if (strcmp(a->problems[i].text, b->problems[i].text) != 0)
            return false;
    return a->problem_count == b->problem_count;
}

bool papiconf_untouched(const struct config *config, const char *path)
{
    return !config->unreadable && file_stamp(path) == config->stamp;
}

void papiconf_report_change(const struct config *config, const char *path, const char *separator,
                            struct text *out)
{
    struct config now;

    if (papiconf_untouched(config, path))
        return;
    papiconf_load(&now, path);
    if (papiconf_digest(&now) != papiconf_digest(config) || !same_problems(&now, config)) {
        text_separate(out, separator);
        text_add(out, "papi.conf has changed since it was read; %s",
                 now.closed ? "a reload would stop all counting, so run pmdapapi --check, and let "
                              "all users read the file"
                            : "store 1 in papi.control.reload");
    }
    config_free(&now);
}
