// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/estimate.h"
#include "base/clock.h"
#include "unit.h"

static const struct multiplexing three = {.groups = 3};

static double scale(struct estimate *estimate, uint64_t enabled_ms, uint64_t running_ms,
                    struct multiplexing multiplexing)
{
    struct times times = estimate_advance(
        estimate, (struct times){enabled_ms * MILLISECOND, running_ms * MILLISECOND}, multiplexing);

    return (double)times.enabled / (double)times.running;
}

TEST(a_long_interval_has_its_own_scale)
{
    struct estimate estimate = {0};

    assert_float_equal(scale(&estimate, 3000, 1000, three), 3, 1e-6);
    assert_float_equal(scale(&estimate, 1000, 500, three), 2, 1e-6);
    assert_float_equal(scale(&estimate, 90, 30, three), 3, 1e-6);
}

TEST(a_sliver_has_the_scale_of_the_turns_before_it)
{
    struct estimate estimate = {0};

    scale(&estimate, 3000, 1000, three);
    scale(&estimate, 7, 0, three);
    assert_float_equal(scale(&estimate, 2, 1, three), 3, 0.05);
    assert_float_equal(scale(&estimate, 3, 3, three), 3, 0.05);
}

TEST(the_first_sliver_stands_for_no_more_than_one_round)
{
    struct estimate estimate = {0};

    assert_float_equal(scale(&estimate, 9, 1, three), 3, 1e-6);
}

TEST(old_turns_fade)
{
    struct estimate estimate = {0};

    scale(&estimate, 300000, 100000, three);
    for (int i = 0; i < 1000; i++)
        scale(&estimate, 4, 2, three);
    assert_float_equal(scale(&estimate, 4, 2, three), 2, 0.01);
}

TEST(starved_time_is_not_estimated)
{
    struct estimate estimate = {0};

    scale(&estimate, 2000, 1000, three);
    scale(&estimate, 300, 0, three);
    assert_false(estimate.starved);
    scale(&estimate, 20, 0, three);
    assert_true(estimate.starved);
    assert_float_equal(scale(&estimate, 4, 2, three), 2, 1e-6);
    assert_false(estimate.starved || estimate.doubtful);
    scale(&estimate, 9000, 0, three);
    // It went on starving for a fifth of this second.
    assert_float_equal(scale(&estimate, 1000, 267, three), 2, 1e-6);
    assert_true(estimate.doubtful);
}

TEST(starved_time_inside_one_interval_is_not_estimated)
{
    struct estimate estimate = {0};

    for (int i = 0; i < 3; i++) {
        assert_float_equal(scale(&estimate, 12000, 1000, three), 3, 1e-6);
        assert_true(estimate.doubtful);
    }
    // Groups that were cut down for the other user may all have run at once after it left.
    assert_float_equal(scale(&estimate, 12000, 1000, (struct multiplexing){3, true}), 1, 1e-6);
}

TEST(a_steady_share_beside_anothers_groups_is_believed)
{
    struct estimate estimate = {0};

    scale(&estimate, 3000, 1000, three);
    assert_float_equal(scale(&estimate, 5000, 1000, three), 3, 1e-6);
    assert_float_equal(scale(&estimate, 5000, 1000, three), 5, 1e-6);
    assert_false(estimate.doubtful);
    assert_float_equal(scale(&estimate, 8000, 1000, three), 3, 1e-6);
}

RUN(CASE(a_long_interval_has_its_own_scale), CASE(a_sliver_has_the_scale_of_the_turns_before_it),
    CASE(the_first_sliver_stands_for_no_more_than_one_round), CASE(old_turns_fade),
    CASE(starved_time_is_not_estimated), CASE(starved_time_inside_one_interval_is_not_estimated),
    CASE(a_steady_share_beside_anothers_groups_is_believed))
