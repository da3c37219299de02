// SPDX-License-Identifier: GPL-2.0-or-later
#include "percgroup/scaling.h"

#include <math.h>

#include "base/clock.h"

// Running time that is enough to stand for the time off the counters: several turns.
#define ENOUGH (30 * MILLISECOND)
#define TURN (2 * MILLISECOND)
// What any cgroup may have to wait for a turn.
#define USUAL_WAIT (10 * MILLISECOND)

size_t batch_size(size_t counters)
{
    return sizeof(struct batch) + counters * sizeof((struct batch *)NULL)->counters[0];
}

// The sliver of a turn stands for no more time than the agent's own groups explain. Each further
// turn makes it likelier that the cgroup has simply had few of them.
static double scale_limit(struct times times, const struct batch_step *step)
{
    double groups = step->rotation.groups;

    if (step->starved)
        return step->rotation.crowded ? 1 : groups;
    if (times.running >= ENOUGH)
        return INFINITY;
    return times.running <= TURN ? groups : groups * (double)times.running / (double)TURN;
}

static double scale_of(struct times times, const struct batch_step *step)
{
    if (!times.running || times.enabled <= times.running)
        return 1;
    double scale = (double)times.enabled / (double)times.running, limit = scale_limit(times, step);
    return scale < limit ? scale : limit;
}

uint64_t batch_advance(struct batch *batch, const struct batch_step *step)
{
    batch->times.enabled += step->times.enabled;
    batch->times.running += step->times.running;
    double scale = scale_of(batch->times, step);
    bool ends = step->starved || step->closes || batch->times.running >= ENOUGH;

    for (size_t i = 0; i < step->size; i++) {
        uint64_t *counted = &batch->counters[i].counted, *shown = &batch->counters[i].shown;

        *counted += step->counts[i];
        uint64_t estimate = *counted + (uint64_t)((double)*counted * (scale - 1) + 0.5);
        step->counts[i] = estimate > *shown ? estimate - *shown : 0;
        *shown += step->counts[i];
        if (ends) {
            *shown -= estimate;
            *counted = 0;
        }
    }
    if (ends)
        batch->times = (struct times){0};
    uint64_t estimated = (uint64_t)((double)batch->times.running * scale + 0.5);
    return batch->times.enabled > estimated ? batch->times.enabled - estimated : 0;
}

bool coverage_suffices(struct coverage coverage)
{
    return coverage.unestimated <= USUAL_WAIT || coverage.unestimated <= coverage.ran / 4;
}
