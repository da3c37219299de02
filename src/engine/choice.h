// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses how a CPU counts: a PAPI event set, else one pinned perf group, else rotating groups.
#pragma once

#include "engine/engine.h"

struct policy {
    bool papi, perf; // which engines may be tried
    bool multiplex;
    size_t group_limit; // the most hardware counters in a group; 0 for as many as fit
};

// What was learnt about the last request, which the next CPU's is likely to repeat. Zeroed, it
// holds nothing. It must be forgotten before any of the request's definitions is freed.
struct memo {
    struct request request;
    size_t group_limit;
    bool fits;
    uint16_t *plan; // NULL until one was needed
};

int choice_open(const struct request *request, const struct policy *policy, struct memo *memo,
                struct meter **opened);
// A meter that goes on from `old` without a gap, as kernel events in the perf engine can; `old`
// then has its last reading, and remains to be closed. NULL leaves `old` as it was.
struct meter *choice_take_over(struct meter *old, const struct request *request,
                               const struct policy *policy);
void choice_close(struct meter *meter);
// 1 if an idle PMU could count the request at once, 0 if not, or an error.
int choice_fits(const struct request *request, struct memo *memo);
void choice_forget(struct memo *memo);
