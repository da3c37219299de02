// SPDX-License-Identifier: GPL-2.0-or-later
// What this machine can really count, by trial, and why it cannot count the rest.
#pragma once

#include "counting/catalog.h"

// A result of ability_check: no CPU of the kind is online to try the event on.
enum { ABILITY_UNTOLD = 1 };

struct ability {
    const struct machine *machine;
    enum engine_choice engine;
    int counters[KINDS_MAX]; // negative until known
};

void ability_open(struct ability *ability, const struct machine *machine,
                  enum engine_choice engine);
// Hardware counters on the CPUs that have the fewest, or why the kernel could not be asked.
int ability_counters(struct ability *ability);
// Whether PAPI's event sets can count here; if not, says why.
bool ability_papi(struct ability *ability, enum domain domain, struct text *why);
// 0 if one of the CPUs can count the event, ABILITY_UNTOLD, or an error. `why` may be NULL.
int ability_check(struct ability *ability, struct event *event, const struct cpuset *cpus,
                  struct text *why);
// How the CPU counts the event; NULL if it is known that it cannot.
const struct definition *ability_definition(struct ability *ability, struct event *event, int cpu);
// The event's definition on each kind of core, or why there is none.
void ability_describe(struct ability *ability, struct event *event, struct text *out);
