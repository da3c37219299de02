"""An event in several pairs of braces. The right values are the simulated machine's rates and its true counts."""
import pytest

from harness.metrics import record_seconds
from harness.report import report
from harness.sim import CYCLES, INSTRUCTIONS, RAW, raw_events

SIX = "{r1000,r1001,cycles,instructions} {r1002,r1003,cycles,instructions} {r1004,r1005,cycles,instructions}"
ZEN4 = {"table": "amd64_fam19h_zen4", "counters": 6, "cpus": 2}
OF_CYCLES = "perf::cpu-cycles"


def groups_of(stack):
    members = {}
    for event, group in stack.get("event.group").items():
        members.setdefault(group, set()).add(event)
    return sorted(members.values(), key=sorted)


def test_groups_that_share_events_are_multiplexed_and_no_total_counts_twice(simulate, scratch):
    sim, stack = simulate(f"enable = {SIX}", **ZEN4)
    assert stack.get("control.enable").count("{") == 3
    assert [len(group) for group in groups_of(stack)] == [4, 4, 4]
    sim.advance(100)
    totals = stack.get("native.total")
    for name, event in {**raw_events(6), OF_CYCLES: CYCLES, f"{OF_CYCLES}~2": CYCLES, f"{OF_CYCLES}~3": CYCLES}.items():
        assert totals[name] == pytest.approx(100 * sim.rate(event), rel=0.001), name
    (row,) = report("-a", record_seconds(sim, stack, scratch()))["rows"].values()
    assert [row["counts"][key] for key in (OF_CYCLES, "perf::instructions")] == pytest.approx(
        [100 * sim.rate(CYCLES), 100 * sim.rate(INSTRUCTIONS)], rel=0.001)
    assert not any("~" in event for event in row["counts"])


def test_a_ratio_within_a_group_uses_that_groups_cycles(simulate, scratch):
    """The load comes in bursts, so that each group's estimate of the cycles is off in its own way."""
    sim, stack = simulate(f"enable = {SIX}", **ZEN4)
    sim.set_load(-1, level=0.01, busy=0.05, burst=0.004)
    archives = record_seconds(sim, stack, scratch(), 1)
    cycles = [count for name, count in stack.get("native.total").items() if name.startswith(OF_CYCLES)]
    assert max(cycles) > 1.02 * min(cycles)
    (row,) = report("-a", archives, *(f"--metric=per{n}=r100{n} / cycles" for n in range(6)))["rows"].values()
    assert [row["figures"][f"per{n}"] for n in range(6)] == pytest.approx(
        [sim.rate((RAW, 0x1000 + n)) / sim.rate(CYCLES) for n in range(6)], rel=1e-4)


def test_groups_read_back_are_saved_and_go_one_by_one(simulate):
    sim, stack = simulate()
    stack.store(enable="cs {TOT_INS,TOT_CYC} {BR_MSP, TOT_CYC} {TOT_CYC,TOT_INS}", disable="BR_MSP@3")
    selection, groups = stack.get("control.enable"), groups_of(stack)
    assert groups == [{"BR_MSP", "TOT_CYC~2"}, {"TOT_CYC", "TOT_INS"}]
    stack.store(disable="all", enable=selection)
    stack.restart()
    assert (stack.get("control.enable"), groups_of(stack)) == (selection, groups)
    stack.store(disable="{TOT_INS,TOT_CYC}")
    sim.advance(1)
    assert groups_of(stack) == [{"BR_MSP", "TOT_CYC"}] and stack.get("TOT_INS") is None and stack.get("TOT_CYC") > 0


def test_a_reset_clears_an_event_in_all_its_groups(simulate):
    sim, stack = simulate("enable = {r1001,TOT_CYC} {r1002,TOT_CYC}")
    sim.advance(1)
    stack.store(reset="TOT_CYC")
    totals = stack.get("native.total")
    assert stack.get("TOT_CYC") == totals["TOT_CYC~2"] == 0 and totals["perf_raw::r1002"] > 0
