// SPDX-License-Identifier: GPL-2.0-or-later
// Runs another program for what it prints.
#pragma once

#include <stdint.h>

#include "base/text.h"

// Finds argv[0] in PATH, and gives it this process's environment but none of its descriptors or
// privileges. Fails with -ENOENT if it cannot be started, with -ETIME after `nanoseconds`, with
// -EFBIG past `limit` bytes, and with -EIO if it ends badly.
int child_output(const char *const *argv, uint64_t nanoseconds, size_t limit, struct text *output);
