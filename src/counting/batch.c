// SPDX-License-Identifier: GPL-2.0-or-later
#include "counting/batch.h"

#include "base/clock.h"

// Running time that is enough to stand for the time off the counters: several turns.
#define ENOUGH (30 * MILLISECOND)

size_t batch_size(size_t counters)
{
    return sizeof(struct batch) + counters * sizeof((struct batch *)NULL)->counters[0];
}

// Unless the times can be trusted, it is no more than the agent's own groups explain.
static double scale_of(struct times times, const struct batch_step *step)
{
    double own = step->cut && step->rotation.crowded ? 1 : step->rotation.groups;

    if (!times.running || times.enabled <= times.running)
        return 1;
    double scale = (double)times.enabled / (double)times.running;
    return (times.running >= ENOUGH && !step->cut) || scale < own ? scale : own;
}

void batch_advance(struct batch *batch, const struct batch_step *step)
{
    batch->times.enabled += step->times.enabled;
    batch->times.running += step->times.running;
    double scale = scale_of(batch->times, step);
    bool ends = step->cut || batch->times.running >= ENOUGH;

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
}
