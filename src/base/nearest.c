// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { COMPARED_MAX = 96 };

static bool alike(char a, char b)
{
    if ((a == '-' || a == '_') && (b == '-' || b == '_'))
        return true;
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

// Insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][COMPARED_MAX + 1] = {0};

    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] =
                least(least(row[j - 1], above[j]) + 1, above[j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    size_t a = strnlen(nearest->word, COMPARED_MAX), b = strnlen(candidate, COMPARED_MAX);

    if (nearest->best[0] && (a > b ? a - b : b - a) >= nearest->distance)
        return;
    size_t distance = edit_distance(nearest->word, a, candidate, b);
    if (!nearest->best[0] || distance < nearest->distance) {
        nearest->distance = distance;
        snprintf(nearest->best, sizeof nearest->best, "%s", candidate);
    }
}

void nearest_suggest(const struct nearest *nearest, struct text *why)
{
    size_t length = strnlen(nearest->word, COMPARED_MAX);

    if (nearest->best[0] && 2 * nearest->distance <= length)
        text_add(why, " (the nearest is %s)", nearest->best);
}
