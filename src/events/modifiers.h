// SPDX-License-Identifier: GPL-2.0-or-later
// The modifiers of a native's name that never reach libpfm4 as the user wrote them.
//
// Some would make the event sample, and kill the process. The rest say when it counts, and
// libpfm4 misreads those: it takes :mg=0 for :mg=1, and :k=0 for "count nothing".
#pragma once

#include "base/text.h"
#include "events/encoding.h"

// Moves u, k, h, mg and mh from `name` into `scope`, and the rest of it into `rest`.
int modifiers_split(const char *name, struct text *rest, struct scope *scope, struct text *why);
// As an instance name shows them.
void modifiers_name(const struct scope *scope, struct text *out);
// As libpfm4 and libpapi need them to give the same scope.
void modifiers_spell(const struct scope *scope, struct text *out);
