// SPDX-License-Identifier: GPL-2.0-or-later
// Writes and parses the state file: a version line, lines of `key value`, and a checksum.
//
// Format 2 adds the lines `guests`, `cgroups` and `processor`. It writes `guests 0` both for 0 and
// for unset. Format 3 has the same lines, but there `guests 0` means that root stored 0.
// Format 4 adds the lines `metric`, and has no line `guests` while that is unset.
#include "config/state.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/word.h"

enum { FORMAT_VERSION = 4, CHECKSUM_LENGTH = sizeof "checksum 0123456789abcdef\n" - 1 };

static const char magic[] = "pmdapapi-state ";

// Makes the last line of a file whose other lines are these bytes.
static void format_checksum(const char *bytes, size_t length, char line[CHECKSUM_LENGTH + 1])
{
    snprintf(line, CHECKSUM_LENGTH + 1, "checksum %016" PRIx64 "\n", word_hash(bytes, length));
}

static unsigned oldest_format_for(const struct state *state)
{
    if (!state->stored)
        return 1;
    if (state->metrics)
        return 4;
    if (state->settings.guests == 0)
        return 3;
    return state->settings.guests == 1 || state->cgroups || state->processor ? 2 : 1;
}

// Writes the settings that came with that format.
static void format_settings(struct settings settings, unsigned format, struct text *out)
{
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (key_state_format(key) != format)
            continue;
        if (settings_get(&settings, key) == SETTING_UNSET)
            settings_set(&settings, key, 0);
        text_add(out, "%s ", key_name(key));
        settings_format(&settings, key, out);
        text_add(out, "\n");
    }
}

void state_format(const struct state *state, struct text *out)
{
    unsigned format = oldest_format_for(state);
    char last[CHECKSUM_LENGTH + 1];

    text_add(out, "%s%u\n", magic, format);
    if (state->stored) {
        text_add(out, "config %" PRIu64 "\n", state->config_digest);
        format_settings(state->settings, 1, out);
        text_add(out, "pause %" PRIu64 " %" PRIu32 "\n", state->pause_until, state->pause_seconds);
        text_add(out, "enable %s\n", state->selection ? state->selection : "");
    }
    if (format >= 2) {
        if (format < 4 || state->settings.guests != SETTING_UNSET)
            format_settings(state->settings, 2, out);
        if (state->cgroups)
            text_add(out, "cgroups %s\n", state->cgroups);
        if (state->processor)
            text_add(out, "processor %s\n", state->processor);
    }
    for (const char *line = format >= 4 ? state->metrics : ""; *line; line = strchr(line, '\n') + 1)
        text_add(out, "metric %.*s\n", (int)strcspn(line, "\n"), line);
    for (size_t i = 0; i < state->id_count; i++)
        text_add(out, "native %u %s\n", state->ids[i].id, state->ids[i].name);
    format_checksum(out->bytes, out->length, last);
    text_add(out, "%s", last);
}

static bool parse_pause(struct state *state, char *value)
{
    uint64_t seconds;

    if (!word_number(strsep(&value, " "), UINT64_MAX, &state->pause_until) || !value ||
        !word_number(value, UINT32_MAX, &seconds))
        return false;
    state->pause_seconds = (uint32_t)seconds;
    return true;
}

static bool parse_native(struct state *state, char *value)
{
    uint64_t id;

    if (!word_number(strsep(&value, " "), NATIVE_IDS - 1, &id) || !value || !*value)
        return false;
    state->ids = alloc_resize(state->ids, state->id_count + 1, sizeof *state->ids);
    state->ids[state->id_count++] = (struct native_id){(unsigned)id, alloc_string(value)};
    return true;
}

static bool parse_text(char **text, const char *value)
{
    if (*text)
        return false;
    *text = *value ? alloc_string(value) : NULL;
    return true;
}

static bool parse_metric(struct state *state, const char *value)
{
    struct text lines = {0};

    text_add(&lines, "%s%s\n", state->metrics ? state->metrics : "", value);
    free(state->metrics);
    state->metrics = text_take(&lines);
    return true;
}

static bool parse_entry(struct state *state, char *value, struct text *ignored)
{
    const char *key = strsep(&value, " ");

    if (!value)
        return false;
    if (strcmp(key, "config") == 0) {
        state->stored = true;
        return word_number(value, UINT64_MAX, &state->config_digest);
    }
    enum key setting = key_find(key);
    if (setting != KEY_COUNT && key_state_format(setting))
        return !settings_parse(&state->settings, setting, value, ignored);
    if (strcmp(key, "pause") == 0)
        return parse_pause(state, value);
    if (strcmp(key, "enable") == 0)
        return parse_text(&state->selection, value);
    if (strcmp(key, "cgroups") == 0)
        return parse_text(&state->cgroups, value);
    if (strcmp(key, "processor") == 0)
        return parse_text(&state->processor, value);
    if (strcmp(key, "metric") == 0)
        return parse_metric(state, value);
    return strcmp(key, "native") == 0 && parse_native(state, value);
}

static int parse_entries(struct state *state, char *rest, struct text *why)
{
    struct text ignored = {0};
    int error = 0;

    for (unsigned number = 2; !error && rest && *rest; number++)
        if (!parse_entry(state, strsep(&rest, "\n"), &ignored))
            error = text_fail(why, -EINVAL, "is damaged at line %u", number);
    text_free(&ignored);
    return error;
}

// Returns the format version, or an error.
static int parse_version(const char *line, struct text *why)
{
    const char *number = word_after(line, magic);
    uint64_t version;

    if (!number || !word_number(number, UINT32_MAX, &version) || !version)
        return text_fail(why, -EINVAL, "is damaged: it does not start with a format version");
    if (version > FORMAT_VERSION)
        return text_fail(why, -ENOTSUP,
                         "is of a newer version (format %" PRIu64 "; this release reads up to %d)",
                         version, FORMAT_VERSION);
    return (int)version;
}

static bool checksum_matches(const char *bytes, size_t length)
{
    char last[CHECKSUM_LENGTH + 1];

    if (length < CHECKSUM_LENGTH || memchr(bytes, '\0', length))
        return false;
    format_checksum(bytes, length - CHECKSUM_LENGTH, last);
    return memcmp(bytes + length - CHECKSUM_LENGTH, last, CHECKSUM_LENGTH) == 0;
}

int state_parse(struct state *state, const char *bytes, size_t length, struct text *why)
{
    bool whole = checksum_matches(bytes, length);
    char *copy = alloc_span(bytes, whole ? length - CHECKSUM_LENGTH : length), *rest = copy;

    *state = (struct state){.settings = settings_default()};
    int format = parse_version(strsep(&rest, "\n"), why), error = format < 0 ? format : 0;
    if (!error && !whole)
        error = text_fail(why, -EINVAL, "is damaged: its checksum does not match");
    if (!error)
        error = parse_entries(state, rest, why);
    if (format < 3 && state->settings.guests == 0)
        state->settings.guests = SETTING_UNSET;
    if (error)
        state_free(state);
    free(copy);
    return error;
}

void state_free(struct state *state)
{
    for (size_t i = 0; i < state->id_count; i++)
        free(state->ids[i].name);
    free(state->ids);
    free(state->selection);
    free(state->cgroups);
    free(state->processor);
    free(state->metrics);
    *state = (struct state){0};
}
