// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/choice.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "engine/packing.h"
#include "engine/syscall.h"
#include "engine/trial.h"

void choice_forget(struct memo *memo)
{
    free(memo->request.definitions);
    free(memo->plan);
    memo->request.definitions = NULL;
    memo->plan = NULL;
}

static bool remembers(const struct memo *memo, const struct request *request)
{
    return memo->request.definitions && memo->request.count == request->count &&
           memo->request.domain == request->domain &&
           memcmp(memo->request.definitions, request->definitions,
                  request->count * sizeof(struct definition *)) == 0;
}

int choice_fits(const struct request *request, struct memo *memo)
{
    if (remembers(memo, request))
        return memo->fits;
    int error = trial_together(request);
    if (error && !syscall_refused(error))
        return error;
    choice_forget(memo);
    memo->request = *request;
    memo->request.definitions =
        alloc_copy(request->definitions, request->count, sizeof(struct definition *));
    memo->fits = !error;
    return memo->fits;
}

// Without a plan, everything goes into one group, unless that is over the limit.
static int open_with(const struct engine *engine, const struct request *request,
                     const uint16_t *plan, size_t group_limit, struct meter **opened)
{
    bool anchored = engine == &perf_engine && !plan && !request_has_hardware(request);
    struct meter *meter =
        anchored ? meter_create_anchored(request, NULL) : meter_create(request, plan);
    bool too_large = !plan && group_limit && meter->groups[0].hardware > group_limit;

    meter->engine = engine;
    int error = too_large ? -ENOSPC : engine->open(meter);
    if (error)
        meter_destroy(meter);
    else
        *opened = meter;
    return error;
}

void choice_close(struct meter *meter)
{
    meter->engine->close(meter);
    meter_destroy(meter);
}

// Pinning a group for an instant shows whether it fits beside what others hold for good, such as
// the NMI watchdog. The kernel would accept it either way, and never run it.
static int runs_now(const struct request *request, void *group_limit)
{
    struct meter *meter = NULL;
    int error = open_with(&perf_engine, request, NULL, *(size_t *)group_limit, &meter);

    if (error)
        return syscall_refused(error) ? 0 : error;
    choice_close(meter);
    return 1;
}

static int open_rotating(const struct request *request, size_t group_limit, struct memo *memo,
                         struct meter **opened)
{
    if (!memo->plan || memo->group_limit != group_limit) {
        memo->plan = alloc_resize(memo->plan, request->count, sizeof *memo->plan);
        memo->group_limit = group_limit;
        int error = packing_plan(request, memo->plan, runs_now, &group_limit);
        if (error) {
            choice_forget(memo);
            return error;
        }
    }
    return open_with(&perf_engine, request, memo->plan, 0, opened);
}

static bool papi_knows_all(const struct request *request)
{
    for (size_t i = 0; i < request->count; i++)
        if (!papi_engine_knows(request->definitions[i]))
            return false;
    return true;
}

struct meter *choice_take_over(struct meter *old, const struct request *request,
                               const struct policy *policy)
{
    if (!old || !old->anchored || request_has_hardware(request) ||
        (policy->papi && papi_knows_all(request)))
        return NULL;
    struct meter *fresh = meter_create_anchored(request, old);
    fresh->engine = &perf_engine;
    if (perf_engine_take_over(old, fresh) == 0)
        return fresh;
    meter_destroy(fresh);
    return NULL;
}

int choice_open(const struct request *request, const struct policy *policy, struct memo *memo,
                struct meter **opened)
{
    int fits = choice_fits(request, memo), error = -ENOSPC;

    if (fits < 0)
        return fits;
    if (fits && policy->papi)
        error = open_with(&papi_engine, request, NULL, policy->group_limit, opened);
    if (!error || !policy->perf)
        return error;
    if (fits)
        error = open_with(&perf_engine, request, NULL, policy->group_limit, opened);
    if (!syscall_refused(error) || !policy->multiplex)
        return error;
    return open_rotating(request, policy->group_limit, memo, opened);
}
