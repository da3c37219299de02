// SPDX-License-Identifier: GPL-2.0-or-later
// The least that fresh values can cost: one grouped read of some kernel events on each CPU.
#pragma once

#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { EVENTS_MAX = 64, CPUS_MAX = 4096 };

static int leaders[CPUS_MAX], cpu_count;

static inline void bare_read(void)
{
    uint64_t values[3 + EVENTS_MAX];

    for (int cpu = 0; cpu < cpu_count; cpu++)
        if (read(leaders[cpu], values, sizeof values) <= 0)
            err(1, "read");
}

static inline void bare_open(int count, char **configs)
{
    for (; cpu_count < sysconf(_SC_NPROCESSORS_ONLN); cpu_count++) {
        for (int i = 0; i < count; i++) {
            struct perf_event_attr attr = {.size = sizeof attr,
                                           .type = PERF_TYPE_SOFTWARE,
                                           .config = strtoul(configs[i], NULL, 10),
                                           .read_format = PERF_FORMAT_GROUP,
                                           .disabled = i == 0};
            long fd =
                syscall(SYS_perf_event_open, &attr, -1, cpu_count, i ? leaders[cpu_count] : -1, 0);

            if (fd < 0)
                err(1, "perf_event_open");
            if (i == 0)
                leaders[cpu_count] = (int)fd;
        }
        ioctl(leaders[cpu_count], PERF_EVENT_IOC_ENABLE, 0);
    }
}
