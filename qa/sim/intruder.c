// SPDX-License-Identifier: GPL-2.0-or-later
// A thread such as a component of libpapi may start. It opens or closes a descriptor at the worst
// moment, which is just before an event is opened, and notices if anybody else uses one of them.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "next.h"
#include "pmu.h"

enum { OWNED_MAX = 4096 };

static int owned[OWNED_MAX];
static size_t owned_count;
static int64_t steps_left; // above 0 to open, below to close
static sem_t go, gone;

static void *intrude(void *unused)
{
    for (;; sem_post(&gone)) {
        while (sem_wait(&go))
            continue;
        if (steps_left > 0 && owned_count < OWNED_MAX)
            owned[owned_count++] = eventfd(1, EFD_NONBLOCK);
        else if (steps_left < 0 && owned_count)
            NEXT(close)(owned[--owned_count]);
    }
    return unused;
}

void intruder_plan(int64_t steps)
{
    static pthread_t thread;
    static bool started;
    sigset_t all, before;

    steps_left = steps;
    if (started || !pmu.primary)
        return;
    started = true;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (sem_init(&go, 0, 0) || sem_init(&gone, 0, 0) ||
        pthread_create(&thread, NULL, intrude, NULL))
        abort();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void intruder_step(void)
{
    if (!steps_left || !pmu.primary)
        return;
    sem_post(&go);
    while (sem_wait(&gone))
        continue;
    steps_left += steps_left > 0 ? -1 : 1;
}

void intruder_check(int fd)
{
    for (size_t i = 0; pmu.primary && i < owned_count; i++)
        pmu.board->trespasses += owned[i] == fd;
}
