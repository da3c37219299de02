// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/sysfs.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/word.h"

// Files with these endings say more of the alias that they are named after.
static const char *const endings[] = {".scale", ".unit", ".snapshot", ".per-pkg"};

// PMUs that do not count, by how their names start.
static const char *const samplers[] = {"ibs_",    "intel_pt", "intel_bts", "arm_spe", "cs_etm",
                                       "cpum_sf", "hisi_ptt", "trace_imc", "vpa_dtl", "tracepoint",
                                       "kprobe",  "uprobe",   "breakpoint"};

static const char *const whole_words[] = {"config", "config1", "config2", "config3"};

bool field_deposit(struct field field, uint64_t value, uint64_t *bits)
{
    *bits = 0;
    for (uint64_t mask = field.mask; mask; mask &= mask - 1, value >>= 1)
        if (value & 1)
            *bits |= mask & -mask;
    return value == 0;
}

uint64_t field_extract(struct field field, const struct encoding *encoding)
{
    const uint64_t words[CONFIG_WORDS] = {encoding->config, encoding->config1, encoding->config2};
    uint64_t value = 0, bit = 1;

    for (uint64_t mask = field.mask; mask; mask &= mask - 1, bit <<= 1)
        if (words[field.word] & mask & -mask)
            value |= bit;
    return value;
}

bool field_is_whole_word(const char *name)
{
    return word_choose(name, whole_words, COUNT_OF(whole_words)) >= 0;
}

static bool is_name(const char *file)
{
    const char *dot = strrchr(file, '.');

    return *file && *file != '.' && (!dot || word_choose(dot, endings, COUNT_OF(endings)) < 0);
}

static int holds_name(const struct dirent *entry)
{
    return is_name(entry->d_name);
}

struct pmu_directory sysfs_list(const struct pmu *pmu, const char *which)
{
    struct pmu_directory directory = {0};
    char path[PATH_MAX];

    snprintf(path, sizeof path, PMU_DIR "/%s/%s", pmu->name, which);
    directory.count = pmu->name[0] ? scandir(path, &directory.entries, holds_name, alphasort) : -1;
    return directory.count < 0 ? (struct pmu_directory){0} : directory;
}

void sysfs_list_free(struct pmu_directory *directory)
{
    while (directory->count)
        free(directory->entries[--directory->count]);
    free(directory->entries);
}

// Reads the file that has that name in any letter case, and gives its exact name.
static bool read_named(const struct pmu *pmu, const char *which, const char *name,
                       char exact[NAME_MAX + 1], struct text *line)
{
    if (!is_name(name) || strchr(name, '/'))
        return false;
    snprintf(exact, NAME_MAX + 1, "%s", name);
    if (file_read_line(line, PMU_DIR "/%s/%s/%s", pmu->name, which, exact) == 0)
        return true;

    struct pmu_directory directory = sysfs_list(pmu, which);
    bool found = false;
    for (int i = 0; !found && i < directory.count; i++)
        if ((found = strcasecmp(directory.entries[i]->d_name, name) == 0))
            snprintf(exact, NAME_MAX + 1, "%s", directory.entries[i]->d_name);
    sysfs_list_free(&directory);
    return found && file_read_line(line, PMU_DIR "/%s/%s/%s", pmu->name, which, exact) == 0;
}

// As in "config1:1,6-10,44". The bits have the syntax of a list of CPUs.
static struct field parse_field(char *text)
{
    int word = word_choose(strsep(&text, ":"), whole_words, CONFIG_WORDS);
    struct field field = {CONFIG_WORDS, UINT64_MAX};
    struct text ignored = {0};
    struct cpuset bits;

    if (word >= 0 && text && !cpuset_parse(&bits, text, &ignored) && bits.words[0] &&
        cpuset_next(&bits, 64) < 0)
        field = (struct field){(unsigned)word, bits.words[0]};
    text_free(&ignored);
    return field;
}

bool sysfs_field(const struct pmu *pmu, const char *name, struct field *field)
{
    char exact[NAME_MAX + 1];
    struct text line = {0};
    int word = word_choose(name, whole_words, COUNT_OF(whole_words));

    if (word >= 0) {
        *field = (struct field){(unsigned)word, UINT64_MAX};
        return true;
    }
    bool found = read_named(pmu, FIELDS, name, exact, &line) && line.length;
    if (found)
        *field = parse_field(line.bytes);
    text_free(&line);
    return found;
}

static void read_details(const struct pmu *pmu, const char *name, struct alias *alias)
{
    struct text scale = {0}, unit = {0};

    file_read_line(&scale, PMU_DIR "/%s/" ALIASES "/%s.scale", pmu->name, name);
    alias->scale = strtod(text_string(&scale), NULL);
    if (!isfinite(alias->scale))
        alias->scale = 0;
    file_read_line(&unit, PMU_DIR "/%s/" ALIASES "/%s.unit", pmu->name, name);
    snprintf(alias->unit, sizeof alias->unit, "%s", text_string(&unit));
    alias->level = file_read_number(0, PMU_DIR "/%s/" ALIASES "/%s.snapshot", pmu->name, name);
    alias->per_package = file_read_number(0, PMU_DIR "/%s/" ALIASES "/%s.per-pkg", pmu->name, name);
    text_free(&scale);
    text_free(&unit);
}

bool sysfs_alias(const struct pmu *pmu, const char *name, struct alias *alias)
{
    char exact[NAME_MAX + 1];
    struct text terms = {0};
    bool found = read_named(pmu, ALIASES, name, exact, &terms) && terms.length;

    if (found && alias) {
        *alias = (struct alias){.terms = terms};
        read_details(pmu, exact, alias);
    } else {
        text_free(&terms);
    }
    return found;
}

bool sysfs_alias_exact(const struct pmu *pmu, const char *name)
{
    struct text terms = {0};
    bool found = file_read_line(&terms, PMU_DIR "/%s/" ALIASES "/%s", pmu->name, name) == 0;

    text_free(&terms);
    return found;
}

const struct pmu *sysfs_first_of(const struct machine *machine, const char *family)
{
    for (size_t i = 0; *family && i < machine->pmu_count; i++)
        if (pmu_in_family(machine->pmus[i], family))
            return machine->pmus[i];
    return NULL;
}

void sysfs_family_of(const struct pmu *pmu, char family[PMU_NAME_MAX])
{
    memcpy(family, pmu->name, PMU_NAME_MAX);
    char *suffix = strrchr(family, '_');
    if (!suffix || pmu->kind == PMU_CORE)
        return;
    *suffix = '\0';
    if (!pmu_in_family(pmu, family))
        *suffix = '_';
}

bool sysfs_is_sampler(const char *pmu)
{
    for (size_t i = 0; i < COUNT_OF(samplers); i++)
        if (word_after(pmu, samplers[i]))
            return true;
    return false;
}

bool sysfs_heads_family(const struct machine *machine, const struct pmu *pmu,
                        char family[PMU_NAME_MAX])
{
    sysfs_family_of(pmu, family);
    return sysfs_first_of(machine, family) == pmu && !sysfs_is_sampler(family) &&
           (pmu->kind != PMU_CORE || !sysfs_lacks_core(machine));
}

bool sysfs_lacks_core(const struct machine *machine)
{
    return file_read_number(-1, PMU_DIR "/%s/type", machine->cores[0]->name) < 0;
}
