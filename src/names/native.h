// SPDX-License-Identifier: GPL-2.0-or-later
// From the name of a native or kernel event to its encoding and its one instance name.
#pragma once

#include "base/text.h"
#include "host/machine.h"
#include "names/kernel.h"

enum { UNIT_MAX = 32, NATIVE_NAME_MAX = 245 };

struct native {
    char *name;      // of its instance
    char *papi_name; // for libpapi; NULL if that cannot count it
    struct encoding encoding;
    // The one PMU or the family of PMUs that has it. Empty for the kernel's events, and for those
    // of every kind of core.
    char pmu[PMU_NAME_MAX];
    // What sysfs says that one count is. The scale is 0 where it says nothing.
    double scale;
    char unit[UNIT_MAX];
};

// Returns how many natives `name` stands for: on a hybrid processor, one from each table that has
// it. Fails with -ENOENT, and nothing in `why`, for an unknown name. It never runs perf; lookup.h
// is the entry for names that users give.
int native_resolve(const struct machine *machine, const char *name, struct native found[CORES_MAX],
                   struct text *why);
// Completes a native whose scope is in its encoding alone, or frees it and says why it is refused.
int native_finish(struct native *native, const struct machine *machine, struct text *why);
struct native native_of_kernel(const struct kernel_event *event);
// Gives a core event a name for libpapi in the form of a raw code, unless its code does not fit
// that form.
void native_spell_raw(struct native *native);
// Makes the encoding that of one PMU; false if that PMU does not have the event.
bool native_specialise(struct native *native, const struct machine *machine, const struct pmu *pmu);
bool native_equal(const struct native *a, const struct native *b);
struct native native_copy(const struct native *native);
void native_free(struct native *native);
