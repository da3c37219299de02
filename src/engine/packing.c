// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/packing.h"

#include <stdlib.h>

#include "base/alloc.h"

// A group that has turned this many single events down is taken to be full. Without such a limit
// the trials would grow with the square of the selection.
enum { REFUSALS_MAX = 4, UNPLACED = UINT16_MAX };

struct packing {
    const struct request *request;
    uint16_t *plan;
    size_t group_count;
    unsigned *refusals;   // of each group
    struct request trial; // one group's members, and a candidate
    packing_oracle *fits;
    void *context;
};

static void gather(struct packing *packing, size_t group)
{
    packing->trial.count = 0;
    for (size_t i = 0; i < packing->request->count; i++)
        if (packing->plan[i] == group)
            packing->trial.definitions[packing->trial.count++] = packing->request->definitions[i];
}

static bool holds(const struct request *members, const struct native *native)
{
    for (size_t i = 0; i < members->count; i++)
        for (size_t term = 0; term < members->definitions[i]->formula.terms; term++)
            if (encoding_equal(&members->definitions[i]->natives[term].encoding, &native->encoding))
                return true;
    return false;
}

static size_t natives_lacking(const struct request *members, const struct definition *definition)
{
    size_t lacking = 0;

    for (size_t term = 0; term < definition->formula.terms; term++)
        lacking += !holds(members, &definition->natives[term]);
    return lacking;
}

// Offers the definition to a group, if that lacks just `lacking` of its natives.
static int offer(struct packing *packing, size_t group, const struct definition *definition,
                 size_t lacking)
{
    gather(packing, group);
    if (natives_lacking(&packing->trial, definition) != lacking)
        return 0;
    if (!lacking)
        return 1;
    if (packing->refusals[group] >= REFUSALS_MAX)
        return 0;
    packing->trial.definitions[packing->trial.count++] = definition;
    int fits = packing->fits(&packing->trial, packing->context);
    packing->refusals[group] += !fits && lacking == 1;
    return fits;
}

// Prefers the group that already has most of the definition's natives.
static int place(struct packing *packing, size_t index)
{
    const struct definition *definition = packing->request->definitions[index];

    for (size_t lacking = 0; lacking <= definition->formula.terms; lacking++)
        for (size_t group = 0; group < packing->group_count; group++) {
            int taken = offer(packing, group, definition, lacking);

            if (taken) {
                packing->plan[index] = (uint16_t)group;
                return taken < 0 ? taken : 0;
            }
        }
    packing->plan[index] = (uint16_t)packing->group_count++;
    return 0;
}

int packing_plan(const struct request *request, uint16_t *plan, packing_oracle *fits, void *context)
{
    unsigned *refusals = alloc_zeroed(request->count, sizeof *refusals);
    struct packing packing = {request, plan, 0, refusals, *request, fits, context};
    int error = 0;

    packing.trial.definitions = alloc_zeroed(request->count, sizeof(struct definition *));
    for (size_t i = 0; i < request->count; i++)
        plan[i] = UNPLACED;
    // The largest first, so that the small ones fill the gaps.
    for (size_t terms = TERMS_MAX; terms > 0; terms--)
        for (size_t i = 0; !error && i < request->count; i++)
            if (request->definitions[i]->hardware &&
                request->definitions[i]->formula.terms == terms)
                error = place(&packing, i);
    for (size_t i = 0; i < request->count; i++)
        if (plan[i] == UNPLACED)
            plan[i] = (uint16_t)packing.group_count;
    free(packing.trial.definitions);
    free(refusals);
    return error;
}
