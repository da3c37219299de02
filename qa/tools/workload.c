// SPDX-License-Identifier: GPL-2.0-or-later
// Work of a known size, pinned to one CPU.
//
//     workload faults CPU N     touches N fresh pages
//     workload spin CPU N       runs a loop of N instructions
//     workload mixed CPU N      does both by turns for N seconds
//     workload moves CPU N DIR...  moves itself into each cgroup in turn, and touches N pages there
//     workload bursts CPU N     runs N short loops, with uneven sleeps of about 2 ms between
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PAGES_AT_ONCE = 256 };

static void touch_pages(uint64_t count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = PAGES_AT_ONCE * page;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        err(1, "mmap");
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (uint64_t i = 0; i < count; i++) {
        if (i % PAGES_AT_ONCE == 0)
            madvise(pages, size, MADV_DONTNEED);
        ((volatile char *)pages)[i % PAGES_AT_ONCE * page] = 1;
    }
    munmap(pages, size);
}

static void spin(uint64_t instructions)
{
    uint64_t turns = instructions / 2;

#if defined(__powerpc64__)
    __asm__ volatile("mtctr %0\n1: nop\nbdnz 1b" : : "r"(turns) : "ctr");
#elif defined(__x86_64__)
    __asm__ volatile("1: dec %0\njnz 1b" : "+r"(turns) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1\nb.ne 1b" : "+r"(turns) : : "cc");
#else
    while (turns--)
        __asm__ volatile("");
#endif
}

static void burst(uint64_t count)
{
    unsigned short seed[3] = {1, 2, 3};

    while (count--) {
        spin(20000);
        usleep(200 + (unsigned)nrand48(seed) % 3600);
    }
}

static void move_between(char *const *cgroups, uint64_t pages)
{
    for (; *cgroups; cgroups++) {
        int fd = chdir(*cgroups) ? -1 : open("cgroup.procs", O_WRONLY);

        if (fd < 0 || write(fd, "0", 1) != 1)
            err(1, "%s", *cgroups);
        close(fd);
        touch_pages(pages);
    }
}

int main(int argc, char **argv)
{
    cpu_set_t cpus;

    if (argc < 4)
        errx(2, "usage: workload faults|spin|mixed|moves|bursts CPU N");
    CPU_ZERO(&cpus);
    CPU_SET(strtoul(argv[2], NULL, 10), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus))
        err(1, "CPU %s", argv[2]);

    uint64_t amount = strtoull(argv[3], NULL, 10);
    if (strcmp(argv[1], "faults") == 0)
        touch_pages(amount);
    else if (strcmp(argv[1], "spin") == 0)
        spin(amount);
    else if (strcmp(argv[1], "moves") == 0)
        move_between(argv + 4, amount);
    else if (strcmp(argv[1], "bursts") == 0)
        burst(amount);
    else
        for (time_t end = time(NULL) + (time_t)amount; time(NULL) < end; spin(10000000))
            touch_pages(1000);
    return 0;
}
