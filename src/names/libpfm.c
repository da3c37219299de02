// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/libpfm.h"

#include <ctype.h>
#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/word.h"
#include "names/kernel.h"
#include "names/libpfm_fixes.h"
#include "names/modifiers.h"

#define ARCHITECTURAL "ix86arch"
#define OS PFM_OS_PERF_EVENT_EXT

// The library may know more PMUs than the header that we were built with.
enum { PMU_IDS = 2 * PFM_PMU_MAX };
// One unit mask can stand for so many others that the user's own spelling makes the better name.
enum { SPELLING_MAX = 200 };

static bool pmu_info(int id, pfm_pmu_info_t *info)
{
    *info = (pfm_pmu_info_t){.size = sizeof *info};
    return pfm_get_pmu_info((pfm_pmu_t)id, info) == PFM_SUCCESS;
}

// Some old tables, the PowerPC 970's among them, do not say what they are.
static bool is_core(const pfm_pmu_info_t *pmu)
{
    return pmu->type == PFM_PMU_TYPE_CORE || pmu->type == PFM_PMU_TYPE_UNKNOWN;
}

static bool event_info(int index, pfm_event_info_t *info)
{
    *info = (pfm_event_info_t){.size = sizeof *info};
    return pfm_get_event_info(index, OS, info) == PFM_SUCCESS;
}

static bool pmu_named(const char *name, pfm_pmu_info_t *info)
{
    for (int id = 0; id < PMU_IDS; id++) {
        const char *rest = pmu_info(id, info) ? word_after(name, info->name) : NULL;

        if (rest && (!*rest || word_after(rest, "::")))
            return true;
    }
    return false;
}

size_t libpfm_tables(const char *names[LIBPFM_TABLES_MAX])
{
    bool architectural = false;
    pfm_pmu_info_t pmu;
    size_t count = 0;

    for (int id = 0; id < PMU_IDS && count < LIBPFM_TABLES_MAX - 1; id++) {
        if (!pmu_info(id, &pmu) || !pmu.is_present || !is_core(&pmu))
            continue;
        if (strcmp(pmu.name, ARCHITECTURAL) == 0)
            architectural = true;
        else
            names[count++] = pmu.name;
    }
    if (architectural)
        names[count++] = ARCHITECTURAL;
    return count;
}

bool libpfm_is_architectural(const char *name)
{
    return word_after(name, ARCHITECTURAL "::") != NULL;
}

static void walk_attributes(const pfm_event_info_t *event, bool masks_only,
                            struct libpfm_entry entry, libpfm_visitor *visit, void *context)
{
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t attribute = {.size = sizeof attribute};

        if (pfm_get_event_attr_info(event->idx, i, OS, &attribute) != PFM_SUCCESS ||
            (masks_only && attribute.type != PFM_ATTR_UMASK))
            continue;
        entry.mask = attribute.name;
        entry.description = attribute.desc;
        visit(&entry, context);
    }
}

static void walk_table(const pfm_pmu_info_t *pmu, bool masks, libpfm_visitor *visit, void *context)
{
    pfm_event_info_t event;

    for (int index = pmu->first_event; index >= 0; index = pfm_get_event_next(index)) {
        if (!event_info(index, &event))
            continue;
        struct libpfm_entry entry = {pmu->name, event.name, NULL, event.desc};
        visit(&entry, context);
        if (masks)
            walk_attributes(&event, true, entry, visit, context);
    }
}

void libpfm_walk(bool masks, libpfm_visitor *visit, void *context)
{
    const char *names[LIBPFM_TABLES_MAX];
    size_t count = libpfm_tables(names);
    pfm_pmu_info_t pmu;

    for (size_t i = 0; i < count && pmu_named(names[i], &pmu); i++)
        walk_table(&pmu, masks, visit, context);
}

void libpfm_walk_uncore(libpfm_visitor *visit, void *context)
{
    const char *last = "";
    pfm_pmu_info_t pmu;

    for (int id = 0; id < PMU_IDS; id++) {
        if (!pmu_info(id, &pmu) || !pmu.is_present || pmu.type != PFM_PMU_TYPE_UNCORE)
            continue;
        size_t stem = strlen(pmu.name);
        while (stem && isdigit((unsigned char)pmu.name[stem - 1]))
            stem--;
        if (strncmp(pmu.name, last, stem) != 0)
            walk_table(&pmu, true, visit, context);
        last = pmu.name;
    }
}

// Returns libpfm4's index of the event, or its error. `full` may be NULL.
static int encode(const char *name, struct encoding *encoding, char **full)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .fstr = full, .size = sizeof argument};
    int error = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, OS, &argument);

    *encoding = (struct encoding){attr.type, attr.config, attr.config1, attr.config2, {0}};
    return error == PFM_SUCCESS ? argument.idx : error;
}

static bool encodes_as(const char *name, const struct encoding *wanted)
{
    struct encoding encoding;

    return encode(name, &encoding, NULL) >= 0 && encoding_equal(&encoding, wanted);
}

// Some modifiers are spelt with a 0 that libpfm4 itself does not accept.
static void drop_zeros(char *full)
{
    for (char *zero; (zero = strstr(full, "=0:"));) {
        char *start = memrchr(full, ':', (size_t)(zero - full));

        memmove(start, zero + 2, strlen(zero + 2) + 1);
    }
}

// libpfm4 spells out every modifier, in an order of its own. Keeps those that change the encoding.
// Returns false if that gives no usable spelling.
static bool respell(char *full, const struct encoding *encoding, struct text *papi_name)
{
    drop_zeros(full);
    if (!encodes_as(full, encoding))
        return false;

    char *kept = alloc_string("");
    for (char *last; (last = strrchr(full, ':')) && strchr(last, '=');) {
        *last++ = '\0';
        text_add(papi_name, "%s%s", full, kept);
        if (!encodes_as(text_string(papi_name), encoding)) {
            text_cut(papi_name, 0);
            text_add(papi_name, ":%s%s", last, kept);
            free(kept);
            kept = text_take(papi_name);
        }
        text_cut(papi_name, 0);
    }
    text_add(papi_name, "%s%s", full, kept);
    free(kept);
    return papi_name->length <= SPELLING_MAX;
}

static int explain_unknown(const char *name, struct text *why)
{
    const char *table_end = strstr(name, "::");
    int length = table_end ? (int)(table_end - name) : 0;
    const char *mark = strcasestr(name, "_unc");
    pfm_pmu_info_t pmu;
    bool known = length && pmu_named(name, &pmu);

    if (!length || (known && pmu.is_present))
        return -ENOENT;
    if (known ? pmu.type == PFM_PMU_TYPE_UNCORE : mark && mark < table_end)
        return text_fail(why, -EOPNOTSUPP,
                         "the uncore PMU of %.*s is absent: it is another processor's, or its "
                         "module was not loaded when the agent started; see pmdapapi --list",
                         length, name);
    if (!known || !is_core(&pmu))
        return -ENOENT;
    return text_fail(why, -EOPNOTSUPP, "%s is the table of another processor; see pmdapapi --list",
                     pmu.name);
}

struct attribute_search {
    struct nearest nearest;
    bool found;
};

static void compare_attribute(const struct libpfm_entry *entry, void *context)
{
    struct attribute_search *search = context;

    search->found |= strcasecmp(entry->mask, search->nearest.word) == 0;
    nearest_offer(&search->nearest, entry->mask);
}

// Names the first of the colon-separated `attributes` that the event does not have.
static bool blame_attribute(const pfm_event_info_t *event, char *attributes, struct text *why)
{
    for (char *attribute; (attribute = strsep(&attributes, ":"));) {
        struct attribute_search search = {.nearest.word = strsep(&attribute, "=")};

        walk_attributes(event, false, (struct libpfm_entry){0}, compare_attribute, &search);
        if (!search.found && modifiers_blame(search.nearest.word, why))
            return true;
        if (!search.found) {
            text_add(why, "%s has no unit mask or modifier %s", event->name, search.nearest.word);
            nearest_suggest(&search.nearest, why);
            return true;
        }
    }
    return false;
}

static bool is_uncore(const pfm_event_info_t *event)
{
    pfm_pmu_info_t pmu;

    return pmu_info((int)event->pmu, &pmu) && pmu.type == PFM_PMU_TYPE_UNCORE;
}

static int explain_refusal(const char *name, int error, struct text *why)
{
    char *copy = alloc_string(name), *table_end = strstr(copy, "::");
    char *attributes = table_end ? table_end + 2 : copy;
    pfm_event_info_t event;
    int result = -EINVAL;

    strsep(&attributes, ":");
    bool known = event_info(pfm_find_event(copy), &event);
    // libpfm4 would speak of a kernel event by a name that the user never gave. And without a
    // table for the processor, newer ones call any unknown name "not supported".
    if ((error == PFM_ERR_ATTR && kernel_event_find(copy)) ||
        (error == PFM_ERR_NOTSUPP && !known)) {
        free(copy);
        return -ENOENT;
    }
    if (error == PFM_ERR_UMASK)
        text_add(why, "it needs a unit mask");
    else if (error == PFM_ERR_NOTSUPP && known && is_uncore(&event))
        result = text_fail(why, -ENODEV, MESSAGE_NO_PMU);
    else if (error != PFM_ERR_ATTR || !known || !blame_attribute(&event, attributes, why))
        text_add(why, "libpfm4 refuses it: %s", pfm_strerror(error));
    free(copy);
    return text_fail(why, result, "; see pmdapapi --list");
}

// Adds those of the name's attributes that are not unit masks.
static void add_modifiers(const char *name, const pfm_event_info_t *event, struct text *out)
{
    const char *table_end = strstr(name, "::");
    char *copy = alloc_string(table_end ? table_end + 2 : name), *attributes = copy;

    strsep(&attributes, ":");
    while (attributes) {
        struct attribute_search search = {.nearest.word = strsep(&attributes, ":")};

        walk_attributes(event, true, (struct libpfm_entry){0}, compare_attribute, &search);
        if (!search.found)
            text_add(out, ":%s", search.nearest.word);
    }
    free(copy);
}

// Puts the vendor's code in the place of libpfm4's, and keeps what the name's modifiers added.
static int correct(const char *name, const char *table, const pfm_event_info_t *event,
                   struct libpfm_code *code, struct text *why)
{
    const struct correction *correction = correction_find(table, event->name, name);
    struct text plain = {0};
    struct encoding wrong;
    int result = 0;

    if (!correction &&
        !(correction = correction_find(table, event->name, text_string(&code->papi_name))))
        return 0;
    text_add(&plain, "%s::%s", table, correction->name);
    if (encode(text_string(&plain), &wrong, NULL) >= 0)
        result = correction_apply(correction, &wrong, &code->encoding, why);
    if (result > 0) {
        code->corrected = true;
        text_cut(&code->papi_name, 0);
        text_add(&code->papi_name, "%s", text_string(&plain));
        add_modifiers(name, event, &code->papi_name);
    }
    text_free(&plain);
    return result < 0 ? result : 0;
}

static int complete(const char *name, int index, char *full, struct libpfm_code *code,
                    struct text *why)
{
    const char *table_end = strstr(name, "::");
    pfm_event_info_t event;
    pfm_pmu_info_t pmu;

    if (code->encoding.type == PERF_TYPE_TRACEPOINT)
        return -ENOENT; // tracepoint.h has them
    if (!event_info(index, &event) || !pmu_info((int)event.pmu, &pmu))
        return -ENOENT;
    code->uncore = pmu.type == PFM_PMU_TYPE_UNCORE;
    // For a few events, libpfm4 succeeds without giving a spelling.
    if (!full || !respell(full, &code->encoding, &code->papi_name)) {
        text_cut(&code->papi_name, 0);
        text_add(&code->papi_name, "%s::%s", pmu.name, table_end ? table_end + 2 : name);
    }
    if (code->uncore && correction_disputed(text_string(&code->papi_name)))
        return text_fail(why, -EOPNOTSUPP,
                         "libpfm4's code for it differs from the vendor's; use perf's name, which "
                         "has no table before it");
    return correct(name, pmu.name, &event, code, why);
}

int libpfm_encode(const char *name, struct libpfm_code *code, struct text *why)
{
    char *full = NULL;

    *code = (struct libpfm_code){0};
    int index = encode(name, &code->encoding, &full);
    if (index == PFM_ERR_NOTFOUND || index == PFM_ERR_NOINIT)
        return explain_unknown(name, why);
    if (index < 0)
        return explain_refusal(name, index, why);
    int error = complete(name, index, full, code, why);
    free(full);
    return error;
}
