// SPDX-License-Identifier: GPL-2.0-or-later
// The part of the cgroup tree that the patterns reach, and what is held for each directory in it:
// a seat and a row if it matches, a watch if something below it could, and the program's tag.
#pragma once

#include "cgroups/patterns.h"
#include "cgroups/rows.h"

struct node {
    struct node *parent; // NULL for the root
    char *leaf;          // its name there
    uint64_t id;
    LIST_HEAD(, node) children;
    LIST_ENTRY(node) siblings;

    struct cgroup *cgroup; // NULL unless it is counted
    unsigned row;
    bool left_out; // it matches, and came when the roster was full
    int watch;     // inotify's; 0 if there is none
    bool hidden;   // what is in it matters, and cannot be seen

    bool seen;   // by the listing of its parent that is under way
    bool queued; // to be listed itself
    TAILQ_ENTRY(node) queue;
};

struct nodes {
    const char *mount;
    const struct patterns *patterns;
    struct rows *rows;
    int inotify;

    struct node *root;
    void *by_leaf, *by_watch;
    TAILQ_HEAD(, node) queue;
    struct node *listed; // the one that is being listed; NULL once it is removed

    unsigned count, room;
    unsigned left_out, hidden; // how many nodes are
    int hidden_error;          // the latest cause of that
    bool crowded;              // a directory that matters got no node
};

// How many nodes there can be, and so tags, beside a roster of that size.
unsigned nodes_room(unsigned limit);
// Set the first four fields, and zero the rest. The root is queued.
void nodes_open(struct nodes *nodes, uint64_t root_id);
void nodes_close(struct nodes *nodes);

// Takes note that `leaf` in the directory now has this id, or with 0 that it is gone. A new node
// that has a watch is queued.
void nodes_examine(struct nodes *nodes, struct node *parent, const char *leaf, uint64_t id);
// Judges every node by the patterns again. Those that were left out get another chance.
void nodes_review(struct nodes *nodes);
// Takes note of an attempt to look into the directory; `error` is 0 or an errno.
void nodes_note_access(struct nodes *nodes, struct node *node, int error);
// With all below it. Their cgroups end.
void nodes_remove(struct nodes *nodes, struct node *node);

// Whether enough have gone, since it was crowded, to look for those that got no node.
bool nodes_have_room_again(const struct nodes *nodes);
// The node after this one, parents first; NULL after the last.
struct node *nodes_next(const struct node *node);
// NULL if no node has that watch.
struct node *nodes_watching(const struct nodes *nodes, int watch);
void nodes_enqueue(struct nodes *nodes, struct node *node);
// NULL if none is queued.
struct node *nodes_dequeue(struct nodes *nodes);
// Where the directory, or `leaf` in it, is in the file system. The caller frees it.
char *nodes_location(const struct nodes *nodes, const struct node *node, const char *leaf);
