// SPDX-License-Identifier: GPL-2.0-or-later
// What a PMU's directory in sysfs says of its events: the fields of a code, and the named codes.
#pragma once

#include <dirent.h>

#include "names/native.h"

#define FIELDS "format"
#define ALIASES "events"

// config, config1 and config2.
enum { CONFIG_WORDS = 3 };

// The bits of one of those words. A value fills them from the lowest up.
struct field {
    unsigned word; // CONFIG_WORDS or above for one that the agent cannot set
    uint64_t mask;
};

struct alias {
    struct text terms;
    double scale; // 0 if it has none
    char unit[UNIT_MAX];
    bool level;       // it reads a level, such as a temperature, and not a count
    bool per_package; // every CPU of a package reads the same counter
};

// The names in one directory, in order.
struct pmu_directory {
    struct dirent **entries;
    int count;
};

// Spreads the value over the field's bits. Returns false if it does not fit.
bool field_deposit(struct field field, uint64_t value, uint64_t *bits);
// The reverse. The field must be in one of the encoding's three words.
uint64_t field_extract(struct field field, const struct encoding *encoding);
// Whether the term sets a whole word, as config1= does.
bool field_is_whole_word(const char *name);

// `which` is FIELDS or ALIASES. A directory that is missing is empty.
struct pmu_directory sysfs_list(const struct pmu *pmu, const char *which);
void sysfs_list_free(struct pmu_directory *directory);
// These two take the name in any letter case, and return false if the PMU has no such name.
// config, config1, config2 and config3 are fields of every PMU.
bool sysfs_field(const struct pmu *pmu, const char *name, struct field *field);
// The caller frees the terms. `alias` may be NULL.
bool sysfs_alias(const struct pmu *pmu, const char *name, struct alias *alias);
// Quicker for a name that is absent, since it does not try other letter cases.
bool sysfs_alias_exact(const struct pmu *pmu, const char *name);

// The first PMU that is `family` or a unit of it; NULL if there is none.
const struct pmu *sysfs_first_of(const struct machine *machine, const char *family);
// The PMU's name without the number of its unit.
void sysfs_family_of(const struct pmu *pmu, char family[PMU_NAME_MAX]);
// The same; but false unless the PMU is its family's first, is in sysfs and counts.
bool sysfs_heads_family(const struct machine *machine, const struct pmu *pmu,
                        char family[PMU_NAME_MAX]);
// Whether the PMU takes samples or traces, and so has no count to give.
bool sysfs_is_sampler(const char *pmu);
// Whether the kernel has found no counters, as in most virtual machines.
bool sysfs_lacks_core(const struct machine *machine);
