// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/meter.h"
#include "base/clock.h"
#include "requests.h"
#include "unit.h"

#define JOULE (UINT64_C(1) << 32)

static void check_order(const char *words, const char *letters)
{
    struct request request = request_of(words);
    struct meter *meter = meter_create(&request, NULL);
    char found[ENTRIES_MAX + 1] = "";

    for (size_t i = 0; i < meter->counter_count; i++)
        found[i] = (char)meter->counters[i].native->encoding.config;
    assert_string_equal(found, letters);
    meter_destroy(meter);
    request_free(&request);
}

TEST(a_fixed_leader_comes_first_and_kernel_events_last)
{
    check_order("F a G ba", "abFG");
    check_order("F a ^sr ^st", "srtaF");
}

// What is counted between two readings, and whether it is said to have been counted.
static struct sample step(const struct pmu *pmu, uint64_t from, uint64_t to, uint64_t seconds)
{
    struct request request = request_of("a");
    struct sample sample;

    request.site.pmu = pmu;
    struct meter *meter = meter_create(&request, NULL);
    meter->counters[0].taken = from;
    meter->counters[0].reading = to;
    meter->groups[0].reading = (struct times){seconds * SECOND, seconds * SECOND};
    meter_advance(meter);
    meter_sample(meter, 0, &sample);
    meter_destroy(meter);
    request_free(&request);
    return sample;
}

TEST(a_count_may_wrap_but_a_step_back_is_nothing)
{
    const struct pmu core = {.kind = PMU_CORE};

    assert_int_equal(step(&core, UINT64_MAX - 1, 3, 1).counts[0], 5);
    assert_int_equal(step(&core, 1000, 999, 1).counts[0], 0);
}

TEST(energy_that_steps_back_by_its_register_is_mended)
{
    const struct pmu power = {.kind = PMU_UNCORE, .energy = true};

    // 300 W for 10 s, over the end of a register of 2^18 J.
    assert_int_equal(step(&power, 261000 * JOULE, 1856 * JOULE, 10).counts[0], 3000 * JOULE);
    // After 80 s unread at 500 W, the kernel has taken 40,000 J for -25,536.
    struct sample lost = step(&power, 100000 * JOULE, 74464 * JOULE, 80);
    assert_int_equal(lost.counts[0], 0);
    assert_int_equal(lost.times.running, 0);
    assert_int_equal(step(&power, 1000 * JOULE, 999 * JOULE, 1).counts[0], 0);
}

RUN(CASE(a_fixed_leader_comes_first_and_kernel_events_last),
    CASE(a_count_may_wrap_but_a_step_back_is_nothing),
    CASE(energy_that_steps_back_by_its_register_is_mended))
