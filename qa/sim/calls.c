// SPDX-License-Identifier: GPL-2.0-or-later
// Puts the model in the kernel's place, for perf events. SIM_DIR names its directory.
//
// Each event has a real descriptor behind it, so that limits and leaks are real too. Threads share
// the model under one lock. A forked child goes on with a copy, and a new program starts afresh.
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "next.h"
#include "pmu.h"

enum { DESCRIPTORS = 1 << 20 };

static struct pmu_event *by_descriptor[DESCRIPTORS];
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
// Of this copy of the model: a child of vfork shares it, and must leave it alone.
static pid_t owner;

void model_enter(void)
{
    pthread_mutex_lock(&lock);
    script_catch_up();
}

long model_leave(long value)
{
    pthread_mutex_unlock(&lock);
    if (value >= 0)
        return value;
    errno = (int)-value;
    return -1;
}

static void in_parent(void)
{
    model_leave(0);
}

static void in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    owner = getpid();
    pmu.primary = false;
}

__attribute__((constructor)) static void attach(void)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/board", getenv("SIM_DIR"));
    int fd = open(path, O_RDWR);
    struct board *board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (board == MAP_FAILED)
        abort();
    close(fd);
    // What an earlier agent left open went with it. A program that the agent runs is no successor.
    pmu.primary = !getenv("SIM_ATTACHED");
    if (pmu.primary) {
        memset(board->descriptors, 0, sizeof board->descriptors);
        memset(board->descriptors_of_type, 0, sizeof board->descriptors_of_type);
    }
    setenv("SIM_ATTACHED", "1", 1);
    pmu.board = board;
    script_attach();
    owner = getpid();
    pthread_atfork(model_enter, in_parent, in_child);
}

static struct pmu_event *event_of(int fd)
{
    return fd < 0 || fd >= DESCRIPTORS ? NULL : by_descriptor[fd];
}

static long open_event(const struct perf_event_attr *attr, int pid, int cpu, int group,
                       unsigned long flags)
{
    model_enter();
    intruder_step();
    int fd = eventfd(0, flags & PERF_FLAG_FD_CLOEXEC ? EFD_CLOEXEC : 0);
    if (fd < 0)
        return model_leave(-errno);
    int error = group >= 0 && !event_of(group)
                    ? -EBADF
                    : pmu_open(attr, pid, cpu, event_of(group), &by_descriptor[fd]);
    if (error)
        NEXT(close)(fd);
    return model_leave(error ? error : fd);
}

long syscall(long number, ...)
{
    va_list list;
    long rest[5];

    va_start(list, number);
    void *first = va_arg(list, void *);
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_perf_event_open)
        return open_event(first, (int)rest[0], (int)rest[1], (int)rest[2], (unsigned long)rest[3]);
    return NEXT(syscall)(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

ssize_t read(int fd, void *buffer, size_t size)
{
    intruder_check(fd);
    if (!event_of(fd))
        return NEXT(read)(fd, buffer, size);
    model_enter();
    return model_leave(pmu_read(event_of(fd), buffer, size));
}

// What a hardened program calls for read.
ssize_t checked_read(int fd, void *buffer, size_t size, size_t room) __asm__("__read_chk");
ssize_t checked_read(int fd, void *buffer, size_t size, size_t room)
{
    if (size > room)
        abort();
    return read(fd, buffer, size);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list list;

    va_start(list, request);
    void *argument = va_arg(list, void *);
    va_end(list);
    if (!event_of(fd))
        return NEXT(ioctl)(fd, request, argument);
    model_enter();
    return (int)model_leave(pmu_ioctl(event_of(fd), request, argument));
}

static void release(int fd)
{
    if (getpid() == owner)
        intruder_check(fd);
    if (event_of(fd) && getpid() == owner) {
        model_enter();
        pmu_close(by_descriptor[fd]);
        by_descriptor[fd] = NULL;
        model_leave(0);
    }
}

int close(int fd)
{
    release(fd);
    return NEXT(close)(fd);
}

int dup2(int from, int to)
{
    int fd = NEXT(dup2)(from, to);

    if (fd >= 0 && from != to && getpid() == owner) {
        release(to);
        if ((by_descriptor[to] = event_of(from)))
            by_descriptor[to]->references++;
    }
    return fd;
}

// A counter's page offers rdpmc, so that libpapi takes that path unless it is stopped.
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    const struct pmu_event *event = event_of(fd);

    if (!event)
        return NEXT(mmap)(address, size, protection, flags, fd, offset);
    struct perf_event_mmap_page *page =
        NEXT(mmap)(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page->cap_user_rdpmc = page->cap_bit0_is_deprecated = 1;
    pmu.board->mapped += event->cpu < PMU_CPUS;
    return page;
}
