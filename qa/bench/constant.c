// SPDX-License-Identifier: GPL-2.0-or-later
// The benchmark's floor: an agent that answers every fetch with the same N counters, prepared once.
// It costs what the protocol costs for that many values, and nothing else. Given kernel events, it
// also makes the bare read of those at each fetch, which is the least that a real agent could do.
//
//     constant -d DOMAIN N [CONFIG...]
#include "bare.h"
#include "pcp/pcp.h"

enum { BLOCK_SIZE = 16 };

static pmdaResult *reply;

static int fetch(__attribute__((unused)) int count, __attribute__((unused)) pmID *pmids,
                 pmdaResult **result, __attribute__((unused)) pmdaExt *pmda)
{
    bare_read();
    *result = reply;
    return 0;
}

static void keep(__attribute__((unused)) pmdaResult *result)
{
}

static void prepare(pmID pmid, size_t count)
{
    size_t head = sizeof(pmValueSet) + count * sizeof(pmValue);
    pmValueSet *set = calloc(1, head + count * BLOCK_SIZE);

    reply = calloc(1, sizeof *reply);
    if (!set || !reply)
        err(1, "calloc");
    *set = (pmValueSet){.pmid = pmid, .numval = (int)count, .valfmt = PM_VAL_SPTR};
    for (pmValue *value = set->vlist; value < set->vlist + count; value++) {
        value->inst = (int)(value - set->vlist);
        value->value.pval = (void *)((char *)set + head + (size_t)value->inst * BLOCK_SIZE);
        value->value.pval->vtype = PM_TYPE_U64;
        value->value.pval->vlen = PM_VAL_HDR_SIZE + sizeof(uint64_t);
    }
    reply->numpmid = 1;
    reply->vset[0] = set;
}

int main(int argc, char **argv)
{
    static pmdaMetric metric = {.m_desc = {0, PM_TYPE_U64, 0, PM_SEM_COUNTER, {0}}};
    static pmdaIndom indom;
    static pmdaInterface dispatch;

    if (argc < 4)
        errx(2, "usage: constant -d DOMAIN N [CONFIG...]");
    if (argc > 4)
        bare_open(argc - 4, argv + 4);
    pmdaDaemon(&dispatch, PMDA_INTERFACE_7, argv[0], (int)strtol(argv[2], NULL, 10), "constant.log",
               NULL);
    dispatch.version.seven.fetch = fetch;
    pmdaSetResultCallBack(&dispatch, keep);
    pmdaInit(&dispatch, &indom, 1, &metric, 1);
    prepare(metric.m_desc.pmid, strtoul(argv[3], NULL, 10));
    pmdaConnect(&dispatch);
    pmdaMain(&dispatch);
    return 0;
}
