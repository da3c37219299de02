// SPDX-License-Identifier: GPL-2.0-or-later
// Reading papi.conf. A bad line is reported and skipped, and the others still apply. The exception
// is the limit on CPUs: if it may have been lost, no CPU is allowed.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cpuset.h"
#include "config/settings.h"

enum { CGROUP_LIMIT_DEFAULT = 1024, CGROUP_LIMIT_MAX = 16384, CGROUP_LINGER_DEFAULT = 300 };

struct config_line {
    unsigned number; // 0 stands for the whole file
    char *text;
};

struct config {
    struct config_line *selections; // the values of `enable`
    size_t selection_count;
    struct config_line *cgroups; // the values of `cgroups`
    size_t cgroup_count;
    uint32_t cgroup_limit;
    uint32_t cgroup_linger; // seconds
    uint32_t min_interval;  // milliseconds
    bool min_interval_set;
    bool multiplex, guests;
    enum domain domain;
    enum engine_choice engine;
    bool has_cpus;
    struct cpuset cpus;

    struct config_line *problems;
    size_t problem_count;
    bool unreadable; // the file exists, but none of it applies
    bool closed;     // the file or a `cpus` line cannot be read; `cpus` is then empty
    uint64_t stamp;  // the file's file_stamp when it was read
};

void config_parse(struct config *config, const char *bytes, size_t length);
// A missing file gives the defaults.
void config_load(struct config *config, const char *path);
// Adds a problem that only a higher layer can see.
void config_report(struct config *config, unsigned number, const char *problem);
// Says where `line` is, as the start of a message.
void config_locate(unsigned line, struct text *out);
void config_free(struct config *config);
