// SPDX-License-Identifier: GPL-2.0-or-later
// Puts the model in the kernel's place, for perf events and clocks. SIM_DIR names its directory.
//
// Each event has a real descriptor behind it, so that limits and leaks are real too.
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "next.h"
#include "pmu.h"

#define SECOND UINT64_C(1000000000)

enum { DESCRIPTORS = 1 << 20, BOOTED_AT = 1800000000 };

static struct pmu_event *by_descriptor[DESCRIPTORS];

__attribute__((constructor)) static void attach(void)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/board", getenv("SIM_DIR"));
    int fd = open(path, O_RDWR);
    struct board *board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (board == MAP_FAILED)
        abort();
    close(fd);
    for (int cpu = 0; cpu < PMU_CPUS; cpu++)
        board->descriptors[cpu] = 0;
    pmu.board = board;
    script_catch_up();
}

static struct pmu_event *event_of(int fd)
{
    if (fd < 0 || fd >= DESCRIPTORS || !by_descriptor[fd])
        return NULL;
    script_catch_up();
    return by_descriptor[fd];
}

static long result(long value)
{
    if (value >= 0)
        return value;
    errno = (int)-value;
    return -1;
}

static long open_event(const struct perf_event_attr *attr, int pid, int cpu, int group)
{
    int fd = eventfd(0, 0);

    script_catch_up();
    if (fd < 0)
        return -1;
    int error = group >= 0 && !event_of(group)
                    ? -EBADF
                    : pmu_open(attr, pid, cpu, event_of(group), &by_descriptor[fd]);
    if (error)
        close(fd);
    return result(error ? error : fd);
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
        return open_event(first, (int)rest[0], (int)rest[1], (int)rest[2]);
    return NEXT(syscall)(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

ssize_t read(int fd, void *buffer, size_t size)
{
    struct pmu_event *event = event_of(fd);

    return event ? result(pmu_read(event, buffer, size)) : NEXT(read)(fd, buffer, size);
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
    struct pmu_event *event = event_of(fd);
    va_list list;

    va_start(list, request);
    void *argument = va_arg(list, void *);
    va_end(list);
    return event ? (int)result(pmu_ioctl(event, request)) : NEXT(ioctl)(fd, request, argument);
}

static void release(int fd)
{
    if (event_of(fd)) {
        pmu_close(by_descriptor[fd]);
        by_descriptor[fd] = NULL;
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

    if (fd >= 0 && from != to) {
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

int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!pmu.board ||
        (clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME && clock != CLOCK_REALTIME))
        return NEXT(clock_gettime)(clock, time);
    script_catch_up();
    uint64_t now = pmu.now + (clock == CLOCK_MONOTONIC ? 0 : pmu.slept);
    time->tv_sec = (time_t)(now / SECOND) + (clock == CLOCK_REALTIME ? BOOTED_AT : 1);
    time->tv_nsec = (long)(now % SECOND);
    return 0;
}
