// SPDX-License-Identifier: GPL-2.0-or-later
// Preloaded, counts a process's allocations in the first 8 bytes of the file $ALLOCATIONS.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *old, size_t size) __asm__("__libc_realloc");

static uint64_t early, *allocations = &early;

static void leave_child_out(void)
{
    allocations = &early;
}

__attribute__((constructor)) static void attach(void)
{
    const char *path = getenv("ALLOCATIONS");
    int fd = path ? open(path, O_RDWR) : -1;

    allocations = mmap(NULL, sizeof *allocations, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (allocations == MAP_FAILED)
        abort();
    close(fd);
    pthread_atfork(NULL, NULL, leave_child_out);
}

void *malloc(size_t size)
{
    ++*allocations;
    return libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    ++*allocations;
    return libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    ++*allocations;
    return libc_realloc(old, size);
}
