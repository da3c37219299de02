// SPDX-License-Identifier: GPL-2.0-or-later
#include "verify/holders.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/word.h"

#define PERF_EVENT "anon_inode:[perf_event]"
// A large server can have millions of descriptors open.
#define SEARCH_TIME (500 * MILLISECOND)

static bool has_perf_event(const char *pid, uint64_t deadline)
{
    char path[PATH_MAX], target[sizeof PERF_EVENT];
    bool found = false;

    snprintf(path, sizeof path, "/proc/%s/fd", pid);
    DIR *descriptors = opendir(path);
    if (!descriptors)
        return false;
    for (struct dirent *fd; !found && clock_now() < deadline && (fd = readdir(descriptors));) {
        ssize_t length = readlinkat(dirfd(descriptors), fd->d_name, target, sizeof target);

        found = length == sizeof target - 1 && memcmp(target, PERF_EVENT, (size_t)length) == 0;
    }
    closedir(descriptors);
    return found;
}

static void describe_process(const char *pid, struct text *out)
{
    struct text name = {0};

    file_read_line(&name, "/proc/%s/comm", pid);
    if (strcmp(text_string(&name), "pmdapapi") == 0) {
        text_add(out,
                 "a running agent (process %s); `pmstore papi.control.pause 30` frees its counters",
                 pid);
    } else {
        text_add_escaped(out, text_string(&name), name.length);
        text_add(out, " (process %s)", pid);
    }
    text_free(&name);
}

void holders_describe(const char *separator, struct text *out)
{
    uint64_t deadline = clock_now() + SEARCH_TIME, pid;
    DIR *processes = opendir("/proc");

    for (struct dirent *entry; processes && (entry = readdir(processes));)
        if (word_number(entry->d_name, INT_MAX, &pid) && (pid_t)pid != getpid() &&
            has_perf_event(entry->d_name, deadline)) {
            text_separate(out, separator);
            describe_process(entry->d_name, out);
        }
    if (processes)
        closedir(processes);
    if (file_read_number(0, "/proc/sys/kernel/nmi_watchdog") == 1) {
        text_separate(out, separator);
        text_add(out, "the NMI watchdog, which on most machines takes one counter of each CPU");
    }
    if (!processes || clock_now() >= deadline) {
        text_separate(out, separator);
        text_add(out, "perhaps others: not every process could be looked at");
    }
}
