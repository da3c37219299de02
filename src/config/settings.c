// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/settings.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/word.h"

static const char *const domains[] = {"all", "user", "kernel"};
static const char *const engines[] = {"auto", "papi", "perf"};
static const char *const switches[] = {"0", "1"};

static int choose(const char *setting, const char *word, const char *const *choices, size_t count,
                  struct text *why)
{
    int chosen = word_choose(word, choices, count);

    if (chosen >= 0)
        return chosen;
    text_add(why, "%s cannot be \"", setting);
    text_add_escaped(why, word, strlen(word));
    text_add(why, "\"; use %s", choices[0]);
    for (size_t i = 1; i < count; i++)
        text_add(why, "%s%s", i + 1 < count ? ", " : " or ", choices[i]);
    return -EINVAL;
}

const char *domain_name(enum domain domain)
{
    return domains[domain];
}

int domain_parse(enum domain *domain, const char *word, struct text *why)
{
    int chosen = choose("domain", word, domains, COUNT_OF(domains), why);

    if (chosen < 0)
        return chosen;
    *domain = (enum domain)chosen;
    return 0;
}

const char *engine_choice_name(enum engine_choice choice)
{
    return engines[choice];
}

int engine_choice_parse(enum engine_choice *choice, const char *word, struct text *why)
{
    int chosen = choose("engine", word, engines, COUNT_OF(engines), why);

    if (chosen < 0)
        return chosen;
    *choice = (enum engine_choice)chosen;
    return 0;
}

int switch_parse(bool *on, const char *setting, const char *word, struct text *why)
{
    int chosen = choose(setting, word, switches, COUNT_OF(switches), why);

    if (chosen < 0)
        return chosen;
    *on = chosen;
    return 0;
}
