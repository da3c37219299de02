// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the installed perf(1), without privileges, to list its event names or to encode one.
#pragma once

#include "base/text.h"
#include "host/processor.h"
#include "names/encoding.h"

// Gets the output of `perf list` as JSON, which perf has from 6.2 on, and as text if that may have
// more. Either may stay empty. Fails as child_output.
int perf_run_list(const struct processor *processor, struct text *json, struct text *text);
// The same for its metrics. The text is used only if perf has no JSON.
int perf_run_list_metrics(const struct processor *processor, struct text *json, struct text *text);
// Gets the three config words that `perf stat -e EVENT` passes to the kernel. The kernel need not
// accept the event. Fails with -EIO if perf does not print them, and otherwise as child_output.
int perf_run_encode(const struct processor *processor, const char *event,
                    struct encoding *encoding);
