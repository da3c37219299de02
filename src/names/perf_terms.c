// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/perf_terms.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/word.h"
#include "names/kernel.h"
#include "names/perf_list.h"
#include "names/sysfs.h"

static const char *const sampling_terms[] = {
    "freq",       "time",         "call-graph",      "stack-size", "max-stack",
    "nr",         "inherit",      "no-inherit",      "overwrite",  "aux-output",
    "aux-action", "no-overwrite", "aux-sample-size", "branch_type"};

enum origin { TYPED, FROM_SYSFS, FROM_PERF };

struct term {
    char *key;
    struct field field;
    uint64_t value, bits; // `bits` is the value in its place
    enum origin origin;
    bool open; // its alias leaves the value to the user
};

// One event, as its terms are taken in.
struct draft {
    const struct machine *machine;
    const struct pmu *pmu;
    uint64_t perf_until;
    struct term *terms;
    size_t count;
    struct text label;  // the value of name=
    struct text named;  // the one name among the terms, if any
    enum origin source; // where that name was found
    struct alias alias; // its terms, and what else sysfs says of it
    struct text *why;
};

// Decimal, or hexadecimal after 0x.
static bool parse_value(const char *text, uint64_t *value)
{
    const char *digits = word_after(text, "0x");

    return digits ? word_hex(digits, value) : word_number(text, UINT64_MAX, value);
}

static bool clash(const struct term *a, const struct term *b)
{
    if (a->open || b->open || a->field.word != b->field.word)
        return false;
    // A value that only adds bits to a name's own gives the same code in every perf.
    if (strcasecmp(a->key, b->key) == 0)
        return a->origin == TYPED && b->origin != TYPED ? b->value & ~a->value
                                                        : a->value != b->value;
    return (a->bits ^ b->bits) & a->field.mask & b->field.mask;
}

// Some versions of perf would merge the two values and others take the last, so neither is safe.
static int refuse_clash(const struct draft *draft, const struct term *a, const struct term *b)
{
    text_add(draft->why, "the term %s=0x%" PRIx64 " contradicts %s=0x%" PRIx64, a->key, a->value,
             b->key, b->value);
    if (b->origin == TYPED)
        return text_fail(draft->why, -EINVAL, "; leave one out");
    return text_fail(draft->why, -EINVAL,
                     ", which %s stands for, and perf would count a mix of the two",
                     text_string(&draft->named));
}

static int add_term(struct draft *draft, struct term term)
{
    if (!field_deposit(term.field, term.value, &term.bits))
        return text_fail(draft->why, -ERANGE,
                         "the value of the term %s is too large; the most is 0x%" PRIx64, term.key,
                         UINT64_MAX >> (64 - __builtin_popcountll(term.field.mask)));
    if (term.field.word >= CONFIG_WORDS && term.value)
        return text_fail(draft->why, -EINVAL,
                         "the term %s lies beyond config2, where the agent cannot set it; count "
                         "this event with perf stat",
                         term.key);
    // A whole word claims only the bits that it sets.
    if (field_is_whole_word(term.key))
        term.field.mask = term.bits;
    for (size_t i = 0; i < draft->count; i++)
        if (clash(&draft->terms[i], &term))
            return refuse_clash(draft, &draft->terms[i], &term);
    term.key = alloc_string(term.key);
    draft->terms = alloc_resize(draft->terms, draft->count + 1, sizeof term);
    draft->terms[draft->count++] = term;
    return 0;
}

static int refuse_unknown(const struct draft *draft, const char *key, bool bare)
{
    struct pmu_directory fields = sysfs_list(draft->pmu, FIELDS);
    struct pmu_directory aliases = sysfs_list(draft->pmu, ALIASES);
    struct nearest nearest = {.word = key};

    for (int i = 0; i < fields.count; i++)
        nearest_offer(&nearest, fields.entries[i]->d_name);
    for (int i = 0; bare && i < aliases.count; i++)
        nearest_offer(&nearest, aliases.entries[i]->d_name);
    text_add(draft->why, "%s has no %s %s", draft->pmu->name, bare ? "event or term" : "term", key);
    nearest_suggest(&nearest, draft->why);
    text_add(draft->why, "; its terms are config");
    for (int i = 0; i < fields.count; i++)
        text_add(draft->why, ", %s", fields.entries[i]->d_name);
    if (bare) {
        text_add(draft->why, "; see pmdapapi --list");
        perf_list_explain("; ", draft->why);
    }
    sysfs_list_free(&fields);
    sysfs_list_free(&aliases);
    return -EINVAL;
}

// Only notes the name's terms. They are taken in after those that were typed.
static int take_name(struct draft *draft, const char *name)
{
    const struct kernel_event *generic = kernel_event_find(name);
    struct alias alias = {0};
    int error = 0;

    if (generic && !sysfs_alias(draft->pmu, name, NULL) &&
        sysfs_alias(draft->pmu, generic->name, NULL))
        name = generic->name;
    if (draft->named.length)
        return sysfs_alias(draft->pmu, name, NULL)
                   ? text_fail(draft->why, -EINVAL, "%s and %s are two events; give each its item",
                               text_string(&draft->named), name)
                   : refuse_unknown(draft, name, false);
    draft->source = sysfs_alias(draft->pmu, name, &alias) ? FROM_SYSFS : FROM_PERF;
    draft->alias = alias;
    if (draft->source == FROM_PERF)
        error = draft->perf_until
                    ? perf_list_terms(draft->machine, draft->pmu, name, draft->perf_until,
                                      &draft->alias.terms, draft->why)
                    : -ENOENT;
    text_add(&draft->named, "%s", name);
    return error == -ENOENT ? refuse_unknown(draft, name, true) : error;
}

// A word that is no field: a raw code, or an event's name.
static int take_word(struct draft *draft, const char *word)
{
    char config[] = "config";
    struct term term = {config, {0, UINT64_MAX}, .origin = TYPED};
    const char *digits = word_after(word, "r0x") ? word + 3 : word_after(word, "r");

    if (digits && word_hex(digits, &term.value) && !sysfs_alias(draft->pmu, word, NULL))
        return add_term(draft, term);
    return take_name(draft, word);
}

static int take_label(struct draft *draft, const char *label)
{
    if (!label || !*label || label[strspn(label, WORD_CHARACTERS ":")] || draft->label.length)
        return text_fail(draft->why, -EINVAL,
                         "the term name takes one word of letters, digits and _ - . :");
    text_add(&draft->label, "%s", label);
    return 0;
}

static int take_value(struct draft *draft, struct term term, const char *value)
{
    bool flag = !(term.field.mask & (term.field.mask - 1));

    term.value = !value;
    term.open = value && strcmp(value, "?") == 0;
    if (!value && !flag && term.origin == TYPED)
        return text_fail(draft->why, -EINVAL, "the term %s needs a value, as in %s=1", term.key,
                         term.key);
    if (!value || term.open || parse_value(value, &term.value))
        return add_term(draft, term);
    if (term.origin == TYPED && strcasecmp(term.key, "event") == 0 &&
        sysfs_alias(draft->pmu, value, NULL))
        return take_name(draft, value);
    return text_fail(draft->why, -EINVAL,
                     "the term %s takes a number of up to 64 bits, in decimal or after 0x",
                     term.key);
}

static int take_term(struct draft *draft, char *text, enum origin origin)
{
    struct term term = {.key = strsep(&text, "="), .origin = origin};

    if (!*term.key)
        return text ? text_fail(draft->why, -EINVAL, "no term stands before an =") : 0;
    if (strcasecmp(term.key, "name") == 0)
        return origin == TYPED ? take_label(draft, text) : 0;
    // The vendors' lists give each event a sampling period, which does not affect its count.
    if (strcasecmp(term.key, "period") == 0)
        return 0;
    if (word_choose(term.key, sampling_terms, COUNT_OF(sampling_terms)) >= 0)
        return origin != TYPED ? 0
                               : text_fail(draft->why, -EPERM,
                                           "the term %s is refused: it is for sampling, and the "
                                           "agent only counts; leave it out",
                                           term.key);
    if (sysfs_field(draft->pmu, term.key, &term.field))
        return take_value(draft, term, text);
    if (text || origin != TYPED)
        return refuse_unknown(draft, term.key, false);
    return take_word(draft, term.key);
}

static int take_terms(struct draft *draft, const char *list, enum origin origin)
{
    char *copy = alloc_string(list), *rest = copy;
    int error = 0;

    while (!error && rest)
        error = take_term(draft, strsep(&rest, ","), origin);
    free(copy);
    return error;
}

// The first term that gives that key a value; NULL if none does.
static struct term *find_term(const struct draft *draft, const char *key)
{
    for (size_t i = 0; i < draft->count; i++)
        if (!draft->terms[i].open && strcasecmp(draft->terms[i].key, key) == 0)
            return &draft->terms[i];
    return NULL;
}

static struct encoding encoding_of(const struct draft *draft)
{
    uint64_t words[CONFIG_WORDS + 1] = {0};

    for (size_t i = 0; i < draft->count; i++)
        words[draft->terms[i].field.word] |= draft->terms[i].bits;
    return (struct encoding){draft->pmu->type, words[0], words[1], words[2], {0}};
}

static int fill(struct draft *draft, const char *list, struct encoding *encoding)
{
    int error = take_terms(draft, list, TYPED);

    if (!error)
        error = take_terms(draft, text_string(&draft->alias.terms), draft->source);
    if (!error && !draft->count)
        error = text_fail(draft->why, -EINVAL,
                          "no event or code stands between the slashes; see pmdapapi --list");
    for (size_t i = 0; !error && i < draft->count; i++) {
        const struct term *term = &draft->terms[i];

        if (!find_term(draft, term->key))
            error = text_fail(draft->why, -EINVAL, "the term %s needs a value; add one, as in %s=0",
                              term->key, term->key);
    }
    *encoding = encoding_of(draft);
    return error;
}

static void draft_free(struct draft *draft)
{
    for (size_t i = 0; i < draft->count; i++)
        free(draft->terms[i].key);
    free(draft->terms);
    text_free(&draft->label);
    text_free(&draft->named);
    text_free(&draft->alias.terms);
}

// A code is the same event as the alias that stands for it, and has its scale. Not so on a core
// PMU, where top-down's aliases give plain cycles a scale of their own.
static void borrow_details(struct draft *draft, const struct encoding *encoding)
{
    struct pmu_directory aliases = sysfs_list(draft->pmu, ALIASES);
    struct text ignored = {0};
    bool found = false;

    for (int i = 0; !found && i < aliases.count; i++) {
        struct draft other = {.machine = draft->machine, .pmu = draft->pmu, .why = &ignored};
        struct encoding code;

        found = !fill(&other, aliases.entries[i]->d_name, &code) && encoding_equal(&code, encoding);
        if (found) {
            struct alias own = draft->alias;

            draft->alias = other.alias;
            other.alias = own;
        }
        draft_free(&other);
    }
    text_free(&ignored);
    sysfs_list_free(&aliases);
}

// Whether the draft has each of the other's terms, with just the low 32 bits of its value.
static bool is_truncated_copy(const struct draft *draft, const struct draft *whole)
{
    for (size_t i = 0; i < whole->count; i++) {
        const struct term *term = find_term(draft, whole->terms[i].key);

        if (!term || term->value != (uint32_t)whole->terms[i].value)
            return false;
    }
    return true;
}

static bool may_be_truncated(const struct draft *draft)
{
    for (size_t i = 0; i < draft->count; i++) {
        const struct term *term = &draft->terms[i];

        if (term->value <= UINT32_MAX && __builtin_popcountll(term->field.mask) > 32 &&
            !field_is_whole_word(term->key))
            return true;
    }
    return false;
}

// Release 1.1.0 copied terms from a `perf list` that cut them to 32 bits, and saved them in
// instance names as in "name=ocr.demand_rfo.l3_miss,event=0x2a,...". If the label is one of perf's
// names and the terms are that name's, truncated, this gives them their upper bits back.
static int restore_upper_bits(struct draft *draft, struct encoding *encoding)
{
    struct text list = {0}, cause = {0};
    struct draft whole = {.machine = draft->machine, .pmu = draft->pmu, .why = &cause};
    int error = perf_list_terms(draft->machine, draft->pmu, text_string(&draft->label),
                                draft->perf_until, &list, &cause);

    if (!error && !take_terms(&whole, text_string(&list), FROM_PERF) &&
        is_truncated_copy(draft, &whole)) {
        for (size_t i = 0; i < whole.count; i++) {
            struct term *term = find_term(draft, whole.terms[i].key);

            term->value = whole.terms[i].value;
            term->bits = whole.terms[i].bits;
        }
        *encoding = encoding_of(draft);
    }
    if (error && error != -ENOENT)
        text_add(draft->why, "%s", text_string(&cause));
    draft_free(&whole);
    text_free(&list);
    text_free(&cause);
    return error == -ENOENT ? 0 : error;
}

static int check_details(const struct draft *draft)
{
    if (draft->alias.level)
        return text_fail(draft->why, -EINVAL,
                         "it is a level and not a count, and the agent exports only counters; "
                         "read it with perf stat");
    if (draft->alias.per_package && draft->pmu->kind != PMU_UNCORE)
        return text_fail(draft->why, -EINVAL,
                         "it belongs to a whole package, but the kernel names no CPU to read it "
                         "on; count it with perf stat");
    return 0;
}

static int by_place(const void *first, const void *second)
{
    const struct term *a = first, *b = second;
    uint64_t low_a = a->field.mask & -a->field.mask, low_b = b->field.mask & -b->field.mask;

    if (a->field.word != b->field.word)
        return a->field.word < b->field.word ? -1 : 1;
    return low_a != low_b ? (low_a < low_b ? -1 : 1) : strcasecmp(a->key, b->key);
}

// A name from perf's tables is kept as a label beside its code, so that perf is not needed again.
static char *standard_form(struct draft *draft)
{
    const struct text *label =
        draft->label.length || draft->source != FROM_PERF ? &draft->label : &draft->named;
    struct text form = {0};

    if (label->length)
        text_add(&form, "name=%s,", text_string(label));
    if (draft->source == FROM_SYSFS)
        text_add(&form, "%s,", text_string(&draft->named));
    assert(draft->terms);
    qsort(draft->terms, draft->count, sizeof *draft->terms, by_place);
    for (size_t i = 0; i < draft->count; i++) {
        const struct term *term = &draft->terms[i];

        if (term->origin != FROM_SYSFS && find_term(draft, term->key) == term)
            text_add(&form, "%s=0x%" PRIx64 ",", term->key, term->value);
    }
    text_cut(&form, form.length - 1);
    word_lower(form.bytes);
    return text_take(&form);
}

int perf_terms_encode(const struct machine *machine, const struct pmu *pmu, const char *terms,
                      uint64_t perf_until, struct native *native, struct text *why)
{
    struct draft draft = {.machine = machine, .pmu = pmu, .perf_until = perf_until, .why = why};

    *native = (struct native){0};
    int error = fill(&draft, terms, &native->encoding);
    if (!error && perf_until && draft.label.length && !draft.named.length &&
        may_be_truncated(&draft))
        error = restore_upper_bits(&draft, &native->encoding);
    if (!error && draft.source != FROM_SYSFS && pmu->kind != PMU_CORE)
        borrow_details(&draft, &native->encoding);
    if (!error)
        error = check_details(&draft);
    if (!error) {
        native->name = standard_form(&draft);
        native->scale = draft.alias.scale;
        memcpy(native->unit, draft.alias.unit, sizeof native->unit);
    }
    draft_free(&draft);
    return error;
}
