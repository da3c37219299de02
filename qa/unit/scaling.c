// SPDX-License-Identifier: GPL-2.0-or-later
// A cgroup's estimate under multiplexing. Its task counts one for each nanosecond, unless it is
// said.
#include <stdlib.h>

#include "base/clock.h"
#include "percgroup/scaling.h"
#include "unit.h"

static uint64_t advance(struct scaling_window *window, struct scaling_step step, uint64_t count)
{
    step.multiplexing.groups = 2;
    step.size = 1;
    step.counts = &count;
    scaling_advance(window, &step);
    return count;
}

static uint64_t first_step(struct scaling_step step, uint64_t count)
{
    struct scaling_window *window = scaling_window_create(NULL, 1);
    uint64_t estimate = advance(window, step, count);

    free(window);
    return estimate;
}

// Of two groups, this one happens to be on the counters for only one of the cgroup's ticks in five.
TEST(few_turns_are_scaled_by_the_cgroups_own_times_however_often_it_is_read)
{
    uint64_t seed = 5;

    for (uint64_t odds = 1; odds <= 10000; odds *= 10) {
        struct scaling_window *window = scaling_window_create(NULL, 1);
        struct times times = {0};
        uint64_t total = 0;

        for (uint64_t left = 10000; left--;) {
            times.enabled += MILLISECOND;
            times.running += left / 4 % 5 == 2 ? MILLISECOND : 0;
            if (left && next_random(&seed) % odds)
                continue;
            total += advance(window, (struct scaling_step){.times = times}, times.running);
            times = (struct times){0};
        }
        assert_true(total >= 9970 * MILLISECOND && total <= 10030 * MILLISECOND);
        free(window);
    }
}

TEST(a_busy_sliver_does_not_stand_for_a_long_time)
{
    assert_int_equal(first_step((struct scaling_step){.times = {8 * MILLISECOND, 1000}}, 5000),
                     10000);
}

// Whether a cgroup has a value that ran for `before` with even turns, and then for `times`.
static bool is_shown(uint64_t before, struct times times)
{
    struct scaling_window *window = scaling_window_create(NULL, 0);
    struct scaling_step step = {.times = {before, before / 2}, .multiplexing.groups = 2};

    scaling_advance(window, &step);
    step.times = times;
    scaling_advance(window, &step);
    bool is_enough = scaling_covers_enough(before + times.enabled, window->unestimated);
    free(window);
    return is_enough;
}

TEST(a_short_job_whose_neighbour_had_the_turns_has_no_value)
{
    struct times sliver = {50 * MILLISECOND, 70000};

    assert_false(is_shown(0, sliver));
    assert_false(is_shown(0, (struct times){50 * MILLISECOND, 0}));
    assert_false(is_shown(100 * MILLISECOND, sliver));
    assert_true(is_shown(SECOND, sliver));
    assert_true(is_shown(0, (struct times){50 * MILLISECOND, 8 * MILLISECOND}));
    assert_true(is_shown(0, (struct times){4 * MILLISECOND, 70000}));
}

TEST(an_estimate_that_was_too_high_is_made_good)
{
    struct scaling_window *window = scaling_window_create(NULL, 1);
    struct scaling_step half = {.times = {2 * MILLISECOND, MILLISECOND}};
    struct scaling_step whole = {.times = {98 * MILLISECOND, 99 * MILLISECOND}};

    assert_int_equal(advance(window, half, 1000), 2000);
    assert_int_equal(advance(window, whole, 0), 0);
    assert_int_equal(advance(window, whole, 5000), 4000);
    free(window);
}

TEST(time_in_which_others_kept_the_counters_is_not_estimated)
{
    struct scaling_window *window = scaling_window_create(NULL, 1);
    struct scaling_step step = {.times = {60 * SECOND, SECOND}, .starved = true};

    assert_int_equal(first_step(step, SECOND), 2 * SECOND);
    advance(window, (struct scaling_step){.times = {200 * MILLISECOND, 0}}, 0);
    advance(window, (struct scaling_step){.times = {60 * SECOND, 0}, .starved = true}, 0);
    assert_int_equal(advance(window, (struct scaling_step){.times = {2 * SECOND, SECOND}}, SECOND),
                     2 * SECOND);
    free(window);
}

RUN(CASE(few_turns_are_scaled_by_the_cgroups_own_times_however_often_it_is_read),
    CASE(a_busy_sliver_does_not_stand_for_a_long_time),
    CASE(a_short_job_whose_neighbour_had_the_turns_has_no_value),
    CASE(an_estimate_that_was_too_high_is_made_good),
    CASE(time_in_which_others_kept_the_counters_is_not_estimated))
