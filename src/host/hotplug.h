// SPDX-License-Identifier: GPL-2.0-or-later
// Listens for the kernel's uevents on CPU hotplug. A perf event stops for good when its CPU goes
// offline, however briefly.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cpuset.h"

struct hotplug {
    int fd;    // readable when there are uevents; -1 if the socket is refused
    int error; // why it was refused
    int64_t slept;
};

void hotplug_open(struct hotplug *hotplug);
// Reads all pending uevents, and adds the CPUs that have been offline, or may have been, to `lost`.
// Returns whether any was about a CPU.
bool hotplug_read(struct hotplug *hotplug, struct cpuset *lost);
// Whether the machine was suspended since the last call. That takes CPUs offline without a uevent.
bool hotplug_resumed(struct hotplug *hotplug);
void hotplug_close(struct hotplug *hotplug);
