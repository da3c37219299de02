// SPDX-License-Identifier: GPL-2.0-or-later
// What to say about a name that nothing knows.
#pragma once

#include "base/text.h"

// Both add the cause, with the nearest known name, and return -ENOENT.
int spelling_unknown_event(const char *name, struct text *why);
int spelling_unknown_topic(const char *name, struct text *why);
