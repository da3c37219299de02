"""group:topdown2. The right values are what perf 6.12 computes from the vendors' tables on the same counts."""
import pytest

from harness import reference
from harness.metrics import perf_values, record_seconds
from harness.perf_machines import MACHINES
from harness.pipeline import make_topdown_add_up
from harness.report import papi, report
from harness.sim import RAW

HALVES = "heavy_operations light_operations branch_mispredicts machine_clears fetch_latency fetch_bandwidth memory_bound core_bound".split()
ON_ZEN = ("retiring_{0}microcode retiring_{0}fastpath bad_speculation_{0}mispredicts bad_speculation_{0}pipeline_restarts "
          "frontend_bound_{1}latency frontend_bound_{1}bandwidth backend_bound_{1}memory backend_bound_{1}cpu")
# By code. The vendors' formulas hold only for counts that a core can have.
ZEN = {0x76: 1000, 0xC1: 1300, 0x7AA: 1470, 0x1000001A0: 710, 0x100001EA0: 2130, 0x1000000C2: 90, 0xC3: 23, 0x96: 7, 0x19F: 5,
       0x1060001A0: 61, 0x1080001A0: 47, 0x2D6: 400, 0xA2D6: 310}
# What Intel's manual gives as the events behind the top-down register: its four shares of level 1, then those of level 2.
RAPIDS = {0x01A4: 255, 0x02C2: 102, 0x019C: 51, 0x02A4: 77, 0x10AD: 0, 0x01C2: 9, 0x08A4: 20, 0x600019C: 5, 0x10A4: 40}
NO_PERF = {"PATH": "/nonexistent"}


def make(machine, model, counters):
    sim = machine(cpus=2, counters=counters, **MACHINES[model])
    sim.set_guests(0)
    for code, rate in ZEN.items() if model != "spr" else ((code, 4 * part) for code, part in RAPIDS.items()):
        sim.set_rate((RAW, code), rate)
    return sim


@pytest.mark.parametrize("model, names", [
    ("spr", [f"tma_{half}" for half in HALVES]), ("zen4", ON_ZEN.format("", "").split()), ("zen5", ON_ZEN.format("from_", "by_").split())],
    ids=["spr", "zen4", "zen5"])
def test_the_shares_are_the_vendors_and_need_no_perf(machine, start, scratch, model, names):
    sim = make(machine, model, "own")
    theirs = perf_values(make(machine, model, 31), names, reference.perf(scratch()))
    stack = start("enable = group:topdown2", env=sim.env | NO_PERF)
    assert stack.get("control.enable") == "group:topdown2"
    (row,) = report("-a", record_seconds(sim, stack, scratch()))["rows"].values()
    assert [100 * row["figures"][f"topdown.{half}"] for half in HALVES] == pytest.approx([theirs[name] for name in names], rel=0.001)


@pytest.mark.parametrize("model", ["emr", "gnr"])
def test_the_report_draws_a_tree(simulate, scratch, model):
    sim, stack = simulate("enable = group:topdown2", cpus=2, counters="own", **MACHINES[model])
    make_topdown_add_up(sim)
    sim.set_rate((RAW, 0x10A4), 400)
    lines = [" ".join(line.split()) for line in papi("-a", record_seconds(sim, stack, scratch())).stdout.splitlines()]
    at = next(number for number, line in enumerate(lines) if "back-end bound" in line)
    assert [line.split()[-4:] for line in lines[at + 1:at + 3]] == [["memory", "bound", "40.0", "%"], ["core", "bound", "8.0", "%"]], lines


def test_a_processor_without_formulas_is_told_what_to_try(simulate):
    _, stack = simulate(table="icx", counters="own")
    assert "try metric:TopdownL2" in stack.refused(enable="group:topdown2")
