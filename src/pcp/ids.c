// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcp/ids.h"

#include "base/search_tree.h"
#include "base/word.h"

enum { NO_ID = -1 };

// Archives hold these values.
static int hash_of(const char *name, unsigned attempt)
{
    uint64_t hash = word_hash(name, strlen(name)) + attempt * UINT64_C(0x9e3779b97f4a7c15);

    return (int)((hash ^ hash >> 32) & INT32_MAX);
}

static int compare_ids(const void *a, const void *b)
{
    return ((const pmdaInstid *)a)->i_inst - ((const pmdaInstid *)b)->i_inst;
}

static const pmdaInstid *holder_of(void *const *taken, int id)
{
    return search_tree_find(taken, &(pmdaInstid){id, NULL}, compare_ids);
}

static int earlier_id(void *const *taken, const char *name, unsigned rehashes)
{
    for (unsigned attempt = 0; attempt <= rehashes; attempt++) {
        const pmdaInstid *holder = holder_of(taken, hash_of(name, attempt));

        if (holder && strcmp(holder->i_name, name) == 0)
            return holder->i_inst;
    }
    return NO_ID;
}

static void give_free_id(void **taken, pmdaInstid *instance, unsigned *rehashes)
{
    unsigned attempt = 0;

    while (holder_of(taken, instance->i_inst = hash_of(instance->i_name, attempt)))
        attempt++;
    search_tree_add(taken, instance, compare_ids);
    if (attempt > *rehashes)
        *rehashes = attempt;
}

static void leave(__attribute__((unused)) void *member)
{
}

void ids_assign(pmdaIndom *indom, const pmdaIndom *before, unsigned *rehashes)
{
    void *taken = NULL;

    for (int i = 0; i < before->it_numinst; i++)
        search_tree_add(&taken, &before->it_set[i], compare_ids);
    for (int i = 0; i < indom->it_numinst; i++) {
        pmdaInstid *instance = &indom->it_set[i];

        instance->i_inst = earlier_id(&taken, instance->i_name, *rehashes);
        if (instance->i_inst == NO_ID)
            give_free_id(&taken, instance, rehashes);
    }
    tdestroy(taken, leave);
}
