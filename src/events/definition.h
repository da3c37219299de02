// SPDX-License-Identifier: GPL-2.0-or-later
// How an event is counted on one kind of core: native events and a formula. Both engines use it.
#pragma once

#include "events/formula.h"
#include "events/native.h"

enum source { SOURCE_NATIVE, SOURCE_PAPI, SOURCE_GENERIC };

struct definition {
    enum source source;
    struct formula formula;
    bool hardware;           // whether any native takes a counter
    struct native natives[]; // one for each term, encoded for that kind of core
};

// Both return NULL where that kind of core has no definition.
struct definition *definition_of_preset(int preset, const struct machine *machine, int kind);
struct definition *definition_of_native(const struct native *native, const struct machine *machine,
                                        int kind);
void definition_describe(const struct definition *definition, struct text *out);
void definition_free(struct definition *definition);
