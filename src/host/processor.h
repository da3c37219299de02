// SPDX-License-Identifier: GPL-2.0-or-later
// Which processor a CPU belongs to, as /proc/cpuinfo tells it.
#pragma once

#include <stdbool.h>

#include "base/text.h"

// VENDOR_ARM is any maker of Arm cores: `implementer` says which.
enum vendor { VENDOR_UNKNOWN, VENDOR_INTEL, VENDOR_AMD, VENDOR_ARM, VENDOR_POWER };

// Zeroed, it is a processor of which nothing is known. Other architectures' fields are 0.
struct processor {
    enum vendor vendor;
    int family, model, stepping;              // x86
    int implementer, part, variant, revision; // Arm
    char name[64];                            // x86's model name, or POWER's, such as POWER9
    bool hypervisor;                          // whether this is known to be a guest
};

// A negative `cpu` is the first that is online. Fails with -ENOENT, and leaves the processor
// unknown, for a CPU that is offline.
int processor_identify(struct processor *processor, int cpu);
// For messages, as in "Intel family 6 model 0x8f stepping 8".
void processor_describe(const struct processor *processor, struct text *out);
