// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/state.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/word.h"

// Format 2 adds the lines `guests`, `cgroups` and `processor`.
enum { FORMAT_VERSION = 2, SEAL_LENGTH = sizeof "checksum 0123456789abcdef\n" - 1 };

static const char magic[] = "pmdapapi-state ";

// The last line, which vouches for the `length` bytes before it.
static void seal(const char *bytes, size_t length, char line[SEAL_LENGTH + 1])
{
    snprintf(line, SEAL_LENGTH + 1, "checksum %016" PRIx64 "\n", word_hash(bytes, length));
}

void state_format(const struct state *state, struct text *out)
{
    bool second = state->stored && (state->guests || state->cgroups || state->processor);
    char last[SEAL_LENGTH + 1];

    text_add(out, "%s%d\n", magic, second ? 2 : 1);
    if (state->stored) {
        text_add(out, "config %" PRIu64 "\n", state->config_digest);
        text_add(out, "multiplex %d\n", state->multiplex);
        text_add(out, "domain %s\n", domain_name(state->domain));
        text_add(out, "pause %" PRIu64 " %" PRIu32 "\n", state->pause_until, state->pause_seconds);
        text_add(out, "enable %s\n", state->selection ? state->selection : "");
    }
    if (second) {
        text_add(out, "guests %d\n", state->guests);
        if (state->cgroups)
            text_add(out, "cgroups %s\n", state->cgroups);
        if (state->processor)
            text_add(out, "processor %s\n", state->processor);
    }
    for (size_t i = 0; i < state->id_count; i++)
        text_add(out, "native %u %s\n", state->ids[i].id, state->ids[i].name);
    seal(out->bytes, out->length, last);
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

static bool parse_entry(struct state *state, char *value, struct text *ignored)
{
    const char *key = strsep(&value, " ");

    if (!value)
        return false;
    if (strcmp(key, "config") == 0) {
        state->stored = true;
        return word_number(value, UINT64_MAX, &state->config_digest);
    }
    if (strcmp(key, "multiplex") == 0)
        return !switch_parse(&state->multiplex, key, value, ignored);
    if (strcmp(key, "guests") == 0)
        return !switch_parse(&state->guests, key, value, ignored);
    if (strcmp(key, "domain") == 0)
        return !domain_parse(&state->domain, value, ignored);
    if (strcmp(key, "pause") == 0)
        return parse_pause(state, value);
    if (strcmp(key, "enable") == 0)
        return parse_text(&state->selection, value);
    if (strcmp(key, "cgroups") == 0)
        return parse_text(&state->cgroups, value);
    if (strcmp(key, "processor") == 0)
        return parse_text(&state->processor, value);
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

static int check_version(const char *line, struct text *why)
{
    const char *number = word_after(line, magic);
    uint64_t version;

    if (!number || !word_number(number, UINT32_MAX, &version) || !version)
        return text_fail(why, -EINVAL, "is damaged: it does not start with a format version");
    if (version > FORMAT_VERSION)
        return text_fail(why, -ENOTSUP,
                         "is of a newer version (format %" PRIu64 "; this release reads up to %d)",
                         version, FORMAT_VERSION);
    return 0;
}

static bool sealed(const char *bytes, size_t length)
{
    char last[SEAL_LENGTH + 1];

    if (length < SEAL_LENGTH || memchr(bytes, '\0', length))
        return false;
    seal(bytes, length - SEAL_LENGTH, last);
    return memcmp(bytes + length - SEAL_LENGTH, last, SEAL_LENGTH) == 0;
}

int state_parse(struct state *state, const char *bytes, size_t length, struct text *why)
{
    bool whole = sealed(bytes, length);
    char *copy = alloc_span(bytes, whole ? length - SEAL_LENGTH : length), *rest = copy;

    *state = (struct state){.multiplex = true};
    int error = check_version(strsep(&rest, "\n"), why);
    if (!error && !whole)
        error = text_fail(why, -EINVAL, "is damaged: its checksum does not match");
    if (!error)
        error = parse_entries(state, rest, why);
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
    *state = (struct state){0};
}
