// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcp/store.h"

#include "pcp/agent.h"
#include "pcp/metrics.h"
#include "pcp/watching.h"

// The value as text. Nothing that a client sends is taken on trust, not even a terminator.
static int decode(const pmValueSet *set, int type, struct text *value, struct text *why)
{
    if (set->numval != 1)
        return text_fail(why, -EINVAL, "a control takes exactly one value");
    if (type == PM_TYPE_U32 && set->valfmt == PM_VAL_INSITU) {
        text_add(value, "%u", (unsigned)set->vlist[0].value.lval);
        return 0;
    }
    const pmValueBlock *block = set->valfmt == PM_VAL_INSITU ? NULL : set->vlist[0].value.pval;
    if (type != PM_TYPE_STRING || !block || block->vtype != PM_TYPE_STRING ||
        block->vlen < PM_VAL_HDR_SIZE)
        return text_fail(why, -EINVAL, "the value is not of the control's type");

    const char *bytes = (const char *)block + PM_VAL_HDR_SIZE;
    size_t size = block->vlen - (size_t)PM_VAL_HDR_SIZE, length = strnlen(bytes, size);
    if (length + 1 < size)
        return text_fail(why, -EINVAL, "the value holds a NUL byte");
    text_add_bytes(value, bytes, length);
    return 0;
}

static int draft(struct change *change, const pmValueSet *set, struct text *why)
{
    const struct metric *metric = metrics_find(set->pmid);
    struct text value = {0};

    if (!metric || !metric->set)
        return text_fail(why, metric ? PM_ERR_PERMISSION : PM_ERR_PMID,
                         "%s cannot be stored to; the controls that can are enable, disable, "
                         "reset, multiplex, domain, guests, cgroups, describe, pause and reload, "
                         "and watch by itself",
                         pmIDStr(set->pmid));
    int error = decode(set, metric->type, &value, why);
    if (!error)
        error = metric->set(change, text_string(&value), why);
    if (pmDebugOptions.appl0) {
        struct text shown = {0};

        text_add_escaped(&shown, text_string(&value), value.length);
        pmNotifyErr(LOG_DEBUG, "store papi.%s \"%s\"", metric->name, text_string(&shown));
        text_free(&shown);
    }
    text_free(&value);
    return error ? PM_ERR_BADSTORE : 0;
}

static int store_all(const pmdaResult *request)
{
    struct text *why = &agent.store_error;
    struct change change;
    int error = 0;

    text_cut(why, 0);
    service_begin_store(agent.service, &change);
    for (int i = 0; !error && i < request->numpmid; i++)
        error = draft(&change, request->vset[i], why);
    if (error) {
        change_end(&change);
        return error;
    }
    return service_commit(agent.service, &change, why) ? PM_ERR_BADSTORE : 0;
}

// papi.control.error is about root's stores alone.
static int store_watch(const pmValueSet *set, int context, bool is_root)
{
    struct text path = {0}, ignored = {0}, *why = is_root ? &agent.store_error : &ignored;

    text_cut(why, 0);
    int error = decode(set, PM_TYPE_STRING, &path, why)
                    ? PM_ERR_BADSTORE
                    : watching_store(context, text_string(&path), why);
    text_free(&path);
    text_free(&ignored);
    return error;
}

static int store_for(const pmdaResult *request, int context)
{
    pmValueSet *const *sets = request->vset;
    bool is_root = clients_is_root(&agent.clients, context);

    if (request->numpmid == 1 && pmID_cluster(sets[0]->pmid) == CLUSTER_CONTROL &&
        pmID_item(sets[0]->pmid) == CONTROL_WATCH)
        return store_watch(sets[0], context, is_root);
    return is_root ? store_all(request) : PM_ERR_PERMISSION;
}

int store_controls(pmdaResult *request, pmdaExt *pmda)
{
    int error = store_for(request, pmda->e_context);

    // libpcp_pmda never frees a request's values, so any client could make the agent grow.
    // Emptying the request keeps this safe with a library that does.
    pmda->e_resultCallBack(request);
    request->numpmid = 0;
    return error;
}
