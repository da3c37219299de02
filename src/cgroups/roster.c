// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroups/roster.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/search_tree.h"
#include "base/word.h"
#include "cgroups/names.h"

// These compare pointers to a field, so that a search needs no whole cgroup for its key.
static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static struct cgroup *holder_of(void *field, size_t offset)
{
    return field ? (struct cgroup *)((char *)field - offset) : NULL;
}

// The kernel's ids rise in even steps, so they are scrambled first.
static struct bucket *bucket_of(const struct roster *roster, uint64_t id)
{
    return &roster->by_id[(uint32_t)(id * UINT64_C(0x9e3779b97f4a7c15) >> 32) % roster->limit];
}

struct cgroup *roster_find(const struct roster *roster, uint64_t id)
{
    struct cgroup *cgroup = LIST_FIRST(bucket_of(roster, id));

    while (cgroup && cgroup->id != id)
        cgroup = LIST_NEXT(cgroup, in_bucket);
    return cgroup;
}

void roster_open(struct roster *roster, unsigned limit)
{
    *roster = (struct roster){.limit = limit, .revision = roster->revision};
    roster->seats = alloc_zeroed(limit, sizeof(struct cgroup *));
    roster->by_id = alloc_zeroed(limit, sizeof *roster->by_id);
    TAILQ_INIT(&roster->ended);
}

void roster_close(struct roster *roster)
{
    for (unsigned seat = 0; seat < roster->seats_used; seat++)
        if (roster->seats[seat])
            roster_remove(roster, roster->seats[seat]);
    free(roster->seats);
    free(roster->by_id);
    *roster = (struct roster){.revision = roster->revision};
}

// `a b` and `a\x20b` are two directories with one name. The later gets a mark of its path.
static char *unique_name(const struct roster *roster, const char *path)
{
    char *name = cgroup_name_of(path);

    while (search_tree_find(&roster->by_name, &name, compare_strings)) {
        struct text marked = {0};

        text_add(&marked, "%s~%08" PRIx32, name, (uint32_t)word_hash(path, strlen(path)));
        free(name);
        name = text_take(&marked);
    }
    return name;
}

static struct cgroup *seat_new(struct roster *roster, const char *path)
{
    struct cgroup *cgroup = alloc_zeroed(1, sizeof *cgroup);

    assert(roster->count < roster->limit);
    while (roster->seats[roster->first_free])
        roster->first_free++;
    cgroup->seat = roster->first_free;
    cgroup->is_new = true;
    cgroup->path = alloc_string(path);
    cgroup->name = unique_name(roster, path);
    search_tree_add(&roster->by_path, &cgroup->path, compare_strings);
    search_tree_add(&roster->by_name, &cgroup->name, compare_strings);
    roster->seats[cgroup->seat] = cgroup;
    if (cgroup->seat == roster->seats_used)
        roster->seats_used++;
    roster->count++;
    roster->revision++;
    return cgroup;
}

struct cgroup *roster_admit(struct roster *roster, const char *path, uint64_t id)
{
    struct cgroup *cgroup = holder_of(search_tree_find(&roster->by_path, &path, compare_strings),
                                      offsetof(struct cgroup, path));
    const struct cgroup *same_id = roster_find(roster, id);

    // A bind mount can show one cgroup under two paths.
    if (same_id && same_id != cgroup)
        return NULL;
    if (cgroup) {
        assert(cgroup->ended_at);
        TAILQ_REMOVE(&roster->ended, cgroup, lingering);
        LIST_REMOVE(cgroup, in_bucket);
    } else {
        if (roster->count == roster->limit && !TAILQ_EMPTY(&roster->ended))
            roster_remove(roster, TAILQ_FIRST(&roster->ended));
        if (roster->count == roster->limit)
            return NULL;
        cgroup = seat_new(roster, path);
    }
    cgroup->id = id;
    cgroup->ended_at = 0;
    LIST_INSERT_HEAD(bucket_of(roster, id), cgroup, in_bucket);
    return cgroup;
}

// It keeps its id, because its last task may yet be charged for its last moments.
void roster_end(struct roster *roster, struct cgroup *cgroup)
{
    assert(!cgroup->ended_at);
    cgroup->ended_at = clock_now();
    TAILQ_INSERT_TAIL(&roster->ended, cgroup, lingering);
}

void roster_remove(struct roster *roster, struct cgroup *cgroup)
{
    if (cgroup->ended_at)
        TAILQ_REMOVE(&roster->ended, cgroup, lingering);
    LIST_REMOVE(cgroup, in_bucket);
    search_tree_remove(&roster->by_path, &cgroup->path, compare_strings);
    search_tree_remove(&roster->by_name, &cgroup->name, compare_strings);
    roster->seats[cgroup->seat] = NULL;
    if (cgroup->seat < roster->first_free)
        roster->first_free = cgroup->seat;
    roster->count--;
    roster->revision++;
    free(cgroup->path);
    free(cgroup->name);
    free(cgroup);
}

void roster_expire(struct roster *roster, uint64_t linger)
{
    struct cgroup *oldest = TAILQ_FIRST(&roster->ended);

    while (oldest && clock_now() - oldest->ended_at >= linger) {
        struct cgroup *next = TAILQ_NEXT(oldest, lingering);

        roster_remove(roster, oldest);
        oldest = next;
    }
}
