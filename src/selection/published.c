// SPDX-License-Identifier: GPL-2.0-or-later
#include "selection/published.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static const char *name_in_bundle(const char *name, const void *context)
{
    const struct bundle *bundle = context;

    for (size_t i = 0; bundle && i < bundle->count; i++)
        if (bundle->events[i]->original && strcmp(bundle->events[i]->original->name, name) == 0)
            return bundle->events[i]->name;
    return name;
}

static char *text_of(const struct expression *expression, const struct bundle *bundle)
{
    struct text text = {0};

    expression_format(expression, name_in_bundle, bundle, &text);
    return text_take(&text);
}

static struct published_metric *add(struct published *published,
                                    const struct compiled_formula *formula,
                                    const struct bundle *bundle)
{
    published->list = alloc_resize(published->list, published->count + 1, sizeof *published->list);
    published->list[published->count] =
        (struct published_metric){.name = alloc_string(formula->name),
                                  .formula = text_of(formula->expression, bundle),
                                  .granularity = formula->granularity};
    return &published->list[published->count++];
}

static bool has(const struct published *published, const char *name)
{
    for (size_t i = 0; i < published->count; i++)
        if (strcmp(published->list[i].name, name) == 0)
            return true;
    return false;
}

struct published published_of(const struct wanted *wanted)
{
    struct published published = {0};

    for (size_t i = 0; i < wanted->metric_count; i++) {
        const struct compiled_metric *compiled = wanted->metrics[i].compiled;
        size_t number = wanted->metrics[i].bundle;
        const struct bundle *bundle = number ? &wanted->bundles.list[number - 1] : NULL;
        struct published_metric *metric = add(&published, compiled->formulas, bundle);

        metric->unit = alloc_string(compiled->unit);
        metric->description = alloc_string(compiled->description);
        metric->threshold = compiled->threshold ? text_of(compiled->threshold, bundle) : NULL;
    }
    for (size_t i = 0; i < wanted->metric_count; i++) {
        const struct compiled_metric *compiled = wanted->metrics[i].compiled;

        for (size_t j = 1; j < compiled->formula_count; j++)
            if (compiled->formulas[j].is_published && !has(&published, compiled->formulas[j].name))
                add(&published, &compiled->formulas[j], NULL);
    }
    return published;
}

void published_free(struct published *published)
{
    for (struct published_metric *each = published->list; each < published->list + published->count;
         each++) {
        free(each->name);
        free(each->formula);
        free(each->unit);
        free(each->description);
        free(each->threshold);
    }
    free(published->list);
    *published = (struct published){0};
}

// Whether some selected metric publishes a formula of perf's under that name.
static bool is_taken_by_perf(const struct wanted *wanted, const char *name)
{
    for (size_t i = 0; i < wanted->metric_count; i++) {
        const struct compiled_metric *compiled = wanted->metrics[i].compiled;

        for (size_t j = 0; j < compiled->formula_count; j++)
            if (compiled->formulas[j].is_published &&
                compiled->formulas[j].origin == FROM_PERF_TABLES &&
                strcmp(compiled->formulas[j].name, name) == 0)
                return true;
    }
    return false;
}

int published_check_names(const struct wanted *wanted, struct text *why)
{
    for (size_t i = 0; i < wanted->metric_count; i++) {
        const struct compiled_metric *compiled = wanted->metrics[i].compiled;

        for (size_t j = 0; j < compiled->formula_count; j++) {
            const struct compiled_formula *formula = &compiled->formulas[j];

            if (formula->is_published && formula->origin == FROM_PAPI_CONF &&
                is_taken_by_perf(wanted, formula->name))
                return text_fail(why, -EINVAL,
                                 "both perf and papi.conf have a metric %s; rename yours",
                                 formula->name);
        }
    }
    return 0;
}
