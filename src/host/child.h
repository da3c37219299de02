// SPDX-License-Identifier: GPL-2.0-or-later
// Runs another program for what it prints.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/text.h"

// Finds argv[0] in PATH, and gives it this process's environment but none of its descriptors or
// privileges. Fails with -ENOENT if it cannot be started, with -ETIME after `nanoseconds`, with
// -EFBIG past `limit` bytes, and with -EIO if it ends badly. `stream` is the one to capture:
// STDOUT_FILENO or STDERR_FILENO.
int child_output(const char *const *argv, int stream, uint64_t nanoseconds, size_t limit,
                 struct text *output);

// A program that runs in the background. Zeroed, there is none.
struct child {
    pid_t pid;
    int pipe;
    uint64_t deadline; // by clock_now
    struct text output;
};

// Starts it as child_output does, but does not wait.
int child_start(struct child *child, const char *const *argv, int stream, uint64_t nanoseconds);
// Takes what it has printed, without waiting. Once it has ended, or been killed for taking too
// long, this returns true and `pid` is 0. The caller then frees `output`.
bool child_has_finished(struct child *child);
// Kills it, if there is one.
void child_abandon(struct child *child);
