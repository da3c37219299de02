// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcp/metrics.h"

#include "base/alloc.h"

#define COUNTER PM_TYPE_U64, PM_SEM_COUNTER
#define STRING(semantics) PM_TYPE_STRING, PM_SEM_##semantics, UNIT_NONE
#define NUMBER(semantics) PM_TYPE_U32, PM_SEM_##semantics
#define SINGLE PM_INDOM_NULL

// Users' archives hold these. Add rows; change and reuse none. Item 4 of the controls stays free.
// clang-format off
static const struct metric metrics[] = {
    {NULL, CLUSTER_PRESET, 0, COUNTER, UNIT_COUNT, SINGLE, value_count, NULL},
    {NULL, CLUSTER_PRESET_PERCPU, 0, COUNTER, UNIT_COUNT, INDOM_CPU, value_count, NULL},
    {"native.total", CLUSTER_NATIVE, 0, COUNTER, UNIT_COUNT, INDOM_NATIVE, value_count, NULL},
    {"native.percpu", CLUSTER_NATIVE, 1, COUNTER, UNIT_COUNT, INDOM_NATIVE_CPU, value_count, NULL},

    {"control.enable", CLUSTER_CONTROL, 0, STRING(INSTANT), SINGLE,
     value_selection, change_enable},
    {"control.reset", CLUSTER_CONTROL, 1, STRING(INSTANT), SINGLE,
     value_nothing, change_reset},
    {"control.disable", CLUSTER_CONTROL, 2, STRING(INSTANT), SINGLE,
     value_nothing, change_disable},
    {"control.status", CLUSTER_CONTROL, 3, STRING(INSTANT), SINGLE,
     value_status, NULL},
    {"control.multiplex", CLUSTER_CONTROL, 5, NUMBER(INSTANT), UNIT_NONE, SINGLE,
     value_multiplex, change_multiplex},
    {"control.domain", CLUSTER_CONTROL, 6, STRING(INSTANT), SINGLE,
     value_domain, change_domain},
    {"control.pause", CLUSTER_CONTROL, 7, NUMBER(INSTANT), UNIT_SECONDS, SINGLE,
     value_pause, change_pause},
    {"control.error", CLUSTER_CONTROL, 8, STRING(INSTANT), SINGLE,
     value_error, NULL},
    {"control.state", CLUSTER_CONTROL, 9, NUMBER(INSTANT), UNIT_NONE, SINGLE,
     value_state, NULL},

    {"available.num_counters", CLUSTER_AVAILABLE, 0, NUMBER(DISCRETE), UNIT_COUNT, SINGLE,
     value_counters, NULL},
    {"available.version", CLUSTER_AVAILABLE, 1, STRING(DISCRETE), SINGLE,
     value_version, NULL},
    {"available.presets", CLUSTER_AVAILABLE, 2, STRING(DISCRETE), SINGLE,
     value_presets, NULL},
    {"available.diagnosis", CLUSTER_AVAILABLE, 3, STRING(INSTANT), SINGLE,
     value_diagnosis, NULL},

    {"event.cpus", CLUSTER_EVENT, 0, NUMBER(INSTANT), UNIT_COUNT, INDOM_EVENT,
     value_cpus, NULL},
    {"event.time_enabled", CLUSTER_EVENT, 1, COUNTER, UNIT_NANOSECONDS, INDOM_EVENT,
     value_time_enabled, NULL},
    {"event.time_running", CLUSTER_EVENT, 2, COUNTER, UNIT_NANOSECONDS, INDOM_EVENT,
     value_time_running, NULL},
    {"event.definition", CLUSTER_EVENT, 3, STRING(DISCRETE), INDOM_EVENT,
     value_definition, NULL},
    {"event.engine", CLUSTER_EVENT, 4, STRING(INSTANT), INDOM_EVENT,
     value_engine, NULL},
};
// clang-format on

static const pmUnits units[] = {
    [UNIT_NONE] = {0},
    [UNIT_COUNT] = {.dimCount = 1, .scaleCount = PM_COUNT_ONE},
    [UNIT_SECONDS] = {.dimTime = 1, .scaleTime = PM_TIME_SEC},
    [UNIT_NANOSECONDS] = {.dimTime = 1, .scaleTime = PM_TIME_NSEC},
};

static unsigned items_of(const struct metric *metric)
{
    return metric->name ? 1 : PRESET_COUNT;
}

size_t metrics_count(void)
{
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        count += items_of(&metrics[i]);
    return count;
}

pmdaMetric *metrics_table(void)
{
    pmdaMetric *table = alloc_zeroed(metrics_count(), sizeof *table), *entry = table;

    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++)
        for (unsigned item = metric->item; item < metric->item + items_of(metric); item++)
            *entry++ = (pmdaMetric){NULL,
                                    {pmID_build(0, metric->cluster, item), metric->type,
                                     metric->indom, metric->semantics, units[metric->unit]}};
    return table;
}

const struct metric *metrics_find(pmID pmid)
{
    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++)
        if (metric->cluster == pmID_cluster(pmid) &&
            pmID_item(pmid) - metric->item < items_of(metric))
            return metric;
    return NULL;
}
