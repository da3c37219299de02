// SPDX-License-Identifier: GPL-2.0-or-later
// What this machine can really count, by trial, and why it cannot count the rest.
#pragma once

#include "selection/catalog.h"

// A result of probe_check: no CPU of the kind is online to try the event on.
enum { PROBE_UNTOLD = 1 };

struct probe {
    const struct machine *machine;
    enum engine_choice engine;
    int counters[KINDS_MAX]; // negative until known
};

void probe_open(struct probe *probe, const struct machine *machine, enum engine_choice engine);
// Hardware counters on the CPUs that have the fewest, or why the kernel could not be asked.
int probe_counters(struct probe *probe);
// Whether PAPI's event sets can count here; if not, says why.
bool probe_papi(struct probe *probe, enum domain domain, struct text *why);
// 0 if one of the CPUs can count the event, PROBE_UNTOLD, or an error. `why` may be NULL.
int probe_check(struct probe *probe, struct event *event, const struct cpuset *cpus,
                struct text *why);
// How the CPU counts the event; NULL if it is known that it cannot.
const struct definition *probe_definition(struct probe *probe, struct event *event, int cpu);
// The event's definition on each kind of core, or why there is none.
void probe_describe(struct probe *probe, struct event *event, struct text *out);
