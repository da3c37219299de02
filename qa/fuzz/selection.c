// SPDX-License-Identifier: GPL-2.0-or-later
// A selection's way from its text through libpfm4 and sysfs. Every name that comes out must go in
// again.
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/word.h"
#include "counting/counting.h"
#include "fuzz.h"
#include "presets/libpapi.h"
#include "selection/resolve.h"

// The PMUs that the agent finds in place of the machine's.
static const char *const files[][2] = {
    {"cpu/type", "4"},
    {"cpu/format/event", "config:0-7,32-35"},
    {"cpu/format/umask", "config:8-15"},
    {"cpu/format/inv", "config:23"},
    {"cpu/format/offcore_rsp", "config1:0-63"},
    {"cpu/format/ldlat", "config1:0-15"},
    {"cpu/format/late", "config3:0-7"},
    {"cpu/format/broken", "config:70"},
    {"cpu/events/cpu-cycles", "event=0x3c"},
    {"cpu/events/slots", "event=0x3c,inv,period=1"},
    {"cpu/events/slots.scale", "4"},
    {"uncore_imc_0/type", "11"},
    {"uncore_imc_0/cpumask", "0"},
    {"uncore_imc_0/format/event", "config:0-7"},
    {"uncore_imc_0/format/chip", "config2:4-5"},
    {"uncore_imc_0/events/Reads", "event=4"},
    {"uncore_imc_0/events/Reads.scale", "0.5"},
    {"uncore_imc_0/events/some", "event=5,chip=?"},
    {"uncore_imc_0/events/level", "event=7"},
    {"uncore_imc_0/events/level.snapshot", "1"},
    {"uncore_imc_1/type", "12"},
    {"uncore_imc_1/cpumask", "0"},
    {"uncore_imc_1/format/event", "config:0-7"},
    {"uncore_imc_1/events/Reads", "event=4"},
    {"uncore_imc_1/events/Reads.scale", "0.5"},
};

static char devices[] = "/tmp/pmdapapi-fuzz-XXXXXX";

static const char *redirect(const char *path, char moved[PATH_MAX])
{
    const char *rest = word_after(path, PMU_DIR);

    snprintf(moved, PATH_MAX, "%s%s", rest ? devices : "", rest ? rest : path);
    return moved;
}

// NOLINTBEGIN(*-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's --wrap names them
typedef int entry_filter(const struct dirent *);
typedef int entry_order(const struct dirent **, const struct dirent **);
int __real_open(const char *path, int flags, mode_t mode);
int __wrap_open(const char *path, int flags, mode_t mode);
int __real_scandir(const char *path, struct dirent ***list, entry_filter *keep, entry_order *order);
int __wrap_scandir(const char *path, struct dirent ***list, entry_filter *keep, entry_order *order);

int __wrap_open(const char *path, int flags, mode_t mode)
{
    return __real_open(redirect(path, (char[PATH_MAX]){""}), flags, mode);
}

int __wrap_scandir(const char *path, struct dirent ***list, entry_filter *keep, entry_order *order)
{
    return __real_scandir(redirect(path, (char[PATH_MAX]){""}), list, keep, order);
}
// NOLINTEND(*-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_devices(void)
{
    nftw(devices, remove_file, 4, FTW_DEPTH | FTW_PHYS);
}

static void lay_out_devices(void)
{
    if (!mkdtemp(devices) || atexit(remove_devices))
        abort();
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char path[PATH_MAX];

        snprintf(path, sizeof path, "%s/%s", devices, files[i][0]);
        for (char *slash = path + sizeof devices; (slash = strchr(slash, '/')); *slash++ = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
        FILE *file = fopen(path, "w");
        if (!file || fputs(files[i][1], file) < 0 || fclose(file))
            abort();
    }
}

static struct counting *counting_once(void)
{
    static struct machine machine;
    static struct counting counting;

    if (!counting.machine) {
#ifdef __x86_64__
        setenv("LIBPFM_FORCE_PMU", "skx", 0);
#endif
        // Without perf, whose names would make each unknown one slower still.
        setenv("PATH", "/nonexistent", 1);
        lay_out_devices();
        if (machine_scan(&machine, NULL))
            abort();
        libpapi_open();
        counting_open(&counting, &machine, ENGINE_AUTO);
    }
    return &counting;
}

static void resolve_again(struct counting *counting, const struct event *event)
{
    struct resolved again;
    struct text why = {0};
    int error = resolve_item(&counting->catalog, &counting->probe,
                             (struct span){event->name, strlen(event->name)}, &again, &why);

    assert(!error && again.count == 1 && again.events[0] == event);
    resolve_free(&again);
    text_free(&why);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct counting *counting = counting_once();
    char *selection = alloc_span((const char *)data, size);
    struct span span;

    // Items do not affect each other, and an unknown one is slow.
    const char *cursor = selection;
    for (int items = 0; items < 2 && selection_next(&cursor, &span); items++) {
        struct resolved resolved;
        struct text why = {0};
        int error = resolve_item(&counting->catalog, &counting->probe, span, &resolved, &why);

        assert(!error == !why.length);
        for (size_t i = 0; i < why.length; i++)
            assert(why.bytes[i] >= ' ' && why.bytes[i] <= '~');
        for (size_t i = 0; !error && i < resolved.count; i++)
            if (resolved.events[i]->kind != EVENT_PORTABLE)
                resolve_again(counting, resolved.events[i]);
        resolve_free(&resolved);
        text_free(&why);
    }
    catalog_prune(&counting->catalog);
    free(selection);
    return 0;
}
