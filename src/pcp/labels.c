// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcp/labels.h"

#include "cgroups/names.h"
#include "cgroups/roster.h"
#include "pcp/agent.h"

static void add_number(struct text *json, const char *name, int number)
{
    if (number < 0)
        return;
    text_separate(json, ",");
    text_add(json, "\"%s\":%d", name, number);
}

int labels_of_instance(pmInDom indom, unsigned instance, pmLabelSet **labels)
{
    const struct subject *subject = instances_subject(&agent.instances, indom, (int)instance);
    struct text json = {0};

    if (!subject)
        return 0;
    // The syntax of a selection lets nothing into a name that JSON would have to escape.
    if (subject->event)
        text_add(&json, "\"event\":\"%s\"", subject->event->name);
    if (subject->place.cpu >= 0) {
        struct topology place = machine_topology(&agent.service->machine, subject->place.cpu);

        add_number(&json, "cpu", subject->place.cpu);
        add_number(&json, "core", place.core);
        add_number(&json, "socket", place.socket);
        add_number(&json, "numa_node", place.numa_node);
    }
    add_number(&json, "socket", subject->place.socket);
    if (subject->cgroup)
        cgroup_labels(&json, subject->cgroup->path, subject->cgroup->name);
    int count = json.length ? pmdaAddLabels(labels, "{%s}", text_string(&json)) : 0;
    text_free(&json);
    return count;
}
