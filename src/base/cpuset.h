// SPDX-License-Identifier: GPL-2.0-or-later
// Sets of CPU numbers, and the kernel's list syntax for them: 0-3,8.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

// The most that Linux can be built for. Instance ids depend on this value.
enum { CPUS_MAX = 8192 };

struct cpuset {
    uint64_t words[CPUS_MAX / 64];
};

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `cpu`
#define cpuset_for_each(cpu, set)                                                                  \
    for (int cpu = cpuset_next(set, 0); (cpu) >= 0; (cpu) = cpuset_next(set, (cpu) + 1))
// NOLINTEND(bugprone-macro-parentheses)

void cpuset_add(struct cpuset *set, int cpu);
void cpuset_remove(struct cpuset *set, int cpu);
bool cpuset_has(const struct cpuset *set, int cpu);
// The lowest member that is not below `from`; -1 if there is none.
int cpuset_next(const struct cpuset *set, int from);
bool cpuset_empty(const struct cpuset *set);
unsigned cpuset_count(const struct cpuset *set);
bool cpuset_equal(const struct cpuset *a, const struct cpuset *b);
bool cpuset_includes(const struct cpuset *set, const struct cpuset *other);
bool cpuset_overlaps(const struct cpuset *a, const struct cpuset *b);
void cpuset_unite(struct cpuset *set, const struct cpuset *other);
void cpuset_intersect(struct cpuset *set, const struct cpuset *other);
void cpuset_subtract(struct cpuset *set, const struct cpuset *other);

int cpuset_parse(struct cpuset *set, const char *list, struct text *why);
void cpuset_format(const struct cpuset *set, struct text *out);
// Formats the run of members that starts at `first`; returns the next run's start, or -1.
int cpuset_format_run(const struct cpuset *set, int first, struct text *out);
