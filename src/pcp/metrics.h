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
    CLUSTER_EVENT
};

// A number arrives in decimal.
typedef int metric_setter(struct change *change, const char *value, struct text *why);

enum unit { UNIT_NONE, UNIT_COUNT, UNIT_SECONDS, UNIT_NANOSECONDS };

struct metric {
    const char *name; // below papi.; NULL for the presets, which stand for one metric each
    unsigned cluster, item;
    int type, semantics;
    enum unit unit;
    pmInDom indom; // its serial number
    metric_getter *get;
    metric_setter *set; // NULL unless it can be stored to
};

size_t metrics_count(void);
// For pmdaInit.
pmdaMetric *metrics_table(void);
// NULL if there is no such metric.
const struct metric *metrics_find(pmID pmid);
