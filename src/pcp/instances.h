// SPDX-License-Identifier: GPL-2.0-or-later
// The four instance domains, and the way from an instance back to its event and CPU.
#pragma once

#include "counting/counting.h"
#include "pcp/pcp.h"

// Their serial numbers.
enum { INDOM_CPU, INDOM_NATIVE, INDOM_NATIVE_CPU, INDOM_EVENT, INDOM_COUNT };

struct instances {
    pmdaIndom indoms[INDOM_COUNT];
    unsigned machine_revision, counting_revision; // that they show
};

// What an instance stands for.
struct subject {
    struct event *event; // NULL for a CPU, or an event that is not selected
    int cpu;             // -1 for the whole machine
};

void instances_open(struct instances *instances);
void instances_refresh(struct instances *instances, struct counting *counting);
struct subject instances_subject(const struct counting *counting, pmInDom indom, unsigned instance);
void instances_close(struct instances *instances);
