// SPDX-License-Identifier: GPL-2.0-or-later
// The instance domains of CPUs, sockets and events, and the way from an instance back to those.
#pragma once

#include "counting/reading.h"
#include "pcp/pcp.h"

// Their serial numbers.
enum {
    INDOM_CPU,
    INDOM_NATIVE,
    INDOM_NATIVE_CPU,
    INDOM_EVENT,
    INDOM_SOCKET,
    INDOM_NATIVE_SOCKET,
    INDOM_COUNT
};

// What an instance stands for.
struct subject {
    struct event *event; // NULL for a CPU or a socket
    struct place place;
};

struct instances {
    pmdaIndom indoms[INDOM_COUNT];
    struct subject *subjects[INDOM_COUNT];        // in the order of each domain's instances
    unsigned machine_revision, counting_revision; // that they show
    int last_found;
};

void instances_open(struct instances *instances);
// Rebuilds the domains that a change of the machine or of the selection has outdated.
void instances_refresh(struct instances *instances, struct counting *counting);
// NULL if there is no such instance.
const struct subject *instances_subject(struct instances *instances, pmInDom indom, int id);
void instances_close(struct instances *instances);
