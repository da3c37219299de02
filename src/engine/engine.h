// SPDX-License-Identifier: GPL-2.0-or-later
// The interface that the two engines implement: papi.c with PAPI event sets, and perf.c with
// perf_event_open. Errors are negative errno values.
#pragma once

#include "engine/meter.h"

struct engine {
    const char *name;
    // Whether it can count in `domain` on this machine at all; if not, says why.
    bool (*usable)(enum domain domain, struct text *why);
    // Whether this engine can open every native event of the definition.
    bool (*knows)(const struct definition *definition);

    // Opens the counters and starts them from 0. -ENOSPC means that others hold counters that are
    // needed. Past `deadline` it may stop with -ETIME, to be called again or closed. Any other
    // failure leaves nothing open.
    int (*open)(struct meter *meter, uint64_t deadline);
    // Brings the readings up to date. A group that cannot be read keeps its old ones. -ENOSPC means
    // that another pinned user has evicted the meter. -ENODEV means that its CPU has been offline:
    // the readings are then its last, and it never counts again.
    int (*read)(struct meter *meter);
    // Moves the running perf group of `old` to `fresh`, so that no count is missed. `fresh` comes
    // from meter_create_with_dummy(request, old). `old` gets its last readings, and can then only
    // be closed. A failure leaves it running. NULL in an engine that cannot do this.
    int (*hand_over)(struct meter *old, struct meter *fresh);
    void (*close)(struct meter *meter);
};

extern const struct engine papi_engine, perf_engine;
