// SPDX-License-Identifier: GPL-2.0-or-later
// Reading the 2,400 ids of a usual kernel takes longer than all the rest of the agent's start, and
// most agents never need one. So a short-lived process reads them meanwhile, and writes lines of
// "SYSTEM:NAME ID" into a pipe. They stay there until a name is looked up.
#include "names/tracepoint.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/nearest.h"
#include "base/word.h"

#define TRACEFS "/sys/kernel/tracing"
#define EVENTS TRACEFS "/events/"

enum { PIPE_BYTES = 1 << 20, READER_NICENESS = 10 };

// For the advice on a name when no id could be read.
static const char *const usual_systems[] = {"sched", "syscalls", "raw_syscalls", "block", "irq",
                                            "kmem",  "net",      "timer",        "kvm"};

static int unread = -1; // the pipe
static struct text lines;

// Where tracefs is not mounted, it mounts it in a namespace that ends with the process. The events
// of ftrace are the tracers' own records, and no tracepoints.
static void write_ids(int pipe)
{
    struct text out = {0};
    glob_t found;

    prctl(PR_SET_NAME, "tracepoint-ids"); // so that ps does not show a second agent, run by root
    setpriority(PRIO_PROCESS, 0, READER_NICENESS);
    if (access(EVENTS, F_OK) && unshare(CLONE_NEWNS) == 0 &&
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
        mount("tracefs", TRACEFS, "tracefs", MS_RDONLY, NULL);
    if (glob(EVENTS "*/*/id", 0, NULL, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int id = file_read_number(-1, "%s", found.gl_pathv[i]);
        char *rest = found.gl_pathv[i] + strlen(EVENTS);
        const char *system = strsep(&rest, "/"), *name = strsep(&rest, "/");

        if (id >= 0 && strcmp(system, "ftrace") != 0)
            text_add(&out, "%s:%s %d\n", system, name, id);
    }
    file_write(pipe, &out);
}

// The reader is a grandchild, so that nobody has to wait for it.
void tracepoint_begin_reading(void)
{
    int ends[2];

    if (geteuid() != 0 || pipe2(ends, O_CLOEXEC))
        return;
    fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            close(fd);
        if (fork() == 0)
            write_ids(ends[1]);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    close(ends[1]);
    unread = ends[0];
}

static void close_pipe(void)
{
    if (unread >= 0)
        close(unread);
    unread = -1;
}

void tracepoint_close(void)
{
    close_pipe();
    text_free(&lines);
}

static const char *all_lines(void)
{
    char block[16384];

    for (ssize_t got; unread >= 0 && (got = read(unread, block, sizeof block)) > 0;)
        text_add_bytes(&lines, block, (size_t)got);
    close_pipe();
    return text_string(&lines);
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

// The first line that starts so, in any letter case; NULL if there is none.
static const char *find_line(const char *start, size_t length, char next)
{
    for (const char *line = all_lines(); *line; line = next_line(line))
        if (strncasecmp(line, start, length) == 0 && line[length] == next)
            return line;
    return NULL;
}

int tracepoint_resolve(const char *name, struct native *native, struct text *why)
{
    const char *colon = strchr(name, ':');
    size_t length = colon ? (size_t)(colon + 1 - name) + strcspn(colon + 1, ":") : 0;
    const char *line = length ? find_line(name, length, ' ') : NULL;

    if (!line)
        return -ENOENT;
    if (name[length])
        return text_fail(why, -EINVAL,
                         "a tracepoint takes no modifier, as it always fires in the kernel");
    *native = (struct native){
        .name = alloc_span(line, length),
        .encoding = {.type = PERF_TYPE_TRACEPOINT, .config = strtoull(line + length, NULL, 10)}};
    return 1;
}

void tracepoint_walk(tracepoint_visitor *visit, void *context)
{
    for (const char *line = all_lines(); *line; line = next_line(line)) {
        char *name = alloc_span(line, strcspn(line, " \n"));

        visit(name, context);
        free(name);
    }
}

static void offer(const char *name, void *nearest)
{
    nearest_offer(nearest, name);
}

bool tracepoint_explain_unknown(const char *name, struct text *why)
{
    struct nearest nearest = {.word = name};
    char *system = alloc_span(name, strcspn(name, ":"));
    bool is_one = name[strlen(system)] == ':' &&
                  (word_choose(system, usual_systems, COUNT_OF(usual_systems)) >= 0 ||
                   find_line(system, strlen(system), ':'));

    free(system);
    if (is_one && !*all_lines()) {
        text_add(why, "no tracepoint is known: the agent must be started as root, and find tracefs "
                      "at " TRACEFS " or be allowed to mount it");
    } else if (is_one) {
        tracepoint_walk(offer, &nearest);
        text_add(why, "unknown tracepoint");
        nearest_suggest(&nearest, why);
        text_add(why, "; see pmdapapi --list, or restart pmcd if its module was loaded just now");
    }
    return is_one;
}
