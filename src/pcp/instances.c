// SPDX-License-Identifier: GPL-2.0-or-later
#include "pcp/instances.h"

#include "base/alloc.h"

// In the domain of events a preset's id is its number, and the natives' ids start here.
enum { FIRST_NATIVE_EVENT = 1024 };

_Static_assert(CPUS_MAX - 1 + (NATIVE_IDS - 1) * (int64_t)CPUS_MAX <= INT32_MAX,
               "every native on every CPU has an instance id");

static void add(pmdaIndom *indom, unsigned id, struct text *name)
{
    size_t count = (size_t)indom->it_numinst++;

    if ((count & (count - 1)) == 0)
        indom->it_set = alloc_resize(indom->it_set, 2 * count, sizeof *indom->it_set);
    indom->it_set[count] = (pmdaInstid){(int)id, alloc_string(text_string(name))};
    text_cut(name, 0);
}

static void add_event(struct instances *instances, struct counting *counting,
                      const struct wish *wish, struct text *name)
{
    struct event *event = wish->event;

    text_add(name, "%s", event->name);
    add(&instances->indoms[INDOM_EVENT], event->id + (event->preset < 0 ? FIRST_NATIVE_EVENT : 0),
        name);
    if (event->preset >= 0)
        return;
    text_add(name, "%s", event->name);
    add(&instances->indoms[INDOM_NATIVE], event->id, name);
    cpuset_for_each (cpu, &wish->cpus) {
        if (!cpuset_has(&counting->machine->online, cpu) ||
            !ability_definition(&counting->ability, event, cpu))
            continue;
        text_add(name, "%s::cpu%d", event->name, cpu);
        add(&instances->indoms[INDOM_NATIVE_CPU], event->id * CPUS_MAX + (unsigned)cpu, name);
    }
}

void instances_open(struct instances *instances)
{
    *instances = (struct instances){.counting_revision = UINT_MAX};
    for (unsigned serial = 0; serial < INDOM_COUNT; serial++)
        instances->indoms[serial].it_indom = serial;
}

void instances_refresh(struct instances *instances, struct counting *counting)
{
    struct text name = {0};

    if (instances->machine_revision == counting->machine->revision &&
        instances->counting_revision == counting->revision)
        return;
    instances_close(instances);
    instances->machine_revision = counting->machine->revision;
    instances->counting_revision = counting->revision;
    cpuset_for_each (cpu, &counting->machine->online) {
        text_add(&name, "cpu%d", cpu);
        add(&instances->indoms[INDOM_CPU], (unsigned)cpu, &name);
    }
    for (size_t i = 0; i < counting->wanted.count; i++)
        add_event(instances, counting, &counting->wanted.wishes[i], &name);
    text_free(&name);
}

static struct event *selected(const struct counting *counting, bool native, unsigned id)
{
    for (size_t i = 0; i < counting->wanted.count; i++) {
        struct event *event = counting->wanted.wishes[i].event;

        if (event->id == id && (event->preset < 0) == native)
            return event;
    }
    return NULL;
}

struct subject instances_subject(const struct counting *counting, pmInDom indom, unsigned instance)
{
    bool native = instance >= FIRST_NATIVE_EVENT;

    switch (indom == PM_INDOM_NULL ? INDOM_COUNT : pmInDom_serial(indom)) {
    case INDOM_CPU:
        return (struct subject){NULL, (int)instance};
    case INDOM_NATIVE:
        return (struct subject){selected(counting, true, instance), -1};
    case INDOM_NATIVE_CPU:
        return (struct subject){selected(counting, true, instance / CPUS_MAX),
                                (int)(instance % CPUS_MAX)};
    case INDOM_EVENT:
        return (struct subject){
            selected(counting, native, instance - (native ? FIRST_NATIVE_EVENT : 0)), -1};
    default:
        return (struct subject){NULL, -1};
    }
}

void instances_close(struct instances *instances)
{
    for (pmdaIndom *indom = instances->indoms; indom < instances->indoms + INDOM_COUNT; indom++) {
        while (indom->it_numinst)
            free(indom->it_set[--indom->it_numinst].i_name);
        free(indom->it_set);
        indom->it_set = NULL;
    }
}
