// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/native.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/word.h"
#include "events/kernel.h"
#include "events/modifiers.h"
#include "events/selection.h"
#include "events/tables.h"

#define RAW_PMU "perf_raw"

// An instance name must make an item again, with a run of CPUs after it.
enum { NAME_LIMIT = ITEM_MAX - (sizeof "@8190-8191" - 1), PMU_TYPE_SHIFT = 32 };

// Each way to resolve a name fills in a native whose strings still lack the scope.

static int from_kernel(const struct kernel_event *event, struct native *native)
{
    struct text name = {0}, spelling = {0};

    text_add(&name, KERNEL_PMU "%s", event->name);
    text_add(&spelling, KERNEL_PMU "%s", event->spelling);
    *native = (struct native){.name = text_take(&name),
                              .spelling = text_take(&spelling),
                              .encoding = {.type = event->type, .config = event->config}};
    return 1;
}

static bool parse_raw_code(const char *text, uint64_t *code)
{
    const char *digits = word_after(text, "r");

    if (!digits)
        return false;
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    *code = strtoull(digits, NULL, 16);
    return length >= 1 && length <= 16 && !digits[length];
}

static const char *after_pmu(const char *name, const char *pmu)
{
    const char *rest = word_after(name, pmu);

    return rest ? word_after(rest, "::") : NULL;
}

static int refuse_kindless(const struct machine *machine, const char *what, struct text *why)
{
    text_add(why, "%s on this hybrid processor; give a raw code for one kind of core, as in", what);
    for (int kind = 0; kind < machine->core_count; kind++)
        text_add(why, "%s %s::r00c0", kind ? " or" : "", machine->cores[kind]->name);
    return -EINVAL;
}

static int from_raw(const struct machine *machine, const char *name, struct native *native,
                    struct text *why)
{
    const char *code = after_pmu(name, RAW_PMU);
    struct text text = {0};

    *native = (struct native){.encoding.type = PERF_TYPE_RAW};
    for (int kind = 0; !code && machine_hybrid(machine) && kind < machine->core_count; kind++)
        if ((code = after_pmu(name, machine->cores[kind]->name))) {
            snprintf(native->pmu, sizeof native->pmu, "%s", machine->cores[kind]->name);
            native->encoding.type = machine->cores[kind]->type;
        }
    if (!parse_raw_code(code ? code : name, &native->encoding.config))
        return -ENOENT;
    if (machine_hybrid(machine) && !native->pmu[0])
        return refuse_kindless(machine, "a raw code has more than one meaning", why);
    text_add(&text, "%s::r%" PRIx64, native->pmu[0] ? native->pmu : RAW_PMU,
             native->encoding.config);
    native->spelling = text_take(&text);
    native->name = alloc_string(native->spelling);
    return 1;
}

// libpfm4 tells the kinds of core apart only by the type that it encodes. Gives "" for every
// kind, and NULL if it does not say.
static const char *core_of_table(const struct machine *machine, const char *spelling, uint32_t type)
{
    const char *tables[TABLES_MAX];

    if (!machine_hybrid(machine) || table_is_architectural(spelling))
        return "";
    // The raw type is also what libpfm4 falls back on for a table whose PMU it has not found.
    if (type == PERF_TYPE_RAW && (!tables_present(tables) || !after_pmu(spelling, tables[0])))
        return NULL;
    for (int kind = 0; kind < machine->core_count; kind++)
        if (machine->cores[kind]->type == type)
            return machine->cores[kind]->name;
    return NULL;
}

static int from_table(const struct machine *machine, const char *name, struct native *native,
                      struct text *why)
{
    struct text spelling = {0};
    struct encoding encoding;
    int result = tables_encode(name, &encoding, &spelling, why);

    if (!result) {
        const struct kernel_event *generic = kernel_event_encoded(&encoding);
        const char *core = core_of_table(machine, text_string(&spelling), encoding.type);

        if (generic) {
            result = from_kernel(generic, native);
        } else if (!core) {
            result = refuse_kindless(machine, "libpfm4 does not say which cores have it", why);
        } else {
            *native = (struct native){.spelling = text_take(&spelling), .encoding = encoding};
            snprintf(native->pmu, sizeof native->pmu, "%s", core);
            native->name = alloc_string(native->spelling);
            result = 1;
        }
    }
    text_free(&spelling);
    return result;
}

static int from_each_table(const struct machine *machine, const char *name,
                           struct native found[CORES_MAX], struct text *why)
{
    const char *tables[TABLES_MAX];
    size_t table_count = tables_present(tables);
    struct text qualified = {0}, ignored = {0};
    int count = 0;

    for (size_t i = 0; i < table_count && count < CORES_MAX; i++) {
        text_cut(&qualified, 0);
        text_add(&qualified, "%s::%s", tables[i], name);
        if (count && table_is_architectural(text_string(&qualified)))
            break;
        count += from_table(machine, text_string(&qualified), &found[count], &ignored) == 1;
    }
    text_free(&qualified);
    text_free(&ignored);
    return count ? count : from_table(machine, name, found, why);
}

static int from_anywhere(const struct machine *machine, const char *name,
                         struct native found[CORES_MAX], struct text *why)
{
    const struct kernel_event *event = kernel_event_find(name);

    if (event)
        return from_kernel(event, found);
    int count = from_raw(machine, name, found, why);
    if (count != -ENOENT)
        return count;
    if (machine_hybrid(machine) && !strstr(name, "::"))
        return from_each_table(machine, name, found, why);
    return from_table(machine, name, found, why);
}

static void give_scope(struct native *native, const struct scope *scope)
{
    struct text name = {0}, spelling = {0};

    text_add(&name, "%s", native->name);
    modifiers_name(scope, &name);
    text_add(&spelling, "%s", native->spelling);
    modifiers_spell(scope, &spelling);
    native_free(native);
    native->name = text_take(&name);
    native->spelling = text_take(&spelling);
    native->encoding.scope = *scope;
    word_lower(native->name);
}

int native_resolve(const struct machine *machine, const char *name, struct native found[CORES_MAX],
                   struct text *why)
{
    struct text rest = {0};
    struct scope scope;
    bool too_long = false;
    int count = modifiers_split(name, &rest, &scope, why);

    if (!count)
        count = from_anywhere(machine, text_string(&rest), found, why);
    text_free(&rest);
    for (int i = 0; i < count; i++) {
        give_scope(&found[i], &scope);
        too_long |= strlen(found[i].name) > NAME_LIMIT;
    }
    if (!too_long)
        return count;
    for (int i = 0; i < count; i++)
        native_free(&found[i]);
    return text_fail(why, -E2BIG, "its full name is over the limit of %d bytes", NAME_LIMIT);
}

bool native_specialise(struct native *native, const struct machine *machine, const struct pmu *pmu)
{
    struct encoding *encoding = &native->encoding;

    if (native->pmu[0]) {
        if (!pmu_in_family(pmu, native->pmu))
            return false;
        if (pmu->kind != PMU_CORE)
            encoding->type = pmu->type;
        return true;
    }
    if (pmu->kind != (encoding_is_hardware(encoding) ? PMU_CORE : PMU_SOFTWARE))
        return false;
    if (!machine_hybrid(machine) || pmu->kind == PMU_SOFTWARE)
        return true;
    // Arm's kernels find a generic event's PMU by its CPU, and the older ones refuse to be told.
    if (encoding->type == PERF_TYPE_RAW)
        encoding->type = pmu->type;
    else if (word_after(pmu->name, "cpu_"))
        encoding->config |= (uint64_t)pmu->type << PMU_TYPE_SHIFT;
    return true;
}

bool native_equal(const struct native *a, const struct native *b)
{
    return strcmp(a->pmu, b->pmu) == 0 && encoding_equal(&a->encoding, &b->encoding);
}

struct native native_copy(const struct native *native)
{
    struct native copy = *native;

    copy.name = alloc_string(native->name);
    copy.spelling = native->spelling ? alloc_string(native->spelling) : NULL;
    return copy;
}

void native_free(struct native *native)
{
    free(native->name);
    free(native->spelling);
    native->name = native->spelling = NULL;
}
