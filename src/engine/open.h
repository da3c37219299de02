// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses how a request is counted: by a PAPI event set if possible, otherwise by one pinned perf
// group, and otherwise by several multiplexed groups.
#pragma once

#include "engine/engine.h"
#include "engine/trial.h"

struct policy {
    bool papi, perf; // which engines may be tried
    bool multiplex;
    size_t group_limit; // the most hardware counters in a group; 0 for as many as fit
    uint64_t deadline;  // by clock_now
    struct reservation *reservation;
};

// The result of packing the last request into groups. The next CPU usually has the same request,
// and then needs no new trials. Zeroed, it is empty. Clear it before any of the request's
// definitions is freed.
struct packing_cache {
    struct request request;
    bool fits; // whether an idle PMU could count it at once
    bool slow; // whether that trial was slow, which rules out a PAPI event set

    size_t group_limit;           // the policy's, when the fields below were filled in
    uint16_t *layout;             // NULL until one is complete
    struct blocked_group blocked; // of that layout

    // Work that the deadline has interrupted, for the next call to go on with.
    struct text answers; // of the kernel to packing's trials, as 'y' and 'n'
    struct meter *partial;
};

// Fails with -ETIME past the deadline, and goes on from there when called again with the same
// cache. -E2BIG means that the request needs multiplexing, which the policy forbids.
int engine_open(const struct request *request, const struct policy *policy,
                struct packing_cache *cache, struct meter **opened);
// Tries to replace `old` without a gap in the counts, which the perf engine can do for kernel
// events. On success `old` has its last readings, and the caller closes it. NULL leaves `old` as it
// was.
struct meter *engine_take_over(struct meter *old, const struct request *request,
                               const struct policy *policy);
void engine_close(struct meter *meter);
// 1 if an idle PMU could count the request at once, 0 if not, or an error.
int engine_fits(const struct request *request, struct packing_cache *cache);
void packing_cache_clear(struct packing_cache *cache);
