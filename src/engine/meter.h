// SPDX-License-Identifier: GPL-2.0-or-later
// What is open on one CPU: counters, in groups that the kernel schedules as one.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "events/definition.h"
#include "host/settings.h"

// What to count on a CPU.
struct request {
    int cpu;
    enum domain domain;
    const struct definition **definitions;
    size_t count;
};

// A running figure, and how much of it has been handed on.
struct reading {
    uint64_t now, taken;
};

struct counter {
    const struct native *native;
    int fd;
    struct reading value;
};

struct group {
    size_t first, size; // its counters; the first leads, and is hardware if any is
    size_t users;       // definitions that it serves
    size_t hardware;    // how many of its counters are
    bool rotates;       // whether it shares the PMU's time with other groups
    struct reading enabled, running;
    uint64_t waited; // enabled since it last ran
};

// Where the natives of one definition are. They are always in one group.
struct placement {
    uint16_t group, terms;
    uint16_t counters[TERMS_MAX];
};

struct meter {
    const struct engine *engine;
    int cpu;
    enum domain domain;
    struct counter *counters;
    struct group *groups;
    struct placement *placements; // in the order of the request
    size_t counter_count, group_count;
    bool anchored; // whether the first counter is a dummy that only leads the others

    int event_set;    // these two are the PAPI engine's
    uint64_t started; // by clock_now
};

// What one definition's natives did since the last meter_take.
struct sample {
    uint64_t counts[TERMS_MAX];
    uint64_t enabled, running;
    bool rotates;
};

// The kernel's event that counts nothing.
extern const struct native meter_dummy;

// Whether any of its natives takes a counter.
bool request_has_hardware(const struct request *request);

// Lays the counters out, with nothing open. Definition i goes into group plan[i], or group 0 if
// there is no plan. Definitions of one group share the natives that they have in common.
struct meter *meter_create(const struct request *request, const uint16_t *plan);
// The same for kernel events alone, as one group behind a dummy. A group cannot lose its leader,
// and this way none of the events is that. Counters that can stay on from `old`, which is anchored
// too or NULL, come first, in its order and with its descriptors.
struct meter *meter_create_anchored(const struct request *request, const struct meter *old);
void meter_destroy(struct meter *meter);
void meter_sample(const struct meter *meter, size_t definition, struct sample *sample);
// Marks all that was read as handed on.
void meter_take(struct meter *meter);
bool meter_rotates(const struct meter *meter);
// Whether rotation should have given the group a turn by now, and has not.
bool meter_group_starves(const struct meter *meter, const struct group *group);
