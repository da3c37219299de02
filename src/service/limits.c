// SPDX-License-Identifier: GPL-2.0-or-later
#include "service/limits.h"

#include <errno.h>
#include <inttypes.h>

#include "counting/slot.h"
#include "engine/cause.h"
#include "host/privilege.h"

// Pipes, the log, the state file and what the libraries open in passing.
enum { OTHER_DESCRIPTORS = 32 };

static int check_natives(const struct counting *counting, const struct wanted *wanted,
                         struct text *why)
{
    size_t newcomers = 0;

    if (wanted_natives(wanted) > NATIVES_MAX)
        return text_fail(why, -E2BIG, "the limit is %d native events at once; disable some first",
                         NATIVES_MAX);
    for (size_t i = 0; i < wanted->count; i++)
        newcomers +=
            wanted->wishes[i].event->kind == EVENT_NATIVE && !wanted->wishes[i].event->kept;
    if (!catalog_has_room(&counting->catalog, newcomers))
        return text_fail(why, -E2BIG,
                         "too many different native events have been used; delete the state file "
                         "and restart pmcd");
    return 0;
}

static size_t most_terms(const struct event *event)
{
    size_t terms = 0;

    for (size_t i = 0; i < event->support_count; i++)
        if (event->supports[i].definition->formula.terms > terms)
            terms = event->supports[i].definition->formula.terms;
    return terms;
}

// Enough however the natives are grouped, and for one CPU to have two sets while it changes over.
static uint64_t descriptors_needed(const struct counting *counting, const struct wanted *wanted)
{
    uint64_t needed = OTHER_DESCRIPTORS;
    struct cpuset anchored = {0};

    for (size_t i = 0; i < wanted->count; i++) {
        const struct event *event = wanted->wishes[i].event;
        struct cpuset online = wanted->wishes[i].cpus;

        cpuset_intersect(&online, &counting->machine->online);
        needed += most_terms(event) * (cpuset_count(&online) + 1);
        if (event->kind == EVENT_NATIVE && !encoding_is_hardware(&event->native.encoding))
            cpuset_unite(&anchored, &online);
    }
    return needed + cpuset_count(&anchored);
}

static int refuse_descriptors(uint64_t needed, struct text *why)
{
    return text_fail(why, -EMFILE,
                     "the selection needs %" PRIu64 " descriptors and the hard limit is %" PRIu64
                     "; raise LimitNOFILE for pmcd, or select fewer events or CPUs",
                     needed, privilege_descriptors());
}

static int refuse_counters(struct counting *counting, const struct request *request, bool idle,
                           struct text *why)
{
    struct meter *meter = meter_create(request, NULL);
    size_t needed = meter->groups[0].hardware;
    int present = probe_counters(&counting->probe);

    meter_destroy(meter);
    text_add(why, "the selection needs %zu counters at once on cpu%d, which has %d", needed,
             request->cpu, present);
    if ((int)needed <= present)
        text_add(why, idle ? ", but not of the kinds that these events need"
                           : ", but something else holds some (the NMI watchdog?)");
    return text_fail(why, -ENOSPC, "; select fewer events, or %s",
                     counting->probe.engine == ENGINE_PAPI ? "use engine = auto in papi.conf"
                                                           : "store 1 in papi.control.multiplex");
}

static int check_fit(struct counting *counting, const struct wanted *wanted, struct text *why)
{
    struct memo memo = {0};
    struct order order;
    int error = 0;

    cpuset_for_each (cpu, &counting->machine->allowed) {
        slot_order(&order, wanted, &counting->probe, cpu);
        if (order.request.count && choice_fits(&order.request, &memo) == 0) {
            error = refuse_counters(counting, &order.request, true, why);
            break;
        }
    }
    choice_forget(&memo);
    return error;
}

int limits_check(struct counting *counting, const struct wanted *wanted, struct text *why)
{
    uint64_t needed = descriptors_needed(counting, wanted);
    int error = check_natives(counting, wanted, why);

    if (!error && needed > privilege_descriptors())
        error = refuse_descriptors(needed, why);
    if (!error && (!wanted->multiplex || counting->probe.engine == ENGINE_PAPI))
        error = check_fit(counting, wanted, why);
    return error;
}

void limits_explain(struct counting *counting, const struct wanted *wanted, struct setback setback,
                    struct text *why)
{
    struct order order;

    if (setback.error == -EMFILE) {
        refuse_descriptors(descriptors_needed(counting, wanted), why);
    } else if (setback.error == -ENOSPC) {
        slot_order(&order, wanted, &counting->probe, setback.cpu);
        refuse_counters(counting, &order.request, false, why);
    } else {
        text_add(why, "cpu%d cannot open its counters: ", setback.cpu);
        cause_of_error(setback.error, why);
    }
}
