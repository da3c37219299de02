// SPDX-License-Identifier: GPL-2.0-or-later
// pmdaFetch would do, but allocates for every value, and a large machine has tens of thousands.
#include "pcp/fetch.h"

#include "base/alloc.h"
#include "counting/totals.h"
#include "pcp/agent.h"
#include "pcp/metrics.h"

// For the pmValueBlock of a u64, padded to keep the next one aligned.
enum { COUNTER_ROOM = 16 };

static bool asked_for(const pmProfile *profile, const pmdaIndom *indom, int id)
{
    for (int i = 0; profile && i < profile->profile_len; i++) {
        const pmInDomProfile *rule = &profile->profile[i];
        bool excepted = false;

        if (rule->indom != indom->it_indom)
            continue;
        for (int j = 0; !excepted && j < rule->instances_len; j++)
            excepted = rule->instances[j] == id;
        return (rule->state == PM_PROFILE_INCLUDE) != excepted;
    }
    return !profile || profile->state == PM_PROFILE_INCLUDE;
}

static pmValueBlock *fill_block(void *memory, int type, const void *bytes, size_t size)
{
    pmValueBlock *block = memory;

    block->vtype = (unsigned char)type;
    block->vlen = (PM_VAL_HDR_SIZE + size) & PM_VAL_VLEN_MAX;
    memcpy((char *)memory + PM_VAL_HDR_SIZE, bytes, size);
    return block;
}

// Counters lie in `blocks`, at the end of the set. libpcp_pmda frees the set, and any strings.
static void add_value(pmValueSet *set, char *blocks, const struct metric *metric,
                      struct subject subject, int id)
{
    struct value value = {.string = &agent.reply};
    pmValue *slot = set->vlist + set->numval;

    if (metric->type == PM_TYPE_STRING)
        text_cut(value.string, 0);
    if (!metric->name)
        subject.event = agent.service->counting.catalog.events[pmID_item(set->pmid)];
    if (!metric->get(subject, &value))
        return;
    slot->inst = id;
    if (metric->type == PM_TYPE_U64) {
        slot->value.pval = fill_block(blocks + (size_t)set->numval * COUNTER_ROOM, PM_TYPE_U64,
                                      &value.number, sizeof value.number);
        set->valfmt = PM_VAL_SPTR;
    } else if (metric->type == PM_TYPE_STRING) {
        size_t size = value.string->length + 1;

        slot->value.pval = fill_block(alloc_zeroed(1, sizeof(pmValueBlock) + size), PM_TYPE_STRING,
                                      text_string(value.string), size);
        set->valfmt = PM_VAL_DPTR;
    } else {
        slot->value.lval = (int)value.number;
    }
    set->numval++;
}

static pmValueSet *fetch_metric(pmID pmid, const pmProfile *profile)
{
    const struct metric *metric = metrics_find(pmid);
    bool single = !metric || metric->indom == PM_INDOM_NULL;
    const pmdaIndom *indom = single ? NULL : &agent.instances.indoms[metric->indom];
    size_t room = single ? 1 : (size_t)indom->it_numinst;
    size_t head = sizeof(pmValueSet) + room * sizeof(pmValue);
    pmValueSet *set = alloc_resize(NULL, 1, head + room * COUNTER_ROOM);

    *set = (pmValueSet){.pmid = pmid, .numval = metric ? 0 : PM_ERR_PMID, .valfmt = PM_VAL_INSITU};
    if (metric && single)
        add_value(set, (char *)set + head, metric, (struct subject){NULL, -1}, (int)PM_IN_NULL);
    for (size_t i = 0; !single && i < room; i++)
        if (asked_for(profile, indom, indom->it_set[i].i_inst))
            add_value(set, (char *)set + head, metric, agent.instances.subjects[metric->indom][i],
                      indom->it_set[i].i_inst);
    return set;
}

int fetch_metrics(int count, pmID *pmids, pmdaResult **result, pmdaExt *pmda)
{
    if (!agent.result || count > agent.result_room) {
        free(agent.result);
        agent.result = alloc_zeroed(1, sizeof *agent.result + (size_t)count * sizeof(pmValueSet *));
        agent.result_room = count;
    }
    totals_begin(&agent.service->counting);
    pmValueSet **sets = agent.result->vset;
    for (int i = 0; i < count; i++)
        sets[i] = fetch_metric(pmids[i], pmda->e_prof);
    probe_rest(&agent.service->counting.probe);
    agent.result->numpmid = count;
    *result = agent.result;
    return 0;
}
