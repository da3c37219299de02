// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/topology.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/word.h"

#define CPU_DIR SYSTEM_DIR "/cpu/cpu%d"

int topology_read_cpus(struct cpuset *cpus, const char *parent, const char *directory,
                       const char *file)
{
    struct text line = {0}, ignored = {0};
    struct cpuset found = {0};
    int error = file_read_line(&line, "%s/%s/%s", parent, directory, file);

    if (!error && line.length)
        error = cpuset_parse(&found, text_string(&line), &ignored);
    if (!error)
        *cpus = found;
    text_free(&line);
    text_free(&ignored);
    return error;
}

static int numa_node_of(int cpu)
{
    char path[sizeof CPU_DIR + 16];
    int found = -1;

    snprintf(path, sizeof path, CPU_DIR, cpu);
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

static int socket_of(int cpu, int if_offline)
{
    return file_read_number(if_offline, CPU_DIR "/topology/physical_package_id", cpu);
}

int topology_socket_if_online(int cpu)
{
    int socket = socket_of(cpu, INT_MIN);

    if (socket == INT_MIN)
        return -1;
    return socket < 0 ? 0 : socket;
}

int topology_socket_id(int cpu)
{
    int socket = socket_of(cpu, 0);

    return socket < 0 ? 0 : socket;
}

struct topology topology_of(int cpu)
{
    return (struct topology){.core = file_read_number(-1, CPU_DIR "/topology/core_id", cpu),
                             .socket = socket_of(cpu, -1),
                             .numa_node = numa_node_of(cpu)};
}
