// SPDX-License-Identifier: GPL-2.0-or-later
// The metrics: their PMIDs, types and units, and what gives and takes their values.
#pragma once

#include "pcp/values.h"
#include "service/change.h"

enum {
    CLUSTER_PRESET,
    CLUSTER_CONTROL,
    CLUSTER_AVAILABLE,
    CLUSTER_PRESET_PERCPU,
    CLUSTER_NATIVE,
    CLUSTER_EVENT,
    CLUSTER_PORTABLE,
    CLUSTER_PORTABLE_PERCPU,
    CLUSTER_PORTABLE_PERSOCKET,
    CLUSTER_PRESET_PERCGROUP,
    CLUSTER_PORTABLE_PERCGROUP,
    CLUSTER_CGROUP,
    CLUSTER_AGENT,
    CLUSTER_RUN,
    CLUSTER_METRIC,
};

// The one control that is no part of a change, and that any local user may store to.
enum { CONTROL_WATCH = 14 };

// A number arrives in decimal.
typedef int metric_setter(struct change *change, const char *value, struct text *why);

enum unit { UNIT_NONE, UNIT_COUNT, UNIT_BYTES, UNIT_SECONDS, UNIT_NANOSECONDS };

// What must be read before a metric has its value.
enum reads { READS_NOTHING, READS_EVENT, READS_HEALTH, READS_CGROUPS };

// A row without a name stands for a whole cluster: a metric for each preset, or for each portable
// event that has values in its instance domain.
struct metric {
    const char *name; // below papi.
    unsigned cluster, item;
    int type, semantics;
    enum unit unit;
    pmInDom indom; // its serial number
    enum reads reads;
    metric_getter *get; // NULL for event records
    metric_setter *set; // NULL unless it can be stored to
};

size_t metrics_count(void);
// For pmdaInit.
pmdaMetric *metrics_table(void);
// NULL if there is no such metric.
const struct metric *metrics_find(pmID pmid);
// The event that a PMID of a row without a name counts; NULL for any other row.
struct event *metrics_event(const struct metric *metric, pmID pmid, const struct catalog *catalog);
