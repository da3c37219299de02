// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "base/alloc.h"
#include "config/config.h"
#include "unit.h"

static bool allows_no_cpu(const struct config *config)
{
    return config_forbids_all_cpus(config) && config->has_cpus && cpuset_empty(&config->cpus);
}

TEST(an_empty_file_gives_the_defaults)
{
    struct config config;

    config_parse(&config, "", 0);
    assert_true(config.settings.multiplex);
    assert_false(config.has_cpus);
    assert_int_equal(config.settings.domain, DOMAIN_ALL);
    assert_int_equal(config.settings.engine, ENGINE_AUTO);
    assert_int_equal(config.settings.guests, SETTING_UNSET);
    assert_int_equal(config.settings.min_interval, SETTING_UNSET);
    assert_int_equal(config.settings.cgroup_limit, 1024);
    assert_int_equal(config.settings.cgroup_linger, 300);
    assert_int_equal(config.enable.count + config.cgroups.count + config.problems.count, 0);
    config_free(&config);
}

TEST(files_as_people_save_them_read_like_the_clean_one)
{
    static const char *const files[] = {
        "enable = a b\nmultiplex = 0\ndomain = user\ncpus = 0-1,8\nengine = perf\n",
        "enable = a b\r\nmultiplex = 0\r\ndomain = user\r\ncpus = 0-1,8\r\nengine = perf\r\n",
        "enable = a b\rmultiplex = 0\rdomain = user\rcpus = 0-1,8\rengine = perf",
        "\ufeffenable=a b\nmultiplex=0\ndomain=user\ncpus=0-1,8\nengine=perf",
        "\tenable\t=\ta b\t\nmultiplex\t= 0\n\n\n domain = user \ncpus = 0-1, 8\nengine = perf\n",
        "enable = \"a b\"\nmultiplex = '0'\ndomain = \"user\"\ncpus = '0-1,8'\nengine = \"perf\"",
        "enable=\u00a0a b\nmultiplex=0\u00a0\ndomain=user\n\u00a0cpus=0-1,8\nengine=perf",
        "ENABLE = a b\nMultiplex = 0\nDomain = USER\nCPUs = 0-1,8\nEngine = Perf\n",
        "enable = a b # it's ours\nmultiplex = 0#x\ndomain = user\ncpus = 0-1,8\nengine = perf #",
    };

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct config config;

        config_parse(&config, files[i], strlen(files[i]));
        assert_int_equal(config.problems.count, 0);
        assert_int_equal(config.enable.count, 1);
        assert_string_equal(config.enable.lines[0].text, "a b");
        assert_false(config.settings.multiplex);
        assert_int_equal(config.settings.domain, DOMAIN_USER);
        assert_int_equal(config.settings.engine, ENGINE_PERF);
        assert_int_equal(config.cpus.words[0], 0x103);
        config_free(&config);
    }
}

TEST(a_bad_line_has_its_number_and_changes_nothing)
{
    static const char file[] =
        "domain = user\r\n\r\ndomain = x\r\nenable = 'a\r\n= 1\r\nenable = b";
    struct config config;

    config_parse(&config, file, strlen(file));
    assert_int_equal(config.problems.count, 3);
    for (unsigned i = 0; i < 3; i++)
        assert_int_equal(config.problems.lines[i].number, 3 + i);
    assert_int_equal(config.settings.domain, DOMAIN_USER);
    assert_false(config.has_cpus);
    assert_int_equal(config.enable.lines[0].number, 6);
    config_free(&config);
}

TEST(utf16_and_endless_files_are_refused_whole)
{
    struct config config;

    config_parse(&config, "\xff\xfe#\0\n\0", 6);
    assert_true(config.unreadable && allows_no_cpu(&config));
    assert_non_null(strstr(config.problems.lines[0].text, "UTF-16"));
    config_free(&config);
    config_load(&config, "/dev/zero");
    assert_non_null(strstr(config.problems.lines[0].text, "1 MB"));
    assert_true(allows_no_cpu(&config));
    config_free(&config);
}

// Parses the line between two good `cpus` lines. Expects a report of it.
static bool closes(const char *line)
{
    struct text file = {0};
    struct config config;

    text_add(&file, "cpus = 1\n%s\ncpus = 2\n", line);
    config_parse(&config, file.bytes, file.length);
    assert_int_equal(config.problems.count, 1);
    assert_int_equal(config.problems.lines[0].number, 2);
    bool closed = allows_no_cpu(&config);
    text_cut(&file, 0);
    config_explain(&config, &config.problems.lines[0], &file);
    assert_true(closed == (strstr(file.bytes, "no CPU is touched") != NULL));
    assert_true(closed || config.cpus.words[0] == 4);
    config_free(&config);
    text_free(&file);
    return closed;
}

TEST(a_limit_on_cpus_that_cannot_be_read_allows_none)
{
    static const char *const limits[] = {
        "cpus = 0-6:2", "cpus = [0-3]", "cpus = 1-2;",     "cpus =",           "cpus = 3-1",
        "cpus = '0-3",  "cpus = 0 1",   "cpus 0-3",        "CPUs: 0-3",        "cpus0-3",
        "cpu = 0-3",    "cups = 0-3",   "cpuset = 0-3",    "allowed_cpus = 1", "\"cpus\" = 1",
        "cpus == 1",    "cpus = 99999", "export CPUS=0-3", "cpus = 0\u20133"};
    static const char *const others[] = {"enabel = cpu-clock@0",
                                         "enable cpu-clock@0",
                                         "cpu-clock",
                                         "cgroup = /cpu0",
                                         "guests = 2",
                                         "= 1",
                                         "[papi]",
                                         "ok"};

    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (!closes(limits[i]))
            fail_msg("%s leaves CPUs allowed", limits[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (closes(others[i]))
            fail_msg("%s is taken for a limit", others[i]);
}

TEST(a_bad_limit_is_reported_after_any_number_of_bad_lines)
{
    struct text file = {0};
    struct config config;

    for (int i = 0; i < 100; i++)
        text_add(&file, "nonsense\n");
    text_add(&file, "cpus = x\n");
    config_parse(&config, file.bytes, file.length);
    assert_true(allows_no_cpu(&config));
    assert_true(config.problems.count >= 2 && config.problems.count <= 40);
    assert_int_equal(config.problems.lines[config.problems.count - 1].number, 101);
    config_free(&config);
    text_free(&file);
}

TEST(numbers_keep_to_their_ranges)
{
    static const char file[] = "cgroup_limit = 16384\ncgroup_linger = 0\nmin_interval = '250'\n"
                               "Guests = 1\ncgroups = services\ncgroups = /a/*, /b\n"
                               "cgroup_limit = 16385\ncgroup_limit = 0\ncgroup_linger = -1\n"
                               "min_interval = 1s\nmin_interval = 3600001\n";
    struct config config;

    config_parse(&config, file, strlen(file));
    assert_true(config.settings.cgroup_limit == 16384 && config.settings.cgroup_linger == 0);
    assert_true(config.settings.min_interval == 250 && config.settings.guests == 1);
    assert_int_equal(config.cgroups.count, 2);
    assert_string_equal(config.cgroups.lines[1].text, "/a/*, /b");
    assert_int_equal(config.problems.count, 5);
    assert_string_equal(config.problems.lines[3].text, "min_interval cannot be \"1s\"; use a plain "
                                                       "number of milliseconds from 0 to 3600000");
    config_free(&config);
}

RUN(CASE(an_empty_file_gives_the_defaults), CASE(files_as_people_save_them_read_like_the_clean_one),
    CASE(a_bad_line_has_its_number_and_changes_nothing),
    CASE(utf16_and_endless_files_are_refused_whole),
    CASE(a_limit_on_cpus_that_cannot_be_read_allows_none),
    CASE(a_bad_limit_is_reported_after_any_number_of_bad_lines), CASE(numbers_keep_to_their_ranges))
