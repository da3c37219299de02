// SPDX-License-Identifier: GPL-2.0-or-later
// The test's commands: lines of a word and up to six numbers. A new process replays them all.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmu.h"

enum { VALUES = 6 };

static uint64_t history; // the length of the script when this process began
static uint64_t done;

static bool is(const char *word, const char *name)
{
    return strcmp(word, name) == 0;
}

static struct device *device_of(uint64_t type)
{
    if (type >= PMU_TYPES || !pmu.devices[type])
        abort();
    return pmu.devices[type];
}

static bool command_for_faults(const char *word, struct pmu_cpu *cpu, uint64_t value)
{
    if (is(word, "offline"))
        cpu->offline = value;
    else if (is(word, "open_error"))
        cpu->open_error = (int)value;
    else if (is(word, "start_error"))
        cpu->start_error = (int)value;
    else if (is(word, "read_error"))
        cpu->read_error = (int)value;
    else if (is(word, "fail_reads"))
        cpu->reads_to_fail = (unsigned)value;
    else if (is(word, "short_reads"))
        cpu->short_reads = value;
    else if (is(word, "deaf"))
        cpu->deaf = value;
    else if (is(word, "mute"))
        cpu->mute = value;
    else
        return false;
    return true;
}

static bool command_for_load(const char *word, struct load *load, const uint64_t *values)
{
    if (is(word, "load")) {
        load->level = values[0];
        load->slice = values[1];
        load->busy_share = values[2];
    } else if (is(word, "turn_burst")) {
        load->turn_span = values[0];
        load->turn_level = values[1];
    } else if (is(word, "read_burst")) {
        load->read_work = values[0];
    } else {
        return false;
    }
    return true;
}

// The values are a number, the type of the PMU or 0 for the CPU's own, and a size.
static bool command_for_users(const char *word, int cpu, const uint64_t *values)
{
    if (is(word, "watchdog")) {
        pmu.cpus[cpu].watchdog = values[0];
        return true;
    }
    struct site *site = &device_of(values[1] ? values[1] : driver_of_core(cpu))->sites[cpu];
    if (is(word, "hold")) {
        site->held = (unsigned)values[0];
    } else if (is(word, "take")) {
        site->taken = (unsigned)values[0];
    } else if (is(word, "rivals")) {
        site->rivals = (unsigned)values[0];
        site->rival_size = (unsigned)values[2];
    } else {
        return false;
    }
    return true;
}

static void command_for_cpu(const char *word, int number, const uint64_t *values)
{
    struct pmu_cpu *cpu = &pmu.cpus[number];

    if (is(word, "type"))
        cpu->type = (uint32_t)values[0];
    else if (!command_for_faults(word, cpu, values[0]) &&
             !command_for_load(word, &cpu->load, values) &&
             !command_for_users(word, number, values))
        abort();
    if (cpu->offline)
        pmu_unplug(number);
    pmu_repin(number);
}

static void add_constraint(struct device *device, const uint64_t *values)
{
    device->constraints =
        reallocarray(device->constraints, device->constraint_count + 1, sizeof(struct constraint));
    if (!device->constraints)
        abort();
    device->constraints[device->constraint_count++] =
        (struct constraint){values[0], values[1], values[2], values[3]};
}

// The values are the first and last CPU, their unit, and its reader or an error below 0.
static void set_reader(struct device *device, const uint64_t *values)
{
    for (uint64_t cpu = values[0]; cpu <= values[1] && cpu < PMU_CPUS; cpu++) {
        device->sites[cpu].unit = (int)values[2];
        device->sites[cpu].reader = (int)values[3];
    }
}

static bool command_for_device(const char *word, uint32_t type, const uint64_t *values)
{
    if (is(word, "device"))
        driver_add(type, (unsigned)values[0], (unsigned)values[1])->energy_bits =
            (unsigned)values[2];
    else if (is(word, "constraint"))
        add_constraint(device_of(type), values);
    else if (is(word, "reader"))
        set_reader(device_of(type), values);
    else if (is(word, "migrate"))
        pmu_migrate(type, (int)values[0], (int)values[1]);
    else if (is(word, "flow"))
        rate_set_flow(type, values[0], (int)values[1], values[2]);
    else if (is(word, "rate"))
        rate_set(type, values[0], values[2] ? &values[3] : NULL, (int64_t)values[1]);
    else
        return false;
    return true;
}

// Suspending takes every CPU but the first offline, and tells nobody.
static void suspend(uint64_t nanoseconds)
{
    pmu.slept += nanoseconds;
    for (int cpu = 1; cpu < PMU_CPUS; cpu++)
        pmu_unplug(cpu);
}

static bool command_for_time(const char *word, uint64_t value)
{
    if (is(word, "idle") && pmu.primary && done > history)
        clock_idle(value);
    else if (is(word, "advance") || is(word, "idle"))
        pmu_advance(value);
    else if (is(word, "suspend"))
        suspend(value);
    else if (is(word, "open_cost"))
        pmu.open_cost = value;
    else if (is(word, "read_cost"))
        pmu.read_cost = value;
    else if (is(word, "reserve_cost"))
        pmu.reserve_cost = value;
    else if (is(word, "hurry"))
        pmu.hurried = value;
    else
        return false;
    return true;
}

static void set_counters(unsigned count)
{
    for (uint32_t type = 0; type < PMU_TYPES; type++)
        if (pmu.devices[type] && pmu.devices[type]->traits & TRAIT_CORE)
            driver_add(type, pmu.devices[type]->traits, count);
}

static bool command_for_machine(const char *word, uint64_t value)
{
    if (is(word, "cpus"))
        pmu.cpu_count = (int)value;
    else if (is(word, "counters"))
        set_counters((unsigned)value);
    else if (is(word, "seed"))
        pmu.seed = value;
    else if (is(word, "guests"))
        pmu.guests = (unsigned)value;
    else if (is(word, "forget_rates"))
        rate_forget();
    else if (is(word, "intrude"))
        intruder_plan((int64_t)value);
    else
        return false;
    return true;
}

static void command(const char *word, const uint64_t values[VALUES])
{
    if (command_for_time(word, values[0]) || command_for_machine(word, values[0]) ||
        command_for_device(word, (uint32_t)values[0], values + 1))
        return;
    // For one CPU, or for all if that is -1.
    for (int cpu = 0; cpu <= PMU_CPUS; cpu++)
        if (values[0] == (uint64_t)cpu || values[0] == UINT64_MAX)
            command_for_cpu(word, cpu, values + 1);
}

// With no script at all, the machine has four counters and is busy.
void script_attach(void)
{
    history = pmu.board->script_length;
    driver_add(PERF_TYPE_SOFTWARE, TRAIT_SOFT, 0);
    driver_add(PERF_TYPE_RAW, TRAIT_CORE, 4);
    for (int cpu = 0; cpu < PMU_CPUS; cpu++)
        pmu.cpus[cpu].load.level = LEVEL_BUSY;
}

void script_catch_up(void)
{
    while (done < __atomic_load_n(&pmu.board->script_length, __ATOMIC_ACQUIRE)) {
        const char *start = pmu.board->script + done;
        int length = (int)strcspn(start, "\n");
        uint64_t values[VALUES] = {0};
        char line[160], *rest = line;

        snprintf(line, sizeof line, "%.*s", length, start);
        done += (uint64_t)length + 1;
        const char *word = strsep(&rest, " ");
        for (int i = 0; rest && i < VALUES; i++)
            values[i] = strtoull(rest, &rest, 10);
        command(word, values);
    }
}
