// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcp/help.h"

#include "base/alloc.h"
#include "pcp/agent.h"
#include "pcp/metrics.h"
#include "presets/libpapi.h"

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

static const char *place_of(const struct metric *metric, const struct event *event)
{
    if (metric->indom == INDOM_CPU)
        return "per CPU";
    if (metric->indom == INDOM_CGROUP)
        return "per cgroup";
    if (metric->indom == INDOM_SOCKET)
        return "per socket";
    if (event->kind == EVENT_PORTABLE && portable_numbered(event->id)->places & PER_SOCKET)
        return "on all sockets";
    return "on all CPUs";
}

// A portable event's group has a text in the file, under its name.
static void describe_portable(const struct event *event, struct text *out)
{
    char subject[64];

    snprintf(subject, sizeof subject, "papi.%.*s", (int)strcspn(event->name, "."), event->name);
    describe_from_file(subject, false, out);
    text_add(out, "\n");
}

static void describe_event(const struct metric *metric, struct event *event, bool one_line,
                           struct text *out)
{
    struct probe *probe = &agent.service->counting.probe;
    bool is_preset = event->kind == EVENT_PRESET;

    if (is_preset)
        libpapi_describe((int)event->id, out);
    else
        text_add(out, "%s", portable_numbered(event->id)->description);
    text_add(out, ", %s", place_of(metric, event));
    if (one_line)
        return;
    text_add(out, ".\n");
    if (!is_preset)
        describe_portable(event, out);
    if (metric->indom == INDOM_CGROUP)
        text_add(out, "Each cgroup that matches papi.control.cgroups includes all below it.\n");
    text_add(out,
             "It has a value only while it is counting: pmstore papi.control.enable %s%s\n"
             "On this machine: ",
             is_preset ? "" : "papi.", event->name);
    probe_describe(probe, event, out);
    probe_release(probe);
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
        describe_event(metric,
                       metrics_event(metric, (pmID)identifier, &agent.service->counting.catalog),
                       one_line, &agent.reply);
    }
    *text = (char *)text_string(&agent.reply);
    return error;
}
