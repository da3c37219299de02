// SPDX-License-Identifier: GPL-2.0-or-later
// The C library's search trees, whose cost no user's choice of names can raise. NULL is empty.
#pragma once

#include <search.h>
#include <stdlib.h>

typedef int search_tree_order(const void *a, const void *b);

// The member that is equal to `key`, or NULL.
static inline void *search_tree_find(void *const *tree, const void *key, search_tree_order *order)
{
    void **found = tfind(key, tree, order);

    return found ? *found : NULL;
}

// No member may be equal to it.
static inline void search_tree_add(void **tree, const void *member, search_tree_order *order)
{
    const void **added = tsearch(member, tree, order);

    if (!added || *added != member)
        abort();
}

static inline void search_tree_remove(void **tree, const void *member, search_tree_order *order)
{
    tdelete(member, tree, order);
}
