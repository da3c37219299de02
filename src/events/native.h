// SPDX-License-Identifier: GPL-2.0-or-later
// From the name of a native or kernel event to its encoding and its one instance name.
#pragma once

#include "base/text.h"
#include "events/encoding.h"
#include "host/machine.h"

enum { KIND_EVERY = -2 };

struct native {
    char *name;     // of its instance
    char *spelling; // for libpapi
    struct encoding encoding;
    int kind; // the one kind of core that has it, or KIND_EVERY
};

// Returns how many natives `name` stands for: on a hybrid processor, one from each table that has
// it. Fails with -ENOENT, and nothing in `why`, for an unknown name.
int native_resolve(const struct machine *machine, const char *name, struct native found[KINDS_MAX],
                   struct text *why);
// Makes the encoding that of one kind of core; false if that kind does not have the event.
bool native_specialise(struct native *native, const struct machine *machine, int kind);
bool native_equal(const struct native *a, const struct native *b);
struct native native_copy(const struct native *native);
void native_free(struct native *native);
