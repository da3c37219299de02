// SPDX-License-Identifier: GPL-2.0-or-later
#include "verify/workloads/workloads.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum { TOSSES = 1000000, EXCHANGES = 2000 };

// Branches on the bits of Marsaglia's xorshift, which no predictor can learn.
static struct work toss_coins(struct memory *unused)
{
    uint64_t bits = UINT64_C(0x9e3779b97f4a7c15);

    (void)unused;
    for (int i = 0; i < TOSSES; i++) {
        bits ^= bits << 13;
        bits ^= bits >> 7;
        bits ^= bits << 17;
        // The compiler must branch around what it cannot see into.
        if (bits & 1)
            __asm__ volatile("nop\n nop\n nop");
    }
    return (struct work){{[WORK_MISPREDICTIONS] = TOSSES / 2}};
}

static uint64_t ticks_now(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

// Keeps the CPU busy, and says for how long by both clocks.
static struct work pass_time(struct memory *unused)
{
    uint64_t start = clock_now(), first_tick = ticks_now();

    toss_coins(unused);
    return (struct work){
        {[WORK_NANOSECONDS] = clock_now() - start, [WORK_TICKS] = ticks_now() - first_tick}};
}

static _Noreturn void echo(int fd)
{
    char byte;

    while (read(fd, &byte, 1) == 1 && write(fd, &byte, 1) == 1)
        continue;
    _exit(0);
}

static int exchange(int fd)
{
    char byte = 0;

    for (int i = 0; i < EXCHANGES; i++)
        if (send(fd, &byte, 1, MSG_NOSIGNAL) != 1 || read(fd, &byte, 1) != 1)
            return -EPIPE;
    return 0;
}

// Passes a byte to a child on the same CPU and back, which takes two switches each time.
static int switch_tasks(struct work *work)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        return -errno;
    pid_t child = fork();
    int error = child < 0 ? -errno : 0;
    if (child == 0) {
        close(ends[0]);
        echo(ends[1]);
    }
    close(ends[1]);
    if (!error)
        error = exchange(ends[0]);
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    *work = (struct work){{[WORK_SWITCHES] = UINT64_C(2) * EXCHANGES}};
    return error;
}

static const struct {
    const char *name;
    uint64_t iterations; // of a loop
    int (*prepare)(struct memory *memory);
    struct work (*run)(struct memory *memory);
} workloads[WORKLOAD_COUNT] = {
    [LOOP_MIXED] = {"mixed", .iterations = 4000000},
    [LOOP_CHAIN] = {"chain", .iterations = 1000000},
    [LOOP_SCALAR] = {"scalar", .iterations = 500000},
    [LOOP_128] = {"128-bit", .iterations = 500000},
    [LOOP_FUSED] = {"fused", .iterations = 500000},
    [LOOP_256] = {"256-bit", .iterations = 500000},
    [LOOP_512] = {"512-bit", .iterations = 500000},
    [LOOP_SVE] = {"sve", .iterations = 500000},
    [WORKLOAD_COIN] = {"coin", .run = toss_coins},
    [WORKLOAD_SCATTERED_LOADS] = {"cold-loads", 0, memory_chill, memory_scatter_loads},
    [WORKLOAD_SCATTERED_STORES] = {"cold-stores", 0, memory_chill, memory_scatter_stores},
    [WORKLOAD_READ_STREAM] = {"read-stream", 0, memory_chill, memory_stream_loads},
    [WORKLOAD_WRITE_STREAM] = {"write-stream", 0, memory_chill, memory_stream_stores},
    [WORKLOAD_PAGES] = {"pages", 0, memory_map_blank, memory_visit_pages},
    [WORKLOAD_FAULTS] = {"faults", 0, memory_map_fresh, memory_fault},
    [WORKLOAD_SWITCHES] = {.name = "switches"},
    [WORKLOAD_TIME] = {"time", .run = pass_time},
    [WORKLOAD_TICKS] = {"ticks", .run = pass_time},
};

const char *workload_name(enum workload workload)
{
    return workloads[workload].name;
}

bool workload_available(enum workload workload)
{
    if (workloads[workload].iterations)
        return loop_available((enum loop)workload);
    if (workloads[workload].prepare == memory_chill)
        return memory_can_chill();
    return workload != WORKLOAD_TICKS || ticks_now();
}

int workload_prepare(enum workload workload, struct memory *memory)
{
    return workloads[workload].prepare ? workloads[workload].prepare(memory) : 0;
}

int workload_run(enum workload workload, struct memory *memory, struct work *work)
{
    if (workload == WORKLOAD_SWITCHES)
        return switch_tasks(work);
    *work = workloads[workload].iterations
                ? loop_run((enum loop)workload, workloads[workload].iterations)
                : workloads[workload].run(memory);
    return 0;
}
