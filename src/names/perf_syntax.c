// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/perf_syntax.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "names/kernel.h"
#include "names/missing.h"
#include "names/modifiers.h"
#include "names/sysfs.h"

// As in perf, the uncore_ of a PMU's name may be left out. Published lists leave out amd_ too.
static const struct pmu *find_family(const struct machine *machine, const char *typed,
                                     char family[PMU_NAME_MAX])
{
    static const char *const prefixes[] = {"", "uncore_", "amd_"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        int length = snprintf(family, PMU_NAME_MAX, "%s%s", prefixes[i], typed);
        const struct pmu *first = length < PMU_NAME_MAX ? sysfs_first_of(machine, family) : NULL;

        if (first) {
            memcpy(family, first->name, (size_t)length);
            return first;
        }
    }
    return NULL;
}

// The kernel's generic events need not be in sysfs to be asked of one PMU.
static const struct kernel_event *generic_on(const struct pmu *pmu, const char *terms)
{
    const struct kernel_event *event = kernel_event_find(terms);

    if (!event || pmu->kind != (event->type == PERF_TYPE_SOFTWARE ? PMU_SOFTWARE : PMU_CORE))
        return NULL;
    return sysfs_alias(pmu, terms, NULL) || sysfs_alias(pmu, event->name, NULL) ? NULL : event;
}

// A sum makes sense only if every unit counts the same thing.
static int check_units(const struct machine *machine, const struct pmu *first, const char *family,
                       const struct native *native, struct text *why)
{
    struct text ignored = {0};
    int error = 0;

    for (size_t i = 0; !error && i < machine->pmu_count; i++) {
        const struct pmu *unit = machine->pmus[i];
        struct native other;

        if (unit == first || !pmu_in_family(unit, family))
            continue;
        error = perf_terms_encode(machine, unit, native->name, WITHOUT_PERF, &other, &ignored);
        other.encoding.type = native->encoding.type;
        if (error || !encoding_equal(&other.encoding, &native->encoding) ||
            other.scale != native->scale)
            error = text_fail(why, -EINVAL,
                              "%s does not have the event that %s has, so there is no sum; name "
                              "one unit, as in %s/%s/",
                              unit->name, first->name, first->name, native->name);
        native_free(&other);
    }
    text_free(&ignored);
    return error;
}

static int as_kernel_event(struct native *native, struct text *why)
{
    const struct encoding *encoding = &native->encoding;
    const struct kernel_event *event = kernel_event_encoded(encoding);

    native_free(native);
    if (!event || encoding->config1 || encoding->config2)
        return text_fail(
            why, -EINVAL,
            "that is none of the kernel's counting events; see pmdapapi --list perf::");
    *native = native_of_kernel(event);
    return 0;
}

// The only core PMU goes unnamed in a native, so that every spelling of a code is one event.
static void give_family(const struct machine *machine, const struct pmu *first, const char *family,
                        struct native *native)
{
    struct text name = {0};

    text_add(&name, "%s/%s/", family, native->name);
    native_free(native);
    native->name = text_take(&name);
    if (first->kind == PMU_CORE && !machine_hybrid(machine))
        native_spell_raw(native);
    else
        memcpy(native->pmu, family, strlen(family) + 1);
}

static int encode(const struct machine *machine, const struct pmu *first, const char *family,
                  const char *terms, uint64_t perf_until, struct native *native, struct text *why)
{
    const struct kernel_event *generic = generic_on(first, terms);
    int error = 0;

    if (generic) {
        *native = native_of_kernel(generic);
        if (first->kind == PMU_SOFTWARE || !machine_hybrid(machine))
            return 0;
        free(native->name);
        native->name = alloc_string(generic->name);
    } else {
        error = perf_terms_encode(machine, first, terms, perf_until, native, why);
        if (!error && first->kind == PMU_SOFTWARE)
            return as_kernel_event(native, why);
        if (!error)
            error = check_units(machine, first, family, native, why);
    }
    if (!error)
        give_family(machine, first, family, native);
    return error;
}

static int resolve_parts(const struct machine *machine, char *name, uint64_t perf_until,
                         struct native *native, struct text *why)
{
    const char *typed = strsep(&name, "/"), *terms = strsep(&name, "/");
    char family[PMU_NAME_MAX];
    const struct pmu *first = find_family(machine, typed, family);
    struct scope scope;

    if (!name || strchr(name, '/'))
        return text_fail(
            why, -EINVAL,
            "perf's syntax has two slashes, as in cpu/event=0xc0,umask=0/ or msr/tsc/");
    if (!first || sysfs_is_sampler(first->name) ||
        (first->kind == PMU_CORE && sysfs_lacks_core(machine)))
        return missing_pmu(machine, typed, why);
    int error = modifiers_parse(name, &scope, why);
    if (!error)
        error = encode(machine, first, family, terms, perf_until, native, why);
    if (!error)
        native->encoding.scope = scope;
    return error;
}

int perf_syntax_resolve(const struct machine *machine, const char *name, uint64_t perf_until,
                        struct native *native, struct text *why)
{
    char *copy = alloc_string(name);

    *native = (struct native){0};
    int error = resolve_parts(machine, copy, perf_until, native, why);
    if (error)
        native_free(native);
    free(copy);
    return error ? error : 1;
}
