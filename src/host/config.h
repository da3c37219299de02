// SPDX-License-Identifier: GPL-2.0-or-later
// papi.conf. A bad line is reported and skipped; the others still apply.
#pragma once

#include <stdbool.h>

#include "base/cpuset.h"
#include "host/settings.h"

struct config_line {
    unsigned number;
    char *text;
};

struct config {
    struct config_line *selections; // the values of `enable`
    size_t selection_count;
    bool multiplex;
    enum domain domain;
    enum engine_choice engine;
    bool has_cpus;
    struct cpuset cpus;

    struct config_line *problems; // number 0 stands for the whole file
    size_t problem_count;
    bool unreadable; // the file exists, but none of it applies
};

void config_parse(struct config *config, const char *bytes, size_t length);
// A missing file gives the defaults.
void config_load(struct config *config, const char *path);
// Says where `line` is, as the start of a message.
void config_locate(unsigned line, struct text *out);
void config_free(struct config *config);
