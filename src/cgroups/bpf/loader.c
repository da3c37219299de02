// SPDX-License-Identifier: GPL-2.0-or-later
// The only code that knows libbpf.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <charge.skel.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "cgroups/program.h"

static int explain(int error, struct text *why)
{
    const char *remedy = error == -EPERM ? "root must start the agent, outside any container or "
                                           "lockdown that forbids BPF"
                                         : "it takes Linux 5.19 or later, with CONFIG_BPF_EVENTS";

    return text_fail(why, error, "the kernel refuses the BPF program (%s); %s", strerror(-error),
                     remedy);
}

int program_load(struct program *program, struct text *why)
{
    libbpf_set_print(NULL);
    struct charge *skeleton = charge__open();
    if (!skeleton)
        return explain(-errno, why);
    bpf_map__set_max_entries(skeleton->maps.tags, program->tag_count);
    bpf_map__set_max_entries(skeleton->maps.rows, program->row_count);
    bpf_map__set_max_entries(skeleton->maps.panels, program->cpu_count);
    bpf_map__set_max_entries(skeleton->maps.counters, program->cpu_count * TAPS);
    int error = charge__load(skeleton);
    if (error) {
        charge__destroy(skeleton);
        return explain(error, why);
    }
    program->skeleton = skeleton;
    return 0;
}

void program_unload(struct program *program)
{
    charge__destroy(program->skeleton);
    program->skeleton = NULL;
}

static size_t size_of(const struct bpf_map *array)
{
    return (size_t)bpf_map__max_entries(array) * bpf_map__value_size(array);
}

static void *map_array(const struct bpf_map *array)
{
    void *memory =
        mmap(NULL, size_of(array), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(array), 0);

    return memory == MAP_FAILED ? NULL : memory;
}

int program_attach(struct program *program, uint64_t root)
{
    struct charge *skeleton = program->skeleton;

    skeleton->bss->root = root;
    program->rows = map_array(skeleton->maps.rows);
    program->panels = map_array(skeleton->maps.panels);
    int error = program->rows && program->panels ? charge__attach(skeleton) : -errno;
    if (error)
        program_detach(program);
    return error;
}

void program_detach(struct program *program)
{
    charge__detach(program->skeleton);
    if (program->rows)
        munmap(program->rows, size_of(program->skeleton->maps.rows));
    if (program->panels)
        munmap(program->panels, size_of(program->skeleton->maps.panels));
    program->rows = NULL;
    program->panels = NULL;
}

int program_run(const struct program *program, int cpu, enum command command, unsigned argument)
{
    uint64_t arguments[] = {command, argument};
    struct bpf_test_run_opts run = {.sz = sizeof run,
                                    .ctx_in = arguments,
                                    .ctx_size_in = sizeof arguments,
                                    .flags = BPF_F_TEST_RUN_ON_CPU,
                                    .cpu = (unsigned)cpu};
    int error = bpf_prog_test_run_opts(bpf_program__fd(program->skeleton->progs.charge), &run);

    return !error && run.retval ? -EIO : error;
}

static int descriptor(const struct program *program, enum map map)
{
    const struct bpf_map *maps[] = {[MAP_TAGS] = program->skeleton->maps.tags,
                                    [MAP_SPARES] = program->skeleton->maps.spares,
                                    [MAP_COUNTERS] = program->skeleton->maps.counters};

    return bpf_map__fd(maps[map]);
}

int program_put(const struct program *program, enum map map, const void *key, const void *value)
{
    return bpf_map_update_elem(descriptor(program, map), key, value, BPF_ANY);
}

int program_get(const struct program *program, enum map map, const void *key, void *value)
{
    return bpf_map_lookup_elem(descriptor(program, map), key, value);
}

int program_delete(const struct program *program, enum map map, const void *key)
{
    return bpf_map_delete_elem(descriptor(program, map), key);
}
