// SPDX-License-Identifier: GPL-2.0-or-later
#include "presets/presets.h"
#include "selection/syntax.h"
#include "unit.h"

static void assert_split(const char *selection, const char *expected)
{
    struct text items = {0};
    struct span span;

    while (selection_next(&selection, &span))
        text_add(&items, "[%.*s]", (int)span.length, span.start);
    assert_string_equal(text_string(&items), expected);
    text_free(&items);
}

TEST(white_space_and_commas_separate_items)
{
    assert_split("", "");
    assert_split(" ,\t\r\n,", "");
    assert_split("a b,c ,, d\n", "[a][b][c][d]");
    assert_split("a,1", "[a][1]");
}

TEST(after_an_at_a_comma_goes_on_only_before_a_whole_run)
{
    assert_split("L1_DCM@0-3,8,L2_DCM@1", "[L1_DCM@0-3,8][L2_DCM@1]");
    assert_split("a@0,2-3 4", "[a@0,2-3][4]");
    assert_split("a@0,1GB_PAGES", "[a@0][1GB_PAGES]");
    assert_split("a@0,1-b", "[a@0][1-b]");
    assert_split("a@0,1@2", "[a@0][1@2]");
    assert_split("a@0, 1", "[a@0][1]");
    assert_split("a@0,", "[a@0]");
}

TEST(commas_and_blanks_between_slashes_belong_to_the_item)
{
    assert_split("cpu/a=1,b=2/u,msr/tsc/ c", "[cpu/a=1,b=2/u][msr/tsc/][c]");
    assert_split("cpu/ a = 1, b /@0,2,c", "[cpu/ a = 1, b /@0,2][c]");
    assert_split("cpu/a=1 msr/tsc/", "[cpu/a=1][msr/tsc/]");
    assert_split("cpu/a=1,b", "[cpu/a=1][b]");
}

TEST(braces_make_one_item_even_if_not_closed)
{
    assert_split("{a, cpu/b,c/}:u@0,2,{d e}", "[{a, cpu/b,c/}:u@0,2][{d e}]");
    assert_split("x {a,b c, ", "[x][{a,b c]");
    assert_split("{a,b {c,d}", "[{a,b][{c,d}]");
}

TEST(presets_are_found_under_any_case_and_prefix)
{
    assert_int_equal(preset_find("tot_ins"), 0);
    assert_int_equal(preset_find("papi.TOT_CYC"), 1);
    assert_int_equal(preset_find("Papi_L2_tcm"), 9);
    assert_int_equal(preset_find("PAPI.PERCPU.REF_CYC"), 107);
    assert_int_equal(preset_find("papi_"), -1);
    assert_int_equal(preset_papi_code(0), (int)0x80000032);
    assert_int_equal(preset_papi_code(11), (int)0x80000014);
}

TEST(any_cpus_are_written_as_items_that_read_back)
{
    uint64_t random = 2;

    for (int round = 1; round < 100; round++) {
        struct cpuset cpus = {0}, again = {0};
        struct text selection = {0}, why = {0};
        struct span span;
        struct item item;

        for (int i = 0; i < 10 * round; i++)
            cpuset_add(&cpus, (int)(next_random(&random) % CPUS_MAX));
        selection_add(&selection, "TOT_INS", &cpus);
        for (const char *cursor = text_string(&selection); selection_next(&cursor, &span);) {
            assert_int_equal(selection_parse_item(&item, span, &why), 0);
            assert_string_equal(item.name, "TOT_INS");
            cpuset_unite(&again, &item.cpus);
        }
        assert_memory_equal(&cpus, &again, sizeof cpus);
        text_free(&selection);
    }
}

RUN(CASE(white_space_and_commas_separate_items),
    CASE(after_an_at_a_comma_goes_on_only_before_a_whole_run),
    CASE(commas_and_blanks_between_slashes_belong_to_the_item),
    CASE(braces_make_one_item_even_if_not_closed),
    CASE(presets_are_found_under_any_case_and_prefix),
    CASE(any_cpus_are_written_as_items_that_read_back))
