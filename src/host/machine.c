// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/machine.h"

#include <assert.h>
#include <dirent.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"

struct known_topology {
    bool known;
    struct topology topology;
};

static int read_online(const struct machine *machine, struct cpuset *online)
{
    int error = topology_read_cpus(online, SYSTEM_DIR, "cpu", "online");

    cpuset_intersect(online, &machine->possible);
    return error;
}

// If the kernel shows no socket for the CPU that reads an uncore PMU, that CPU is going offline,
// and another scan will follow.
static void locate_readers(struct machine *machine, struct pmu *pmu)
{
    cpuset_intersect(&pmu->cpus, &machine->possible);
    cpuset_for_each (cpu, &pmu->cpus) {
        if (machine->sockets[cpu] < 0)
            machine->sockets[cpu] = topology_socket_if_online(cpu);
        if (machine->sockets[cpu] < 0)
            cpuset_remove(&pmu->cpus, cpu);
    }
}

// AMD's processors have one energy counter for a package, but some kernels list each chiplet.
static void keep_one_reader_per_socket(const struct machine *machine, struct pmu *pmu)
{
    struct cpuset sockets = {0};

    cpuset_for_each (cpu, &pmu->cpus) {
        int socket = machine_socket_of_reader(machine, cpu);

        if (cpuset_has(&sockets, socket))
            cpuset_remove(&pmu->cpus, cpu);
        else if (socket < CPUS_MAX)
            cpuset_add(&sockets, socket);
    }
}

static void settle_cpus(struct machine *machine, struct pmu *pmu)
{
    int first = cpuset_next(&pmu->cpus, 0);

    if (pmu->kind == PMU_CORE && first >= 0 && pmu->processor.vendor == VENDOR_UNKNOWN)
        processor_identify(&pmu->processor, first);
    if (pmu->kind != PMU_UNCORE)
        return;
    locate_readers(machine, pmu);
    if (strcmp(pmu->name, "power") == 0 && machine->processor.vendor != VENDOR_INTEL)
        keep_one_reader_per_socket(machine, pmu);
}

static struct pmu *add_pmu(struct machine *machine, const struct pmu *loaded)
{
    struct pmu *pmu = alloc_copy(loaded, 1, sizeof *pmu);

    if (pmu->kind == PMU_SOFTWARE || pmu->kind == PMU_PERCPU)
        pmu->cpus = machine->possible;
    settle_cpus(machine, pmu);
    machine->pmus = alloc_resize(machine->pmus, machine->pmu_count + 1, sizeof(struct pmu *));
    return machine->pmus[machine->pmu_count++] = pmu;
}

static void add_core(struct machine *machine, const struct pmu *loaded)
{
    if (machine->core_count == CORES_MAX)
        return;
    int at = machine->core_count++;
    for (; at && machine->cores[at - 1]->type > loaded->type; at--)
        machine->cores[at] = machine->cores[at - 1];
    machine->cores[at] = add_pmu(machine, loaded);
}

static struct pmu *find_pmu(const struct machine *machine, const char *name)
{
    for (size_t i = 0; i < machine->pmu_count; i++)
        if (strcmp(machine->pmus[i]->name, name) == 0)
            return machine->pmus[i];
    return NULL;
}

// A module that is loaded again gives its PMUs other types, so they count as new ones.
static void consider_pmu(struct machine *machine, const char *name, bool take_cores)
{
    struct pmu *known = find_pmu(machine, name), loaded;

    if (known && (pmu_is_core_or_software(known) ||
                  file_read_number(-1, PMU_DIR "/%s/type", name) == (int)known->type))
        return;
    if (pmu_load(&loaded, name))
        return;
    if (known)
        *known = (struct pmu){.kind = known->kind};
    if (loaded.kind != PMU_CORE)
        add_pmu(machine, &loaded);
    else if (take_cores)
        add_core(machine, &loaded);
}

static void scan_pmus(struct machine *machine, bool take_cores)
{
    struct dirent **entries;
    int count = scandir(PMU_DIR, &entries, NULL, versionsort);

    for (int i = 0; i < count; i++) {
        consider_pmu(machine, entries[i]->d_name, take_cores);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

static void find_pmus(struct machine *machine)
{
    machine->software = add_pmu(
        machine,
        &(struct pmu){.name = "software", .type = PERF_TYPE_SOFTWARE, .kind = PMU_SOFTWARE});
    scan_pmus(machine, true);
    if (!machine->core_count)
        add_core(machine, &(struct pmu){.name = "cpu", .type = PERF_TYPE_RAW, .kind = PMU_CORE});
    if (!machine_hybrid(machine)) {
        machine->cores[0]->cpus = machine->possible;
        machine->cores[0]->processor = machine->processor;
    }
}

void machine_allow(struct machine *machine, const struct cpuset *only)
{
    machine->allowed = machine->possible;
    if (only)
        cpuset_intersect(&machine->allowed, only);
    machine->revision++;
}

int machine_scan(struct machine *machine, const struct cpuset *only)
{
    *machine = (struct machine){0};
    int error = topology_read_cpus(&machine->possible, SYSTEM_DIR, "cpu", "possible");
    if (error || (error = read_online(machine, &machine->online)))
        return error;
    machine_allow(machine, only);
    cpuset_for_each (cpu, &machine->possible)
        machine->cpu_limit = cpu + 1;
    machine->topologies = alloc_zeroed((size_t)machine->cpu_limit, sizeof *machine->topologies);
    machine->sockets = alloc_zeroed((size_t)machine->cpu_limit, sizeof *machine->sockets);
    for (int cpu = 0; cpu < machine->cpu_limit; cpu++)
        machine->sockets[cpu] = -1;
    processor_identify(&machine->processor, cpuset_next(&machine->online, 0));
    find_pmus(machine);
    return 0;
}

void machine_free(struct machine *machine)
{
    while (machine->pmu_count)
        free(machine->pmus[--machine->pmu_count]);
    free(machine->pmus);
    free(machine->topologies);
    free(machine->sockets);
}

void machine_rescan(struct machine *machine)
{
    read_online(machine, &machine->online);
    memset(machine->topologies, 0, (size_t)machine->cpu_limit * sizeof *machine->topologies);
    for (size_t i = 0; i < machine->pmu_count; i++) {
        pmu_reload_cpus(machine->pmus[i]);
        settle_cpus(machine, machine->pmus[i]);
    }
    machine->revision++;
}

bool machine_outdated(const struct machine *machine)
{
    struct cpuset online = machine->online;

    read_online(machine, &online);
    return !cpuset_equal(&online, &machine->online);
}

bool machine_has_lost(const struct machine *machine, int cpu)
{
    struct cpuset online = machine->online;

    read_online(machine, &online);
    return !cpuset_has(&online, cpu);
}

bool machine_rescan_pmus(struct machine *machine)
{
    size_t before = machine->pmu_count;

    scan_pmus(machine, false);
    machine->revision += machine->pmu_count > before;
    return machine->pmu_count > before;
}

bool machine_hybrid(const struct machine *machine)
{
    return machine->core_count > 1;
}

const struct pmu *machine_core_of(const struct machine *machine, int cpu)
{
    for (int core = 0; core < machine->core_count; core++)
        if (cpuset_has(&machine->cores[core]->cpus, cpu))
            return machine->cores[core];
    return NULL;
}

int machine_sample_cpu(const struct machine *machine, const struct pmu *pmu)
{
    struct cpuset usable = machine->online;

    cpuset_intersect(&usable, &machine->allowed);
    cpuset_intersect(&usable, &pmu->cpus);
    return cpuset_next(&usable, 0);
}

int machine_socket_of_reader(const struct machine *machine, int cpu)
{
    assert(machine->sockets[cpu] >= 0);
    return machine->sockets[cpu];
}

struct topology machine_topology(struct machine *machine, int cpu)
{
    struct known_topology *entry = &machine->topologies[cpu];

    if (!entry->known)
        *entry = (struct known_topology){true, topology_of(cpu)};
    return entry->topology;
}

int machine_paranoia(void)
{
    return file_read_number(INT_MIN, "/proc/sys/kernel/perf_event_paranoid");
}
