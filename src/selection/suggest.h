// SPDX-License-Identifier: GPL-2.0-or-later
// What to say about a name that nothing knows.
#pragma once

#include "base/text.h"
#include "host/machine.h"

// Both add the cause, with the nearest known name, and return -ENOENT.
int suggest_unknown_event(const struct machine *machine, const char *name, struct text *why);
int suggest_unknown_named_set(const char *name, struct text *why);
