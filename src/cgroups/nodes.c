// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroups/nodes.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/inotify.h>

#include "base/alloc.h"
#include "base/search_tree.h"
#include "cgroups/names.h"

static int compare_leaves(const void *a, const void *b)
{
    const struct node *left = a, *right = b;

    if (left->parent != right->parent)
        return (uintptr_t)left->parent < (uintptr_t)right->parent ? -1 : 1;
    return strcmp(left->leaf, right->leaf);
}

static int compare_watches(const void *a, const void *b)
{
    return ((const struct node *)a)->watch - ((const struct node *)b)->watch;
}

// Fills in the nodes from the root down to this one, and returns how many they are.
static size_t trace(const struct node *node, const struct node *line[DEPTH_MAX + 1])
{
    size_t count = 0;

    for (const struct node *above = node; above; above = above->parent)
        count++;
    assert(count <= DEPTH_MAX + 1);
    for (size_t i = count; i--; node = node->parent)
        line[i] = node;
    return count;
}

static char *path_of(const char *prefix, const struct node *node, const char *leaf)
{
    const struct node *line[DEPTH_MAX + 1];
    size_t count = trace(node, line);
    struct text path = {0};

    text_add(&path, "%s", prefix);
    for (size_t i = 1; i < count; i++)
        text_add(&path, "/%s", line[i]->leaf);
    if (leaf || count == 1)
        text_add(&path, "/%s", leaf ? leaf : "");
    return text_take(&path);
}

char *nodes_location(const struct nodes *nodes, const struct node *node, const char *leaf)
{
    return path_of(nodes->mount, node, leaf);
}

static struct verdict judge(const struct nodes *nodes, const char *path)
{
    char *name = cgroup_name_of(path);
    struct verdict verdict = patterns_judge(nodes->patterns, name);

    free(name);
    return verdict;
}

// Keeps a flag, and the number of nodes that have it, in step.
static void set_flag(bool *flag, unsigned *count, bool value)
{
    *count = *count - *flag + value;
    *flag = value;
}

void nodes_enqueue(struct nodes *nodes, struct node *node)
{
    if (!node->queued)
        TAILQ_INSERT_TAIL(&nodes->queue, node, queue);
    node->queued = true;
}

static void unqueue(struct nodes *nodes, struct node *node)
{
    if (node->queued)
        TAILQ_REMOVE(&nodes->queue, node, queue);
    node->queued = false;
}

struct node *nodes_dequeue(struct nodes *nodes)
{
    struct node *node = TAILQ_FIRST(&nodes->queue);

    if (node)
        unqueue(nodes, node);
    return node;
}

struct node *nodes_watching(const struct nodes *nodes, int watch)
{
    return search_tree_find(&nodes->by_watch, &(struct node){.watch = watch}, compare_watches);
}

// A directory that is gone hides nothing, and its parent's event will follow.
void nodes_note_access(struct nodes *nodes, struct node *node, int error)
{
    set_flag(&node->hidden, &nodes->hidden, error && error != ENOENT && error != ENODEV);
    if (node->hidden)
        nodes->hidden_error = error;
}

// The listing comes after the watch, so that no directory can slip in between.
static void watch(struct nodes *nodes, struct node *node)
{
    char *location = nodes_location(nodes, node, NULL);
    int added = inotify_add_watch(nodes->inotify, location, IN_CREATE | IN_DELETE | IN_ONLYDIR);
    int error = added < 0 ? errno : nodes_watching(nodes, added) ? ELOOP : 0;

    free(location);
    nodes_note_access(nodes, node, error);
    if (error)
        return;
    node->watch = added;
    search_tree_add(&nodes->by_watch, node, compare_watches);
    nodes_enqueue(nodes, node);
}

static void unwatch(struct nodes *nodes, struct node *node)
{
    set_flag(&node->hidden, &nodes->hidden, false);
    unqueue(nodes, node);
    if (nodes->listed == node)
        nodes->listed = NULL;
    if (!node->watch)
        return;
    inotify_rm_watch(nodes->inotify, node->watch);
    search_tree_remove(&nodes->by_watch, node, compare_watches);
    node->watch = 0;
}

static void admit(struct nodes *nodes, struct node *node, const char *path)
{
    const struct node *line[DEPTH_MAX + 1];
    uint64_t lineage[DEPTH_MAX + 1] = {0};

    node->cgroup = roster_admit(nodes->rows->roster, path, node->id);
    set_flag(&node->left_out, &nodes->left_out, !node->cgroup);
    if (!node->cgroup)
        return;
    for (size_t i = trace(node, line); i--;)
        lineage[i] = line[i]->id;
    node->row = rows_take(nodes->rows, lineage);
}

static void publish(const struct nodes *nodes, const struct node *node)
{
    struct tag tag = {node->row, node->watch != 0};

    program_put(nodes->rows->program, MAP_TAGS, &node->id, &tag);
}

static void remove_childless(struct nodes *nodes, struct node *node)
{
    program_delete(nodes->rows->program, MAP_TAGS, &node->id);
    if (node->cgroup) {
        rows_release(nodes->rows, node->row);
        roster_end(nodes->rows->roster, node->cgroup);
    }
    set_flag(&node->left_out, &nodes->left_out, false);
    unwatch(nodes, node);
    search_tree_remove(&nodes->by_leaf, node, compare_leaves);
    if (node->parent)
        LIST_REMOVE(node, siblings);
    nodes->count--;
    free(node->leaf);
    free(node);
}

static void remove_children(struct nodes *nodes, struct node *top)
{
    for (struct node *node = top; node != top || !LIST_EMPTY(&top->children);) {
        struct node *parent = node->parent, *child = LIST_FIRST(&node->children);

        if (!child)
            remove_childless(nodes, node);
        node = child ? child : parent;
    }
}

void nodes_remove(struct nodes *nodes, struct node *node)
{
    remove_children(nodes, node);
    remove_childless(nodes, node);
}

static void dismiss(struct nodes *nodes, struct node *node)
{
    unsigned row = node->row;

    node->row = ROW_NONE;
    publish(nodes, node);
    rows_release(nodes->rows, row);
    roster_remove(nodes->rows->roster, node->cgroup);
    node->cgroup = NULL;
}

static void conform(struct nodes *nodes, struct node *node, const char *path,
                    struct verdict verdict)
{
    if (verdict.matches && !node->cgroup)
        admit(nodes, node, path);
    if (verdict.leads_on && !node->watch)
        watch(nodes, node);
    if (!verdict.leads_on) {
        unwatch(nodes, node);
        remove_children(nodes, node);
    }
    publish(nodes, node);
}

static void review(struct nodes *nodes, struct node *node, bool admits)
{
    char *path = path_of("", node, NULL);
    struct verdict verdict = judge(nodes, path);

    if (!verdict.matches && node->cgroup)
        dismiss(nodes, node);
    set_flag(&node->left_out, &nodes->left_out, false);
    if (admits)
        conform(nodes, node, path, verdict);
    free(path);
}

// Seats are freed first, so that the limit holds for the new patterns alone.
void nodes_review(struct nodes *nodes)
{
    for (struct node *node = nodes->root; node; node = nodes_next(node))
        review(nodes, node, false);
    for (struct node *node = nodes->root; node; node = nodes_next(node))
        review(nodes, node, true);
}

static struct node *create(struct nodes *nodes, struct node *parent, const char *leaf, uint64_t id)
{
    struct node *node = alloc_zeroed(1, sizeof *node);

    *node = (struct node){.parent = parent, .leaf = alloc_string(leaf), .id = id, .seen = true};
    if (parent)
        LIST_INSERT_HEAD(&parent->children, node, siblings);
    search_tree_add(&nodes->by_leaf, node, compare_leaves);
    nodes->count++;
    return node;
}

unsigned nodes_room(unsigned limit)
{
    return 2 * limit + 1024;
}

// Whether the nodes that have no seat take less than that share of the room for such.
static bool is_below(const struct nodes *nodes, unsigned percent)
{
    return 100 * (nodes->count - nodes->rows->taken) <
           percent * (nodes->room - nodes->rows->roster->limit);
}

// Any user can make directories by the thousand. A node is kept free for every free seat, and
// those that only spare the program a claim get no more than half of the rest.
static bool has_room(const struct nodes *nodes, struct verdict verdict)
{
    if (verdict.matches && nodes->rows->taken < nodes->rows->roster->limit)
        return nodes->count < nodes->room;
    return is_below(nodes, verdict.matches || verdict.leads_on ? 100 : 50);
}

bool nodes_have_room_again(const struct nodes *nodes)
{
    return is_below(nodes, 75);
}

static void add(struct nodes *nodes, struct node *parent, const char *leaf, uint64_t id)
{
    char *path = path_of("", parent, leaf);
    struct verdict verdict = judge(nodes, path);

    if (has_room(nodes, verdict))
        conform(nodes, create(nodes, parent, leaf, id), path, verdict);
    else if (verdict.matches || verdict.leads_on)
        nodes->crowded = true;
    free(path);
}

void nodes_examine(struct nodes *nodes, struct node *parent, const char *leaf, uint64_t id)
{
    struct node key = {.parent = parent, .leaf = (char *)leaf};
    struct node *node = search_tree_find(&nodes->by_leaf, &key, compare_leaves);

    if (node && node->id == id) {
        node->seen = true;
        return;
    }
    if (node)
        nodes_remove(nodes, node);
    if (id)
        add(nodes, parent, leaf, id);
}

struct node *nodes_next(const struct node *node)
{
    if (!LIST_EMPTY(&node->children))
        return LIST_FIRST(&node->children);
    while (node->parent && !LIST_NEXT(node, siblings))
        node = node->parent;
    return LIST_NEXT(node, siblings);
}

void nodes_open(struct nodes *nodes, uint64_t root_id)
{
    TAILQ_INIT(&nodes->queue);
    nodes->room = nodes_room(nodes->rows->roster->limit);
    nodes->root = create(nodes, NULL, "", root_id);
    conform(nodes, nodes->root, "/", judge(nodes, "/"));
}

void nodes_close(struct nodes *nodes)
{
    nodes_remove(nodes, nodes->root);
    assert(!nodes->count && !nodes->left_out && !nodes->hidden);
    nodes->root = NULL;
}
