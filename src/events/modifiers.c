// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/modifiers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/word.h"

// libpfm4 takes either before a unit mask or a modifier.
#define DELIMITERS ":."

// The first three have the order of the LEVEL_ bits.
static const char *const scopes[] = {"u", "k", "h", "mg", "mh"};
static const char *const refused[] = {"period", "freq",   "precise", "hw_smpl",
                                      "cpu",    "pinned", "excl"};

enum { GUEST = 1 << 3, HOST = 1 << 4, LEVELS = LEVEL_USER | LEVEL_KERNEL | LEVEL_HYPERVISOR };

// Bits of `scopes` that were switched on and off.
struct switches {
    unsigned on, off;
};

static int take(char *attribute, struct switches *switches, struct text *rest, struct text *why)
{
    char *value = attribute;
    const char *key = strsep(&value, "=");
    int which = word_choose(key, scopes, COUNT_OF(scopes));
    uint64_t on = 1;

    if (!*key)
        return text_fail(why, -EINVAL, "a unit mask or modifier is empty");
    if (word_choose(key, refused, COUNT_OF(refused)) >= 0)
        return text_fail(why, -EPERM,
                         "the modifier %s is refused: it would make the event sample or move it, "
                         "and the agent only counts; leave it out, and name CPUs with @",
                         key);
    if (which < 0) {
        text_add(rest, ":%s%s%s", key, value ? "=" : "", value ? value : "");
        return 0;
    }
    if (value && !word_number(value, 1, &on))
        return text_fail(why, -EINVAL, "the modifier %s takes 0 or 1", key);
    *(on ? &switches->on : &switches->off) |= 1U << which;
    return 0;
}

static int settle(struct switches switches, struct scope *scope, struct text *why)
{
    *scope = (struct scope){.levels = switches.on & LEVELS, .guest = switches.on & GUEST};
    scope->no_host = scope->guest && !(switches.on & HOST);
    bool only_off = !scope->levels && (switches.off & (LEVEL_USER | LEVEL_KERNEL));
    if (only_off)
        scope->levels = (LEVEL_USER | LEVEL_KERNEL) & ~switches.off;

    if (switches.on & switches.off)
        return text_fail(why, -EINVAL, "a modifier is switched both on and off");
    if ((only_off && !scope->levels) || ((switches.off & HOST) && !scope->guest))
        return text_fail(why, -EINVAL, "its modifiers leave nothing to count");
    return 0;
}

int modifiers_split(const char *name, struct text *rest, struct scope *scope, struct text *why)
{
    const char *pmu_end = strstr(name, "::"), *event = pmu_end ? pmu_end + 2 : name;
    const char *event_end = event + strcspn(event, DELIMITERS);
    char *copy = alloc_string(event_end), *attributes = *copy ? copy + 1 : NULL;
    struct switches switches = {0};
    int error = 0;

    text_add_bytes(rest, name, (size_t)(event_end - name));
    while (!error && attributes)
        error = take(strsep(&attributes, DELIMITERS), &switches, rest, why);
    free(copy);
    return error ? error : settle(switches, scope, why);
}

static void add_guest(const struct scope *scope, struct text *out)
{
    if (scope->guest)
        text_add(out, scope->no_host ? ":mg=1" : ":mg=1:mh=1");
}

void modifiers_name(const struct scope *scope, struct text *out)
{
    for (unsigned i = 0; 1U << i & LEVELS; i++)
        if (scope->levels & 1U << i)
            text_add(out, ":%s", scopes[i]);
    add_guest(scope, out);
}

void modifiers_spell(const struct scope *scope, struct text *out)
{
    // libpapi lets its domain overrule any level that is not spelt with an equals sign.
    if (scope->levels)
        text_add(out, ":u=%d:k=%d%s", !!(scope->levels & LEVEL_USER),
                 !!(scope->levels & LEVEL_KERNEL), scope->levels & LEVEL_HYPERVISOR ? ":h=1" : "");
    add_guest(scope, out);
}
