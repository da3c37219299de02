// SPDX-License-Identifier: GPL-2.0-or-later
// The host's metrics from one sample to the next: whether only counters have changed, and what the
// energy between the two cost. HostState of runs/host_state.py does the same for other samples.
#pragma once

#include <pcp/pmapi.h>
#include <stdbool.h>

// Joules, or a negative number where they are not known.
struct energy_price {
    double per_cycle, per_nanosecond;
};

// What one record adds to the sample that is being gathered.
struct host_news {
    bool has_values;
    bool has_changes;       // other than in the values of counters
    const pmValueSet *runs; // papi.cgroup.runs, if the record has it
};

struct host;

// The metrics are those of the current context that the report wants.
struct host *host_create(int count, const char *const *names, const pmID *pmids);
void host_destroy(struct host *host);

// Whether the record has a metric that the sample already has, and so begins the next one.
bool host_repeats(const struct host *host, const pmResult *record);
struct host_news host_add(struct host *host, const pmResult *record);

// Whether the sample has any of the agent's metrics.
bool host_has_agent(const struct host *host);
// Whether the sample has the runs, the same metrics as the one before, and no counter that fell.
bool host_is_routine(const struct host *host);
struct energy_price host_energy_price(const struct host *host);

void host_end_sample(struct host *host);
// After a break, the next sample has none before it.
void host_forget_sample(struct host *host);
