// SPDX-License-Identifier: GPL-2.0-or-later
// The one interface of the two engines.
#pragma once

#include "engine/meter.h"

// Errors are negative errno values. ENOSPC means that the counters cannot all run at once.
struct engine {
    const char *name;
    // Opens and starts every counter from 0. A failure leaves nothing open.
    int (*open)(struct meter *meter);
    // Brings the readings up to date. After a failure each group is still true to itself.
    int (*read)(struct meter *meter);
    // After a failed read, recovers what it can. The kernel dissolves the groups of a CPU that
    // goes offline, but each counter keeps its last value.
    void (*salvage)(struct meter *meter);
    void (*close)(struct meter *meter);
};

extern const struct engine papi_engine, perf_engine;

// Moves the running group of `old` to a meter that was anchored after it. `old` gets its last
// reading, and can then only be closed. A failure leaves it running, and `fresh` to be destroyed.
int perf_engine_take_over(struct meter *old, struct meter *fresh);

// Whether PAPI's event sets can count in `domain` here at all; if not, says why.
bool papi_engine_usable(enum domain domain, struct text *why);
// Whether libpapi knows all the natives by name.
bool papi_engine_knows(const struct definition *definition);
