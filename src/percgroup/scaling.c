// SPDX-License-Identifier: GPL-2.0-or-later
#include "percgroup/scaling.h"

#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"

// Running time that is enough to stand for the time off the counters: several turns.
#define ENOUGH (30 * MILLISECOND)
#define SHORT_TURN (2 * MILLISECOND)
// What any cgroup may have to wait for a turn.
#define USUAL_WAIT (10 * MILLISECOND)

// An estimate may lack one part in so many of a cgroup's time.
enum { TOLERATED_PART = 4 };

struct scaling_window *scaling_window_create(const struct row_layout *layout, size_t counters)
{
    struct scaling_window *window =
        alloc_zeroed(1, sizeof *window + counters * sizeof *window->counters);

    window->layout = layout;
    return window;
}

// Limit the scale while running time is short: to the number of groups up to 2 ms, rising in
// proportion, with no limit from 30 ms. A fragment of a turn is busier than the time around it.
static double scale_limit(struct times times, const struct scaling_step *step)
{
    double groups = step->multiplexing.groups;

    if (step->starved)
        return step->multiplexing.crowded ? 1 : groups;
    if (times.running >= ENOUGH)
        return INFINITY;
    return times.running <= SHORT_TURN ? groups
                                       : groups * (double)times.running / (double)SHORT_TURN;
}

static double scale_of(struct times times, const struct scaling_step *step)
{
    if (!times.running || times.enabled <= times.running)
        return 1;
    double scale = (double)times.enabled / (double)times.running, limit = scale_limit(times, step);
    return scale < limit ? scale : limit;
}

static uint64_t scaled(uint64_t counted, double scale)
{
    return counted + (uint64_t)((double)counted * (scale - 1) + 0.5);
}

// Returns by how much the report grows.
static uint64_t estimate(struct estimated *value, uint64_t count, double scale, bool ends)
{
    value->counted += count;
    uint64_t whole = scaled(value->counted, scale);
    uint64_t growth = whole > value->reported ? whole - value->reported : 0;

    value->reported += growth;
    if (ends)
        *value = (struct estimated){.reported = value->reported - whole};
    return growth;
}

// In one step a cgroup can have a turn on one CPU, and run for long on another that is starved.
static uint64_t time_waited(uint64_t before, const struct scaling_step *step)
{
    uint64_t explained = step->times.running * step->multiplexing.groups;

    if (!step->times.running)
        return before + step->times.enabled;
    return step->starved && step->times.enabled > explained ? step->times.enabled - explained : 0;
}

uint64_t scaling_advance(struct scaling_window *window, const struct scaling_step *step)
{
    struct times times = {window->times.enabled + step->times.enabled,
                          window->times.running + step->times.running};
    double scale = scale_of(times, step);
    bool ends = step->starved || step->closes || times.running >= ENOUGH;
    uint64_t covered = scaled(times.running, scale);

    for (size_t i = 0; i < step->size; i++)
        step->counts[i] = estimate(&window->counters[i], step->counts[i], scale, ends);
    window->times = ends ? (struct times){0} : times;
    window->waited = time_waited(window->waited, step);
    window->unestimated = !ends && times.enabled > covered ? times.enabled - covered : 0;
    return estimate(&window->time, step->times.running, scale, ends);
}

void scaling_note_time_elsewhere(struct scaling_window *window, uint64_t time)
{
    window->waited -= earlier(window->waited, time / TOLERATED_PART);
}

bool scaling_covers_enough(uint64_t selected, uint64_t unestimated)
{
    return unestimated <= USUAL_WAIT || unestimated <= selected / TOLERATED_PART;
}
