// SPDX-License-Identifier: GPL-2.0-or-later
// The test's commands: lines of a word and up to five numbers. A new process replays them all.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmu.h"

static bool command_for_cpu(const char *word, int number, long long value)
{
    struct pmu_cpu *cpu = &pmu.cpus[number];

    if (strcmp(word, "offline") == 0)
        cpu->offline = value;
    else if (strcmp(word, "type") == 0)
        cpu->type = (uint32_t)value;
    else if (strcmp(word, "hold") == 0)
        cpu->held = (unsigned)value;
    else if (strcmp(word, "take") == 0)
        cpu->taken = (unsigned)value;
    else if (strcmp(word, "open_error") == 0)
        cpu->open_error = (int)value;
    else if (strcmp(word, "start_error") == 0)
        cpu->start_error = (int)value;
    else if (strcmp(word, "read_error") == 0)
        cpu->read_error = (int)value;
    else if (strcmp(word, "fail_reads") == 0)
        cpu->reads_to_fail = (unsigned)value;
    else if (strcmp(word, "short_reads") == 0)
        cpu->short_reads = value;
    else if (strcmp(word, "deaf") == 0)
        cpu->deaf = value;
    else
        return false;
    if (cpu->offline)
        pmu_unplug(number);
    pmu_repin(number);
    return true;
}

// Suspending takes every CPU but the first offline, and tells nobody.
static void suspend(uint64_t nanoseconds)
{
    pmu.slept += nanoseconds;
    for (int cpu = 1; cpu < PMU_CPUS; cpu++)
        pmu_unplug(cpu);
}

static void add_rule(const long long values[5])
{
    if (!(pmu.rules = reallocarray(pmu.rules, pmu.rule_count + 1, sizeof *pmu.rules)))
        abort();
    pmu.rules[pmu.rule_count++] = (struct pmu_rule){(uint32_t)values[0], (uint64_t)values[1],
                                                    values[2], values[3], (uint64_t)values[4]};
}

static void command(const char *word, const long long values[5])
{
    if (strcmp(word, "advance") == 0)
        pmu_advance((uint64_t)values[0]);
    else if (strcmp(word, "suspend") == 0)
        suspend((uint64_t)values[0]);
    else if (strcmp(word, "counters") == 0)
        pmu.counters = (unsigned)values[0];
    else if (strcmp(word, "seed") == 0)
        pmu.seed = (uint64_t)values[0];
    else if (strcmp(word, "open_cost") == 0)
        pmu.open_cost = (uint64_t)values[0];
    else if (strcmp(word, "read_cost") == 0)
        pmu.read_cost = (uint64_t)values[0];
    else if (strcmp(word, "forget_rates") == 0)
        pmu.rule_count = 0;
    else if (strcmp(word, "rate") == 0)
        add_rule(values);
    else // for one CPU, or for all if that is -1
        for (int cpu = 0; cpu <= PMU_CPUS; cpu++)
            if ((values[0] == cpu || values[0] < 0) && !command_for_cpu(word, cpu, values[1]))
                abort();
}

void script_catch_up(void)
{
    static uint64_t done;

    while (done < __atomic_load_n(&pmu.board->script_length, __ATOMIC_ACQUIRE)) {
        const char *start = pmu.board->script + done;
        int length = (int)strcspn(start, "\n");
        long long values[5] = {0};
        char line[128], *rest = line;

        snprintf(line, sizeof line, "%.*s", length, start);
        done += (uint64_t)length + 1;
        const char *word = strsep(&rest, " ");
        for (int i = 0; rest && i < 5; i++)
            values[i] = (long long)strtoull(rest, &rest, 10);
        command(word, values);
    }
}
