// SPDX-License-Identifier: GPL-2.0-or-later
// The agent's handle on the BPF program. bpf/loader.c is behind it, or bpf/absent.c in a build
// without libbpf.
#pragma once

#include <stdint.h>

#include "base/text.h"
#include "cgroups/bpf/charge.h"

enum map { MAP_TAGS, MAP_SPARES, MAP_COUNTERS };

struct program {
    unsigned tag_count, row_count, cpu_count; // set these before loading
    struct charge *skeleton;                  // NULL unless loaded
    struct row *rows;                         // these two are NULL unless attached
    struct panel *panels;
};

// Needs root. All the rest needs only CAP_PERFMON, from Linux 5.19.
int program_load(struct program *program, struct text *why);
void program_unload(struct program *program);
// Has it run at every context switch. `root` is the id of the cgroup that is named /.
int program_attach(struct program *program, uint64_t root);
void program_detach(struct program *program);
// Runs it on the CPU, which takes one interrupt. -EIO if it could not read every counter.
int program_run(const struct program *program, int cpu, enum command command, unsigned argument);

// The queue of spares has no keys.
int program_put(const struct program *program, enum map map, const void *key, const void *value);
int program_get(const struct program *program, enum map map, const void *key, void *value);
int program_delete(const struct program *program, enum map map, const void *key);
