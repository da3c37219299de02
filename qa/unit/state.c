// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/state.h"
#include "base/alloc.h"
#include "base/word.h"
#include "selection/catalog.h"
#include "unit.h"

static void format_example(struct text *text)
{
    struct native_id ids[] = {{7, "perf::page-faults"}};
    struct settings settings = {.multiplex = 0, .domain = DOMAIN_KERNEL, .guests = 1};

    state_format(
        &(struct state){true, 42, settings, 1000, 60, "A@0,2 b", "/a /b*", "Zen 3", NULL, ids, 1},
        text);
}

TEST(a_state_reads_back)
{
    struct text text = {0}, why = {0};
    struct state state;

    format_example(&text);
    assert_int_equal(state_parse(&state, text.bytes, text.length, &why), 0);
    assert_true(state.stored && !state.settings.multiplex &&
                state.settings.domain == DOMAIN_KERNEL);
    assert_true(state.config_digest == 42 && state.pause_until == 1000 &&
                state.pause_seconds == 60);
    assert_string_equal(state.selection, "A@0,2 b");
    assert_int_equal(state.settings.guests, 1);
    assert_string_equal(state.cgroups, "/a /b*");
    assert_string_equal(state.processor, "Zen 3");
    assert_true(state.id_count == 1 && state.ids[0].id == 7);
    state_free(&state);
    text_free(&text);
}

TEST(every_cut_and_every_flipped_bit_is_noticed)
{
    struct text text = {0}, why = {0};
    struct state state;

    format_example(&text);
    for (size_t i = 0; i < text.length; i++) {
        assert_true(state_parse(&state, text.bytes, i, &why) < 0);
        for (int bit = 0; bit < 7; bit++) {
            text.bytes[i] = (char)(text.bytes[i] ^ 1 << bit);
            assert_true(state_parse(&state, text.bytes, text.length, &why) < 0);
            text.bytes[i] = (char)(text.bytes[i] ^ 1 << bit);
        }
    }
    text_free(&text);
    text_free(&why);
}

TEST(the_hash_is_fnv_1a)
{
    assert_int_equal(word_hash("foobar", 6), UINT64_C(0x85944171f73967e8));
}

TEST(natives_whose_names_collide_get_different_ids)
{
    struct catalog catalog;
    struct text name = {0};

    // Among this many names, about 17 pairs have the same hash.
    catalog_open(&catalog);
    for (uint64_t code = 0; code < 3000; code++) {
        text_add(&name, "r%llx", (unsigned long long)word_hash((char *)&code, sizeof code));
        struct native native = {.name = text_take(&name), .encoding.config = code};
        catalog_adopt(&catalog, catalog_native(&catalog, native));
    }
    for (size_t i = 0; i < catalog.id_count; i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(catalog.ids[i].id, catalog.ids[j].id);
    assert_int_equal(catalog.id_count, 3000);
    catalog_close(&catalog);
}

RUN(CASE(a_state_reads_back), CASE(every_cut_and_every_flipped_bit_is_noticed),
    CASE(the_hash_is_fnv_1a), CASE(natives_whose_names_collide_get_different_ids))
