// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses how a request is counted: by a PAPI event set, else one pinned perf group, else groups
// that take turns.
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

// What was learnt about the last request, which the next CPU's is likely to repeat. Zeroed, it
// holds nothing. It must be forgotten before any of the request's definitions is freed.
struct packing_cache {
    struct request request;
    bool fits; // whether an idle PMU could count it at once
    bool slow; // whether the kernel took long to say so

    size_t group_limit;           // that the rest was found under
    uint16_t *layout;             // NULL until one is complete
    struct blocked_group blocked; // of that layout

    // How far it had come when the deadline passed.
    struct text answers; // of the kernel to packing's trials, as 'y' and 'n'
    struct meter *partial;
};

// Fails with -ETIME past the deadline, and goes on from there when called again with that memo.
// -E2BIG means that the request needs turns, which the policy forbids.
int engine_open(const struct request *request, const struct policy *policy,
                struct packing_cache *cache, struct meter **opened);
// A meter that goes on from `old` without a gap, as kernel events in the perf engine can; `old`
// then has its last readings, and remains to be closed. NULL leaves `old` as it was.
struct meter *engine_take_over(struct meter *old, const struct request *request,
                               const struct policy *policy);
void engine_close(struct meter *meter);
// 1 if an idle PMU could count the request at once, 0 if not, or an error.
int engine_fits(const struct request *request, struct packing_cache *cache);
void packing_cache_clear(struct packing_cache *cache);
