// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "base/alloc.h"
#include "selection/wanted.h"
#include "unit.h"

static struct event events[] = {{.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d"}};
static const struct cpuset everywhere = {{0xf}};

// `names` are letters, and `cpus` is a mask. Returns whether a bundle grew.
static bool enable(struct wanted *wanted, const char *names, uint64_t cpus)
{
    struct event *members[COUNT_OF(events)];

    for (size_t i = 0; names[i]; i++) {
        members[i] = &events[names[i] - 'a'];
        wanted_add(wanted, members[i], &(struct cpuset){{cpus}});
    }
    return wanted_bundle(wanted, members, strlen(names));
}

static void disable(struct wanted *wanted, char name, uint64_t cpus)
{
    wanted_remove(wanted, &events[name - 'a'], &(struct cpuset){{cpus}});
}

static void assert_reads(const struct wanted *wanted, const char *expected)
{
    struct text text = {0};

    wanted_format(wanted, &everywhere, &text);
    assert_string_equal(text_string(&text), expected);
    text_free(&text);
}

TEST(bundles_with_an_event_in_common_become_one)
{
    struct wanted wanted = {0};

    assert_true(enable(&wanted, "ab", 0xf) && enable(&wanted, "cd", 0xf));
    assert_reads(&wanted, "{a,b} {c,d}");
    assert_false(enable(&wanted, "ba", 0xf) || enable(&wanted, "a", 0xf));
    assert_true(enable(&wanted, "bd", 0xf));
    assert_reads(&wanted, "{a,b,c,d}");
    wanted_free(&wanted);
}

TEST(a_bundle_reads_back_by_the_members_that_each_cpu_has)
{
    struct wanted wanted = {0};

    enable(&wanted, "d", 0xf);
    enable(&wanted, "abc", 0xf);
    disable(&wanted, 'b', 0xa);
    disable(&wanted, 'c', 0x8);
    assert_reads(&wanted, "d {a,b,c}@0,2 {a,c}@1 a@3");
    wanted_free(&wanted);
}

TEST(an_event_that_is_left_alone_is_in_no_bundle)
{
    struct wanted wanted = {0};

    assert_false(enable(&wanted, "aa", 0x3));
    enable(&wanted, "ab", 0x3);
    disable(&wanted, 'a', 0x1);
    disable(&wanted, 'b', 0x2);
    enable(&wanted, "a", 0xf);
    enable(&wanted, "b", 0xf);
    assert_reads(&wanted, "a b");
    wanted_free(&wanted);
}

RUN(CASE(bundles_with_an_event_in_common_become_one),
    CASE(a_bundle_reads_back_by_the_members_that_each_cpu_has),
    CASE(an_event_that_is_left_alone_is_in_no_bundle))
