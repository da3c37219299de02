// SPDX-License-Identifier: GPL-2.0-or-later
#include "service/digest.h"

#include <string.h>

#include "unit.h"

static uint64_t digest_of(const char *file)
{
    struct config config;

    config_parse(&config, file, strlen(file));
    assert_int_equal(config.problems.count, 0);
    uint64_t digest = digest_config(&config);
    config_free(&config);
    return digest;
}

// The number is the one in qa/fixtures/format-1/papi.state.
TEST(defaults_of_newer_keys_leave_the_first_releases_digest_alone)
{
    assert_int_equal(digest_of("enable = page-faults, cs:k cpu-clock@0 NO_SUCH\ndomain = kernel\n"
                               "cpus = 0\nengine = perf\nguests = 0\nmin_interval = 0\n"
                               "cgroups =\ncgroup_limit = 1024\ncgroup_linger = 300\n"),
                     UINT64_C(5913139683175062230));
}

TEST(every_value_counts)
{
    static const char *const files[] = {"",
                                        "guests = 1",
                                        "min_interval = 1",
                                        "min_interval = 2",
                                        "cgroup_limit = 2",
                                        "cgroup_linger = 2",
                                        "cgroups = /a",
                                        "cgroups = /A",
                                        "cgroups = /a /b",
                                        "multiplex = 0",
                                        "domain = user",
                                        "cpus = 1",
                                        "engine = perf",
                                        "enable = cycles",
                                        "enable = cycles:h",
                                        "enable = cycles:H",
                                        "enable = cycles:uH",
                                        "enable = cycles:uh",
                                        "enable = cpu/event=1/h",
                                        "enable = cpu/event=1/H",
                                        "enable = a b",
                                        "enable = {a,b}",
                                        "enable = {a,b}:h",
                                        "enable = {a,b}:H",
                                        "enable = {ab}",
                                        "enable = topdown.slots",
                                        "enable = papi.topdown.slots",
                                        "enable = a@1,2",
                                        "enable = a@12"};

    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        for (size_t j = 0; j < i; j++)
            if (digest_of(files[i]) == digest_of(files[j]))
                fail_msg("\"%s\" passes for \"%s\"", files[i], files[j]);
}

TEST(layout_order_and_letter_case_do_not_count)
{
    assert_int_equal(digest_of("enable = {cycles,l2:hit}:uH cpu/event=1,umask=2/\n"
                               "cgroups = services /a"),
                     digest_of("cgroups = /a/\ncgroups = Services,/a\n"
                               "enable = CPU/event=1, umask=2/, { Cycles, L2:HIT }:UH"));
}

RUN(CASE(defaults_of_newer_keys_leave_the_first_releases_digest_alone), CASE(every_value_counts),
    CASE(layout_order_and_letter_case_do_not_count))
