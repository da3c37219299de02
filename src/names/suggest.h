// SPDX-License-Identifier: GPL-2.0-or-later
// What to say about a name that nothing knows.
#pragma once

#include "base/text.h"
#include "host/machine.h"

// Both add the cause, with the nearest known name, and return -ENOENT.
int suggest_unknown_event(const struct machine *machine, const char *name, struct text *why);
int suggest_unknown_named_set(const char *name, struct text *why);
// Adds why the vendor's names are not known here, if they are not.
void suggest_explain_lack(const struct machine *machine, struct text *why);
// Returns -ENODEV, or -EPERM for a PMU that is there but does not count.
int suggest_unknown_pmu(const struct machine *machine, const char *name, struct text *why);
