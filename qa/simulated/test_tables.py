"""Names from libpfm4's and perf's tables: each opens the vendor's code, or is refused."""
import re
from pathlib import Path

import pytest

from harness import reference, wait_for
from harness.names import number, path_with, perf_list, spell, vendor_code, vendor_events, x86_code
from harness.processors import PROCESSORS
from harness.sim import PMU_DIR, RAW
from harness.units import BOX, Unit

WITHOUT_PERF = {"PATH": "/nonexistent"}
# Encodes a name for any of libpfm4's tables that it is prefixed with.
EVERY_TABLE = {"LIBPFM_DISABLED_PMUS": "none", "LIBPFM_ENCODE_INACTIVE": "1"}

# libpfm4's table for each directory of perf's.
CORE_TABLES = {
    "atom": "bonnell", "slm": "silvermont", "glm": "goldmont", "tmt": "snowridgex", "knl": "knightslanding",
    "knm": "knightslanding", "nhm": "nehalemep", "nhm_ex": "nehalemex", "wsm": "westmereep-sp",
    "wsm_dp": "westmereep-dp", "snb": "sandybridge", "snb_ep": "jaketown", "ivb": "ivybridge", "ivb_ep": "ivytown",
    "hsw": "haswell", "hsw_ep": "haswellx", "bdw": "broadwell", "bdw_ep": "broadwellx", "skl": "skylake",
    "skx": "skylakex", "clx": "cascadelakex", "icl": "icelake", "icx": "icelakex", "spr": "sapphirerapids",
    "emr": "emeraldrapids", "gnr": "graniterapids", "adl_glc": "alderlake", "adl_grt": "alderlake",
    "amd64_fam17h_zen1": "amdzen1", "amd64_fam17h_zen2": "amdzen2", "amd64_fam19h_zen3": "amdzen3",
    "amd64_fam19h_zen4": "amdzen4", "amd64_fam1ah_zen5": "amdzen5"}
NEWER_TABLES = {"emr", "gnr", "adl_glc", "adl_grt", "amd64_fam1ah_zen5"}

# For fixed counters the tables have made-up codes. These are the ones that the kernel takes.
FIXED = {"inst_retired.any": 0xC0, "cpu_clk_unhalted.thread": 0x3C, "cpu_clk_unhalted.core": 0x3C,
         "cpu_clk_unhalted.thread_any": 0x20003C}

# Where the agent's code is not that of perf's table, and rightly: (tables, name, the agent's code).
OTHER_CODES = [
    # The architectural event, and its precise twin.
    ("nhm.*|wsm.*", r"inst_retired\.any(_p)?", {(0xC0, 0), (0x1C0, 0)}),
    ("nhm.*|wsm.*|snb.*", r"br_(inst|misp)_retired\.all_branches", {(0xC4, 0), (0x4C4, 0), (0xC5, 0), (0x4C5, 0)}),
    # Fewer than 10 micro-ops retire in every cycle, as do fewer than 16.
    ("hsw.*|bdw.*", r"uops_retired\.total_cycles", {(0xA8001C2, 0)}),
    # An edge of "at least 1" is the edge.
    ("kn.", r"page_walks\.\w*walks", {(0x1040105, 0), (0x1040205, 0), (0x1040305, 0)}),
    # The table gives these the code of uops_retired.any, which its own description contradicts.
    ("atom", r"uops_retired\.stall(s|ed_cycles)", {(0x18010C2, 0), (0x18410C2, 0)}),
    # Intel's later data agree with libpfm4.
    ("gnr", r"frontend_retired\.late_swpf", {(0x3C6, 0xA)})]


@pytest.fixture(params=["installed", "7.2"])
def libpfm4(request):
    newer = request.param == "7.2"
    return newer, {**WITHOUT_PERF, **EVERY_TABLE,
                   **({"LD_LIBRARY_PATH": reference.papi_7_2() / "lib"} if newer else {})}


def check_names_return(sim, found, env):
    """Every instance name selects the same again."""
    codes = [each for each in found.values() if isinstance(each, list)]
    again = spell(sim, {each[0].name for each in codes}, env)
    assert [again[each[0].name] for each in codes] == codes


def test_every_core_name_that_both_tables_have_opens_the_vendors_code(machine, libpfm4):
    sim, (newer, env) = machine(table=None), libpfm4
    for unit in ("cpu_core", "cpu_atom"):
        sim.write(f"{PMU_DIR}/{unit}/type", RAW)
    right = {f"{table}::{name}": (FIXED[name], 0) if name in FIXED else vendor_code(entry)
             for table, model in CORE_TABLES.items() if newer or table not in NEWER_TABLES
             for entry in vendor_events(model) for name in [entry["EventName"].lower()]
             if entry.get("Unit", "cpu") in ("cpu", {"adl_glc": "cpu_core", "adl_grt": "cpu_atom"}.get(table))}
    found = {item: codes for item, codes in spell(sim, right, env).items() if isinstance(codes, list)}
    wrong = [(item, hex(code.config), hex(code.config1)) for item, (code, *_) in found.items()
             if (code.config, code.config1) != right[item] and not any(
                 re.fullmatch(f"({tables})::{name}", item) and (code.config, code.config1) in codes
                 for tables, name, codes in OTHER_CODES)]
    assert not wrong
    assert {item.split("::")[0] for item in found} >= set(CORE_TABLES) - (set() if newer else NEWER_TABLES)
    assert len(found) > 4500
    check_names_return(sim, found, env)


UNCORE_TABLES = {
    "jaketown": "snbep cbo0 ha imc0 pcu qpi0 ubo r2pcie r3qpi0",
    "ivytown": "ivbep cbo0 ha0 imc0 pcu qpi0 ubo r2pcie r3qpi0 irp",
    "haswellx": "hswep cbo0 ha0 imc0 pcu qpi0 ubo r2pcie r3qpi0 irp sbo0",
    "broadwellx": "bdx cbo0 ha0 imc0 pcu qpi0 ubo r2pcie r3qpi0 irp sbo0",
    "knightslanding": "knl imc0 imc_uclk0 edc_eclk0 edc_uclk0 cha0 m2pcie",
    "skylakex": "skx cha0 iio0 imc0 irp m2m0 m3upi0 pcu ubo upi0",
    "icelakex": "icx cha0 imc0 iio0 irp0 m2m0 pcu upi0 m3upi0 ubox m2pcie0",
    "sapphirerapids": "spr imc0 upi0 cha0"}
UNITS = ("cbox_0 cha_0 ha ha_0 imc_0 mc_uclk_0 edc_eclk_0 edc_uclk_0 pcu qpi_0 ubox r2pcie r3qpi_0 irp irp_0 sbox_0 "
         "m2pcie m2pcie_0 iio_0 m2m_0 m3upi_0 upi_0")
# Tables' names are looked up by their own prefix: UNC_M_ is in a memory controller's.
UNIT_OF = {"cbo": "CBOX", "sbo": "SBOX", "ubo": "UBOX", "imc_uclk": "IMC_UCLK"}


def test_every_uncore_name_that_both_tables_have_opens_the_vendors_event_and_mask(machine, libpfm4):
    """The bits above the mask are not compared: perf's tables have lost many of them."""
    sim, (newer, env) = machine(table=None), libpfm4
    for name in UNITS.split():
        sim.shared.add(Unit(f"uncore_{name}", "uncore", BOX))
    right = {}
    for model, tables in UNCORE_TABLES.items():
        prefix, *units = tables.split()
        entries = [entry for entry in vendor_events(model) if "Unit" in entry]
        for unit in units if newer or prefix not in ("icx", "spr") else ():
            kind = unit.rstrip("0")
            right |= {f"{prefix}_unc_{unit}::{entry['EventName']}":
                      number(entry, "EventCode") & 0xFF | (number(entry, "UMask") & 0xFF) << 8
                      | sum(int(state) << 14 for state in re.findall(r"occ_sel=(\d)", entry.get("Filter", "")))
                      for entry in entries if entry["Unit"].upper().startswith(UNIT_OF.get(kind, kind.upper()))}
    told = spell(sim, right, env)
    found = {item: codes for item, codes in told.items() if isinstance(codes, list)}
    wrong = [(item, hex(code.config), hex(right[item])) for item, (code, *_) in found.items()
             if code.config & 0xFFFF != right[item]
             and not (item.endswith("::UNC_M_CLOCKTICKS") and code.config == 0xFF)]  # its fixed counter
    assert not wrong
    assert len(found) > (7000 if newer else 3500)
    assert "differs from the vendor's" in told["hswep_unc_imc0::UNC_M_CAS_COUNT.RD_RMM"]
    check_names_return(sim, found, env)


def test_a_corrected_name_is_counted_under_its_own_name(simulate, prefer):
    sim, stack = simulate(prefer, table="spr")
    stack.store(enable="topdown.bad_spec_slots:u topdown.slots_p TOPDOWN:BACKEND_BOUND_SLOTS:c=2")
    sim.advance(1)
    assert stack.get("native.total") == {
        "spr::topdown:bad_spec_slots:u": sim.rate((RAW, 0x4A4), domain="user"),
        "spr::topdown:slots_p": sim.rate((RAW, 0x1A4)),
        "spr::topdown:backend_bound_slots:c=2": sim.rate((RAW, 0x20002A4))}
    stack.store(disable="all", enable="uops_retired.ms")
    sim.advance(1)
    assert stack.get("native.total") == {"spr::uops_retired:ms": sim.rate((RAW, 0x4C2, 8))}
    assert "config 0x4c2, config1 0x8" in stack.get("event.definition")["spr::uops_retired:ms"]


def test_a_misencoded_name_that_cannot_be_put_right_is_refused(machine):
    told = spell(machine(table=None), ["icx::topdown:br_mispredict_slots", "atom::prefetch:prefetcht0:sw_l2"], {**WITHOUT_PERF, **EVERY_TABLE})
    assert "is no event of this processor" in told["icx::topdown:br_mispredict_slots"]
    assert "misencodes prefetch:prefetcht0, which is config=0x8107" in told["atom::prefetch:prefetcht0:sw_l2"]


def test_the_northbridge_of_an_old_amd_is_not_summed_over_its_cores(simulate):
    sim, stack = simulate(table="amd64_fam10h_barcelona")
    for item in ("DRAM_ACCESSES_PAGE:HIT", "r1e0", "cpu/event=0x4e1,umask=0xf7/", "node-loads"):
        assert "northbridge" in stack.refused(enable=item)
    stack.refused(enable="L3_TCM")
    stack.store(enable="RETIRED_INSTRUCTIONS")


@pytest.fixture(params=["installed", "6.12"])
def perf(request, scratch):
    return Path("/usr/bin/perf") if request.param == "installed" else reference.perf(scratch())


@pytest.mark.parametrize("table", ["skx", "icx", "spr", "amd64_fam19h_zen3"])
def test_the_core_names_of_perf_open_its_code(machine, perf, table):
    sim = machine(table=table)
    # Newer perfs list the kernel's generic events here too, which have no dot or underscore.
    right = {name: x86_code(terms) for name, pmu, terms in perf_list(sim, perf) if pmu == "cpu" and re.search("[._]", name)}
    found = spell(sim, right, path_with(perf))
    other = {name: codes for name, codes in found.items()
             if isinstance(codes, str) or (codes[0].config, codes[0].config1) != right[name]}
    # perf 6.1 lacks the counter mask that Intel has since given this one.
    assert len(right) > 200 and set(other) <= {"arith.idiv_active"}, other
    assert table.startswith("amd") or sum(codes[0].config1 > 0xFFFF for codes in found.values()) > 60
    check_names_return(sim, found, WITHOUT_PERF)


def test_the_uncore_names_of_perf_open_its_code_on_every_unit(machine, perf):
    sim = machine(table="icx", shared=True)
    listed = [(name, terms) for name, pmu, terms in perf_list(sim, perf)
              if pmu.startswith(("uncore_cha", "uncore_pcu")) and set(terms) <= {"event", "umask"}]
    found = spell(sim, dict(listed), path_with(perf))
    assert len(listed) > 1000
    for name, terms in listed:
        mask = terms.get("umask", 0)
        config = terms["event"] | (mask & 0xFF) << 8 | mask >> 8 << 32
        units = ["uncore_pcu"] if name.startswith("unc_p_") else ["uncore_cha_0", "uncore_cha_1"]
        assert [(code.pmu, code.config) for code in found[name]] == [(unit, config) for unit in units], found[name]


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
    found = spell(machine(table=None, processor="adl", atoms=[2, 3]),
                  ["br_inst_retired.all_branches:u", "cpu_atom/topdown_fe_bound.all,cmask=2/", "cpu/event=1/"])
    both, one, neither = found.values()
    assert sorted((code.pmu, code.config, code.modifiers) for code in both) == [
        ("cpu_atom", 0xC4, "u"), ("cpu_core", 0xC4, "u")]
    assert [(code.pmu, code.config) for code in one] == [("cpu_atom", 0x2000071)]
    assert "it has software, cpu_atom, cpu_core" in neither


def test_an_uncore_name_is_the_sum_unless_it_is_one_units(machine, perf):
    sim = machine(table=None, processor="adl", shared=True)
    told = spell(sim, ["unc_mc1_rdcas_count_freerun", "unc_m_cas_count_rd"], path_with(perf))
    one, all_units = told.values()
    assert [(code.pmu, code.config) for code in all_units] == [("uncore_imc_0", 0x22), ("uncore_imc_1", 0x22)]
    # perf 6.1 has a wrong PMU for it.
    assert "unknown event" in one or [(code.pmu, code.config) for code in one] == [
        ("uncore_imc_free_running_1", 0x20FF)]


def test_libpfm4s_names_for_shared_units(machine):
    sim = machine(table="skx_unc_imc0", processor="skx", shared=True)
    sim.write("sys/devices/uncore_imc_0/type", sim.shared.types["uncore_imc_0"])  # where libpfm4 looks
    told = spell(sim, ["skx_unc_imc0::UNC_M_CAS_COUNT:RD", "UNC_M_CAS_COUNT:RD", "UNC_M_CAS_COUNT:RD:u"], WITHOUT_PERF)
    one, every, scoped = told.values()
    assert isinstance(one, list), one
    assert [(code.name, code.pmu, code.config, code.unit) for code in one] == [
        ("skx_unc_imc0::unc_m_cas_count:rd", "uncore_imc_0", 0x304, "MiB")]
    assert [(code.pmu, code.config) for code in every] == [(f"uncore_imc_{n}", 0x304) for n in range(6)]
    assert "takes no modifier" in scoped
    check_names_return(sim, told, WITHOUT_PERF)
    ((energy,),) = spell(machine(table="amd64_rapl", processor="zen3", shared=True), ["amd64_rapl::RAPL_ENERGY_PKG"]).values()
    assert (energy.pmu, energy.config, energy.scale, energy.unit) == ("power", 2, 2**-32, "Joules")


def test_the_table_of_an_older_model_is_not_used(machine, scratch):
    """perf 6.1 has no table for Zen 4, and perf 6.12 none for Zen 6. Both list an older one's."""
    newer = path_with(reference.perf(scratch()))
    zen4, zen6 = (machine(table=None, processor=each) for each in ("zen4", PROCESSORS["zen5"].but(model=0x50)))
    assert spell(zen4, ["ex_ret_instr"], newer)["ex_ret_instr"][0].config == 0xC0
    assert "for an older one" in spell(zen6, ["ex_ret_instr"], newer)["ex_ret_instr"]
    assert "for an older one" in spell(zen4, ["ex_ret_instr"], {"PERF_CPUID": PROCESSORS["zen3"].cpuid})["ex_ret_instr"]
    mistaken = machine(table="amd64_fam19h_zen3", processor="zen4")
    assert "for an older one" in spell(mistaken, ["retired_ops"], WITHOUT_PERF)["retired_ops"]


@pytest.fixture
def fake_perf(scratch):
    """Makes a perf that notes each run and then does something. Gives its environment and the notes."""
    def make(commands):
        directory = scratch()
        directory.chmod(0o777)
        (directory / "perf").write_text(
            f"#!/bin/sh\nPATH=/usr/bin\n"
            f"echo $$ $(id -u) $(grep CapEff /proc/self/status) $(ls /proc/self/fd) >>{directory}/runs\n{commands}\n")
        (directory / "perf").chmod(0o755)
        (directory / "runs").touch()
        (directory / "runs").chmod(0o666)
        return {"PATH": str(directory)}, lambda: [line.split() for line in (directory / "runs").read_text().splitlines()]

    return make


def test_perf_is_run_seldom_and_with_nothing_of_the_agents(machine, start, fake_perf):
    sim, (env, runs) = machine(), fake_perf('exec perf "$@"')
    stack = start("enable = all cycles mem_load_retired.l1_miss r1c2 cpu/event=1/", env={**sim.env, **env})
    assert not runs()
    stack.store(enable="offcore_response.demand_data_rd.any_response offcore_response.demand_rfo.any_response")
    for typo in range(20):
        stack.refused(enable=f"typo{typo}")
    sim.advance(60)
    stack.store(enable="offcore_response.demand_code_rd.any_response")
    assert len(runs()) == 1
    stack.refused(enable="typo")
    spell(sim, ["typo"], env)  # as root
    assert len(runs()) == 3
    for _, user, _, capabilities, *descriptors in runs():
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
    ("true", "no event names for this processor"),
    (r"printf '  ex_ret_instr\n       [cut short]\n        cpu/event=0xc'", "no event names")])
def test_a_broken_perf_gives_no_code(machine, fake_perf, commands, says):
    assert says in spell(machine(), ["ex_ret_instr"], fake_perf(commands)[0])["ex_ret_instr"]
