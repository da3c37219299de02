// SPDX-License-Identifier: GPL-2.0-or-later
// Stands for a user's profiler: counts a loop on a CPU with a group of N hardware counters, and
// prints the percentage of the time for which the group was on the PMU.
//
//     profiler CPU N
#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_HARDWARE,
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .disabled = 1,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    struct {
        uint64_t value, enabled, running;
    } result;
    cpu_set_t cpus;
    int leader = -1;

    if (argc != 3)
        errx(2, "usage: profiler CPU N");
    CPU_ZERO(&cpus);
    CPU_SET(strtoul(argv[1], NULL, 10), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus))
        err(1, "CPU %s", argv[1]);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--, attr.disabled = 0) {
        int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);

        if (fd < 0)
            err(1, "perf_event_open");
        leader = leader < 0 ? fd : leader;
    }
    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
    for (volatile int i = 0; i < 5000000; i++)
        continue;
    if (read(leader, &result, sizeof result) != sizeof result || !result.enabled)
        err(1, "read");
    printf("%.0f\n", 100.0 * (double)result.running / (double)result.enabled);
    return 0;
}
