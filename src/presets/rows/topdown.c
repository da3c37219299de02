// SPDX-License-Identifier: GPL-2.0-or-later
// The formulas are the vendors' (Intel's TMA sheets, Arm's telemetry specifications, and AMD's in
// perf's tables), multiplied by the slots. The codes are those of perf's tables.
//
// From Ice Lake on they use general counters, and not the metrics register. That rounds each share
// to 8 bits of all that passed since the last read, and most virtual machines lack it.
#include "presets/rows/topdown.h"

#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "presets/portable.h"

#define FOUR_WIDE (SANDY_BRIDGE | SKYLAKE)
#define SIX_WIDE (GOLDEN_COVE | SAPPHIRE_RAPIDS | GRANITE_RAPIDS | BARE_RAPIDS)
#define WITH_SLOTS (ICE_LAKE | SIX_WIDE | LION_COVE)
#define CRESTMONTS (CRESTMONT | SIERRA_FOREST)
#define ATOMS (TREMONT | GRACEMONT | CRESTMONTS | SKYMONT)
#define NEW_ZEN (ZEN_4 | ZEN_5)

#define INTEL_CYCLES(width) CODE(width, "cpu_clk_unhalted.thread_p", 0x003c)
#define ATOM_CYCLES(width) CODE(width, "cpu_clk_unhalted.core_p", 0x003c)
#define UNDELIVERED CODE(1, "idq_uops_not_delivered.core", 0x019c)
#define ISSUED CODE(1, "uops_issued.any", 0x010e)
#define RETIRE_SLOTS(weight) CODE(weight, "uops_retired.retire_slots", 0x02c2)
#define BACKEND_SLOTS CODE(1, "topdown.backend_bound_slots", 0x02a4)
#define RETIRED_OPS(weight) CODE(weight, "ex_ret_ops", 0x00c1)
#define ARM_CYCLES(weight) CODE(weight, "cpu_cycles", 0x11)
#define ARM_FRONTEND CODE(1, "stall_slot_frontend", 0x3e)
#define ARM_BACKEND CODE(1, "stall_slot_backend", 0x3d)
#define MISPREDICTED(weight) CODE(weight, "br_mis_pred", 0x10)
#define FLUSHING(weight) CODE(weight, "stall_frontend_flush", 0x8162)

// clang-format off
static const struct row rows[] = {
    {FOUR_WIDE, PORTABLE_SLOTS, {INTEL_CYCLES(4)}},
    {FOUR_WIDE, PORTABLE_RETIRING, {RETIRE_SLOTS(1)}},
    {FOUR_WIDE, PORTABLE_FRONTEND_BOUND, {UNDELIVERED}},
    {SANDY_BRIDGE, PORTABLE_BAD_SPECULATION,
     {ISSUED, RETIRE_SLOTS(-1), CODE(4, "int_misc.recovery_cycles", 0x0100030d)}},
    {SKYLAKE, PORTABLE_BAD_SPECULATION,
     {ISSUED, RETIRE_SLOTS(-1), CODE(4, "int_misc.recovery_cycles", 0x010d)}},

    {WITH_SLOTS, PORTABLE_SLOTS, {CODE(1, "topdown.slots_p", 0x01a4)}},
    {WITH_SLOTS, PORTABLE_RETIRING, {CODE(1, "uops_retired.slots", 0x02c2)}},
    {ICE_LAKE, PORTABLE_FRONTEND_BOUND, {UNDELIVERED, CODE(-1, "int_misc.uop_dropping", 0x100d)}},
    {SIX_WIDE, PORTABLE_FRONTEND_BOUND, {UNDELIVERED, CODE(-1, "int_misc.uop_dropping", 0x10ad)}},
    {LION_COVE, PORTABLE_FRONTEND_BOUND, {CODE(1, "idq_bubbles.core", 0x019c)}},
    {ICE_LAKE, PORTABLE_BACKEND_BOUND,
     {BACKEND_SLOTS, CODE(5, "int_misc.clears_count", 0x0104010d)}},
    {WITH_SLOTS, PORTABLE_BACKEND_BOUND, {BACKEND_SLOTS}},

    {TREMONT, PORTABLE_SLOTS, {ATOM_CYCLES(4)}},
    {GRACEMONT, PORTABLE_SLOTS, {ATOM_CYCLES(5)}},
    {CRESTMONTS, PORTABLE_SLOTS, {ATOM_CYCLES(6)}},
    {SKYMONT, PORTABLE_SLOTS, {ATOM_CYCLES(8)}},
    {TREMONT | GRACEMONT, PORTABLE_RETIRING, {CODE(1, "topdown_retiring.all", 0x00c2)}},
    {CRESTMONTS, PORTABLE_RETIRING, {CODE(1, "topdown_retiring.all_p", 0x0072)}},
    {SKYMONT, PORTABLE_RETIRING, {CODE(1, "topdown_retiring.all_p", 0x02c2)}},
    {SKYMONT, PORTABLE_FRONTEND_BOUND, {CODE(1, "topdown_fe_bound.all_p", 0x019c)}},
    {SKYMONT, PORTABLE_BACKEND_BOUND, {CODE(1, "topdown_be_bound.all_p", 0x02a4)}},
    {ATOMS, PORTABLE_FRONTEND_BOUND, {CODE(1, "topdown_fe_bound.all", 0x0071)}},
    {ATOMS, PORTABLE_BACKEND_BOUND, {CODE(1, "topdown_be_bound.all", 0x0074)}},

    // What these leave of the slots went to the core's other thread.
    {ZEN_4, PORTABLE_SLOTS, {CODE(6, "ls_not_halted_cyc", 0x0076)}},
    {ZEN_5, PORTABLE_SLOTS, {CODE(8, "ls_not_halted_cyc", 0x0076)}},
    {NEW_ZEN, PORTABLE_RETIRING, {RETIRED_OPS(1)}},
    {NEW_ZEN, PORTABLE_BAD_SPECULATION, {CODE(1, "de_src_op_disp.all", 0x07aa), RETIRED_OPS(-1)}},
    {NEW_ZEN, PORTABLE_FRONTEND_BOUND,
     {CODE(1, "de_no_dispatch_per_slot.no_ops_from_frontend", 0x1000001a0)}},
    {NEW_ZEN, PORTABLE_BACKEND_BOUND,
     {CODE(1, "de_no_dispatch_per_slot.backend_stalls", 0x100001ea0)}},

    // Arm's other two shares multiply counts, so they cannot be added up over time or CPUs.
    {EARLY_N2 | NEOVERSE_N2 | NEOVERSE_N3, PORTABLE_SLOTS, {ARM_CYCLES(5)}},
    {NEOVERSE_V1 | NEOVERSE_V2, PORTABLE_SLOTS, {ARM_CYCLES(8)}},
    {NEOVERSE_V3, PORTABLE_SLOTS, {ARM_CYCLES(10)}},
    {EARLY_N2, PORTABLE_FRONTEND_BOUND, {ARM_FRONTEND, ARM_CYCLES(-1), MISPREDICTED(-5)}},
    {NEOVERSE_N2, PORTABLE_FRONTEND_BOUND, {ARM_FRONTEND, MISPREDICTED(-5)}},
    {NEOVERSE_N3, PORTABLE_FRONTEND_BOUND, {ARM_FRONTEND, FLUSHING(-5)}},
    {NEOVERSE_V1, PORTABLE_FRONTEND_BOUND, {ARM_FRONTEND, MISPREDICTED(-32)}},
    {NEOVERSE_V2, PORTABLE_FRONTEND_BOUND, {ARM_FRONTEND, MISPREDICTED(-8)}},
    {NEOVERSE_V3, PORTABLE_FRONTEND_BOUND, {ARM_FRONTEND, FLUSHING(-10)}},
    {EARLY_N2 | NEOVERSE_N2, PORTABLE_BACKEND_BOUND, {ARM_BACKEND, MISPREDICTED(-15)}},
    {NEOVERSE_V2, PORTABLE_BACKEND_BOUND, {ARM_BACKEND, MISPREDICTED(-24)}},
    {NEOVERSE_N3 | NEOVERSE_V1 | NEOVERSE_V3, PORTABLE_BACKEND_BOUND, {ARM_BACKEND}},
};
// clang-format on

// On these, the one share that has no row is the rest of the slots. So the four sum to 1, and an
// Atom, which has an event for it, keeps a counter for the NMI watchdog.
#define WITH_A_REST (FOUR_WIDE | WITH_SLOTS | ATOMS)

static bool row_for(struct recipe *recipe, uarch_set uarch, unsigned number)
{
    return recipe_find(recipe, rows, COUNT_OF(rows), uarch, number);
}

static void take_the_rest(struct recipe *recipe, uarch_set uarch)
{
    struct recipe share;
    int shares = 0;

    row_for(recipe, uarch, PORTABLE_SLOTS);
    for (unsigned number = PORTABLE_RETIRING; number <= PORTABLE_BACKEND_BOUND; number++)
        if (row_for(&share, uarch, number)) {
            recipe_add(recipe, -1, &share);
            shares++;
        }
    assert(shares == 3);
}

// "off" is not enough, since root may switch it on while the agent counts. A guest cannot tell.
static bool threads_may_share_a_core(const struct machine *machine)
{
    struct text control = {0};

    file_read_line(&control, SYSTEM_DIR "/cpu/smt/control");
    bool never = strcmp(text_string(&control), "notsupported") == 0 ||
                 strcmp(text_string(&control), "forceoff") == 0;
    text_free(&control);
    return !never || machine->processor.hypervisor;
}

bool topdown_recipe(struct recipe *recipe, const struct machine *machine, const struct pmu *pmu,
                    unsigned number)
{
    uarch_set uarch = model_of(machine, pmu).uarch;

    if (uarch & FOUR_WIDE && threads_may_share_a_core(machine))
        return false;
    if (row_for(recipe, uarch, number))
        return true;
    if (uarch & WITH_A_REST)
        take_the_rest(recipe, uarch);
    return uarch & WITH_A_REST;
}

void topdown_explain(const struct machine *machine, struct text *why)
{
    struct model model = model_of(machine, machine->cores[0]);
    struct recipe slots;

    if (model.uarch & FOUR_WIDE) {
        text_add(why,
                 "on %s, a CPU's slots are known only without SMT and a hypervisor; switch SMT "
                 "off in the firmware or boot with nosmt=force",
                 model.name);
    } else if (row_for(&slots, model.uarch, PORTABLE_SLOTS)) {
        text_add(why,
                 "on %s, this share is not a sum of counts; only frontend_bound and "
                 "backend_bound are",
                 model.name);
    } else {
        text_add(why, "no top-down formulas are known for ");
        processor_describe(&machine->processor, why);
        text_add(why, "; try group:stalls");
    }
}
