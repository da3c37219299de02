// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "base/alloc.h"
#include "host/config.h"
#include "unit.h"

TEST(an_empty_file_gives_the_defaults)
{
    struct config config;

    config_parse(&config, "", 0);
    assert_true(config.multiplex);
    assert_false(config.has_cpus);
    assert_int_equal(config.domain, DOMAIN_ALL);
    assert_int_equal(config.engine, ENGINE_AUTO);
    assert_int_equal(config.selection_count + config.problem_count, 0);
    config_free(&config);
}

TEST(files_as_people_save_them_read_like_the_clean_one)
{
    static const char *const files[] = {
        "enable = a b\nmultiplex = 0\ndomain = user\ncpus = 0-1,8\nengine = perf\n",
        "enable = a b\r\nmultiplex = 0\r\ndomain = user\r\ncpus = 0-1,8\r\nengine = perf\r\n",
        "enable = a b\rmultiplex = 0\rdomain = user\rcpus = 0-1,8\rengine = perf",
        ("\xef\xbb\xbf"
         "enable=a b\nmultiplex=0\ndomain=user\ncpus=0-1,8\nengine=perf"),
        "\tenable\t=\ta b\t\nmultiplex\t= 0\n\n\n domain = user \ncpus = 0-1, 8\nengine = perf\n",
        "enable = \"a b\"\nmultiplex = '0'\ndomain = \"user\"\ncpus = '0-1,8'\nengine = \"perf\"",
        "ENABLE = a b\nMultiplex = 0\nDomain = USER\nCPUs = 0-1,8\nEngine = Perf\n",
        "enable = a b # it's ours\nmultiplex = 0#x\ndomain = user\ncpus = 0-1,8\nengine = perf #",
    };

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct config config;

        config_parse(&config, files[i], strlen(files[i]));
        assert_int_equal(config.problem_count, 0);
        assert_int_equal(config.selection_count, 1);
        assert_string_equal(config.selections[0].text, "a b");
        assert_false(config.multiplex);
        assert_int_equal(config.domain, DOMAIN_USER);
        assert_int_equal(config.engine, ENGINE_PERF);
        assert_int_equal(config.cpus.words[0], 0x103);
        config_free(&config);
    }
}

TEST(a_bad_line_has_its_number_and_changes_nothing)
{
    static const char file[] = "cpus = 1\r\n\r\ncpus = 0,x\r\nenable = 'a\r\n= 1\r\nenable = b";
    struct config config;

    config_parse(&config, file, strlen(file));
    assert_int_equal(config.problem_count, 3);
    for (unsigned i = 0; i < 3; i++)
        assert_int_equal(config.problems[i].number, 3 + i);
    assert_int_equal(config.cpus.words[0], 2);
    assert_int_equal(config.selections[0].number, 6);
    config_free(&config);
}

TEST(utf16_and_endless_files_are_refused_whole)
{
    struct config config;

    config_parse(&config, "\xff\xfe#\0\n\0", 6);
    assert_true(config.unreadable);
    assert_non_null(strstr(config.problems[0].text, "UTF-16"));
    config_free(&config);
    config_load(&config, "/dev/zero");
    assert_non_null(strstr(config.problems[0].text, "1 MB"));
    config_free(&config);
}

RUN(CASE(an_empty_file_gives_the_defaults), CASE(files_as_people_save_them_read_like_the_clean_one),
    CASE(a_bad_line_has_its_number_and_changes_nothing),
    CASE(utf16_and_endless_files_are_refused_whole))
