// SPDX-License-Identifier: GPL-2.0-or-later
#include "service/persist.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/word.h"
#include "host/file.h"
#include "service/change.h"

// A file with more bad items than a selection can have good ones is not a selection.
enum { SKIPPED_MAX = WISHES_MAX };

// Of the parsed values, so that comments, layout, order and letter case do not count.
// State files hold it: a change here would make papi.conf win once on every machine.
static uint64_t digest(const struct config *config)
{
    struct text text = {0};
    struct span span;

    text_add(&text, "%d %s %s ", config->multiplex, domain_name(config->domain),
             engine_choice_name(config->engine));
    cpuset_format(&config->cpus, &text);
    uint64_t sum = word_hash(text.bytes, text.length);
    for (size_t i = 0; i < config->selection_count; i++)
        for (const char *cursor = config->selections[i].text; selection_next(&cursor, &span);) {
            char *item = alloc_span(span.start, span.length);

            word_lower(item);
            sum += word_hash(preset_unprefixed(item), strlen(preset_unprefixed(item)));
            free(item);
        }
    text_free(&text);
    return sum;
}

static void set_aside(struct persist *persist, const char *problem)
{
    struct text aside = {0};
    int error = file_set_aside(persist->path, &aside);

    text_add(&persist->loss, "the state file %s %s, so papi.conf applies; ", persist->path,
             problem);
    if (error)
        text_add(&persist->loss, "it could not be set aside (%s)", strerror(-error));
    else
        text_add(&persist->loss, "it is set aside as %s", text_string(&aside));
    text_add(&persist->loss, "; store the selection again");
    log_line(LOG_ERR, "%s", text_string(&persist->loss));
    text_free(&aside);
}

static void load(struct persist *persist, struct state *state)
{
    struct text problem = {0};
    int error = file_read(persist->path, STATE_LIMIT, &persist->saved);

    if (!error)
        error = state_parse(state, text_string(&persist->saved), persist->saved.length, &problem);
    else if (error != -ENOENT && error != -ENOTDIR)
        text_add(&problem, "cannot be read (%s)", strerror(-error));
    if (error)
        text_cut(&persist->saved, 0);
    if (problem.length)
        set_aside(persist, text_string(&problem));
    text_free(&problem);
}

// The line of papi.conf that has the item; 0 if none does.
static unsigned line_of(const struct config *config, struct span item)
{
    struct span span;

    for (size_t i = 0; i < config->selection_count; i++)
        for (const char *cursor = config->selections[i].text; selection_next(&cursor, &span);)
            if (span.length == item.length && strncasecmp(span.start, item.start, item.length) == 0)
                return config->selections[i].number;
    return 0;
}

static void skip(struct change *change, struct span item, unsigned line, const char *cause)
{
    struct text complaint = {0};

    if (line)
        config_locate(line, &complaint);
    else
        text_add(&complaint, "the stored selection: ");
    text_add(&complaint, "%s", cause);
    if (change->draft.skipped_count == SKIPPED_MAX - 1)
        text_add(&complaint, "; after so many bad items, the rest is not read");
    log_line(LOG_WARNING, "%s", text_string(&complaint));
    wanted_skip(&change->draft, alloc_span(item.start, item.length), text_take(&complaint));
}

// `line` is 0 for the state file's selection.
static void enable_each(struct change *change, const char *selection, unsigned line,
                        const struct config *config)
{
    struct text why = {0};
    struct span item;

    while (change->draft.skipped_count < SKIPPED_MAX && selection_next(&selection, &item)) {
        text_cut(&why, 0);
        if (change_try_enable(change, item, &why))
            skip(change, item, line ? line : line_of(config, item), text_string(&why));
    }
    text_free(&why);
}

// A wall clock that was set back must not make the pause longer than it was asked to be.
static struct pause rest_of_pause(const struct state *state)
{
    uint64_t now = clock_wall(), whole = state->pause_seconds * SECOND;

    if (state->pause_until <= now || !whole)
        return (struct pause){0};
    uint64_t left = state->pause_until - now < whole ? state->pause_until - now : whole;
    return (struct pause){state->pause_seconds, clock_now() + left, now + left};
}

static void want(struct counting *counting, const struct config *config, const struct state *stored)
{
    struct change change;

    change_begin(&change, counting);
    change.draft.multiplex = stored ? stored->multiplex : config->multiplex;
    change.draft.domain = stored ? stored->domain : config->domain;
    if (stored) {
        change.draft.pause = rest_of_pause(stored);
        enable_each(&change, stored->selection ? stored->selection : "", 0, config);
    }
    for (size_t i = 0; !stored && i < config->selection_count; i++)
        enable_each(&change, config->selections[i].text, config->selections[i].number, config);
    change_commit_lazily(&change);
}

static void format(const struct persist *persist, const struct counting *counting, struct text *out)
{
    const struct wanted *wanted = &counting->wanted;
    struct text selection = {0};

    wanted_format(wanted, &counting->machine->allowed, &selection);
    for (size_t i = 0; i < wanted->skipped_count; i++)
        selection_add(&selection, wanted->skipped[i].item, NULL);
    struct state state = {.stored = persist->stored,
                          .config_digest = persist->config_digest,
                          .multiplex = wanted->multiplex,
                          .domain = wanted->domain,
                          .pause_until = wanted->pause.until_wall,
                          .pause_seconds = wanted->pause.seconds,
                          .selection = selection.bytes,
                          .ids = counting->catalog.ids,
                          .id_count = counting->catalog.id_count};
    state_format(&state, out);
    text_free(&selection);
}

static void save(struct persist *persist, const struct counting *counting)
{
    struct text content = {0};
    int earlier_error = persist->save_error;

    format(persist, counting, &content);
    bool same = strcmp(text_string(&content), text_string(&persist->saved)) == 0;
    persist->save_error = same ? 0 : file_replace(persist->path, &content);
    if (!persist->save_error) {
        text_free(&persist->saved);
        persist->saved = content;
        return;
    }
    text_cut(&content, 0);
    persist_explain_save_error(persist, &content);
    if (persist->save_error != earlier_error && content.length)
        log_line(LOG_ERR, "%s", text_string(&content));
    text_free(&content);
}

void persist_restore(struct persist *persist, const char *path, const struct config *config,
                     struct counting *counting)
{
    struct state state = {0};

    *persist = (struct persist){.path = path, .config_digest = digest(config)};
    if (path)
        load(persist, &state);
    // A papi.conf that cannot be read has not been seen to change.
    if (state.stored && config->unreadable)
        persist->config_digest = state.config_digest;
    persist->stored = state.stored && state.config_digest == persist->config_digest;
    if (state.stored && !persist->stored)
        log_line(LOG_INFO, "papi.conf has changed, and replaces what was stored");

    size_t known_ids = counting->catalog.id_count = state.id_count;
    counting->catalog.ids = state.ids;
    state.ids = NULL;
    state.id_count = 0;
    want(counting, config, persist->stored ? &state : NULL);
    if (path && (state.stored != persist->stored || counting->catalog.id_count != known_ids))
        save(persist, counting);
    state_free(&state);
}

void persist_store(struct persist *persist, const struct counting *counting)
{
    persist->stored = true;
    text_cut(&persist->loss, 0);
    if (persist->path)
        save(persist, counting);
}

void persist_explain_save_error(const struct persist *persist, struct text *out)
{
    if (persist->save_error && persist->stored)
        text_add(out,
                 "the state file %s cannot be written (%s), so the selection will not outlive a "
                 "restart; mend that and store again",
                 persist->path, strerror(-persist->save_error));
}

void persist_free(struct persist *persist)
{
    text_free(&persist->saved);
    text_free(&persist->loss);
}
