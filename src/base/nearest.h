// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the known name that a misspelt one most likely meant.
#pragma once

#include "base/text.h"

struct nearest {
    const char *word; // set this, zero the rest, then offer candidates
    size_t distance;
    char best[256];
};

void nearest_offer(struct nearest *nearest, const char *candidate);
// Adds a suggestion to `why`, if a candidate came close enough to be one.
void nearest_suggest(const struct nearest *nearest, struct text *why);
