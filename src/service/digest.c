// SPDX-License-Identifier: GPL-2.0-or-later
// Computes the digest of papi.conf as a sum of hashes, so that the order of items does not count.
#include "service/digest.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/word.h"
#include "presets/presets.h"
#include "service/papiconf.h"

// Converts to lower case, except for the modifier H (host), which differs from h (hypervisor).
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

// Inside braces or slashes, replaces each run of blanks and commas with one comma.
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

uint64_t digest_item(struct span span)
{
    char *item = alloc_span(span.start, span.length);

    fold_case(item);
    drop_layout(item);
    // papi.TOT_INS is TOT_INS, but papi.topdown.slots is not the native event topdown.slots.
    const char *name = strchr(preset_unprefixed(item), '.') ? item : preset_unprefixed(item);
    uint64_t hash = word_hash(name, strlen(name));
    free(item);
    return hash;
}

// A key that release 1.0.0 lacked adds nothing while it has its default. Nor does 0 for a key that
// is unset by default, because release 1.1.0 did not tell the two apart.
static void add_later_setting(const struct settings *settings, enum key key, struct text *text)
{
    struct settings defaults = settings_default();
    uint32_t value = settings_get(settings, key), initial = settings_get(&defaults, key);

    if (value == initial || (value == 0 && initial == SETTING_UNSET))
        return;
    text_add(text, " %s", key_name(key));
    if (key != KEY_GUESTS)
        text_add(text, " %" PRIu32, value);
}

static uint64_t digest_settings(const struct config *config)
{
    const struct settings *settings = &config->settings;
    struct text text = {0};

    text_add(&text, "%" PRIu32 " %s %s ", settings->multiplex, domain_name(settings->domain),
             engine_choice_name(settings->engine));
    cpuset_format(&config->cpus, &text);
    for (enum key key = KEY_ENGINE + 1; key < KEY_COUNT; key++)
        if (key_is_setting(key))
            add_later_setting(settings, key, &text);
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

uint64_t digest_config(const struct config *config)
{
    uint64_t sum = digest_settings(config) + digest_patterns(config);
    struct span span;

    for (size_t i = 0; i < config->enable.count; i++)
        for (const char *rest = config->enable.lines[i].text; selection_next(&rest, &span);)
            sum += digest_item(span);
    return sum;
}
