// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/estimate.h"

#include <assert.h>

#include "base/clock.h"

// Running time that is enough to stand for the time off the counters: several turns.
#define ENOUGH (30 * MILLISECOND)
// Running time after which an interval has faded from the window.
#define WINDOW (250 * MILLISECOND)
// The kernel rotates groups once a tick, which is at most 10 ms, and others' groups have turns as
// well.
#define STARVED_AFTER (250 * MILLISECOND)
#define STARVED_AFTER_PER_GROUP (20 * MILLISECOND)

// Other programs' groups are assumed to lengthen the rotation to at most this many times ours.
enum { OTHERS_GROUPS_MAX = 3 };

static const struct times unscaled = {1, 1};

static double scale_of(struct times times)
{
    return (double)times.enabled / (double)times.running;
}

static uint64_t starved_after(struct multiplexing multiplexing)
{
    return STARVED_AFTER + multiplexing.groups * STARVED_AFTER_PER_GROUP;
}

// The scale that the agent's own groups explain.
static struct times own_scale(const struct estimate *estimate, struct multiplexing multiplexing)
{
    struct times window = estimate->window;

    if (multiplexing.crowded)
        return unscaled;
    if (window.running >= ENOUGH && scale_of(window) < multiplexing.groups)
        return window;
    return (struct times){multiplexing.groups, 1};
}

static void remember(struct times *window, struct times span)
{
    window->enabled += span.enabled;
    window->running += span.running;
    if (window->running > WINDOW)
        *window = (struct times){(uint64_t)(scale_of(*window) * (double)WINDOW), WINDOW};
}

// Whether the group was off the counters for longer than multiplexing explains. A share that is
// low but steady from one interval to the next means multiplexing with another program.
static bool hides_starvation(const struct estimate *estimate, struct times span,
                             struct multiplexing multiplexing)
{
    double explained = (double)span.running * multiplexing.groups, scale = scale_of(span);

    if ((double)span.enabled <=
        explained + (estimate->starved ? 0 : (double)starved_after(multiplexing)))
        return false;
    return estimate->starved || scale > OTHERS_GROUPS_MAX * multiplexing.groups ||
           scale < 0.8 * estimate->last_scale || scale > 1.2 * estimate->last_scale;
}

// An interval with enough running time speaks for itself. A shorter one has the window's scale, but
// while that is short too, no more than one round of the groups.
static struct times fair_scale(const struct estimate *estimate, struct times interval,
                               struct multiplexing multiplexing)
{
    if (interval.running >= ENOUGH)
        return interval;
    if (estimate->window.running < ENOUGH && scale_of(estimate->window) > multiplexing.groups)
        return (struct times){multiplexing.groups, 1};
    return estimate->window;
}

struct times estimate_advance(struct estimate *estimate, struct times interval,
                              struct multiplexing multiplexing)
{
    assert(multiplexing.groups > 0);
    if (!interval.running) {
        estimate->waited += interval.enabled;
        estimate->starved |= estimate->waited > starved_after(multiplexing);
        estimate->doubtful = false;
        return unscaled;
    }
    struct times span = interval;
    if (!estimate->starved)
        span.enabled += estimate->waited;
    estimate->doubtful = hides_starvation(estimate, span, multiplexing);
    estimate->last_scale = scale_of(span);
    estimate->waited = 0;
    estimate->starved = false;
    if (estimate->doubtful)
        return own_scale(estimate, multiplexing);
    remember(&estimate->window, span);
    return fair_scale(estimate, interval, multiplexing);
}
