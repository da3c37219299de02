// SPDX-License-Identifier: GPL-2.0-or-later
// What sysfs says of CPUs: lists of them, and where each one sits.
#pragma once

#include "base/cpuset.h"

#define SYSTEM_DIR "/sys/devices/system"

// Each is -1 where the kernel does not say.
struct topology {
    int core, socket, numa_node;
};

// Reads the list in parent/directory/file. A failure leaves `cpus` alone.
int topology_read_cpus(struct cpuset *cpus, const char *parent, const char *directory,
                       const char *file);
// The kernel says only while the CPU is online.
struct topology topology_of(int cpu);
// The same socket, or 0 where the kernel does not say.
int topology_socket_id(int cpu);
// The same, but -1 for a CPU that is offline.
int topology_socket_if_online(int cpu);
