// SPDX-License-Identifier: GPL-2.0-or-later
// Logging to something that must not be replaced by a plain file: a terminal, /dev/null, a FIFO, or
// a symbolic link such as /dev/stderr.
#pragma once

#include <stdbool.h>

// Whether the path is free, a plain file, or another user's symbolic link. The log's directory
// belongs to user pcp, who could otherwise make root write to any file.
bool log_file_is_replaceable(const char *path);
// Sends standard error there. If that fails, it says why and leaves standard error as it is.
void log_file_append_to(const char *path);
