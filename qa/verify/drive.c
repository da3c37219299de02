// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the workloads of --verify without any counter, for an emulator to watch.
// Each line of output is a workload's name, and what it claims to have done.
//
//     drive loops TURNS     each loop once and then 1 + TURNS times, between calls of boundary
//     drive claims          one turn of each loop, which is not run
//     drive cold NAME       a workload on memory that nothing has touched
//     drive all             each workload as --verify runs it
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "verify/workloads/workloads.h"
// NOLINTNEXTLINE(bugprone-suspicious-include): for the claims of loops that nothing here can run
#include "verify/workloads/loops.c"

static void print(int workload, struct work work)
{
    printf("%s", workload_name((enum workload)workload));
    for (int i = 0; i < QUANTITY_COUNT; i++)
        printf(" %" PRIu64, work.of[i]);
    putchar('\n');
}

static __attribute__((noinline)) void boundary(void)
{
    __asm__ volatile("");
}

static __attribute__((noinline)) struct work watched(enum loop loop, uint64_t turns)
{
    boundary();
    struct work work = loop_run(loop, turns);
    boundary();
    return work;
}

static void run_loops(uint64_t turns)
{
    for (int loop = 0; loop < LOOP_COUNT; loop++)
        if (loop_available((enum loop)loop)) {
            print(loop, watched((enum loop)loop, 1));
            print(loop, watched((enum loop)loop, 1 + turns));
        }
}

static void run_workloads(const char *cold)
{
    struct memory memory = {0};
    struct work work;

    if (cold)
        memory.large = memory.blank = calloc(1, 1 << 28);
    for (int i = 0; i < WORKLOAD_COUNT; i++) {
        enum workload workload = (enum workload)i;

        if (!workload_available(workload) || (cold && strcmp(cold, workload_name(workload)) != 0))
            continue;
        if ((!cold && workload_prepare(workload, &memory)) ||
            workload_run(workload, &memory, &work))
            errx(1, "%s failed", workload_name(workload));
        print(i, work);
    }
    if (cold)
        free(memory.large);
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "loops") == 0)
        run_loops(strtoull(argv[2], NULL, 10));
    else if (argc == 3 && strcmp(argv[1], "cold") == 0)
        run_workloads(argv[2]);
    else if (argc == 2 && strcmp(argv[1], "all") == 0)
        run_workloads(NULL);
    else if (argc == 2 && strcmp(argv[1], "claims") == 0)
        for (int loop = 0; loop < LOOP_COUNT; loop++)
            print(loop, one_iteration((enum loop)loop));
    else
        errx(2, "usage: drive loops TURNS | claims | cold NAME | all");
    return 0;
}
