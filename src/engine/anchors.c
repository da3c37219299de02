// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/anchors.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"

struct anchors {
    size_t count;
    struct anchor {
        uint64_t id;
        int fd;
    } list[];
};

static struct anchors *held; // NULL if there are none

// It is an event of this thread, so that it touches no CPU.
void anchors_hold(uint64_t id)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = 1};
    size_t count = held ? held->count : 0;

    for (size_t i = 0; i < count; i++)
        if (held->list[i].id == id)
            return;
    long fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return;
    held = alloc_resize(held, 1, sizeof *held + (count + 1) * sizeof(struct anchor));
    held->list[count] = (struct anchor){id, (int)fd};
    held->count = count + 1;
}

static void *close_all(void *argument)
{
    struct anchors *anchors = argument;

    for (size_t i = 0; i < anchors->count; i++)
        close(anchors->list[i].fd);
    free(anchors);
    return NULL;
}

void anchors_release(void)
{
    pthread_t thread;

    if (!held)
        return;
    if (pthread_create(&thread, NULL, close_all, held) == 0)
        pthread_detach(thread);
    else
        close_all(held);
    held = NULL;
}
