// SPDX-License-Identifier: GPL-2.0-or-later
// Noticing a PMU that runs and counts nothing, as a hypervisor's does for events that it forbids.
#pragma once

#include "counting/counting.h"

// Whether the event's zero cannot be true: it counts cycles or instructions with kernel mode, and
// has stayed at 0 on every CPU for a second. Such an event has no value.
bool silence_is_wrong(const struct counting *counting, struct event *event);
// Whether a hardware event has stayed at 0 everywhere for ten seconds, which may be true.
bool silence_is_long(const struct counting *counting, struct event *event);
