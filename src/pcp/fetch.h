// SPDX-License-Identifier: GPL-2.0-or-later
// Fetching: libpcp_pmda walks the instances that the client asked for, and these give the values.
#pragma once

#include "pcp/instances.h"

// Where a getter puts its value: a string in `string`, a number in `number`.
struct value {
    struct text *string;
    uint64_t number;
};

// Returns false if there is no value.
typedef bool metric_getter(struct subject subject, struct value *value);

metric_getter fetch_count;
metric_getter fetch_selection, fetch_nothing, fetch_status, fetch_multiplex, fetch_domain,
    fetch_pause, fetch_error, fetch_state;
metric_getter fetch_counters, fetch_version, fetch_presets, fetch_diagnosis;
metric_getter fetch_cpus, fetch_time_enabled, fetch_time_running, fetch_definition, fetch_engine;

int fetch_metrics(int count, pmID *pmids, pmdaResult **result, pmdaExt *pmda);
int fetch_value(pmdaMetric *entry, unsigned instance, pmAtomValue *atom);
