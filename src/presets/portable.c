// SPDX-License-Identifier: GPL-2.0-or-later
#include "presets/portable.h"

#include "presets/rows/topdown.h"
#include "presets/rows/uncore.h"

const struct portable portables[PORTABLE_COUNT] = {
    {PORTABLE_SLOTS, PER_CPU | PER_CGROUP, "topdown.slots", "Pipeline slots"},
    {PORTABLE_RETIRING, PER_CPU | PER_CGROUP, "topdown.retiring",
     "Pipeline slots that did useful work"},
    {PORTABLE_BAD_SPECULATION, PER_CPU | PER_CGROUP, "topdown.bad_speculation",
     "Pipeline slots lost to bad speculation"},
    {PORTABLE_FRONTEND_BOUND, PER_CPU | PER_CGROUP, "topdown.frontend_bound",
     "Pipeline slots that waited for instructions"},
    {PORTABLE_BACKEND_BOUND, PER_CPU | PER_CGROUP, "topdown.backend_bound",
     "Pipeline slots that waited for data or an execution unit"},
    {PORTABLE_CLOCK_ACTUAL, PER_CPU, "clock.actual", "Busy cycles at the actual frequency"},
    {PORTABLE_CLOCK_NOMINAL, PER_CPU, "clock.nominal", "Busy cycles at the nominal frequency"},
    {PORTABLE_CLOCK_TSC, PER_CPU, "clock.tsc", "Busy and idle cycles at the nominal frequency"},
    {PORTABLE_MEMORY_READ, PER_SOCKET, "memory.read_bytes", "Bytes read from memory"},
    {PORTABLE_MEMORY_WRITE, PER_SOCKET, "memory.write_bytes", "Bytes written to memory"},
    {PORTABLE_ENERGY_PACKAGE, PER_SOCKET, "energy.package", "Joules used by the processor"},
    {PORTABLE_ENERGY_DRAM, PER_SOCKET, "energy.dram", "Joules used by memory"},
};

const struct portable *portable_numbered(unsigned number)
{
    for (const struct portable *portable = portables; portable < portables + PORTABLE_COUNT;
         portable++)
        if (portable->number == number)
            return portable;
    return NULL;
}

bool portable_is_topdown(unsigned number)
{
    return number <= PORTABLE_BACKEND_BOUND;
}

void portable_explain(unsigned number, const struct machine *machine, struct text *why)
{
    if (portable_is_topdown(number))
        topdown_explain(machine, why);
    else
        uncore_explain(machine, number, why);
}
