// SPDX-License-Identifier: GPL-2.0-or-later
// Preloaded, opens a kernel event wherever a hardware one is asked for, so that PAPI's event sets
// can be timed on the real kernel without a PMU.
#include <linux/perf_event.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../sim/next.h"

long syscall(long number, ...)
{
    struct perf_event_attr attr = {0};
    va_list list;
    long rest[5];

    va_start(list, number);
    void *first = va_arg(list, void *);
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_perf_event_open) {
        first = memcpy(&attr, first, PERF_ATTR_SIZE_VER1);
        // The benchmark puts the software event into the counter mask of a raw code.
        if (attr.type != PERF_TYPE_SOFTWARE)
            attr.config = attr.type == PERF_TYPE_RAW ? attr.config >> 24 & 0xff : 0;
        attr.type = PERF_TYPE_SOFTWARE;
    }
    return NEXT(syscall)(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}
