// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/packing.h"

#include <stdlib.h>

#include "base/alloc.h"

// A group that has had no room for this many single events is taken to be full. Without such a
// limit the number of trials would grow with the square of the selection.
enum { REFUSALS_MAX = 4, UNPLACED = UINT16_MAX };

struct packing {
    struct request *request; // a copy, in which weak bundles may be split
    uint16_t *layout;
    size_t group_count;
    unsigned *refusals;   // of each group
    struct request trial; // one group's members, and a candidate
    packing_oracle *fits;
    void *context;
};

// The unit of packing is a "piece": one entry, together with the rest of its bundle.
static bool in_piece(const struct request *request, size_t piece, size_t entry)
{
    unsigned bundle = request->entries[piece].bundle;

    return entry == piece || (bundle && request->entries[entry].bundle == bundle);
}

// 0 for a piece that takes no counter.
static size_t size_of_piece(const struct request *request, size_t piece)
{
    size_t size = 0;

    for (size_t i = 0; i < request->count; i++)
        if (in_piece(request, piece, i) && request->entries[i].definition->hardware)
            size += request->entries[i].definition->formula.terms;
    return size;
}

// Fills the trial request with the group's members and the piece. Returns how many natives the
// piece adds to the group.
static size_t gather(struct packing *packing, size_t group, size_t piece)
{
    const struct request *request = packing->request;
    struct request *trial = &packing->trial;
    size_t added = 0;

    trial->count = 0;
    for (size_t i = 0; i < request->count; i++)
        if (packing->layout[i] == group)
            trial->entries[trial->count++] = request->entries[i];
    for (size_t i = piece; i < request->count; i++) {
        const struct definition *definition = request->entries[i].definition;

        if (!in_piece(request, piece, i))
            continue;
        for (size_t term = 0; definition->hardware && term < definition->formula.terms; term++)
            added += !request_find(trial, &definition->natives[term].encoding);
        trial->entries[trial->count++] = request->entries[i];
    }
    return added;
}

// Tries the piece in a group, but only if it would add exactly that many natives to it.
static int offer(struct packing *packing, size_t group, size_t piece, size_t added)
{
    if (gather(packing, group, piece) != added)
        return 0;
    if (!added)
        return 1;
    if (packing->refusals[group] >= REFUSALS_MAX)
        return 0;
    int fits = packing->fits(&packing->trial, packing->context);
    packing->refusals[group] += !fits && added == 1;
    return fits;
}

// Prefers the group that already has most of the piece's natives. Returns its number, or an error.
static int choose_group(struct packing *packing, size_t piece, size_t size)
{
    for (size_t added = 0; added <= size; added++)
        for (size_t group = 0; group < packing->group_count; group++) {
            int taken = offer(packing, group, piece, added);

            if (taken)
                return taken < 0 ? taken : (int)group;
        }
    return (int)packing->group_count++;
}

// The largest go first, so that the small ones fill the gaps. Returns `count` if none is left.
static size_t next_piece(const struct packing *packing, const size_t *sizes)
{
    size_t count = packing->request->count, best = count;

    for (size_t i = 0; i < count; i++)
        if (packing->layout[i] == UNPLACED && sizes[i] && (best == count || sizes[i] > sizes[best]))
            best = i;
    return best;
}

static int place_pieces(struct packing *packing, const size_t *sizes)
{
    const struct request *request = packing->request;

    for (size_t piece; (piece = next_piece(packing, sizes)) < request->count;) {
        int group = choose_group(packing, piece, sizes[piece]);

        if (group < 0)
            return group;
        for (size_t i = piece; i < request->count; i++)
            if (in_piece(request, piece, i))
                packing->layout[i] = (uint16_t)group;
    }
    return 0;
}

static bool starts_weak_bundle(const struct request *request, size_t entry)
{
    for (size_t i = 0; i < entry; i++)
        if (in_piece(request, entry, i))
            return false;
    return request->entries[entry].weak;
}

// Turns the entries of each weak bundle that does not fit by itself into pieces of their own.
static int split_weak_bundles(struct packing *packing)
{
    struct request *request = packing->request;

    for (size_t first = 0; first < request->count; first++) {
        int fits = starts_weak_bundle(request, first) && gather(packing, 0, first)
                       ? packing->fits(&packing->trial, packing->context)
                       : 1;

        if (fits < 0)
            return fits;
        for (size_t i = request->count; !fits && i-- > first;)
            if (in_piece(request, first, i))
                request->entries[i] = (struct entry){.definition = request->entries[i].definition};
    }
    return 0;
}

int packing_lay_out(const struct request *request, uint16_t *layout, packing_oracle *fits,
                    void *context)
{
    unsigned *refusals = alloc_zeroed(request->count, sizeof *refusals);
    size_t *sizes = alloc_zeroed(request->count, sizeof *sizes);
    struct request own = request_copy(request);
    struct packing packing = {&own, layout, 0, refusals, request_copy(request), fits, context};

    for (size_t i = 0; i < request->count; i++)
        layout[i] = UNPLACED;
    int error = split_weak_bundles(&packing);
    for (size_t i = 0; i < request->count; i++)
        sizes[i] = size_of_piece(&own, i);
    if (!error)
        error = place_pieces(&packing, sizes);
    for (size_t i = 0; i < request->count; i++)
        if (layout[i] == UNPLACED)
            layout[i] = (uint16_t)packing.group_count;
    free(packing.trial.entries);
    free(own.entries);
    free(sizes);
    free(refusals);
    return error;
}
