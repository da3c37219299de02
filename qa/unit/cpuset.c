// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/cpuset.h"
#include "base/alloc.h"
#include "unit.h"

TEST(a_list_is_parsed_and_written_in_its_shortest_form)
{
    struct text text = {0};
    struct cpuset set;

    assert_int_equal(cpuset_parse(&set, "8,0-2,3, 63-65,8191,1", &text), 0);
    assert_int_equal(cpuset_count(&set), 9);
    cpuset_format(&set, &text);
    assert_string_equal(text_string(&text), "0-3,8,63-65,8191");
    text_free(&text);
}

TEST(a_bad_list_is_refused)
{
    static const char *const lists[] = {"",     ",",   "1,",    "-1",
                                        "1-",   "3-1", "+1",    "0x1",
                                        "8192", "1 2", "1-2-3", "99999999999999999999"};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct text why = {0};
        struct cpuset set;

        assert_true(cpuset_parse(&set, lists[i], &why) < 0);
        assert_true(why.length > 0);
        text_free(&why);
    }
}

TEST(any_set_survives_being_written_and_read)
{
    uint64_t random = 1;

    for (int round = 0; round < 200; round++) {
        struct cpuset set = {0}, again;
        struct text text = {0}, why = {0};

        for (int i = 0; i < 1 + round; i++)
            cpuset_add(&set, (int)(next_random(&random) % (round % 2 ? CPUS_MAX : 130)));
        cpuset_format(&set, &text);
        assert_int_equal(cpuset_parse(&again, text_string(&text), &why), 0);
        assert_memory_equal(&set, &again, sizeof set);
        text_free(&text);
    }
}

RUN(CASE(a_list_is_parsed_and_written_in_its_shortest_form), CASE(a_bad_list_is_refused),
    CASE(any_set_survives_being_written_and_read))
