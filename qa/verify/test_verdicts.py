"""The verdicts of pmdapapi --verify, on simulated counters that give chosen counts for each run of a workload."""
import os

import pytest

from harness import BUILD, run
from harness.sim import BRANCHES, RAW, SKX
from harness.stack import sanitizer_options
from harness.verify import Report

LOADS = 32_000_000  # of the mixed loop

pytestmark = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="the workloads run on the real CPUs 0 and 1")


@pytest.fixture
def rig(machine):
    """The clock moves by 250 µs at each read and at no other time, so on CPU 0 a run counts 1000 times the base rate."""

    def make(counts, cpus=2, **options):
        sim = machine(cpus=cpus, **options)
        sim.slow(read=250e-6)
        for event, count in counts.items():
            sim.set_rate(event, count // 1000)
        return sim

    return make


def verify(sim, selection, config=""):
    sim.write("papi.conf", config)
    env = {**sim.env, **sanitizer_options(sim.dir)}
    return Report.of(run(BUILD / "asan/pmdapapi", "--verify", "-c", sim.dir / "papi.conf", selection, env=env, check=False))


@pytest.mark.parametrize("percent, verdict, status", [
    (100, "right", 0), (99, "right", 0), (103, "right", 0), (98, "wrong", 1), (104, "wrong", 1), (0, "counts nothing", 1)])
def test_bounds(rig, prefer, percent, verdict, status):
    count = LOADS * percent // 100
    report = verify(rig({SKX["LD_INS"]: count}), "LD_INS@0", prefer)
    assert report.rows == [("LD_INS", 0, "mixed", LOADS, "99-103%", count, verdict, "")] and report.status == status
    assert ("all_loads" in report.text.lower()) == (verdict != "right"), "the definition goes with a complaint"


def test_each_event_has_its_own_count(rig):
    sim = rig({SKX["LD_INS"]: LOADS, SKX["SR_INS"]: 24_000_000, BRANCHES: 36_000_000})
    report = verify(sim, "LD_INS@0 SR_INS@0 LST_INS@0 branches@0 RES_STL@0")
    assert [row.verdict for row in report.rows] == ["right"] * 4 + ["unchecked"] and report.status == 0
    sim.set_rate(SKX["SR_INS"], LOADS // 1000)
    assert verify(sim, "LD_INS@0 SR_INS@0").verdicts == {"LD_INS": "right", "SR_INS": "wrong"}


def test_every_workload_of_an_event_must_agree(rig):
    report = verify(rig({SKX["TOT_INS"]: 96_000_000}), "TOT_INS@0")
    assert [(row.workload, row.expected, row.verdict) for row in report.rows] == [("chain", 34_000_000, "wrong")]


def test_misses_are_wrong_where_nothing_misses(rig):
    report = verify(rig({SKX["BR_MSP"]: 1_000_000}), "BR_MSP@0")
    assert [(row.workload, row.expected, row.allowed) for row in report.rows] == [
        ("mixed", 0, "0-960000"), ("coin", 500_000, "70-150%")]
    assert verify(rig({SKX["L1_DCM"]: 33_000}), "L1_DCM@0").rows == [
        ("L1_DCM", 0, "cold-loads", 32768, "50-400%", 33_000, "right", "")]


def test_a_native_is_checked_as_the_preset_that_it_defines(rig):
    report = verify(rig({SKX["LD_INS"]: LOADS}), "r81d0@0 r81d0:k@0 r1234@0")
    assert [(row.verdict, row.remark[:11]) for row in report.rows] == [
        ("right", "(as LD_INS)"), ("unchecked", "no workload"), ("unchecked", "no workload")]


def test_each_cpu_that_is_named_and_none_outside_the_limit(rig):
    sim = rig({SKX["LD_INS"]: LOADS}, cpus=4, offline=[3])
    # An odd CPU of the simulated machine counts double.
    assert [(row.cpu, row.verdict) for row in verify(sim, "LD_INS@0-1").rows] == [(0, "right"), (1, "wrong")]
    report = verify(sim, "LD_INS@3")
    assert "online" in report.rows[0].remark and report.status == 3
    before = sim.opens
    assert [row.cpu for row in verify(sim, "LD_INS", "cpus = 1").rows] == [1]
    assert [now > then for now, then in zip(sim.opens, before)] == [False, True, False, False]


def test_each_kind_of_core(rig):
    report = verify(rig({BRANCHES: 36_000_000}, table=None, processor="adl", atoms=[1]), "branches")
    assert [row.cpu for row in report.rows] == [0, 1]
    assert "cpu_core: Intel" in report.facts["Processor"] and "cpu_atom: Intel" in report.facts["Processor"]


def test_counters_that_others_hold_give_no_verdict(rig, prefer):
    sim = rig({SKX["LD_INS"]: LOADS})
    sim.rival(0, 4)
    report = verify(sim, "LD_INS@0", prefer)
    assert report.verdicts == {"LD_INS": "unchecked"} and report.status == 3
    assert "counters" in report.rows[0].remark


def test_it_stops_in_time_and_says_what_is_left(rig):
    sim = rig({})
    sim.slow(read=0.25)
    report = verify(sim, "")
    assert report.rows[0].event == "TOT_INS" and "time ran out" in report.rows[-1].remark and report.status != 0
    assert sum(sim.reads) * 0.25 < 10


def test_the_pmu_is_set_up_only_a_few_times(rig):
    sim = rig({SKX["LD_INS"]: LOADS, SKX["SR_INS"]: 24_000_000, BRANCHES: 36_000_000, (RAW, 0xC4): 36_000_000})
    sim.slow(read=250e-6, reserve=0.1)
    verify(sim, "LD_INS@0")
    one = sim.reservations
    verify(sim, "LD_INS@0 SR_INS@0 LST_INS@0 branches@0 BR_INS@0")
    assert 0 < sim.reservations - one <= one


@pytest.mark.parametrize("per_second, verdict", [(10**6, "wrong"), (10**11, "unchecked")])
def test_memory_traffic_is_the_whole_machines(rig, per_second, verdict):
    """The simulated traffic goes on whether or not a workload runs, so much of it is noise."""
    sim = rig({}, cpus=4, sockets=2, table=None, processor="spr", shared=["uncore"])
    for name, code, unit in list(sim.shared.flows):
        sim.shared.set_flow(name, code, unit, per_second // 64)
    report = verify(sim, "group:bandwidth")
    assert [(row.event, row.cpu, row.verdict) for row in report.rows] == [
        ("memory.read_bytes", "all", verdict), ("memory.write_bytes", "all", verdict)]
    if verdict == "wrong":
        assert all(row.expected == 128 << 20 and row.counted > 0 for row in report.rows)
    else:
        assert all("keeps the machine busy" in row.remark for row in report.rows)


def test_the_default_on_a_recent_server_beside_the_watchdog(rig):
    report = verify(rig({}, table=None, processor="zen4", counters="own", watchdog=True, shared=["msr", "power"]), "")
    assert {"TOT_INS", "FP_OPS", "L2_TCM", "TLB_DM", "topdown.retiring", "clock.actual", "perf::page-faults"} < {*report.verdicts}
    assert "unchecked" not in report.verdicts.values() and "energy" not in report.text
    assert "NMI watchdog" in report.facts["Also counting"]
