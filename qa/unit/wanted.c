// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "base/alloc.h"
#include "selection/readback.h"
#include "unit.h"

static struct event events[] = {{.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d"}};
static const struct cpuset everywhere = {{0xf}};

// `names` are letters, and `cpus` is a mask. Returns whether the braces were new.
static bool enable(struct wanted *wanted, const char *names, uint64_t cpus)
{
    struct event *members[COUNT_OF(events)];

    for (size_t i = 0; names[i]; i++) {
        members[i] = &events[names[i] - 'a'];
        event_set_add(&wanted->named, members[i], &(struct cpuset){{cpus}});
    }
    struct bundle braces = bundle_of(members, strlen(names), &(struct cpuset){{cpus}});
    bool is_new = !bundles_cover(&wanted->braces, &braces);
    bundles_add(&wanted->braces, &braces);
    return is_new;
}

static void disable(struct wanted *wanted, char name, uint64_t cpus)
{
    wanted_remove_event(wanted, &events[name - 'a'], &(struct cpuset){{cpus}});
}

// `counted` has the members of each bundle, and a bar after each.
static void assert_reads(struct wanted *wanted, const char *selection, const char *counted)
{
    struct text text = {0};
    struct catalog catalog;

    readback_selection(wanted, &everywhere, &text);
    assert_string_equal(text_string(&text), selection);
    text_cut(&text, 0);
    catalog_open(&catalog);
    wanted_arrange(wanted, &catalog);
    for (size_t i = 0; i < wanted->bundles.count; i++)
        for (size_t j = 0, count = wanted->bundles.list[i].count; j < count; j++)
            text_add(&text, "%s%c", wanted->bundles.list[i].events[j]->name,
                     j + 1 < count ? ' ' : '|');
    assert_string_equal(text_string(&text), counted);
    catalog_close(&catalog);
    text_free(&text);
}

TEST(bundles_with_an_event_in_common_stay_apart_and_the_later_gets_a_copy)
{
    struct wanted wanted = {0};

    assert_true(enable(&wanted, "ab", 0xf) && enable(&wanted, "cd", 0xf));
    assert_false(enable(&wanted, "ba", 0xf) || enable(&wanted, "a", 0xf));
    assert_reads(&wanted, "{a,b} {c,d}", "a b|c d|");
    assert_true(enable(&wanted, "bd", 0xf) && enable(&wanted, "bc", 0x1));
    assert_reads(&wanted, "{a,b} {c,d} {b,d} {b,c}@0", "a b|c d|b~2 d~2|b~3 c~2|");
    disable(&wanted, 'a', 0xf);
    assert_reads(&wanted, "{c,d} {b,d} {b,c}@0", "c d|b d~2|b~2 c~2|");
    assert_true(enable(&wanted, "bcd", 0xf));
    assert_reads(&wanted, "{b,c,d}", "b c d|");
    wanted_free(&wanted);
}

TEST(a_bundle_reads_back_by_the_members_that_each_cpu_has)
{
    struct wanted wanted = {0};

    enable(&wanted, "d", 0xf);
    enable(&wanted, "abc", 0xf);
    disable(&wanted, 'b', 0xa);
    disable(&wanted, 'c', 0x8);
    assert_reads(&wanted, "d {a,b,c}@0,2 {a,c}@1 a@3", "a b c|a c|");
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
    assert_reads(&wanted, "a b", "");
    wanted_free(&wanted);
}

RUN(CASE(bundles_with_an_event_in_common_stay_apart_and_the_later_gets_a_copy),
    CASE(a_bundle_reads_back_by_the_members_that_each_cpu_has),
    CASE(an_event_that_is_left_alone_is_in_no_bundle))
