// SPDX-License-Identifier: GPL-2.0-or-later
#include "selection/probe.h"

#include <errno.h>

#include "engine/cause.h"
#include "engine/engine.h"
#include "engine/syscall.h"
#include "engine/trial.h"
#include "events/library.h"

// Verdicts beside 0, NO_CPU and the kernel's own errors.
enum { NO_DEFINITION = -ENODATA, NO_ENGINE = -ENOPROTOOPT };

void probe_open(struct probe *probe, const struct machine *machine, enum engine_choice engine)
{
    *probe = (struct probe){.machine = machine, .engine = engine};
    for (int kind = 0; kind < KINDS_MAX; kind++)
        probe->counters[kind] = NO_CPU;
}

int probe_counters(struct probe *probe)
{
    int fewest = NO_CPU;

    for (int kind = 0; kind < probe->machine->kind_count; kind++) {
        int *counters = &probe->counters[kind];
        int cpu = *counters < 0 ? machine_sample_cpu(probe->machine, kind) : -1;

        if (cpu >= 0)
            *counters = trial_counters(probe->machine, kind, cpu);
        if (*counters != NO_CPU && (fewest == NO_CPU || *counters < fewest))
            fewest = *counters;
    }
    return fewest;
}

bool probe_papi(struct probe *probe, enum domain domain, struct text *why)
{
    if (probe_counters(probe) == 0)
        text_add(why, "an event set needs hardware counters, and this machine has none");
    else if (machine_hybrid(probe->machine))
        text_add(why, "an event set knows only one kind of core, and this processor is hybrid");
    else
        return papi_engine_usable(domain, why);
    return false;
}

static const struct definition *definition_on(const struct probe *probe, struct event *event,
                                              int kind)
{
    for (int each = 0; !event->defined && each < probe->machine->kind_count; each++)
        event->definitions[each] = event->preset < 0
                                       ? definition_of_native(&event->native, probe->machine, each)
                                       : definition_of_preset(event->preset, probe->machine, each);
    event->defined = true;
    return event->definitions[kind];
}

static bool engine_lacking(struct probe *probe, const struct definition *definition,
                           struct text *why)
{
    if (probe->engine != ENGINE_PAPI)
        return false;
    text_add(why, "papi.conf says engine = papi, but ");
    bool lacking = !probe_papi(probe, DOMAIN_USER, why);
    if (!lacking && (lacking = !papi_engine_knows(definition)))
        text_add(why, "libpapi does not know the event");
    text_add(why, "; use engine = auto");
    return lacking;
}

static int try_event(struct probe *probe, struct event *event, int kind)
{
    const struct definition *definition = definition_on(probe, event, kind);
    struct request request = {machine_sample_cpu(probe->machine, kind), DOMAIN_ALL, &definition, 1};
    struct text ignored = {0};

    if (!definition)
        return NO_DEFINITION;
    int verdict = request.cpu < 0 ? NO_CPU : trial_together(&request);
    if (!verdict && engine_lacking(probe, definition, &ignored))
        verdict = NO_ENGINE;
    text_free(&ignored);
    return verdict;
}

static bool is_final(int verdict)
{
    return verdict == NO_DEFINITION || verdict == NO_ENGINE || syscall_refused(verdict);
}

static int verdict_on(struct probe *probe, struct event *event, int kind)
{
    if (event->verdicts[kind] != VERDICT_UNTRIED)
        return event->verdicts[kind];
    int verdict = try_event(probe, event, kind);
    if (!verdict || is_final(verdict))
        event->verdicts[kind] = verdict;
    return verdict;
}

static void explain_undefined(const struct event *event, struct text *why)
{
    if (event->preset < 0) {
        text_add(why, "it belongs to another kind of core");
        return;
    }
    if (library_status() == LIBRARY_READY)
        text_add(why, "PAPI's table for this CPU does not define it");
    library_explain(why);
    text_add(why, "; no generic event of the kernel matches it; see papi.available.presets");
}

static void explain(struct probe *probe, struct event *event, int kind, struct text *why)
{
    const struct definition *definition = definition_on(probe, event, kind);
    int verdict = verdict_on(probe, event, kind), counters = probe_counters(probe);
    bool hardware = !definition || definition->hardware;

    if (verdict == NO_ENGINE) {
        engine_lacking(probe, definition, why);
    } else if (hardware && counters == 0) {
        cause_no_pmu(why);
    } else if (!is_final(verdict) || (hardware && counters < 0)) {
        cause_of_error(is_final(verdict) ? counters : verdict, why);
    } else if (!definition) {
        explain_undefined(event, why);
    } else {
        text_add(why, "the %s refuses ", hardware ? "PMU" : "kernel");
        definition_describe(definition, why);
        text_add(why, "%s; see pmdapapi --list",
                 definition->formula.terms > 1 ? ", or cannot count its parts at once" : "");
    }
}

// Kernel events are the same on every kind of core, so they need not wait to learn a CPU's kind.
static bool fits_any_kind(const struct probe *probe, struct event *event)
{
    const struct definition *definition = definition_on(probe, event, 0);

    return definition && !definition->hardware;
}

int probe_check(struct probe *probe, struct event *event, const struct cpuset *cpus,
                struct text *why)
{
    int refused_on = KIND_UNKNOWN;
    bool untold = false;

    for (int kind = 0; kind < probe->machine->kind_count; kind++) {
        struct cpuset named = *cpus;

        cpuset_intersect(&named, &probe->machine->kinds[kind].cpus);
        if (cpuset_empty(&named) && !fits_any_kind(probe, event))
            continue;
        int verdict = verdict_on(probe, event, kind);
        if (!verdict)
            return 0;
        untold |= verdict == NO_CPU;
        if (refused_on == KIND_UNKNOWN || verdict != NO_DEFINITION)
            refused_on = kind;
    }
    untold |= refused_on == KIND_UNKNOWN;
    if (why && untold)
        cause_of_error(NO_CPU, why);
    else if (why)
        explain(probe, event, refused_on, why);
    return untold ? PROBE_UNTOLD : -EOPNOTSUPP;
}

const struct definition *probe_definition(struct probe *probe, struct event *event, int cpu)
{
    int kind = machine_kind_of(probe->machine, cpu);

    if (kind == KIND_UNKNOWN && !fits_any_kind(probe, event))
        return NULL;
    if (kind == KIND_UNKNOWN)
        kind = 0;
    return is_final(verdict_on(probe, event, kind)) ? NULL : event->definitions[kind];
}

void probe_describe(struct probe *probe, struct event *event, struct text *out)
{
    const struct machine *machine = probe->machine;
    int kinds = fits_any_kind(probe, event) ? 1 : machine->kind_count;

    for (int kind = 0; kind < kinds; kind++) {
        if (kinds > 1)
            text_add(out, "%s%s: ", kind ? "; " : "", machine->kinds[kind].name);
        if (verdict_on(probe, event, kind) == 0) {
            definition_describe(event->definitions[kind], out);
        } else {
            text_add(out, "not countable: ");
            explain(probe, event, kind, out);
        }
    }
}
