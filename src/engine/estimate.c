// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/estimate.h"

#include <assert.h>

#include "base/clock.h"

// Running time that is enough to stand for the time off the counters: several turns.
#define ENOUGH (30 * MILLISECOND)
// Running time after which an interval has faded from the window.
#define WINDOW (250 * MILLISECOND)
// The kernel rotates once a tick, which is at most 10 ms, and others' groups have turns as well.
#define PATIENCE (250 * MILLISECOND)
#define PATIENCE_PER_GROUP (20 * MILLISECOND)

// Others who take turns with the agent are believed to do so up to this many times its own.
enum { RIVALS_MAX = 3 };

static const struct times unscaled = {1, 1};

static double scale_of(struct times times)
{
    return (double)times.enabled / (double)times.running;
}

static uint64_t patience(struct rotation rotation)
{
    return PATIENCE + rotation.groups * PATIENCE_PER_GROUP;
}

// The scale that the agent's own groups explain.
static struct times own_scale(const struct estimate *estimate, struct rotation rotation)
{
    struct times window = estimate->window;

    if (rotation.crowded)
        return unscaled;
    if (window.running >= ENOUGH && scale_of(window) < rotation.groups)
        return window;
    return (struct times){rotation.groups, 1};
}

static void remember(struct times *window, struct times span)
{
    window->enabled += span.enabled;
    window->running += span.running;
    if (window->running > WINDOW)
        *window = (struct times){(uint64_t)(scale_of(*window) * (double)WINDOW), WINDOW};
}

// Whether the group was off the counters for longer than taking turns explains. A share that is
// low but steady from one interval to the next is that of taking turns with someone else.
static bool hides_starvation(const struct estimate *estimate, struct times span,
                             struct rotation rotation)
{
    double explained = (double)span.running * rotation.groups, scale = scale_of(span);

    if ((double)span.enabled <= explained + (estimate->starved ? 0 : (double)patience(rotation)))
        return false;
    return estimate->starved || scale > RIVALS_MAX * rotation.groups ||
           scale < 0.8 * estimate->last_scale || scale > 1.2 * estimate->last_scale;
}

// An interval with enough running time speaks for itself. A shorter one has the window's scale, but
// while that is short too, no more than one round of the groups.
static struct times fair_scale(const struct estimate *estimate, struct times interval,
                               struct rotation rotation)
{
    if (interval.running >= ENOUGH)
        return interval;
    if (estimate->window.running < ENOUGH && scale_of(estimate->window) > rotation.groups)
        return (struct times){rotation.groups, 1};
    return estimate->window;
}

struct times estimate_advance(struct estimate *estimate, struct times interval,
                              struct rotation rotation)
{
    assert(rotation.groups > 0);
    if (!interval.running) {
        estimate->waited += interval.enabled;
        estimate->starved |= estimate->waited > patience(rotation);
        estimate->doubtful = false;
        return unscaled;
    }
    struct times span = interval;
    if (!estimate->starved)
        span.enabled += estimate->waited;
    estimate->doubtful = hides_starvation(estimate, span, rotation);
    estimate->last_scale = scale_of(span);
    estimate->waited = 0;
    estimate->starved = false;
    if (estimate->doubtful)
        return own_scale(estimate, rotation);
    remember(&estimate->window, span);
    return fair_scale(estimate, interval, rotation);
}
