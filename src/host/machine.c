// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/machine.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/word.h"
#include "host/file.h"

#define CPU_DIR "/sys/devices/system/cpu"
#define PMU_DIR "/sys/bus/event_source/devices"

// Leaves `set` alone on failure.
static int read_cpus(struct cpuset *set, const char *directory, const char *name)
{
    struct text line = {0}, ignored = {0};
    struct cpuset found = {0};
    int error = file_read_line(&line, "%s/%s", directory, name);

    if (!error && line.length)
        error = cpuset_parse(&found, text_string(&line), &ignored);
    if (!error)
        *set = found;
    text_free(&line);
    text_free(&ignored);
    return error;
}

// Only a core's PMU has a file "cpus". On x86 it lists online CPUs alone, so the set only grows.
static int read_kind_cpus(struct core_kind *kind)
{
    char directory[sizeof PMU_DIR + sizeof kind->name];
    struct cpuset cpus;

    snprintf(directory, sizeof directory, PMU_DIR "/%s", kind->name);
    int error = read_cpus(&cpus, directory, "cpus");
    if (!error)
        cpuset_unite(&kind->cpus, &cpus);
    return error;
}

static void add_kind(struct machine *machine, const char *name)
{
    struct core_kind kind = {0};
    size_t length = strlen(name);

    if (length >= sizeof kind.name || machine->kind_count == KINDS_MAX)
        return;
    memcpy(kind.name, name, length + 1);
    if (read_kind_cpus(&kind))
        return;
    kind.type = (uint32_t)file_read_number(0, PMU_DIR "/%s/type", name);

    int at = machine->kind_count++;
    for (; at && machine->kinds[at - 1].type > kind.type; at--)
        machine->kinds[at] = machine->kinds[at - 1];
    machine->kinds[at] = kind;
}

static void find_kinds(struct machine *machine)
{
    DIR *directory = opendir(PMU_DIR);

    if (directory) {
        for (const struct dirent *entry; (entry = readdir(directory));)
            add_kind(machine, entry->d_name);
        closedir(directory);
    }
    if (machine->kind_count < 2) {
        machine->kinds[0] = (struct core_kind){.cpus = machine->possible};
        machine->kind_count = 1;
    }
}

int machine_scan(struct machine *machine, const struct cpuset *only)
{
    *machine = (struct machine){0};
    int error = read_cpus(&machine->possible, CPU_DIR, "possible");
    if (!error)
        error = read_cpus(&machine->online, CPU_DIR, "online");
    if (error)
        return error;
    cpuset_intersect(&machine->online, &machine->possible);
    machine->allowed = machine->possible;
    if (only)
        cpuset_intersect(&machine->allowed, only);
    cpuset_for_each (cpu, &machine->possible)
        machine->cpu_limit = cpu + 1;
    find_kinds(machine);
    machine->places = alloc_zeroed((size_t)machine->cpu_limit, sizeof *machine->places);
    return 0;
}

void machine_rescan(struct machine *machine)
{
    struct cpuset before = machine->online;

    read_cpus(&machine->online, CPU_DIR, "online");
    cpuset_intersect(&machine->online, &machine->possible);
    if (!cpuset_equal(&before, &machine->online))
        machine->revision++;
    memset(machine->places, 0, (size_t)machine->cpu_limit * sizeof *machine->places);
    for (int kind = 0; machine_hybrid(machine) && kind < machine->kind_count; kind++)
        read_kind_cpus(&machine->kinds[kind]);
}

void machine_free(struct machine *machine)
{
    free(machine->places);
}

bool machine_hybrid(const struct machine *machine)
{
    return machine->kind_count > 1;
}

int machine_kind_of(const struct machine *machine, int cpu)
{
    for (int kind = 0; kind < machine->kind_count; kind++)
        if (cpuset_has(&machine->kinds[kind].cpus, cpu))
            return kind;
    return KIND_UNKNOWN;
}

int machine_sample_cpu(const struct machine *machine, int kind)
{
    struct cpuset usable = machine->online;

    cpuset_intersect(&usable, &machine->allowed);
    if (kind != KIND_UNKNOWN)
        cpuset_intersect(&usable, &machine->kinds[kind].cpus);
    return cpuset_next(&usable, 0);
}

static int numa_node_of(int cpu)
{
    char path[sizeof CPU_DIR + 16];
    int found = -1;

    snprintf(path, sizeof path, CPU_DIR "/cpu%d", cpu);
    DIR *directory = opendir(path);
    if (!directory)
        return -1;
    for (const struct dirent *entry; found < 0 && (entry = readdir(directory));) {
        const char *number = word_after(entry->d_name, "node");
        uint64_t node;

        if (number && word_number(number, INT_MAX, &node))
            found = (int)node;
    }
    closedir(directory);
    // A kernel built without NUMA has no links, and one node.
    return found < 0 ? 0 : found;
}

struct cpu_place machine_place(struct machine *machine, int cpu)
{
    if (machine->places[cpu].known)
        return machine->places[cpu];
    return machine->places[cpu] = (struct cpu_place){
               .known = true,
               .core = file_read_number(-1, CPU_DIR "/cpu%d/topology/core_id", cpu),
               .socket = file_read_number(-1, CPU_DIR "/cpu%d/topology/physical_package_id", cpu),
               .numa_node = numa_node_of(cpu),
           };
}

int machine_paranoia(void)
{
    return file_read_number(INT_MIN, "/proc/sys/kernel/perf_event_paranoid");
}
