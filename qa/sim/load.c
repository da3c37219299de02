// SPDX-License-Identifier: GPL-2.0-or-later
// How much work a CPU does, and in which turn of rotation it does it.
#include <assert.h>

#include "pmu.h"

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

// How much of the time up to `until` lies in the first `span` of a tick in which `first` heads.
static uint64_t time_at_head(uint64_t until, size_t first, size_t groups, uint64_t span)
{
    uint64_t cycle = groups * TICK, into = until % cycle, start = first * TICK;

    return until / cycle * span + (into <= start ? 0 : least(into - start, span));
}

static uint64_t coming_at_head(uint64_t nanoseconds, size_t first, size_t groups, uint64_t span)
{
    return time_at_head(pmu.now + nanoseconds, first, groups, span) -
           time_at_head(pmu.now, first, groups, span);
}

// By chance, so that bursts keep no step with the rotation; the chance is SplitMix64's.
static bool is_busy(int cpu, uint64_t slice)
{
    uint64_t x = (slice * PMU_CPUS + (uint64_t)cpu + (pmu.seed << 48)) * 0x9e3779b97f4a7c15;

    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return (x ^ x >> 31) % 1000 < pmu.cpus[cpu].load.busy_share;
}

static void add_bursts(int cpu, uint64_t nanoseconds, struct stretch *heads, size_t groups)
{
    const struct load *load = &pmu.cpus[cpu].load;

    for (uint64_t at = pmu.now, end = at + nanoseconds, length; at < end; at += length) {
        length = least(end - at, least(TICK - at % TICK, load->slice - at % load->slice));
        if (is_busy(cpu, at / load->slice))
            heads[at / TICK % groups].work += (wide)length * (LEVEL_BUSY - load->level);
    }
}

void load_divide(int cpu, uint64_t nanoseconds, bool rotates, struct stretch *heads, size_t groups)
{
    static const struct load steady = {.level = LEVEL_BUSY};
    const struct load *load = cpu < 0 ? &steady : &pmu.cpus[cpu].load;

    assert(groups > 0);
    for (size_t first = 0; first < groups; first++) {
        uint64_t time = coming_at_head(nanoseconds, first, groups, TICK);
        uint64_t start = rotates ? coming_at_head(nanoseconds, first, groups, load->turn_span) : 0;

        heads[first] =
            (struct stretch){time, (wide)time * load->level + (wide)start * load->turn_level};
    }
    if (load->slice)
        add_bursts(cpu, nanoseconds, heads, groups);
}
