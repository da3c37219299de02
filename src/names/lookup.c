// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/lookup.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "names/missing.h"
#include "names/modifiers.h"
#include "names/perf_list.h"
#include "names/perf_syntax.h"
#include "names/sysfs.h"
#include "names/tracepoint.h"

// A name without a PMU, and the PMUs or families that turn out to have it.
struct search {
    const struct machine *machine;
    uint64_t perf_until;
    struct text word, letters; // as perf would have them: event.mask and uk
    struct text terms;         // further ones, each after a comma
    char (*owners)[PMU_NAME_MAX];
    int owner_count;
};

static void add_owner(struct search *search, const char *family)
{
    for (int i = 0; i < search->owner_count; i++)
        if (strcmp(search->owners[i], family) == 0)
            return;
    search->owners = alloc_resize(search->owners, (size_t)search->owner_count + 1, PMU_NAME_MAX);
    snprintf(search->owners[search->owner_count++], PMU_NAME_MAX, "%s", family);
}

static int find_owners(struct search *search, struct text *why)
{
    const struct machine *machine = search->machine;
    const char *word = text_string(&search->word);
    struct perf_table found;
    char family[PMU_NAME_MAX];

    for (size_t i = 0; i < machine->pmu_count; i++)
        if (sysfs_alias(machine->pmus[i], word, NULL)) {
            sysfs_family_of(machine->pmus[i], family);
            add_owner(search, family);
        }
    if (search->owner_count)
        return 0;
    int error = perf_list_find(machine, word, search->perf_until, &found, why);
    for (size_t i = 0; i < found.count; i++)
        add_owner(search, found.entries[i].pmu);
    return error;
}

// Kinds of core may share a name. On other PMUs it means different things, which perf would add up.
static int check_owners(const struct search *search, struct text *why)
{
    bool all_cores = search->owner_count <= CORES_MAX;

    for (int i = 0; i < search->owner_count; i++) {
        const struct pmu *pmu = sysfs_first_of(search->machine, search->owners[i]);

        all_cores &= pmu && pmu->kind == PMU_CORE;
    }
    if (all_cores || search->owner_count == 1)
        return 0;
    text_add(why, "several PMUs have an event of that name; choose one of");
    for (int i = 0; i < search->owner_count; i++)
        text_add(why, " %s/%s/", search->owners[i], text_string(&search->word));
    return -EINVAL;
}

static int from_slashed(const struct machine *machine, const char *name, uint64_t perf_until,
                        struct native *native, struct text *why)
{
    int count = perf_syntax_resolve(machine, name, perf_until, native, why);

    return count < 0 ? count : native_finish(native, machine, why);
}

static int from_owners(struct search *search, struct native found[CORES_MAX], struct text *why)
{
    struct text name = {0};
    int count = 0, error = find_owners(search, why);

    if (!error)
        error = check_owners(search, why);
    while (!error && count < search->owner_count) {
        text_cut(&name, 0);
        text_add(&name, "%s/%s%s/%s", search->owners[count], text_string(&search->word),
                 text_string(&search->terms), text_string(&search->letters));
        error = from_slashed(search->machine, text_string(&name), search->perf_until,
                             &found[count++], why);
    }
    while (error && count)
        native_free(&found[--count]);
    text_free(&name);
    return error ? error : count;
}

// False for a name that neither sysfs nor perf could know.
static bool prepare(struct search *search, const char *name)
{
    struct text ignored = {0};
    struct scope scope;
    bool plain = !strstr(name, "::") && !modifiers_split(name, &search->word, &scope, &ignored);

    text_free(&ignored);
    if (!plain || !search->word.length || strpbrk(search->word.bytes, "=,"))
        return false;
    for (char *colon = search->word.bytes; (colon = strchr(colon, ':'));)
        *colon = '.';
    modifiers_letters(&scope, &search->letters);
    return !kernel_event_find(search->word.bytes);
}

static void search_free(struct search *search)
{
    text_free(&search->word);
    text_free(&search->letters);
    text_free(&search->terms);
    free(search->owners);
}

// Fails with -ENOENT, and nothing in `why`, if neither knows the name.
static int from_sysfs_or_perf(const struct machine *machine, const char *name, uint64_t perf_until,
                              struct native found[CORES_MAX], struct text *why)
{
    struct search search = {.machine = machine, .perf_until = perf_until};
    int count = prepare(&search, name) ? from_owners(&search, found, why) : -ENOENT;

    search_free(&search);
    return count;
}

// The same for EVENT/TERMS/, where an event's name stands in the place of its PMU.
static int from_event_with_terms(const struct machine *machine, const char *name,
                                 uint64_t perf_until, struct native found[CORES_MAX],
                                 struct text *why)
{
    struct search search = {.machine = machine, .perf_until = perf_until};
    const char *terms = strchr(name, '/') + 1, *end = strchr(terms, '/');

    if (!end)
        return -ENOENT;
    text_add_bytes(&search.word, name, (size_t)(terms - 1 - name));
    text_add(&search.terms, ",%.*s", (int)(end - terms), terms);
    text_add(&search.letters, "%s", end + 1);
    int count = from_owners(&search, found, why);
    search_free(&search);
    return count;
}

static int from_plain_name(const struct machine *machine, const char *name, uint64_t perf_until,
                           struct native found[CORES_MAX], struct text *why)
{
    struct text cause = {0};
    struct native others[CORES_MAX];
    int count = native_resolve(machine, name, found, &cause);
    // A name without a table means the sum over an uncore PMU's instances, as in perf, so perf's
    // code is preferred for it.
    bool settled = count > 0 && !strchr(found[0].name, '/');
    int other_count = count < 0 ? tracepoint_resolve(name, others, why) : -ENOENT;

    if (!settled && other_count == -ENOENT)
        other_count = from_sysfs_or_perf(machine, name, perf_until, others, why);
    if (other_count != -ENOENT) {
        while (count > 0)
            native_free(&found[--count]);
        for (int i = 0; i < other_count; i++)
            found[i] = others[i];
        count = other_count;
    } else if (count < 0 && count != -ENOENT) {
        text_add(why, "%s", text_string(&cause));
        if (count == -EINVAL && strchr(name, '.'))
            missing_vendor_names(machine, why);
    }
    text_free(&cause);
    return count;
}

int lookup_natives(const struct machine *machine, const char *name, uint64_t perf_until,
                   struct native found[CORES_MAX], struct text *why)
{
    if (!strchr(name, '/'))
        return from_plain_name(machine, name, perf_until, found, why);
    struct text cause = {0};
    int error = from_slashed(machine, name, perf_until, found, &cause);
    // No PMU's name has a dot, and nearly every event's has.
    bool may_be_event = error == -ENODEV && memchr(name, '.', strcspn(name, "/"));
    int count =
        may_be_event ? from_event_with_terms(machine, name, perf_until, found, why) : -ENOENT;

    if (count == -ENOENT) {
        text_add(why, "%s", text_string(&cause));
        count = error ? error : 1;
    }
    text_free(&cause);
    return count;
}
