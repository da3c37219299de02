// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/definition.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "events/generic.h"
#include "events/kernel.h"
#include "events/library.h"

static struct definition *create(enum source source, const struct formula *formula,
                                 const struct pmu *pmu)
{
    struct definition *definition =
        alloc_zeroed(1, sizeof *definition + formula->terms * sizeof(struct native));

    definition->pmu = pmu;
    definition->source = source;
    definition->formula = *formula;
    return definition;
}

// Takes the native, or frees it if it is for another PMU.
static void offer_term(struct definition *definition, size_t term, struct native native,
                       const struct machine *machine, const struct pmu *pmu)
{
    if (!native_specialise(&native, machine, pmu)) {
        native_free(&native);
        return;
    }
    definition->natives[term] = native;
    definition->hardware |= encoding_is_hardware(&native.encoding);
}

static struct definition *if_complete(struct definition *definition)
{
    for (size_t term = 0; term < definition->formula.terms; term++)
        if (!definition->natives[term].name) {
            definition_free(definition);
            return NULL;
        }
    return definition;
}

static struct definition *cook(const struct recipe *recipe, enum source source,
                               const struct machine *machine, const struct pmu *pmu)
{
    struct definition *definition = create(source, &recipe->formula, pmu);
    struct text ignored = {0};

    for (size_t term = 0; term < recipe->formula.terms; term++) {
        struct native found[CORES_MAX];

        // PAPI's table is for one kind of core: the one that libpfm4 finds the name on first.
        int count = native_resolve(machine, recipe->names[term], found, &ignored);
        if (count > 0)
            offer_term(definition, term, found[0], machine, pmu);
        for (int i = 1; i < count; i++)
            native_free(&found[i]);
    }
    text_free(&ignored);
    return if_complete(definition);
}

struct definition *definition_of_preset(int preset, const struct machine *machine,
                                        const struct pmu *pmu)
{
    struct definition *definition = NULL;
    struct recipe recipe;

    if (library_recipe(preset, &recipe) == 0)
        definition = cook(&recipe, SOURCE_PAPI, machine, pmu);
    if (!definition && generic_recipe(preset, &recipe) == 0)
        definition = cook(&recipe, SOURCE_GENERIC, machine, pmu);
    return definition;
}

struct definition *definition_of_native(const struct native *native, const struct machine *machine,
                                        const struct pmu *pmu)
{
    static const struct formula itself = {.terms = 1, .weights = {1}, .divisor = 1};
    struct definition *definition = create(SOURCE_NATIVE, &itself, pmu);

    offer_term(definition, 0, native_copy(native), machine, pmu);
    return if_complete(definition);
}

struct definition *definition_of_portable(unsigned number, const struct machine *machine,
                                          const struct pmu *pmu)
{
    (void)number, (void)machine, (void)pmu;
    return NULL;
}

void definition_explain_preset(int preset, const struct pmu *pmu, struct text *why)
{
    (void)preset, (void)pmu;
    if (library_status() == LIBRARY_READY)
        text_add(why, "PAPI's table for this CPU does not define it");
    library_explain(why);
    text_add(why, "; no generic event of the kernel matches it; see papi.available.presets");
}

void definition_describe(const struct definition *definition, struct text *out)
{
    const struct encoding *first = &definition->natives[0].encoding;
    const char *names[TERMS_MAX];

    for (size_t term = 0; term < definition->formula.terms; term++)
        names[term] = definition->natives[term].name;
    formula_describe(&definition->formula, names, out);
    if (definition->source == SOURCE_PAPI)
        text_add(out, " (from PAPI's table)");
    else if (definition->source == SOURCE_GENERIC)
        text_add(out, " (from the kernel's generic events)");
    else
        text_add(out, " (%s event: type %" PRIu32 ", config 0x%" PRIx64 ")",
                 kernel_event_encoded(first) ? "kernel" : "native", first->type, first->config);
}

void definition_free(struct definition *definition)
{
    for (size_t term = 0; definition && term < definition->formula.terms; term++)
        native_free(&definition->natives[term]);
    free(definition);
}
