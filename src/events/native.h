// SPDX-License-Identifier: GPL-2.0-or-later
// From the name of a native or kernel event to its encoding and its one instance name.
#pragma once

#include "base/text.h"
#include "events/encoding.h"
#include "host/machine.h"

enum { UNIT_MAX = 32 };

struct native {
    char *name;     // of its instance
    char *spelling; // for libpapi; NULL if that cannot count it
    struct encoding encoding;
    // The one PMU or the family of PMUs that has it. Empty for the kernel's events, and for those
    // of every kind of core.
    char pmu[PMU_NAME_MAX];
    // What sysfs says that one count is. The scale is 0 where it says nothing.
    double scale;
    char unit[UNIT_MAX];
};

// Returns how many natives `name` stands for: on a hybrid processor, one from each table that has
// it. Fails with -ENOENT, and nothing in `why`, for an unknown name.
int native_resolve(const struct machine *machine, const char *name, struct native found[CORES_MAX],
                   struct text *why);
// Makes the encoding that of one PMU; false if that PMU does not have the event.
bool native_specialise(struct native *native, const struct machine *machine, const struct pmu *pmu);
bool native_equal(const struct native *a, const struct native *b);
struct native native_copy(const struct native *native);
void native_free(struct native *native);
