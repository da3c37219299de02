// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroups/finder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

// One step of work is a buffer of events and so many entries of a directory.
enum { EVENT_BYTES = 4096, ENTRIES_AT_ONCE = 64 };

int finder_open(struct finder *finder, const char *mount, uint64_t root_id,
                const struct patterns *patterns, struct rows *rows)
{
    int inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    if (inotify < 0)
        return -errno;
    *finder = (struct finder){
        .nodes = {.mount = mount, .patterns = patterns, .rows = rows, .inotify = inotify}};
    nodes_open(&finder->nodes, root_id);
    return 0;
}

static void stop_listing(struct finder *finder)
{
    if (finder->listing)
        closedir(finder->listing);
    finder->listing = NULL;
    finder->nodes.listed = NULL;
}

void finder_close(struct finder *finder)
{
    stop_listing(finder);
    nodes_close(&finder->nodes);
    close(finder->nodes.inotify);
}

void finder_relist(struct finder *finder)
{
    finder->nodes.crowded = false;
    for (struct node *node = finder->nodes.root; node; node = nodes_next(node))
        if (node->watch)
            nodes_enqueue(&finder->nodes, node);
}

// An event or a listing only says where to look. By now the name may be gone, or belong to another
// cgroup. A cgroup's id is its inode's number.
static void look_at(struct finder *finder, struct node *parent, const char *leaf)
{
    char *location = nodes_location(&finder->nodes, parent, leaf);
    struct stat status;
    int error = stat(location, &status) ? errno : 0;

    free(location);
    if (error && error != ENOENT && error != ENODEV)
        nodes_note_access(&finder->nodes, parent, error);
    nodes_examine(&finder->nodes, parent, leaf, error ? 0 : status.st_ino);
}

static void follow_event(struct finder *finder, const struct inotify_event *event)
{
    struct node *parent = nodes_watching(&finder->nodes, event->wd);

    if (event->mask & IN_Q_OVERFLOW)
        finder_relist(finder);
    if (parent && event->mask & IN_ISDIR && event->len)
        look_at(finder, parent, event->name);
}

// Returns whether there were any.
static bool follow_events(struct finder *finder)
{
    _Alignas(struct inotify_event) char buffer[EVENT_BYTES];
    ssize_t size = read(finder->nodes.inotify, buffer, sizeof buffer);

    for (const char *at = buffer; size > 0 && at < buffer + size;) {
        const struct inotify_event *event = (const void *)at;

        follow_event(finder, event);
        at += sizeof *event + event->len;
    }
    return size > 0;
}

static void start_listing(struct finder *finder, struct node *node)
{
    char *location = nodes_location(&finder->nodes, node, NULL);

    finder->listing = opendir(location);
    nodes_note_access(&finder->nodes, node, finder->listing ? 0 : errno);
    free(location);
    if (!finder->listing)
        return;
    finder->nodes.listed = node;
    for (struct node *child = LIST_FIRST(&node->children); child;
         child = LIST_NEXT(child, siblings))
        child->seen = false;
}

static void remove_unseen(struct nodes *nodes, struct node *parent)
{
    for (struct node *child = LIST_FIRST(&parent->children), *next; child; child = next) {
        next = LIST_NEXT(child, siblings);
        if (!child->seen)
            nodes_remove(nodes, child);
    }
}

// Returns whether there was an entry.
static bool list_entry(struct finder *finder)
{
    errno = 0;
    const struct dirent *entry = readdir(finder->listing);

    if (!entry && !errno)
        remove_unseen(&finder->nodes, finder->nodes.listed);
    if (entry && entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
        strcmp(entry->d_name, "..") != 0)
        look_at(finder, finder->nodes.listed, entry->d_name);
    return entry != NULL;
}

static void list_some(struct finder *finder)
{
    struct node *next = finder->listing ? NULL : nodes_dequeue(&finder->nodes);

    if (next)
        start_listing(finder, next);
    for (int i = 0; finder->listing && i < ENTRIES_AT_ONCE; i++)
        if (!finder->nodes.listed || !list_entry(finder))
            stop_listing(finder);
}

bool finder_has_listings(const struct finder *finder)
{
    return finder->listing || !TAILQ_EMPTY(&finder->nodes.queue);
}

bool finder_work(struct finder *finder, uint64_t deadline)
{
    do {
        // What found no room can only be found again by looking.
        if (finder->nodes.crowded && nodes_have_room_again(&finder->nodes))
            finder_relist(finder);
        if (!follow_events(finder) && !finder_has_listings(finder))
            return true;
        list_some(finder);
    } while (clock_now() < deadline);
    return false;
}

bool finder_has_caught_up(const struct finder *finder)
{
    int waiting = 0;

    return !finder_has_listings(finder) && ioctl(finder->nodes.inotify, FIONREAD, &waiting) == 0 &&
           !waiting;
}
