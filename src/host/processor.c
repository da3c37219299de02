// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/processor.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"

#define DEVICE_TREE "/sys/firmware/devicetree/base"

// Where ACPI's fixed table names the hypervisor, in 8 bytes that are 0 without one.
enum { FADT_HYPERVISOR = 268, FADT_LIMIT = 4096 };

// Splits "cpu family\t: 6\n" in place, leaving the key in `line`. Returns the value, if any.
static const char *split(char *line)
{
    char *colon = strchr(line, ':'), *end = colon;

    if (!colon)
        return NULL;
    colon[strcspn(colon, "\n")] = '\0';
    while (end > line && strchr(" \t", end[-1]))
        end--;
    *end = '\0';
    return colon + 1 + strspn(colon + 1, " ");
}

static void take_number(struct processor *processor, const char *key, const char *value)
{
    const struct {
        const char *key;
        int *field;
    } numbers[] = {
        {"cpu family", &processor->family},     {"model", &processor->model},
        {"stepping", &processor->stepping},     {"CPU implementer", &processor->implementer},
        {"CPU part", &processor->part},         {"CPU variant", &processor->variant},
        {"CPU revision", &processor->revision},
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (strcmp(key, numbers[i].key) == 0)
            *numbers[i].field = (int)strtol(value, NULL, 0);
}

static bool has_flag(const char *flags, const char *flag)
{
    size_t length = strlen(flag);

    for (; *flags; flags += strcspn(flags, " "), flags += strspn(flags, " "))
        if (strncmp(flags, flag, length) == 0 && (!flags[length] || flags[length] == ' '))
            return true;
    return false;
}

static void take_line(struct processor *processor, const char *key, const char *value)
{
    take_number(processor, key, value);
    if (strcmp(key, "vendor_id") == 0 && strcmp(value, "GenuineIntel") == 0)
        processor->vendor = VENDOR_INTEL;
    if (strcmp(key, "vendor_id") == 0 && strcmp(value, "AuthenticAMD") == 0)
        processor->vendor = VENDOR_AMD;
    if (strcmp(key, "CPU implementer") == 0)
        processor->vendor = VENDOR_ARM;
    if (strcmp(key, "model name") == 0)
        snprintf(processor->name, sizeof processor->name, "%s", value);
    if (strcmp(key, "flags") == 0)
        processor->hypervisor = has_flag(value, "hypervisor");
    // The value goes on, as in "POWER9 (architected), altivec supported".
    if (strcmp(key, "cpu") == 0 && strncasecmp(value, "POWER", strlen("POWER")) == 0) {
        processor->vendor = VENDOR_POWER;
        snprintf(processor->name, sizeof processor->name, "%.*s", (int)strcspn(value, " ,"), value);
    }
}

// The kernel writes each CPU's block as it is read, at some cost, so this reads no further.
static bool read_block(struct processor *processor, FILE *file, int cpu)
{
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;

    while (getline(&line, &capacity, file) > 0 && !(found && *line == '\n')) {
        const char *value = split(line);

        if (value && found)
            take_line(processor, line, value);
        else if (value && strcmp(line, "processor") == 0)
            found = cpu < 0 || strtol(value, NULL, 10) == cpu;
    }
    free(line);
    return found;
}

// Only root may read the table.
static bool acpi_names_hypervisor(void)
{
    struct text table = {0};
    bool named = !file_read("/sys/firmware/acpi/tables/FACP", FADT_LIMIT, &table) &&
                 table.length > FADT_HYPERVISOR && table.bytes[FADT_HYPERVISOR];

    text_free(&table);
    return named;
}

// Only x86 has a flag for it. Elsewhere the firmware may tell.
static bool firmware_is_virtual(void)
{
    struct text board = {0};

    file_read_line(&board, DEVICE_TREE "/compatible");
    bool virtual_board = strcmp(text_string(&board), "linux,dummy-virt") == 0;
    text_free(&board);
    return virtual_board || access(DEVICE_TREE "/hypervisor", F_OK) == 0 ||
           access(DEVICE_TREE "/rtas/ibm,hypertas-functions", F_OK) == 0 || acpi_names_hypervisor();
}

int processor_identify(struct processor *processor, int cpu)
{
    FILE *file = fopen("/proc/cpuinfo", "re");

    *processor = (struct processor){0};
    if (!file)
        return -errno;
    bool found = read_block(processor, file, cpu);
    fclose(file);
    if (processor->vendor == VENDOR_ARM || processor->vendor == VENDOR_POWER)
        processor->hypervisor = firmware_is_virtual();
    return found ? 0 : -ENOENT;
}

void processor_describe(const struct processor *processor, struct text *out)
{
    switch (processor->vendor) {
    case VENDOR_INTEL:
    case VENDOR_AMD:
        text_add(out, "%s family %d model 0x%x stepping %d",
                 processor->vendor == VENDOR_INTEL ? "Intel" : "AMD", processor->family,
                 (unsigned)processor->model, processor->stepping);
        return;
    case VENDOR_ARM:
        text_add(out, "Arm implementer 0x%x part 0x%x r%dp%d", (unsigned)processor->implementer,
                 (unsigned)processor->part, processor->variant, processor->revision);
        return;
    case VENDOR_POWER:
        text_add(out, "%s", processor->name);
        return;
    case VENDOR_UNKNOWN:
        text_add(out, "a processor of an unknown vendor");
        return;
    }
}
