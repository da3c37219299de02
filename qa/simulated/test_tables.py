"""Names from libpfm4's tables: each opens the vendor's code, or is refused."""
import re

import pytest

from harness import reference
from harness.names import WITHOUT_PERF, check_names_return, number, resolve, vendor_code, vendor_events
from harness.sim import PMU_DIR, RAW
from harness.units import BOX, Unit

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


def test_every_core_name_that_both_tables_have_opens_the_vendors_code(machine, libpfm4):
    sim, (newer, env) = machine(table=None), libpfm4
    for unit in ("cpu_core", "cpu_atom"):
        sim.write(f"{PMU_DIR}/{unit}/type", RAW)
    right = {f"{table}::{name}": (FIXED[name], 0) if name in FIXED else vendor_code(entry)
             for table, model in CORE_TABLES.items() if newer or table not in NEWER_TABLES
             for entry in vendor_events(model) for name in [entry["EventName"].lower()]
             if entry.get("Unit", "cpu") in ("cpu", {"adl_glc": "cpu_core", "adl_grt": "cpu_atom"}.get(table))}
    found = {item: codes for item, codes in resolve(sim, right, env).items() if isinstance(codes, list)}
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
    told = resolve(sim, right, env)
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
    told = resolve(machine(table=None), ["icx::topdown:br_mispredict_slots", "atom::prefetch:prefetcht0:sw_l2"], {**WITHOUT_PERF, **EVERY_TABLE})
    assert "is no event of this processor" in told["icx::topdown:br_mispredict_slots"]
    assert "misencodes prefetch:prefetcht0, which is config=0x8107" in told["atom::prefetch:prefetcht0:sw_l2"]


def test_the_northbridge_of_an_old_amd_is_not_summed_over_its_cores(simulate):
    sim, stack = simulate(table="amd64_fam10h_barcelona")
    for item in ("DRAM_ACCESSES_PAGE:HIT", "r1e0", "cpu/event=0x4e1,umask=0xf7/", "node-loads"):
        assert "northbridge" in stack.refused(enable=item)
    stack.refused(enable="L3_TCM")
    stack.store(enable="RETIRED_INSTRUCTIONS")


def test_libpfm4s_names_for_uncore_pmus(machine):
    sim = machine(table="skx_unc_imc0", processor="skx", shared=True)
    sim.write("sys/devices/uncore_imc_0/type", sim.shared.types["uncore_imc_0"])  # where libpfm4 looks
    told = resolve(sim, ["skx_unc_imc0::UNC_M_CAS_COUNT:RD", "UNC_M_CAS_COUNT:RD", "UNC_M_CAS_COUNT:RD:u"], WITHOUT_PERF)
    one, every, scoped = told.values()
    assert isinstance(one, list), one
    assert [(code.name, code.pmu, code.config, code.unit) for code in one] == [
        ("skx_unc_imc0::unc_m_cas_count:rd", "uncore_imc_0", 0x304, "MiB")]
    assert [(code.pmu, code.config) for code in every] == [(f"uncore_imc_{n}", 0x304) for n in range(6)]
    assert "takes no modifier" in scoped
    check_names_return(sim, told, WITHOUT_PERF)
    ((energy,),) = resolve(machine(table="amd64_rapl", processor="zen3", shared=True), ["amd64_rapl::RAPL_ENERGY_PKG"]).values()
    assert (energy.pmu, energy.config, energy.scale, energy.unit) == ("power", 2, 2**-32, "Joules")
