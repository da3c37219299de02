// SPDX-License-Identifier: GPL-2.0-or-later
#include "service/persist.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "selection/syntax.h"
#include "service/papiconf.h"

// Enough for a sound disk, even if the change has used up its time.
#define SAVE_TIME_LEAST (250 * MILLISECOND)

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

// An event from perf's tables is saved as its code, in the form cpu/name=NAME,event=CODE/. Returns
// the processor for which such codes are right, or NULL if the selection has none.
static char *processor_of(const char *selection, const struct machine *machine)
{
    struct text processor = {0};

    if (!selection || !strstr(selection, "/name="))
        return NULL;
    processor_describe(&machine->processor, &processor);
    return text_take(&processor);
}

// A disk may have been moved to another machine, where those codes count something else.
static int check_processor(struct state *state, const struct machine *machine, struct text *problem)
{
    char *here = processor_of(state->selection, machine);
    bool moved = here && state->processor && strcmp(here, state->processor) != 0;

    free(here);
    if (!moved)
        return 0;
    state_free(state);
    return text_fail(problem, -ENOTSUP, "holds the event codes of another processor");
}

static void load(struct persist *persist, const struct machine *machine, struct state *state)
{
    struct text content = {0}, problem = {0};
    int error = file_read(persist->path, STATE_LIMIT, &content);

    if (!error)
        error = state_parse(state, text_string(&content), content.length, &problem);
    else if (error != -ENOENT && error != -ENOTDIR)
        text_add(&problem, "cannot be read (%s)", strerror(-error));
    if (!error && !check_processor(state, machine, &problem))
        writer_assume(&persist->writer, &content);
    if (problem.length)
        set_aside(persist, text_string(&problem));
    text_free(&content);
    text_free(&problem);
}

void persist_open(struct persist *persist, const char *path, int peer, struct counting *counting,
                  struct state *state)
{
    *persist = (struct persist){.path = path};
    *state = (struct state){0};
    if (!path)
        return;
    writer_open(&persist->writer, path, peer);
    load(persist, counting->machine, state);
    catalog_take_ids(&counting->catalog, state);
}

void persist_close(struct persist *persist)
{
    if (persist->path)
        writer_close(&persist->writer);
    text_free(&persist->loss);
}

static void add_skipped(const struct wanted *wanted, bool unclosed, struct text *selection)
{
    for (size_t i = 0; i < wanted->skipped_count; i++) {
        const char *brace = strrchr(wanted->skipped[i].item, '{');

        if ((brace && !strchr(brace, '}')) == unclosed)
            selection_add(selection, wanted->skipped[i].item, NULL);
    }
}

struct state persist_snapshot(const struct persist *persist, const struct counting *counting)
{
    const struct wanted *wanted = &counting->wanted;
    struct text selection = {0};

    wanted_format(wanted, &counting->machine->allowed, &selection);
    // Braces that were left open would take in the items behind them, so they go last.
    add_skipped(wanted, false, &selection);
    add_skipped(wanted, true, &selection);
    return (struct state){.stored = persist->stored,
                          .config_digest = persist->config_digest,
                          .multiplex = wanted->multiplex,
                          .domain = wanted->domain,
                          .pause_until = wanted->pause.until_wall,
                          .pause_seconds = wanted->pause.seconds,
                          .selection = selection.bytes,
                          .guests = wanted->guests,
                          .cgroups = wanted->cgroups ? alloc_string(wanted->cgroups) : NULL,
                          .processor = processor_of(selection.bytes, counting->machine)};
}

bool persist_choose(struct persist *persist, const struct state *state, const struct config *config)
{
    // A papi.conf that could not be read whole has not been seen to change.
    persist->config_digest =
        state->stored && config->closed ? state->config_digest : papiconf_digest(config);
    persist->stored = state->stored && state->config_digest == persist->config_digest;
    if (state->stored && !persist->stored)
        log_line(LOG_INFO, "papi.conf has changed, and replaces what was stored");
    return persist->stored;
}

void persist_claim(struct persist *persist)
{
    persist->stored = true;
    text_cut(&persist->loss, 0);
}

bool persist_failing(const struct persist *persist)
{
    return persist->stored && persist->writer.error;
}

void persist_explain_save_error(const struct persist *persist, struct text *out)
{
    assert(persist_failing(persist));
    text_add(out,
             "the state file %s cannot be written (%s), so the selection will not outlive a "
             "restart; mend that and store again",
             persist->path, strerror(-persist->writer.error));
}

static void log_failure(struct persist *persist)
{
    int error = persist_failing(persist) ? persist->writer.error : 0;
    struct text line = {0};

    if (error && error != persist->save_error) {
        persist_explain_save_error(persist, &line);
        log_line(LOG_ERR, "%s", text_string(&line));
    }
    persist->save_error = error;
    text_free(&line);
}

static void format(const struct persist *persist, const struct counting *counting, struct text *out)
{
    struct state snapshot = persist_snapshot(persist, counting), whole = snapshot;

    whole.ids = counting->catalog.ids;
    whole.id_count = counting->catalog.id_count;
    state_format(&whole, out);
    state_free(&snapshot);
}

void persist_save(struct persist *persist, const struct counting *counting, uint64_t deadline)
{
    bool has_file = persist->writer.content.length;
    struct text content = {0};

    if (!persist->path || !(has_file || persist->stored || counting->catalog.id_count))
        return;
    format(persist, counting, &content);
    uint64_t least = clock_now() + SAVE_TIME_LEAST;
    writer_write(&persist->writer, &content, deadline > least ? deadline : least);
    log_failure(persist);
}

int persist_descriptor(const struct persist *persist)
{
    return persist->writer.busy ? persist->writer.done : -1;
}

void persist_collect(struct persist *persist)
{
    writer_collect(&persist->writer);
    log_failure(persist);
}
