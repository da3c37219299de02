// SPDX-License-Identifier: GPL-2.0-or-later
// The simulated clock: what the agent reads of it, what its calls cost, and how it sleeps.
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "next.h"
#include "pmu.h"

#define MILLISECOND (SECOND / 1000)

enum { BOOTED_AT = 1800000000, WATCHED_MAX = 64 };

static uint64_t stall;      // spent since the agent last looked for requests
static uint64_t idle_until; // 0 unless the test is waiting for time to pass

int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!pmu.board ||
        (clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME && clock != CLOCK_REALTIME))
        return NEXT(clock_gettime)(clock, time);
    model_enter();
    uint64_t now = pmu.now + (clock == CLOCK_MONOTONIC ? 0 : pmu.slept);
    model_leave(0);
    time->tv_sec = (time_t)(now / SECOND) + (clock == CLOCK_REALTIME ? BOOTED_AT : 1);
    time->tv_nsec = (long)(now % SECOND);
    return 0;
}

void clock_spend(uint64_t nanoseconds)
{
    if (!nanoseconds)
        return;
    if (!pmu.hurried)
        nanosleep(&(struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)},
                  NULL);
    stall += nanoseconds;
    pmu_advance(nanoseconds);
}

void clock_idle(uint64_t nanoseconds)
{
    idle_until = pmu.now + nanoseconds;
}

// Lets the time pass that the test has asked for. Returns true if `deadline` came first.
static bool idle(uint64_t deadline)
{
    model_enter();
    bool timed_out = idle_until && deadline <= idle_until;
    uint64_t until = timed_out ? deadline : idle_until;

    if (until > pmu.now)
        pmu_advance(until - pmu.now);
    pmu.board->wakeups += timed_out;
    if (idle_until && !timed_out) {
        idle_until = 0;
        __atomic_add_fetch(&pmu.board->idled, 1, __ATOMIC_RELEASE);
    }
    model_leave(0);
    return timed_out;
}

// The test writes to this pipe when the agent is to look at the script.
static int doorbell(void)
{
    static int fd = -1;
    char path[PATH_MAX];

    if (fd >= 0)
        return fd;
    snprintf(path, sizeof path, "%s/doorbell", getenv("SIM_DIR"));
    return fd = NEXT(open)(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

// The deadline is reckoned from the time that the agent has last seen.
static uint64_t begin_sleep(int timeout)
{
    if (stall > pmu.board->longest_stall)
        pmu.board->longest_stall = stall;
    stall = 0;
    return timeout < 0 ? UINT64_MAX : pmu.now + (uint64_t)timeout * MILLISECOND;
}

// Only a poll of the first thread that includes pmcd's pipe is the agent's sleep.
static bool is_main_loop(const struct pollfd *fds, nfds_t count)
{
    for (nfds_t i = 0; pmu.primary && count < WATCHED_MAX && i < count; i++)
        if (fds[i].fd == STDIN_FILENO && fds[i].events)
            return gettid() == getpid();
    return false;
}

// Under a name of its own, since newer headers tell the compiler that poll never reads `fds`.
int sleep_in_poll(struct pollfd *fds, nfds_t count, int timeout) __asm__("poll");
int sleep_in_poll(struct pollfd *fds, nfds_t count, int timeout)
{
    struct pollfd watched[WATCHED_MAX];
    char rings[64];

    if (!is_main_loop(fds, count))
        return NEXT(poll)(fds, count, timeout);
    uint64_t deadline = begin_sleep(timeout);
    memcpy(watched, fds, count * sizeof *fds);
    watched[count] = (struct pollfd){.fd = doorbell(), .events = POLLIN};
    for (;;) {
        int ready = NEXT(poll)(watched, count + 1, idle_until ? 0 : timeout);
        bool rung = ready > 0 && watched[count].revents;

        memcpy(fds, watched, count * sizeof *fds);
        if (rung && NEXT(read)(doorbell(), rings, sizeof rings) < 0)
            abort();
        if (ready != rung || !(rung || idle_until))
            return ready - rung;
        if (idle(deadline))
            return 0;
    }
}
