// SPDX-License-Identifier: GPL-2.0-or-later
// Lines are flushed and then touched once each, so they miss however large the caches are.
#include "verify/workloads/memory.h"

#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    LINE = 64,
    // Prefetchers learn patterns within a region of this size, so only one line of each is used.
    REGION = 4096,
    REGIONS = 1 << 15,
    LARGE = REGIONS * REGION,
    BLANK_PAGES = 1 << 15, // eight times the largest TLB
    VISITS = 8 * BLANK_PAGES,
    FRESH_PAGES = 1 << 9,
    FAULT_ROUNDS = 16,
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static int map(char **pages, size_t size, int protection, int advice)
{
    char *mapped = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (mapped == MAP_FAILED)
        return -errno;
    madvise(mapped, size, advice);
    // After a fork, the next store to each page would fault.
    madvise(mapped, size, MADV_DONTFORK);
    *pages = mapped;
    return 0;
}

void memory_free(struct memory *memory)
{
    if (memory->large)
        munmap(memory->large, LARGE);
    if (memory->blank)
        munmap(memory->blank, BLANK_PAGES * page_size());
    if (memory->fresh)
        munmap(memory->fresh, FRESH_PAGES * page_size());
    *memory = (struct memory){0};
}

// Writes the large memory back and drops it from every cache.
#if defined(__x86_64__)
static void flush(const char *large)
{
    unsigned eax, features = 0, ecx, edx;

    // Without clflushopt, each flush waits for the one before.
    __get_cpuid_count(7, 0, &eax, &features, &ecx, &edx);
    for (const char *line = large; line < large + LARGE; line += LINE)
        if (features & bit_CLFLUSHOPT)
            __asm__ volatile("clflushopt (%0)" : : "r"(line) : "memory");
        else
            __asm__ volatile("clflush (%0)" : : "r"(line) : "memory");
    __asm__ volatile("mfence" : : : "memory");
}
#elif defined(__aarch64__)
static void flush(const char *large)
{
    for (const char *line = large; line < large + LARGE; line += LINE)
        __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
    __asm__ volatile("dsb sy" : : : "memory");
}
#elif defined(__powerpc64__)
static void flush(const char *large)
{
    for (const char *line = large; line < large + LARGE; line += LINE)
        __asm__ volatile("dcbf 0, %0" : : "r"(line) : "memory");
    __asm__ volatile("sync" : : : "memory");
}
#else
#define NO_FLUSH
#define flush(large) ((void)(large))
#endif

bool memory_can_chill(void)
{
#ifdef NO_FLUSH
    return false;
#else
    return true;
#endif
}

static volatile uint32_t *word_at(char *pages, size_t offset)
{
    return (volatile uint32_t *)(void *)(pages + offset);
}

// The value is kept: an emulator may drop a load that nothing needs.
static void load(const volatile uint32_t *word)
{
    static volatile uint32_t sink;

    sink = *word;
    (void)sink;
}

int memory_chill(struct memory *memory)
{
    if (!memory->large) {
        int error = map(&memory->large, LARGE, PROT_READ | PROT_WRITE, MADV_HUGEPAGE);
        if (error)
            return error;
        // No two pages are alike, or a hypervisor might merge them.
        for (uint32_t region = 0; region < REGIONS; region++)
            *word_at(memory->large, (size_t)region * REGION + sizeof region) = region + 1;
    }
    flush(memory->large);
    return 0;
}

// For any n, the low n bits of this sequence take each of their values once in 2^n steps.
static uint32_t shuffle(uint32_t previous)
{
    return previous * 1664525 + 1013904223;
}

static volatile uint32_t *scattered(char *large, uint32_t step)
{
    return word_at(large, (size_t)(step % REGIONS) * REGION + (size_t)(step >> 26) * LINE);
}

struct work memory_scatter_loads(struct memory *memory)
{
    for (uint32_t i = 0, step = 0; i < REGIONS; i++, step = shuffle(step))
        load(scattered(memory->large, step));
    return (struct work){{[WORK_MISSES] = REGIONS}};
}

struct work memory_scatter_stores(struct memory *memory)
{
    for (uint32_t i = 0, step = 0; i < REGIONS; i++, step = shuffle(step))
        *scattered(memory->large, step) = step;
    return (struct work){{[WORK_MISSES] = REGIONS}};
}

struct work memory_stream_loads(struct memory *memory)
{
    for (size_t offset = 0; offset < LARGE; offset += LINE)
        load(word_at(memory->large, offset));
    return (struct work){{[WORK_BYTES_READ] = LARGE}};
}

struct work memory_stream_stores(struct memory *memory)
{
    for (size_t offset = 0; offset < LARGE; offset += LINE)
        *word_at(memory->large, offset) = (uint32_t)offset;
    flush(memory->large);
    return (struct work){{[WORK_BYTES_WRITTEN] = LARGE}};
}

int memory_map_blank(struct memory *memory)
{
    if (memory->blank)
        return 0;
    int error = map(&memory->blank, BLANK_PAGES * page_size(), PROT_READ, MADV_NOHUGEPAGE);
    if (!error)
        memory_visit_pages(memory);
    return error;
}

struct work memory_visit_pages(struct memory *memory)
{
    size_t page = page_size();

    for (uint32_t i = 0, step = 0; i < VISITS; i++, step = shuffle(step))
        load(word_at(memory->blank, step % BLANK_PAGES * page));
    return (struct work){{[WORK_TLB_MISSES] = VISITS}};
}

int memory_map_fresh(struct memory *memory)
{
    return memory->fresh ? 0
                         : map(&memory->fresh, FRESH_PAGES * page_size(), PROT_READ | PROT_WRITE,
                               MADV_NOHUGEPAGE);
}

struct work memory_fault(struct memory *memory)
{
    size_t page = page_size();

    for (int round = 0; round < FAULT_ROUNDS; round++) {
        for (size_t i = 0; i < FRESH_PAGES; i++)
            *word_at(memory->fresh, i * page) = 1;
        madvise(memory->fresh, FRESH_PAGES * page, MADV_DONTNEED);
    }
    return (struct work){{[WORK_FAULTS] = (uint64_t)FAULT_ROUNDS * FRESH_PAGES}};
}
