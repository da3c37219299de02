// SPDX-License-Identifier: GPL-2.0-or-later
// Parses papi.conf. A bad line is reported and skipped, and the other lines still apply.
//
// The exception is `cpus`, which keeps the agent off CPUs that must not be disturbed. If that line
// or the whole file cannot be read, no CPU is allowed.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cpuset.h"
#include "config/settings.h"

// The value on one line, or the message about a bad line.
struct config_line {
    unsigned number; // 0 if it is about the whole file, or was kept from before a reload
    enum key key;    // the key that the line names or misspells; KEY_COUNT if there is none
    char *text;
};

struct config_lines {
    struct config_line *lines;
    size_t count;
};

struct config {
    struct settings settings;
    struct config_lines enable, cgroups, metrics; // these keys may be repeated
    bool has_cpus;                                // if not, all CPUs are allowed
    struct cpuset cpus;

    struct config_lines problems;
    bool bad[KEY_COUNT];  // keys that have a bad line; all of them if the file is unreadable
    bool kept[KEY_COUNT]; // keys that a reload has left at their previous values
    bool unreadable;      // the file exists, but none of it could be read
    uint64_t stamp;       // file_stamp of the file when it was read
};

void config_parse(struct config *config, const char *bytes, size_t length);
// A missing file gives the defaults.
void config_load(struct config *config, const char *path);
void config_free(struct config *config);

// Whether no CPU is allowed because the `cpus` line, or the whole file, could not be read.
bool config_forbids_all_cpus(const struct config *config);
void config_add_line(struct config_lines *list, unsigned number, enum key key, const char *text);
// Records a bad line. Higher layers call it for values that only they can check.
void config_report(struct config *config, unsigned number, enum key key, const char *problem);
// Adds the whole message about a problem: its line, its cause, and what the agent does about it.
void config_explain(const struct config *config, const struct config_line *problem,
                    struct text *out);
// Starts a message about a line.
void config_locate(unsigned line, struct text *out);
