// SPDX-License-Identifier: GPL-2.0-or-later
#include "presets/recipe.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

void recipe_of_row(struct recipe *recipe, const struct row *row)
{
    size_t count = 0;

    *recipe = (struct recipe){.formula.divisor = 1};
    for (; count < ROW_TERMS && row->terms[count].code.name; count++) {
        const struct term *term = &row->terms[count];
        struct row_term *row_term = &recipe->row_terms[count];

        snprintf(row_term->name, sizeof row_term->name, "%s", term->code.name);
        row_term->config = term->code.config;
        row_term->config1 = term->code.config1;
        recipe->formula.weights[count] = term->weight;
    }
    assert(count);
    recipe->formula.terms = count;
}

bool recipe_find(struct recipe *recipe, const struct row *rows, size_t count, uarch_set uarch,
                 unsigned event)
{
    for (const struct row *row = rows; row < rows + count; row++)
        if (row->event == event && row->uarchs & uarch) {
            recipe_of_row(recipe, row);
            return true;
        }
    return false;
}

// The term of that native, which is added with no weight if the recipe lacks it.
static size_t term_for(struct recipe *recipe, const struct row_term *row_term)
{
    size_t term = 0;

    while (term < recipe->formula.terms &&
           strcmp(recipe->row_terms[term].name, row_term->name) != 0)
        term++;
    if (term == recipe->formula.terms) {
        assert(term < TERMS_MAX);
        recipe->row_terms[recipe->formula.terms++] = *row_term;
        recipe->formula.weights[term] = 0;
    }
    return term;
}

static void drop_cancelled_terms(struct recipe *recipe)
{
    size_t kept = 0;

    for (size_t term = 0; term < recipe->formula.terms; term++)
        if (recipe->formula.weights[term]) {
            recipe->formula.weights[kept] = recipe->formula.weights[term];
            recipe->row_terms[kept++] = recipe->row_terms[term];
        }
    recipe->formula.terms = kept;
}

void recipe_add(struct recipe *sum, int32_t times, const struct recipe *other)
{
    assert(sum->formula.divisor == 1 && other->formula.divisor == 1);
    for (size_t term = 0; term < other->formula.terms; term++)
        sum->formula.weights[term_for(sum, &other->row_terms[term])] +=
            times * other->formula.weights[term];
    drop_cancelled_terms(sum);
}
