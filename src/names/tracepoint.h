// SPDX-License-Identifier: GPL-2.0-or-later
// Tracepoints by name, as in sched:sched_switch. Their ids change at every boot.
#pragma once

#include "names/native.h"

typedef void tracepoint_visitor(const char *name, void *context);

// Only root may read the ids, so call this before giving up root. It returns at once.
void tracepoint_begin_reading(void);
void tracepoint_close(void);

// Returns 1, and the native. Fails with -ENOENT, and nothing in `why`, if the name
// is no tracepoint's.
int tracepoint_resolve(const char *name, struct native *native, struct text *why);
// If the name looks like a tracepoint's, says why it is not known, and returns true.
bool tracepoint_explain_unknown(const char *name, struct text *why);
void tracepoint_walk(tracepoint_visitor *visit, void *context);
