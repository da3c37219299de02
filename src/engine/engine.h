// SPDX-License-Identifier: GPL-2.0-or-later
// The one interface of the two engines. Errors are negative errno values.
#pragma once

#include "engine/meter.h"

struct engine {
    const char *name;
    // Whether it can count in `domain` on this machine at all; if not, says why.
    bool (*usable)(enum domain domain, struct text *why);
    // Whether it can name every native of the definition to the kernel.
    bool (*knows)(const struct definition *definition);

    // Opens the counters and starts them from 0. -ENOSPC means that others hold counters that are
    // needed. Past `deadline` it may stop with -ETIME, to be called again or closed. Any other
    // failure leaves nothing open.
    int (*open)(struct meter *meter, uint64_t deadline);
    // Brings the readings up to date. A group that cannot be read keeps its old ones. -ENOSPC means
    // that another pinned user has evicted the meter. -ENODEV means that its CPU has been offline:
    // the readings are then its last, and it never counts again.
    int (*read)(struct meter *meter);
    // Hands the running group of `old` over to `fresh`, which was anchored after it, so that no
    // count is missed. `old` gets its last readings, and can then only be closed. A failure leaves
    // it running. NULL in an engine that anchors no meter.
    int (*hand_over)(struct meter *old, struct meter *fresh);
    void (*close)(struct meter *meter);
};

extern const struct engine papi_engine, perf_engine;
