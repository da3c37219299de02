// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcp/instances.h"

#include "base/alloc.h"

// In the domain of events a preset's id is its number, and the natives' ids start here.
enum { FIRST_NATIVE_EVENT = 1024 };

_Static_assert(CPUS_MAX - 1 + (NATIVE_IDS - 1) * (int64_t)CPUS_MAX <= INT32_MAX,
               "every native on every CPU has an instance id");

static unsigned id_of(int serial, struct subject subject)
{
    switch (serial) {
    case INDOM_CPU:
        return (unsigned)subject.cpu;
    case INDOM_NATIVE:
        return subject.event->id;
    case INDOM_NATIVE_CPU:
        return subject.event->id * CPUS_MAX + (unsigned)subject.cpu;
    default:
        return subject.event->id + (subject.event->kind == EVENT_NATIVE ? FIRST_NATIVE_EVENT : 0);
    }
}

static char *name_of(struct subject subject)
{
    struct text name = {0};

    if (subject.event)
        text_add(&name, "%s", subject.event->name);
    if (subject.cpu >= 0) {
        text_separate(&name, "::");
        text_add(&name, "cpu%d", subject.cpu);
    }
    return text_take(&name);
}

static void add(struct instances *instances, int serial, struct event *event, int cpu)
{
    pmdaIndom *indom = &instances->indoms[serial];
    struct subject subject = {event, cpu}, **subjects = &instances->subjects[serial];
    size_t count = (size_t)indom->it_numinst++;

    if ((count & (count - 1)) == 0) {
        indom->it_set = alloc_resize(indom->it_set, 2 * count, sizeof *indom->it_set);
        *subjects = alloc_resize(*subjects, 2 * count, sizeof subject);
    }
    indom->it_set[count] = (pmdaInstid){(int)id_of(serial, subject), name_of(subject)};
    (*subjects)[count] = subject;
}

static void add_event(struct instances *instances, struct counting *counting,
                      const struct wish *wish)
{
    add(instances, INDOM_EVENT, wish->event, -1);
    if (wish->event->kind != EVENT_NATIVE)
        return;
    add(instances, INDOM_NATIVE, wish->event, -1);
    cpuset_for_each (cpu, &wish->cpus)
        if (cpuset_has(&counting->machine->online, cpu) &&
            probe_definition_on(&counting->probe, wish->event, cpu))
            add(instances, INDOM_NATIVE_CPU, wish->event, cpu);
}

void instances_open(struct instances *instances)
{
    *instances = (struct instances){.counting_revision = UINT_MAX};
    for (unsigned serial = 0; serial < INDOM_COUNT; serial++)
        instances->indoms[serial].it_indom = serial;
}

void instances_refresh(struct instances *instances, struct counting *counting)
{
    if (instances->machine_revision == counting->machine->revision &&
        instances->counting_revision == counting->revision)
        return;
    instances_close(instances);
    instances->machine_revision = counting->machine->revision;
    instances->counting_revision = counting->revision;
    cpuset_for_each (cpu, &counting->machine->online)
        add(instances, INDOM_CPU, NULL, cpu);
    for (size_t i = 0; i < counting->wanted.count; i++)
        add_event(instances, counting, &counting->wanted.wishes[i]);
}

// Instances are asked for in order, so the search starts where the last one ended.
const struct subject *instances_subject(struct instances *instances, pmInDom indom, int id)
{
    unsigned serial = pmInDom_serial(indom);
    int count = serial < INDOM_COUNT ? instances->indoms[serial].it_numinst : 0;

    for (int step = 0; step < count; step++) {
        int i = (instances->last_found + step) % count;

        if (instances->indoms[serial].it_set[i].i_inst == id)
            return &instances->subjects[serial][instances->last_found = i];
    }
    return NULL;
}

void instances_close(struct instances *instances)
{
    for (int serial = 0; serial < INDOM_COUNT; serial++) {
        pmdaIndom *indom = &instances->indoms[serial];

        while (indom->it_numinst)
            free(indom->it_set[--indom->it_numinst].i_name);
        free(indom->it_set);
        free(instances->subjects[serial]);
        indom->it_set = NULL;
        instances->subjects[serial] = NULL;
    }
}
