// SPDX-License-Identifier: GPL-2.0-or-later
#include "cgroups/taps.h"

#include <assert.h>
#include <errno.h>

static uint32_t key_of(int cpu, unsigned counter)
{
    return (uint32_t)cpu * TAPS + counter;
}

int taps_start(const struct program *program, int cpu, const struct loan *loan)
{
    struct panel *panel = &program->panels[cpu];
    int error = 0;

    assert(!panel->charged && loan->charged && loan->charged <= loan->count);
    for (panel->read = 0; !error && panel->read < loan->count; panel->read++) {
        const struct lent *lent = &loan->counters[panel->read];
        uint32_t key = key_of(cpu, panel->read);

        panel->taps[panel->read] = (struct tap){.count_word = lent->count_word,
                                                .enabled_word = lent->enabled_word,
                                                .running_word = lent->running_word};
        error = program_put(program, MAP_COUNTERS, &key, &lent->fd);
    }
    if (!error)
        error = program_run(program, cpu, COMMAND_START, loan->charged);
    if (error)
        taps_stop(program, cpu);
    return error;
}

// Counters that died with their CPU can still be read once it is back, but their time has stopped.
int taps_flush(const struct program *program, int cpu)
{
    uint64_t before = taps_reading(program, cpu, 0).enabled;
    int error = program_run(program, cpu, COMMAND_FLUSH, 0);

    return !error && taps_reading(program, cpu, 0).enabled == before ? -ESTALE : error;
}

void taps_stop(const struct program *program, int cpu)
{
    struct panel *panel = &program->panels[cpu];

    if (panel->charged)
        program_run(program, cpu, COMMAND_STOP, 0);
    // On a CPU that is offline the program has not run, and is not running.
    __atomic_store_n(&panel->charged, 0, __ATOMIC_SEQ_CST);
    while (panel->read) {
        uint32_t key = key_of(cpu, --panel->read);

        program_delete(program, MAP_COUNTERS, &key);
    }
}

struct tap taps_reading(const struct program *program, int cpu, unsigned counter)
{
    const struct tap *tap = &program->panels[cpu].taps[counter];

    // Running time first: a switch in between must not leave it ahead of the time enabled.
    uint64_t running = __atomic_load_n(&tap->running, __ATOMIC_ACQUIRE);
    return (struct tap){.running = running,
                        .enabled = __atomic_load_n(&tap->enabled, __ATOMIC_ACQUIRE),
                        .count = __atomic_load_n(&tap->count, __ATOMIC_ACQUIRE)};
}
