"""Both engines, on real libpapi and libpfm4 over a PMU with known rates."""
import re

import pytest

from harness.sim import FAULTS, RAW, SECOND, SKX, raw_events

INS = SKX["TOT_INS"]
# The rows that src/presets/rows/errata.c overrules (see test_presets.py), and those that libpfm4 misencodes.
WRONG = {"skx": "L2_DCW L2_TCW", "hsw": "PRF_DM L2_ICH",
         "amd64_fam19h_zen3": "BR_TKN FP_INS VEC_INS FML_INS FAD_INS FDV_INS FSQ_INS"}


def per_cpu(sim, event, seconds, cpus=None, **options):
    return {f"cpu{cpu}": seconds * sim.rate(event, cpu, **options) for cpu in cpus or sim.online}


@pytest.mark.parametrize("table", ["skx", "hsw", "icx", "amd64_fam19h_zen3"])
def test_every_preset_of_the_table_is_what_libpapi_makes_of_it(machine, simulate, prefer, engine, table):
    positive = set()
    # With other rates, each difference is above zero at least once.
    for seed in range(6):
        reference = machine(table=table, counters=8)
        reference.reseed(seed)
        oracle = {name: int(value) for name, value in
                  map(str.split, reference.run(program="oracle").stdout.splitlines())
                  if name not in WRONG.get(table, "")}
        sim, stack = simulate(prefer, table=table, counters=8)
        sim.reseed(seed)
        for name, value in oracle.items():
            stack.store(disable="all", enable=f"{name}@0")
            sim.advance(1)
            assert stack.get(name) == max(value, 0), name
            assert stack.get("event.engine") == {name: engine}
            assert "(from PAPI's table)" in stack.get("event.definition")[name]
        positive |= {name for name, value in oracle.items() if value > 0}
        if positive == set(oracle):
            break
    assert len(oracle) >= 16 and len(positive) >= len(oracle) - 1


def test_each_cpu_counts_its_own_events(simulate, prefer, engine):
    sim, stack = simulate(prefer)
    stack.store(enable="papi_tot_ins, papi.percpu.L1_DCM@1,3,LST_INS@2")
    assert stack.get("percpu.TOT_INS") == per_cpu(sim, INS, 0)
    sim.advance(2)
    assert stack.get("percpu.TOT_INS") == per_cpu(sim, INS, 2)
    assert stack.get("percpu.L1_DCM") == per_cpu(sim, SKX["L1_DCM"], 2, [1, 3])
    assert stack.get("LST_INS") == 2 * (sim.rate(SKX["LD_INS"], 2) + sim.rate(SKX["SR_INS"], 2))
    assert stack.get("TOT_CYC") is None and stack.get("percpu.TOT_CYC") == {}
    assert stack.get("control.enable") == "TOT_INS L1_DCM@1,3 LST_INS@2"
    assert stack.get("control.status") == "running: TOT_INS L1_DCM@1,3 LST_INS@2"
    assert stack.get("event.cpus") == {"TOT_INS": 4, "L1_DCM": 2, "LST_INS": 1}
    assert stack.get("event.time_running") == stack.get("event.time_enabled") == {
        "TOT_INS": 8 * SECOND, "L1_DCM": 4 * SECOND, "LST_INS": 2 * SECOND}
    assert set(stack.get("event.engine").values()) == {engine}
    assert stack.get("event.definition")["LST_INS"] == (
        "skx::mem_inst_retired:all_loads + skx::mem_inst_retired:all_stores (from PAPI's table)")
    assert sim.mapped == 0


def test_a_fetch_reads_each_cpu_asked_for_once(simulate, prefer):
    sim, stack = simulate(prefer + "enable = TOT_INS TOT_CYC LST_INS")

    def reads(action, *arguments):
        before = sim.reads
        action(*arguments)
        return [now - then for now, then in zip(sim.reads, before)]

    assert reads(stack.fetch, "TOT_INS", "percpu.LST_INS", "event.time_enabled") == [1, 1, 1, 1]
    assert reads(stack.tool, "pmval", "-r", "-s1", "-i", "cpu2", "papi.percpu.TOT_CYC") == [0, 0, 1, 0]
    assert reads(stack.tool, "pminfo", "-f", "papi.control", "papi.available") == [0, 0, 0, 0]
    stack.store(enable="page-faults")
    assert reads(stack.fetch, "TOT_INS", "native.total") == [1, 1, 1, 1]


@pytest.mark.parametrize("domain", ["all", "user", "kernel"])
def test_domains_modifiers_and_guests(simulate, prefer, engine, domain):
    sim, stack = simulate(f"{prefer}domain = {domain}", counters=6)
    name = "skx::inst_retired:any_p"
    stack.store(enable=f"TOT_INS {name}:u {name}:k {name}:mg=1 {name}:mg=1:mh=1 {name}:mg=0")
    sim.advance(1)
    host = sim.rate(INS, domain=domain)
    assert stack.get("TOT_INS") == host
    assert stack.get("native.total") == {
        name: host, f"{name}:u": sim.rate(INS, domain="user"), f"{name}:k": sim.rate(INS, domain="kernel"),
        f"{name}:mg=1": 10 * host, f"{name}:mg=1:mh=1": 11 * host}
    assert set(stack.get("event.engine").values()) == {engine}


def test_names_of_natives(simulate):
    sim, stack = simulate()
    stack.store(enable="MEM_LOAD_RETIRED:L1_MISS skx::mem_load_retired.l1_miss:c=0 r08D1 "
                       "mem_load_retired:l1_miss:c=2:i r1234")
    sim.advance(1)
    assert stack.get("native.total") == {
        "skx::mem_load_retired:l1_miss": sim.rate((RAW, 0x8D1)),
        "skx::mem_load_retired:l1_miss:i=1:c=2": sim.rate((RAW, 0x28008D1)),
        "perf_raw::r1234": sim.rate((RAW, 0x1234))}
    assert "the nearest is L1_MISS" in stack.refused(enable="mem_load_retired:l1_mis")
    assert "needs a unit mask" in stack.refused(enable="mem_load_retired")
    assert "the nearest is MEM_LOAD_RETIRED" in stack.refused(enable="skx::mem_lod_retired:l1_miss")
    assert "another processor" in stack.refused(enable="hsw::inst_retired")


def test_labels(simulate):
    _, stack = simulate("enable = TOT_INS page-faults")
    shown = stack.tool("pminfo", "-l", "papi.percpu.TOT_INS", "papi.native", "papi.event.cpus").stdout
    labels = {name: set(text.split(",")) for name, text in re.findall(r'or "(.*?)"\] labels {(.*)}', shown)}
    cpu3 = {'"cpu":3', '"core":4', '"socket":1', '"numa_node":2'}
    assert cpu3 < labels["cpu3"]
    assert cpu3 | {'"event":"perf::page-faults"'} < labels["perf::page-faults::cpu3"]
    assert '"event":"TOT_INS"' in labels["TOT_INS"]


def test_the_selection_reads_back_in_a_form_that_can_be_stored(simulate):
    _, stack = simulate(cpus=8)
    stack.store(enable="TOT_INS", disable="TOT_INS@1")
    assert stack.get("control.enable") == "TOT_INS@0,2-7"
    _, stack = simulate(cpus=256)
    for cpu in range(0, 256, 2):
        stack.store(enable=f"TOT_INS@{cpu}")
    selection = stack.get("control.enable")
    stack.store(disable="all", enable=selection)
    assert stack.get("control.enable") == selection and stack.get("event.cpus") == {"TOT_INS": 128}


def test_256_natives_and_no_more(simulate):
    sim, stack = simulate(cpus=2)
    stack.store(enable=" ".join(raw_events(256)) + " TOT_INS")
    assert "page-faults: the limit is 256 native events" in stack.refused(enable="page-faults")
    sim.advance(52)
    assert stack.get("native.total") == pytest.approx(
        {name: 52 * sim.rate(event) for name, event in raw_events(256).items()}, rel=1e-9)


def test_cpus_outside_the_config_are_never_touched(simulate, prefer):
    sim, stack = simulate(prefer + "cpus = 1-2\nenable = TOT_INS")
    assert "CPU 3 lies outside papi.conf's cpus = 1-2" in stack.refused(enable="TOT_CYC@2-3")
    stack.store(enable="all page-faults")
    sim.advance(1)
    stack.tool("pminfo", "-fT", "papi")
    assert list(stack.get("percpu.TOT_INS")) == ["cpu1", "cpu2"]
    assert [sim.opens[0], sim.opens[3], sim.reads[0], sim.reads[3]] == [0, 0, 0, 0]


def test_a_pause(simulate, prefer):
    sim, stack = simulate(prefer + "enable = TOT_INS")
    sim.advance(1)
    stack.store(pause=60)
    assert sim.descriptors == [0] * 4
    sim.advance(20)
    stack.store(enable="page-faults")
    assert sim.descriptors == [0] * 4 and stack.get("TOT_INS") is None
    assert stack.get("control.pause") == 40 and stack.get("control.status").startswith("paused for 40 s")
    assert stack.get("event.cpus") == {"TOT_INS": 0, "perf::page-faults": 0}
    assert stack.get("event.time_enabled")["TOT_INS"] == 4 * SECOND
    sim.advance(40)
    assert stack.get("control.pause") == 0 and stack.get("control.state") == 1
    sim.advance(1)
    assert stack.get("TOT_INS") == 2 * sim.rate(INS)
    assert stack.get("native.total") == {"perf::page-faults": sim.rate(FAULTS)}
    stack.store(pause=60)
    stack.store(pause=0)
    assert stack.get("event.cpus")["TOT_INS"] == 4


def test_a_reset_leaves_the_times_and_other_events_alone(simulate, prefer):
    sim, stack = simulate(prefer + "enable = TOT_INS TOT_CYC")
    sim.advance(3)
    stack.store(reset="TOT_INS@1")
    sim.advance(1)
    assert stack.get("TOT_INS") == 4 * sim.rate(INS) - 3 * sim.rate(INS, 1)
    assert stack.get("TOT_CYC") == 4 * sim.rate(SKX["TOT_CYC"])
    assert stack.get("event.time_running")["TOT_INS"] == 16 * SECOND


def test_engine_papi_refuses_what_a_set_cannot_count(simulate):
    _, stack = simulate("engine = papi")
    error = stack.refused(enable=" ".join(SKX))
    assert "needs 6 counters" in error and "use engine = auto" in error
    _, stack = simulate("engine = papi", counters=0, table=None)
    assert "engine = papi, but an event set needs hardware counters" in stack.refused(enable="faults")
