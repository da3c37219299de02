// SPDX-License-Identifier: GPL-2.0-or-later
// Stands for another user with pinned counters: holds a group of raw events on a CPU for some
// seconds, and prints the first one's count.
//
//     pinned CPU SECONDS CODE...
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_group(int cpu, char **codes)
{
    // POWER runs events together only if they leave out the same.
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_RAW, .exclude_hv = 1, .exclude_guest = 1};
    int leader = -1;

    for (; *codes; codes++) {
        attr.config = strtoul(*codes, NULL, 16);
        attr.pinned = attr.disabled = leader < 0;
        int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, leader, 0);
        if (fd < 0)
            err(1, "perf_event_open");
        leader = leader < 0 ? fd : leader;
    }
    return leader;
}

int main(int argc, char **argv)
{
    uint64_t count;

    if (argc < 4)
        errx(2, "usage: pinned CPU SECONDS CODE...");
    int leader = open_group((int)strtol(argv[1], NULL, 10), argv + 3);
    // An emulated counter stops at 2^31, unless it is started afresh before that.
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);
        ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
        sleep(1);
    }
    if (read(leader, &count, sizeof count) != sizeof count)
        errx(1, "the group was evicted");
    printf("%" PRIu64 "\n", count);
    return 0;
}
