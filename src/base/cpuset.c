// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/cpuset.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = CPUS_MAX / 64 };

static uint64_t bit(int cpu)
{
    return UINT64_C(1) << (cpu % 64);
}

void cpuset_add(struct cpuset *set, int cpu)
{
    set->words[cpu / 64] |= bit(cpu);
}

void cpuset_remove(struct cpuset *set, int cpu)
{
    set->words[cpu / 64] &= ~bit(cpu);
}

bool cpuset_has(const struct cpuset *set, int cpu)
{
    return cpu >= 0 && cpu < CPUS_MAX && (set->words[cpu / 64] & bit(cpu));
}

int cpuset_next(const struct cpuset *set, int from)
{
    uint64_t wanted = ~(bit(from) - 1);

    for (int i = from / 64; i < WORDS; i++, wanted = UINT64_MAX)
        if (set->words[i] & wanted)
            return i * 64 + __builtin_ctzll(set->words[i] & wanted);
    return -1;
}

bool cpuset_empty(const struct cpuset *set)
{
    return cpuset_next(set, 0) < 0;
}

unsigned cpuset_count(const struct cpuset *set)
{
    unsigned count = 0;

    for (int i = 0; i < WORDS; i++)
        count += (unsigned)__builtin_popcountll(set->words[i]);
    return count;
}

bool cpuset_equal(const struct cpuset *a, const struct cpuset *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

bool cpuset_includes(const struct cpuset *set, const struct cpuset *other)
{
    for (int i = 0; i < WORDS; i++)
        if (other->words[i] & ~set->words[i])
            return false;
    return true;
}

bool cpuset_overlaps(const struct cpuset *a, const struct cpuset *b)
{
    for (int i = 0; i < WORDS; i++)
        if (a->words[i] & b->words[i])
            return true;
    return false;
}

void cpuset_unite(struct cpuset *set, const struct cpuset *other)
{
    for (int i = 0; i < WORDS; i++)
        set->words[i] |= other->words[i];
}

void cpuset_intersect(struct cpuset *set, const struct cpuset *other)
{
    for (int i = 0; i < WORDS; i++)
        set->words[i] &= other->words[i];
}

void cpuset_subtract(struct cpuset *set, const struct cpuset *other)
{
    for (int i = 0; i < WORDS; i++)
        set->words[i] &= ~other->words[i];
}

static int not_a_list(struct text *why)
{
    return text_fail(why, -EINVAL, "not a list of CPUs; write one like 0-3,8");
}

// Returns the number at the cursor, or an error.
static int parse_cpu(const char **cursor, struct text *why)
{
    char *end;

    if (!isdigit((unsigned char)**cursor))
        return not_a_list(why);
    unsigned long cpu = strtoul(*cursor, &end, 10);
    if (cpu >= CPUS_MAX)
        return text_fail(why, -ERANGE, "a CPU numbered above %d cannot exist", CPUS_MAX - 1);
    *cursor = end;
    return (int)cpu;
}

static int parse_run(struct cpuset *set, const char **cursor, struct text *why)
{
    int first = parse_cpu(cursor, why), last = first;

    if (first >= 0 && **cursor == '-') {
        ++*cursor;
        last = parse_cpu(cursor, why);
    }
    if (last < 0)
        return last;
    if (last < first)
        return text_fail(why, -EINVAL, "the range %d-%d runs backwards", first, last);
    for (int cpu = first; cpu <= last; cpu++)
        cpuset_add(set, cpu);
    return 0;
}

int cpuset_parse(struct cpuset *set, const char *list, struct text *why)
{
    *set = (struct cpuset){0};
    for (;;) {
        int error = parse_run(set, &list, why);

        if (error || !*list)
            return error;
        if (*list++ != ',')
            return not_a_list(why);
        list += strspn(list, " \t");
    }
}

int cpuset_format_run(const struct cpuset *set, int first, struct text *out)
{
    int last = first;

    while (cpuset_has(set, last + 1))
        last++;
    text_add(out, "%d", first);
    if (last > first)
        text_add(out, "-%d", last);
    return cpuset_next(set, last + 1);
}

void cpuset_format(const struct cpuset *set, struct text *out)
{
    for (int cpu = cpuset_next(set, 0); cpu >= 0;) {
        cpu = cpuset_format_run(set, cpu, out);
        if (cpu >= 0)
            text_add(out, ",");
    }
}
