"""Names from the installed perf's tables. The right code is the one that `perf stat` opens, never one that perf lists.

A seeded sample of names is compared. ALL_NAMES=1 compares all of them on more processors, which takes an hour.
OTHER_PERFS adds further perf programs, as paths separated by colons that any user can run.
"""
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from harness import TOP, reference, wait_for
from harness.names import (WITHOUT_PERF, check_names_return, path_with, perf_names, perf_opens, resolve,
                           vendor_events)
from harness.perf_machines import MACHINES, with_every_uncore_pmu
from harness.processors import PROCESSORS
from harness.sim import RAW

ALL_NAMES = bool(os.environ.get("ALL_NAMES"))
# Where the agent opens another code than perf, and rightly: {name: (config, config1)}.
# perf 6.1 lacks the counter mask that Intel has since given this one.
LATER_CODES = {"arith.idiv_active": (0x10008B0, 0)}
# In every sample: a code of over 32 bits, names without a description, and codes that perf's text wraps.
HARD_NAMES = """ocr.reads_to_core.snc_dram ocr.reads_to_core.snc_cache.hitm l2_request_g1.all_no_prefetch
    local_processor_read_data_beats_cs0 umc_cas_cmd.rd ocr.demand_data_rd.l3_miss unc_cha_tor_inserts.ia_miss_drd""".split()


def attributes(codes):
    return {code[2:6] for code in codes} if isinstance(codes, list) else set()


@pytest.mark.parametrize("model", MACHINES if ALL_NAMES else ["skx", "icx", "spr", "zen3", "zen4", "lnl"])
def test_a_name_opens_what_perf_stat_opens(machine, perf, model):
    sim = with_every_uncore_pmu(machine(cpus=2, sockets=1, shared=True, **MACHINES[model]))
    names = perf_names(sim, perf)
    if not names or (model == "zen4" and "de_src_op_disp.all" not in names):
        pytest.skip("this perf is older than the processor")
    if not ALL_NAMES:
        rng = random.Random(model)
        kinds = [[name for name in names if re.match(start, name)] for start in ("unc_", "ocr|offcore_r", "")]
        names = sorted({name for kind in kinds for name in rng.sample(kind, min(len(kind), 12))} | set(HARD_NAMES) & set(names))
    theirs, ours = perf_opens(sim, names, perf), resolve(sim, names, path_with(perf))
    wrong = {name: (ours[name], theirs[name]) for name in names if attributes(ours[name]) != theirs[name]
             and attributes(ours[name]) != {(RAW, *LATER_CODES.get(name, ()), 0)}}
    assert not wrong
    assert sum(map(bool, theirs.values())) > 0.8 * len(names)
    check_names_return(sim, ours, WITHOUT_PERF)


def test_codes_that_differ_only_above_32_bits_are_two_instances(simulate):
    sim, stack = simulate(table="spr")
    stack.store(enable="ocr.reads_to_core.snc_dram ocr.reads_to_core.snc_cache.hitm")
    sim.advance(1)
    assert sorted(stack.get("native.total").values()) == sorted(
        sim.rate((RAW, 0x12A, response)) for response in (0x708004477, 0x1008004477))


def test_a_truncated_code_in_a_state_file_of_1_1_0_is_made_whole(simulate):
    """That release wrote the file, with perf 6.1. The right codes are Intel's."""
    sim, stack = simulate(table="spr")
    stack.stop()
    shutil.copyfile(TOP / "qa/fixtures/truncated-codes/papi.state", stack.state_path)
    shutil.chown(stack.state_path, "pcp")
    right = {"cpu/name=ocr.reads_to_core.snc_dram,event=0x2a,umask=0x1,offcore_rsp=0x708004477/u":
             sum(sim.rate((RAW, 0x12A, 0x708004477), cpu, "user") for cpu in (0, 1)),
             "cpu/name=ocr.demand_rfo.l3_miss,event=0x2a,umask=0x1,cmask=0x1,offcore_rsp=0x3f3fc00002/":
             sim.rate((RAW, 0x100012A, 0x3F3FC00002)),
             "cpu/name=ocr.demand_data_rd.local_dram,event=0x2a,umask=0x1,offcore_rsp=0x104000001/":
             sim.rate((RAW, 0x12A, 0x104000001)),
             "cpu/name=ocr.demand_data_rd.any_response,event=0x2a,umask=0x1,offcore_rsp=0x10001/":
             sim.rate((RAW, 0x12A, 0x10001))}
    for env in {}, WITHOUT_PERF:  # the second start has only what the first has saved
        stack.launch_with({**sim.env, **env})
        stack.restart()
        wait_for(lambda: len(stack.instances("native.total")) == 5 and stack.get("control.state") == 1, "the selection")
        sim.advance(1)
        assert {name: count for name, count in stack.get("native.total").items() if "ocr" in name} == pytest.approx(right, rel=0.02)
        assert "offcore_rsp=0x104000001/,perf::instructions}" in stack.get("control.enable")


def test_a_label_alone_changes_no_code(machine):
    items = {"cpu/name=mine,event=0x2a,umask=1,offcore_rsp=0x8004477/": 0x8004477,
             "cpu/name=ocr.reads_to_core.snc_dram,event=0x2a,umask=1,offcore_rsp=0x8004478/": 0x8004478,
             "cpu/name=ocr.reads_to_core.snc_dram,event=0x2b,umask=1,offcore_rsp=0x8004477/": 0x8004477}
    assert {item: codes[0].config1 for item, codes in resolve(machine(table="spr"), items).items()} == items


def test_the_core_pmu_may_be_called_default_core(machine, fake_perf, scratch):
    """As perf 6.6 to 6.9 list it. No Debian has one of those, so this is 6.12 with the name replaced."""
    sim, perf = machine(table="spr"), reference.perf(scratch())
    env, _ = fake_perf(f"""{perf} "$@" | sed -E 's/(Unit"?: "?)cpu\\b/\\1default_core/; s#( |")cpu/event#\\1default_core/event#'""")
    ((code,),) = resolve(sim, ["ocr.reads_to_core.snc_dram"], env).values()
    assert (code.pmu, code.config, code.config1) == ("cpu", 0x12A, 0x708004477)


def test_names_that_only_the_text_has_are_known_too(machine, fake_perf, scratch):
    """perf 7.2 leaves deprecated names out of its JSON. Its text wraps this name's code for the large cores."""
    sim, perf = with_every_uncore_pmu(machine(**MACHINES["lnl"])), reference.perf(scratch())
    env, _ = fake_perf(f'case "$*" in *--json*) echo "[]" ;; *) exec {perf} "$@" ;; esac')
    name = "ocr.demand_data_rd.l3_miss"
    found = resolve(sim, [name], env)[name]
    assert attributes(found) == perf_opens(sim, [name], perf)[name] and len(found) == 2


@pytest.mark.parametrize("stat, says", [("exit 1", "does not show the code"), ("exec sleep 600", "did not answer in time")])
def test_a_code_that_may_be_truncated_is_not_used_unconfirmed(machine, fake_perf, stat, says):
    listing = r"  ocr.x\n       [Wide]\n        cpu/event=0x2a,offcore_rsp=0x1/\n  l1.x\n       [Narrow]\n        cpu/event=0x51/\n"
    env, runs = fake_perf(f'case "$*" in *--json*) exit 129 ;; list*) printf "{listing}" ;; *) {stat} ;; esac')
    told = resolve(machine(), ["ocr.x", "l1.x"], env)
    assert says in told["ocr.x"] and told["l1.x"][0].config == 0x51 and len(runs()) == 3


@pytest.mark.parametrize("model, like, name", [(0x30, "zen3", "l2_request_g1.all_no_prefetch"), (0xD0, "zen5", "ex_ret_ops")])
def test_perf_is_told_the_generation_of_a_model_that_it_misplaces(machine, perf, model, like, name):
    """perf gives Trento the table of Zen 4, and the last models of Zen 5 that of Zen 6."""
    usual, misplaced = (machine(table=None, processor=each) for each in (like, PROCESSORS[like].but(model=model)))
    names = [name, "ls_dc_accesses", "de_src_op_disp.all", "ex_ret_brn_cond_misp"]
    right = perf_opens(usual, names, perf)
    found = resolve(misplaced, names, path_with(perf))
    assert {name: attributes(codes) for name, codes in found.items()} == right


@pytest.mark.parametrize("processor, tables, drivers", [
    ("zen3", "amdzen3", {"L3PMC": "amd_l3 PMU, which comes from the driver amd_uncore", "DFPMC": "no amd_df"}),
    ("zen5", "amdzen5", {"L3PMC": "no amd_l3", "DFPMC": "no amd_df", "UMCPMC": "no amd_umc"}),
    ("skx", "skylakex", {"": "the driver intel_uncore"})])
def test_an_uncore_name_without_its_pmu_names_the_driver(machine, processor, tables, drivers):
    causes = {entry["EventName"]: drivers.get(entry["Unit"], drivers.get("")) for entry in vendor_events(tables) if "Unit" in entry}
    # One of each kind of name is enough.
    causes = dict({name[:7]: (name, cause) for name, cause in causes.items()}.values())
    causes |= {"energy-pkg": "the driver rapl", "power/energy-pkg/": "the driver rapl"} | (
        {"imc/event=4/": "intel_uncore", "c6-residency": "intel_cstate"} if processor == "skx" else {"l3/event=4/": "no amd_l3"})
    told = resolve(machine(table=None, processor=processor), causes)
    assert len(told) > 5 and {name: told[name] for name, cause in causes.items() if cause not in told[name]} == {}
    assert "virtual machines" in resolve(machine(table=None, processor=processor, hypervisor=True), causes)["energy-pkg"]


def test_a_name_of_perfs_outlives_perf(simulate):
    sim, stack = simulate(table="amd64_fam19h_zen3", shared=True)
    stack.store(enable="EX_RET_INSTR:u ls_mab_alloc.all_allocations l3_misses")
    rates = {"cpu/name=ex_ret_instr,event=0xc0/u": sim.rate((RAW, 0xC0), domain="user"),
             "cpu/name=ls_mab_alloc.all_allocations,event=0x41,umask=0x7f/": sim.rate((RAW, 0x7F41)),
             "amd_l3/name=l3_misses,event=0x4,umask=0x1/": sim.shared.rate("amd_l3", 0x104)}
    stack.launch_with({**sim.env, **WITHOUT_PERF})
    stack.restart()
    wait_for(lambda: stack.get("control.state") == 1, "the selection")
    sim.advance(1)
    assert stack.get("native.total") == rates
    assert "perf is not installed" in stack.refused(enable="ex_ret_brn")


def test_a_name_of_a_hybrid_is_an_event_on_each_kind_of_core(machine):
    found = resolve(machine(table=None, processor="adl", atoms=[2, 3]),
                  ["br_inst_retired.all_branches:u", "cpu_atom/topdown_fe_bound.all,cmask=2/", "cpu/event=1/"])
    both, one, neither = found.values()
    assert sorted((code.pmu, code.config, code.modifiers) for code in both) == [
        ("cpu_atom", 0xC4, "u"), ("cpu_core", 0xC4, "u")]
    assert [(code.pmu, code.config) for code in one] == [("cpu_atom", 0x2000071)]
    assert "it has software, cpu_atom, cpu_core" in neither


def test_an_uncore_name_is_the_sum_unless_it_is_one_units(machine, perf):
    sim = machine(table=None, processor="adl", shared=True)
    told = resolve(sim, ["unc_mc1_rdcas_count_freerun", "unc_m_cas_count_rd"], path_with(perf))
    one, all_units = told.values()
    assert [(code.pmu, code.config) for code in all_units] == [("uncore_imc_0", 0x22), ("uncore_imc_1", 0x22)]
    # perf 6.1 has a wrong PMU for it.
    assert "unknown event" in one or [(code.pmu, code.config) for code in one] == [
        ("uncore_imc_free_running_1", 0x20FF)]


def test_the_table_of_an_older_model_is_not_used(machine, scratch):
    """perf 6.1 has no table for Zen 4, and perf 6.12 none for Zen 6. Both list an older one's."""
    newer = path_with(reference.perf(scratch()))
    zen4, zen6 = (machine(table=None, processor=each) for each in ("zen4", PROCESSORS["zen5"].but(model=0x50)))
    assert resolve(zen4, ["ex_ret_instr"], newer)["ex_ret_instr"][0].config == 0xC0
    assert "for an older one" in resolve(zen6, ["ex_ret_instr"], newer)["ex_ret_instr"]
    assert "for an older one" in resolve(zen4, ["ex_ret_instr"], {"PERF_CPUID": PROCESSORS["zen3"].cpuid})["ex_ret_instr"]
    mistaken = machine(table="amd64_fam19h_zen3", processor="zen4")
    assert "another generation of Zen" in resolve(mistaken, ["retired_ops"], WITHOUT_PERF)["retired_ops"]


def test_perf_is_run_seldom_and_with_nothing_of_the_agents(machine, start, fake_perf):
    sim, (env, runs) = machine(), fake_perf('exec perf "$@"')
    stack = start("enable = all cycles mem_load_retired.l1_miss r1c2 cpu/event=1/", env={**sim.env, **env})
    assert not runs()

    def listings():
        return sum(run[-1] == "--json" for run in runs())

    stack.store(enable="offcore_response.demand_data_rd.any_response offcore_response.demand_rfo.any_response")
    for typo in range(20):
        stack.refused(enable=f"typo{typo}")
    sim.advance(60)
    stack.store(enable="offcore_response.demand_code_rd.any_response")
    assert listings() == 1 and len(runs()) <= 5
    stack.refused(enable="typo")
    resolve(sim, ["typo"], env)  # as root
    assert listings() == 3
    for _, user, _, capabilities, *descriptors, _ in runs():
        assert int(user) and not int(capabilities, 16) and len(descriptors) <= 4


def test_a_perf_that_hangs_does_not_get_the_agent_dropped(machine, start, fake_perf):
    sim, (env, runs) = machine(), fake_perf("exec sleep 600")
    stack = start(env={**sim.env, **env}, patient=False)
    for _ in range(5):
        assert "did not answer in time" in stack.refused(enable="ocr.a ocr.b")
    ((pid, *_),) = runs()
    wait_for(lambda: not Path(f"/proc/{pid}").exists(), "perf to be gone")
    stack.store(enable="cycles")


@pytest.mark.parametrize("commands, says", [
    ("exit 2", "perf list fails"), ("kill -SEGV $$", "perf list fails"), ("exec yes", "perf list"),
    ("echo '[{'", "perf list fails"), ("""echo '[1, {"EventName": 2}]'""", "no event names"), ("true", "no event names for this processor"),
    (r"[ $2 != --json ] && printf '  ex_ret_instr\n       [cut short]\n        cpu/event=0xc'", "no event names")])
def test_a_broken_perf_gives_no_code(machine, fake_perf, commands, says):
    assert says in resolve(machine(), ["ex_ret_instr"], fake_perf(commands)[0])["ex_ret_instr"]
