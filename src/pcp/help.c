// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcp/help.h"

#include "base/alloc.h"
#include "events/library.h"
#include "pcp/agent.h"
#include "pcp/metrics.h"

static const struct {
    const char *subject, *line, *text;
} entries[] = {
#include "help.inc"
};

static int describe_from_file(const char *subject, bool one_line, struct text *out)
{
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (strcmp(entries[i].subject, subject) == 0) {
            text_add(out, "%s", one_line ? entries[i].line : entries[i].text);
            return 0;
        }
    return PM_ERR_TEXT;
}

static void describe_preset(int preset, bool per_cpu, bool one_line, struct text *out)
{
    struct counting *counting = &agent.service->counting;

    library_describe(preset, out);
    text_add(out, per_cpu ? ", per CPU" : ", on all CPUs");
    if (one_line)
        return;
    text_add(out,
             ".\nIt has a value only while it is counting: pmstore papi.control.enable %s\n"
             "On this machine: ",
             preset_name(preset));
    probe_describe(&counting->probe, counting->catalog.events[preset], out);
    probe_rest(&counting->probe);
}

int help_text(int identifier, int type, char **text, __attribute__((unused)) pmdaExt *pmda)
{
    const struct metric *metric = type & PM_TEXT_PMID ? metrics_find((pmID)identifier) : NULL;
    bool one_line = type & PM_TEXT_ONELINE;
    char subject[64];
    int error = 0;

    text_cut(&agent.reply, 0);
    if (type & PM_TEXT_INDOM) {
        snprintf(subject, sizeof subject, "PAPI.%u", pmInDom_serial((pmInDom)identifier));
        error = describe_from_file(subject, one_line, &agent.reply);
    } else if (!metric) {
        error = PM_ERR_PMID;
    } else if (metric->name) {
        snprintf(subject, sizeof subject, "papi.%s", metric->name);
        error = describe_from_file(subject, one_line, &agent.reply);
    } else {
        describe_preset((int)pmID_item((pmID)identifier), metric->cluster == CLUSTER_PRESET_PERCPU,
                        one_line, &agent.reply);
    }
    *text = (char *)text_string(&agent.reply);
    return error;
}
