// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroups/cgroups.h"

#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cgroups/names.h"

void cgroups_load(struct cgroups *cgroups, unsigned limit, int cpu_limit)
{
    cgroups->limit = limit;
    cgroups->program = (struct program){.tag_count = nodes_room(limit) + SPARES,
                                        .row_count = FIRST_OWN_ROW + limit + RESTING_ROWS,
                                        .cpu_count = (unsigned)cpu_limit};
    program_load(&cgroups->program, &cgroups->unloaded);
}

void cgroups_close(struct cgroups *cgroups)
{
    cgroups_watch(cgroups, NULL, 0);
    program_unload(&cgroups->program);
    text_free(&cgroups->unloaded);
}

// NULL if cgroup v2 is not mounted. The caller frees it.
static char *find_mount(uint64_t *root_id)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *mount = NULL;
    struct stat status;

    for (const struct mntent *entry; mounts && !mount && (entry = getmntent(mounts));)
        if (strcmp(entry->mnt_type, "cgroup2") == 0 && stat(entry->mnt_dir, &status) == 0) {
            mount = alloc_string(entry->mnt_dir);
            *root_id = status.st_ino;
        }
    if (mounts)
        endmntent(mounts);
    return mount;
}

int cgroups_usable(const struct cgroups *cgroups, struct text *why)
{
    uint64_t id = 0;
    struct tag tag;

    if (!cgroups->program.skeleton)
        return text_fail(why, -EOPNOTSUPP, "cgroups cannot be counted: %s",
                         text_string(&cgroups->unloaded));
    if (program_get(&cgroups->program, MAP_TAGS, &id, &tag) == -EPERM)
        return text_fail(why, -EPERM,
                         "cgroups cannot be counted: this kernel allows BPF only to root; it takes "
                         "Linux 5.19 or later");
    char *mount = find_mount(&id);
    if (!mount)
        return text_fail(why, -ENOENT,
                         "cgroups cannot be counted: cgroup v2 is not mounted; boot with "
                         "systemd.unified_cgroup_hierarchy=1");
    free(mount);
    return 0;
}

static void release(struct cgroups *cgroups)
{
    rows_close(&cgroups->rows);
    roster_close(&cgroups->roster);
    program_detach(&cgroups->program);
}

static int start(struct cgroups *cgroups, struct text *why)
{
    uint64_t root_id = 0;
    int error = cgroups_usable(cgroups, why);

    if (error)
        return error;
    free(cgroups->mount);
    cgroups->mount = find_mount(&root_id);
    error = cgroups->mount ? program_attach(&cgroups->program, root_id) : -ENOENT;
    if (error)
        return text_fail(why, error,
                         "cgroups cannot be counted: the BPF program does not attach: %s",
                         strerror(-error));
    roster_open(&cgroups->roster, cgroups->limit);
    rows_open(&cgroups->rows, &cgroups->program, &cgroups->roster);
    error =
        finder_open(&cgroups->finder, cgroups->mount, root_id, &cgroups->patterns, &cgroups->rows);
    if (!error)
        return 0;
    release(cgroups);
    return text_fail(why, error, "cgroups cannot be found: %s; raise fs.inotify.max_user_instances",
                     strerror(-error));
}

static void stop(struct cgroups *cgroups)
{
    if (cgroups->on) {
        finder_close(&cgroups->finder);
        release(cgroups);
    }
    cgroups->on = false;
    free(cgroups->mount);
    cgroups->mount = NULL;
}

// A cgroup that is no longer wanted does not linger either.
static void drop_unwanted_ended(struct cgroups *cgroups)
{
    for (struct cgroup *cgroup = TAILQ_FIRST(&cgroups->roster.ended), *next; cgroup;
         cgroup = next) {
        char *name = cgroup_name_of(cgroup->path);

        next = TAILQ_NEXT(cgroup, lingering);
        if (!patterns_judge(&cgroups->patterns, name).matches)
            roster_remove(&cgroups->roster, cgroup);
        free(name);
    }
}

static void review(struct cgroups *cgroups)
{
    // What was charged before now must not reach a cgroup that is only now admitted.
    cgroups_gather(cgroups);
    drop_unwanted_ended(cgroups);
    nodes_review(&cgroups->finder.nodes);
    finder_relist(&cgroups->finder);
}

bool cgroups_lack_some(const struct cgroups *cgroups)
{
    const struct nodes *nodes = &cgroups->finder.nodes;

    if (!cgroups->on)
        return cgroups->list != NULL;
    return nodes->left_out || nodes->hidden || nodes->crowded;
}

bool cgroups_would_change(const struct cgroups *cgroups, const char *list)
{
    if (!list || !cgroups->list)
        return list || cgroups->list;
    return strcmp(list, cgroups->list) != 0 || cgroups_lack_some(cgroups);
}

void cgroups_watch(struct cgroups *cgroups, const char *list, unsigned linger_seconds)
{
    cgroups->linger = linger_seconds * SECOND;
    if (!cgroups_would_change(cgroups, list))
        return;
    free(cgroups->list);
    cgroups->list = list ? alloc_string(list) : NULL;
    patterns_free(&cgroups->patterns);
    text_free(&cgroups->trouble);
    if (!list) {
        stop(cgroups);
        return;
    }
    patterns_compile(&cgroups->patterns, list);
    if (cgroups->on)
        review(cgroups);
    else if (!(cgroups->on = start(cgroups, &cgroups->trouble) == 0))
        log_line(LOG_ERR, "%s", text_string(&cgroups->trouble));
}

int cgroups_descriptor(const struct cgroups *cgroups)
{
    return cgroups->on ? cgroups->finder.nodes.inotify : -1;
}

// The end of a lingering is no reason to wake: nobody sees it before the next turn.
uint64_t cgroups_due(const struct cgroups *cgroups)
{
    if (!cgroups->on)
        return NEVER;
    return finder_has_listings(&cgroups->finder) ? 0 : cgroups->rows.rested_at;
}

void cgroups_work(struct cgroups *cgroups, uint64_t deadline)
{
    if (!cgroups->on)
        return;
    rows_offer_spares(&cgroups->rows);
    // A cgroup without a node claims one spare after another, and settling those at every turn
    // would keep the agent awake.
    if (!finder_has_caught_up(&cgroups->finder)) {
        rows_notice_spares(&cgroups->rows);
        if (finder_work(&cgroups->finder, deadline))
            rows_settle_spares(&cgroups->rows);
    }
    roster_expire(&cgroups->roster, cgroups->linger);
}

void cgroups_gather(struct cgroups *cgroups)
{
    rows_drain(&cgroups->rows);
    if (rows_notice_spares(&cgroups->rows) && finder_has_caught_up(&cgroups->finder))
        rows_settle_spares(&cgroups->rows);
}

void cgroups_gather_all(struct cgroups *cgroups)
{
    rows_drain_all(&cgroups->rows);
}

void cgroups_faults(const struct cgroups *cgroups, const char *separator, struct text *out)
{
    const struct nodes *nodes = &cgroups->finder.nodes;

    if (cgroups->trouble.length) {
        text_separate(out, separator);
        text_add(out, "%s", text_string(&cgroups->trouble));
    }
    if (cgroups->on && (nodes->left_out || nodes->crowded)) {
        text_separate(out, separator);
        if (nodes->crowded)
            text_add(out, "many cgroups count");
        else
            text_add(out, "%u cgroup%s", nodes->left_out,
                     nodes->left_out > 1 ? "s count" : " counts");
        text_add(out,
                 " only in watched ancestors, being past cgroup_limit (%u); narrow the "
                 "patterns, or raise the limit and restart",
                 cgroups->limit);
    }
    if (cgroups->on && nodes->hidden) {
        text_separate(out, separator);
        text_add(out, "the cgroups in %u director%s cannot be found: %s", nodes->hidden,
                 nodes->hidden > 1 ? "ies" : "y",
                 nodes->hidden_error == ENOSPC ? "raise fs.inotify.max_user_watches"
                                               : strerror(nodes->hidden_error));
    }
}
