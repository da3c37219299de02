// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroups/watch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "cgroups/files.h"
#include "cgroups/missed.h"

void watch_load(struct watch *watch, unsigned limit, int cpu_limit)
{
    struct text boot_id = {0};

    file_read_line(&boot_id, "/proc/sys/kernel/random/boot_id");
    watch->boot_id = text_take(&boot_id);
    watch->limit = limit;
    watch->table.fetched = UINT64_MAX;
    watch->program = (struct program){.entry_count = tree_room(limit) + PROVISIONAL_ROWS,
                                      .row_count = FIRST_ASSIGNED_ROW + limit + EXTRA_ROWS,
                                      .cpu_count = (unsigned)cpu_limit};
    program_load(&watch->program, &watch->unloaded);
}

void watch_close(struct watch *watch)
{
    watch_set_patterns(watch, NULL, 0);
    details_free(&watch->details);
    program_unload(&watch->program);
    text_free(&watch->unloaded);
    free(watch->boot_id);
}

int watch_usable(const struct watch *watch, struct text *why)
{
    uint64_t id = 0;
    struct cgroup_entry entry;
    struct stat root;

    if (!watch->program.skeleton)
        return text_fail(why, -EOPNOTSUPP, "cgroups cannot be counted: %s",
                         text_string(&watch->unloaded));
    if (program_get(&watch->program, MAP_ENTRIES, &id, &entry) == -EPERM)
        return text_fail(why, -EPERM,
                         "cgroups cannot be counted: this kernel allows BPF only to root; it takes "
                         "Linux 5.19 or later");
    char *mount = files_find_mount(&root);
    if (!mount)
        return text_fail(why, -ENOENT,
                         "cgroups cannot be counted: cgroup v2 is not mounted; boot with "
                         "systemd.unified_cgroup_hierarchy=1");
    free(mount);
    return 0;
}

static void open_table(struct watch *watch)
{
    table_open(&watch->table, watch->limit);
    rows_open(&watch->rows, &watch->program, &watch->table);
    watch->admission = (struct admission){.mount = watch->mount,
                                          .patterns = &watch->patterns,
                                          .rows = &watch->rows,
                                          .table = &watch->table,
                                          .details = &watch->details,
                                          .patterns_since = clock_now()};
    admission_open(&watch->admission);
}

static void close_table(struct watch *watch)
{
    rows_close(&watch->rows);
    table_close(&watch->table);
    program_detach(&watch->program);
}

static int start(struct watch *watch, struct text *why)
{
    struct stat root;
    int error = watch_usable(watch, why);

    if (error)
        return error;
    free(watch->mount);
    watch->mount = files_find_mount(&root);
    error = watch->mount ? program_attach(&watch->program, root.st_ino) : -ENOENT;
    if (error)
        return text_fail(why, error, "cgroups cannot be counted: BPF does not attach: %s",
                         strerror(-error));
    open_table(watch);
    error = scan_open(&watch->scan, &watch->admission, &root);
    if (!error)
        return 0;
    close_table(watch);
    return text_fail(why, error, "cgroups cannot be found: %s; raise fs.inotify.max_user_instances",
                     strerror(-error));
}

static void stop(struct watch *watch)
{
    if (watch->on) {
        scan_close(&watch->scan);
        close_table(watch);
    }
    watch->on = false;
    free(watch->mount);
    watch->mount = NULL;
}

// A cgroup that is no longer wanted does not linger either.
static void drop_unwanted_runs(struct watch *watch)
{
    for (struct run *run = TAILQ_FIRST(&watch->table.runs), *next; run; run = next) {
        next = TAILQ_NEXT(run, by_revision);
        if (run->in_tree)
            continue;
        if (patterns_match(&watch->patterns, run->path).matches)
            patterns_note_match(&watch->patterns, run->path);
        else
            table_drop(&watch->table, run);
    }
}

static void review(struct watch *watch)
{
    // What was charged before now must not reach a cgroup that only now starts to be counted.
    rows_flush_and_drain(&watch->rows);
    drop_unwanted_runs(watch);
    watch->admission.scanned = false;
    tree_review(&watch->scan.tree);
    scan_relist(&watch->scan);
    // Each client gets all runs again, and so learns which are no longer counted.
    for (uint64_t last = watch->table.revision;
         !TAILQ_EMPTY(&watch->table.runs) && TAILQ_FIRST(&watch->table.runs)->revision <= last;)
        table_touch(&watch->table, TAILQ_FIRST(&watch->table.runs));
}

bool watch_lacks_some(const struct watch *watch)
{
    const struct tree *tree = &watch->scan.tree;

    if (!watch->on)
        return watch->list != NULL;
    return (watch->admission.waiting_count && admission_due(&watch->admission) == NEVER) ||
           tree->hidden || tree->full[false] || tree->full[true];
}

void watch_set_patterns(struct watch *watch, const char *list, unsigned linger_seconds)
{
    bool is_same = list && watch->list && strcmp(list, watch->list) == 0;

    watch->linger = linger_seconds * SECOND;
    if (is_same && watch->on && !watch->scan.tree.hidden)
        return;
    free(watch->list);
    watch->list = list ? alloc_string(list) : NULL;
    patterns_free(&watch->patterns);
    text_free(&watch->trouble);
    if (!list) {
        stop(watch);
        return;
    }
    patterns_compile(&watch->patterns, list);
    if (watch->on)
        review(watch);
    else if (!(watch->on = start(watch, &watch->trouble) == 0))
        log_line(LOG_ERR, "%s", text_string(&watch->trouble));
    if (!is_same)
        watch->admission.patterns_since = clock_now();
}

int watch_descriptor(const struct watch *watch)
{
    return watch->on ? watch->scan.tree.inotify : -1;
}

// The end of a run's lingering is no reason to wake: nobody sees it before the next request.
uint64_t watch_due(const struct watch *watch)
{
    if (!watch->on)
        return NEVER;
    if (scan_has_listings(&watch->scan) || watch->admission.has_checks)
        return 0;
    return earlier(earlier(watch->rows.recycle_at, admission_due(&watch->admission)),
                   watch->details.due_at);
}

static void on_removal(const struct cgroup_removal *removal, void *admission)
{
    admission_note_removal(admission, removal);
}

// A run from the checkpoint whose directory was not found has ended while the agent was down.
static void end_missing_runs(struct watch *watch)
{
    struct cgroup_table *table = &watch->table;

    drop_unwanted_runs(watch);
    for (struct run *run = TAILQ_FIRST(&table->runs), *next; run; run = next) {
        next = TAILQ_NEXT(run, by_revision);
        if (run->in_tree || run_is_removed(run))
            continue;
        if (files_exist(watch->mount, run->path, run->id)) {
            table_drop(table, run);
            continue;
        }
        run->end = run->end ? run->end : run->last_seen;
        // This may drop an older run, which could be the next one.
        table_note_removal(table, run, clock_now());
        next = TAILQ_NEXT(run, by_revision);
    }
}

// Finds the cgroups that have come and gone, and gives them what their provisional rows hold.
// Returns whether it got that far by the deadline.
static bool catch_up(struct watch *watch, uint64_t deadline)
{
    struct admission *admission = &watch->admission;
    uint64_t began = clock_now();

    rows_notice_provisional(&watch->rows);
    bool is_done = scan_work(&watch->scan, deadline);
    if (is_done)
        rows_hold_provisional(&watch->rows);
    program_read_removals(&watch->program, on_removal, admission);
    if (!is_done)
        return false;
    if (!admission->scanned)
        end_missing_runs(watch);
    admission->scanned = true;
    rows_settle_provisional(&watch->rows);
    watch->settled_until = began;
    if (admission->has_checks)
        admission->has_checks = !missed_finish_checks(&watch->table, began);
    return true;
}

void watch_work(struct watch *watch, uint64_t deadline)
{
    if (!watch->on)
        return;
    rows_recycle_provisional(&watch->rows);
    // Recycle provisional rows only after a change of the file system. A cgroup without a node
    // takes a new one at once, which would restart the grace period for ever.
    if (!scan_has_caught_up(&watch->scan) || watch->rows.held)
        catch_up(watch, deadline);
    admission_admit_waiting(&watch->admission);
    if (watch->admission.has_checks)
        catch_up(watch, deadline);
    details_check_links(&watch->details);
    if (watch->details.due_at <= clock_now()) {
        rows_drain(&watch->rows); // for the uids in them
        details_work(&watch->details, &watch->table, watch->mount, deadline);
    }
    table_expire(&watch->table, clock_now(), watch->linger);
}

void watch_gather(struct watch *watch, uint64_t deadline)
{
    catch_up(watch, deadline);
    rows_drain(&watch->rows);
}

void watch_gather_all(struct watch *watch, uint64_t deadline)
{
    catch_up(watch, deadline);
    rows_drain_all(&watch->rows);
}

void watch_faults(const struct watch *watch, const char *separator, struct text *out)
{
    const struct tree *tree = &watch->scan.tree;
    unsigned waiting = watch->admission.waiting_count;
    bool full = tree->full[false] || tree->full[true];

    if (watch->trouble.length) {
        text_separate(out, separator);
        text_add(out, "%s", text_string(&watch->trouble));
    }
    if (watch->on && (full || (waiting && admission_due(&watch->admission) == NEVER))) {
        text_separate(out, separator);
        if (full)
            text_add(out, "many cgroups wait");
        else
            text_add(out, "%u cgroup%s", waiting, waiting > 1 ? "s wait" : " waits");
        text_add(out,
                 " to be counted, because cgroup_limit (%u) is reached; narrow the patterns, or "
                 "raise the limit and restart",
                 watch->limit);
    }
    if (watch->on && tree->hidden) {
        text_separate(out, separator);
        text_add(out, "the cgroups in %u director%s cannot be found: %s", tree->hidden,
                 tree->hidden > 1 ? "ies" : "y",
                 tree->hidden_error == ENOSPC ? "raise fs.inotify.max_user_watches"
                                              : strerror(tree->hidden_error));
    }
}

void watch_notes(const struct watch *watch, const char *separator, struct text *out)
{
    struct text unmatched = {0};

    if (!watch->on)
        return;
    if (watch->admission.scanned)
        patterns_list_unmatched(&watch->patterns, &unmatched);
    if (unmatched.length) {
        text_separate(out, separator);
        text_add(out, "no cgroup has matched these patterns so far: %s", text_string(&unmatched));
    }
    text_free(&unmatched);
    if (watch->table.dropped) {
        text_separate(out, separator);
        text_add(out,
                 "%" PRIu64 " ended runs were dropped early, because no more than %u are kept; "
                 "fetch papi.cgroup.runs more often than that many cgroups end",
                 watch->table.dropped, watch->table.removed_limit);
    }
    if (watch->program.globals->removals_lost) {
        text_separate(out, separator);
        text_add(out,
                 "up to %" PRIu64 " short-lived cgroups have no run, because thousands were "
                 "removed while the agent was not running",
                 (uint64_t)watch->program.globals->removals_lost);
    }
}
