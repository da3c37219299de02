// SPDX-License-Identifier: GPL-2.0-or-later
// Log lines for the layers that do not know PCP.
#pragma once

#include <syslog.h>

typedef void log_sink(int priority, const char *line);

// Lines are dropped until there is a sink.
void log_to(log_sink *sink);
void log_line(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));
