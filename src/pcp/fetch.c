// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcp/fetch.h"

#include "counting/report.h"
#include "counting/totals.h"
#include "events/library.h"
#include "pcp/agent.h"
#include "pcp/metrics.h"

// For the getters of metrics that have no instances.
#define NO_SUBJECT __attribute__((unused)) struct subject subject

static struct counting *counting(void)
{
    return &agent.service->counting;
}

static bool give_number(struct value *value, uint64_t number)
{
    value->number = number;
    return true;
}

static bool give_string(struct value *value, const char *string)
{
    if (string)
        text_add(value->string, "%s", string);
    return string != NULL;
}

bool fetch_count(struct subject subject, struct value *value)
{
    if (subject.cpu < 0)
        return totals_overall(counting(), subject.event, &value->number);
    return totals_on_cpu(counting(), subject.event, subject.cpu, &value->number);
}

bool fetch_selection(NO_SUBJECT, struct value *value)
{
    wanted_format(&counting()->wanted, &agent.service->machine.allowed, value->string);
    return true;
}

// pmstore fetches a metric before it stores to it, and gives up if there is no value.
bool fetch_nothing(NO_SUBJECT, struct value *value)
{
    return give_string(value, "");
}

bool fetch_status(NO_SUBJECT, struct value *value)
{
    report_status(agent.service, value->string);
    return true;
}

bool fetch_multiplex(NO_SUBJECT, struct value *value)
{
    return give_number(value, counting()->wanted.multiplex);
}

bool fetch_domain(NO_SUBJECT, struct value *value)
{
    return give_string(value, domain_name(counting()->wanted.domain));
}

bool fetch_pause(NO_SUBJECT, struct value *value)
{
    return give_number(value, report_pause_left(agent.service));
}

bool fetch_error(NO_SUBJECT, struct value *value)
{
    return give_string(value, text_string(&agent.store_error));
}

bool fetch_state(NO_SUBJECT, struct value *value)
{
    return give_number(value, report_state(agent.service));
}

// 0 would claim that there is no PMU, so an agent that may not look gives no value.
bool fetch_counters(NO_SUBJECT, struct value *value)
{
    int counters = ability_counters(&counting()->ability);

    return counters >= 0 && give_number(value, (uint64_t)counters);
}

bool fetch_version(NO_SUBJECT, struct value *value)
{
    library_version(value->string);
    return true;
}

bool fetch_presets(NO_SUBJECT, struct value *value)
{
    report_presets(agent.service, value->string);
    return true;
}

bool fetch_diagnosis(NO_SUBJECT, struct value *value)
{
    report_limits(agent.service, " | ", value->string);
    report_faults(agent.service, " | ", value->string);
    return true;
}

bool fetch_cpus(struct subject subject, struct value *value)
{
    return give_number(value, totals_cpus(counting(), subject.event));
}

bool fetch_time_enabled(struct subject subject, struct value *value)
{
    return give_number(value, totals_times(counting(), subject.event).enabled);
}

bool fetch_time_running(struct subject subject, struct value *value)
{
    return give_number(value, totals_times(counting(), subject.event).running);
}

bool fetch_definition(struct subject subject, struct value *value)
{
    ability_describe(&counting()->ability, subject.event, value->string);
    return true;
}

bool fetch_engine(struct subject subject, struct value *value)
{
    return give_string(value, totals_engines(counting(), subject.event));
}

int fetch_metrics(int count, pmID *pmids, pmdaResult **result, pmdaExt *pmda)
{
    totals_begin(counting());
    return pmdaFetch(count, pmids, result, pmda);
}

int fetch_value(pmdaMetric *entry, unsigned instance, pmAtomValue *atom)
{
    const struct metric *metric = entry->m_user;
    struct subject subject = instances_subject(counting(), entry->m_desc.indom, instance);
    struct value value = {.string = &agent.reply};

    if (!metric)
        return PM_ERR_PMID;
    if (!metric->name)
        subject.event = counting()->catalog.events[pmID_item(entry->m_desc.pmid)];
    else if (metric->indom != PM_INDOM_NULL && !subject.event)
        return PMDA_FETCH_NOVALUES;
    text_cut(value.string, 0);
    if (!metric->get(subject, &value))
        return PMDA_FETCH_NOVALUES;

    if (metric->type == PM_TYPE_STRING)
        atom->cp = (char *)text_string(value.string);
    else if (metric->type == PM_TYPE_U32)
        atom->ul = (uint32_t)value.number;
    else
        atom->ull = value.number;
    return PMDA_FETCH_STATIC;
}
