// SPDX-License-Identifier: GPL-2.0-or-later
// News of CPUs that come and go. A counter does not survive its CPU's absence, however short.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cpuset.h"

struct hotplug {
    int fd;    // readable when there is news; -1 if the kernel gives none
    int error; // why it gives none
    int64_t slept;
};

void hotplug_open(struct hotplug *hotplug);
// Takes all pending news and adds the CPUs that have been offline, or may have been, to `lost`.
// Returns whether any was about a CPU.
bool hotplug_read(struct hotplug *hotplug, struct cpuset *lost);
// Whether the machine was suspended since the last call: that takes CPUs offline without news.
bool hotplug_resumed(struct hotplug *hotplug);
void hotplug_close(struct hotplug *hotplug);
