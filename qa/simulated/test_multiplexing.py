"""More events than counters."""
import random

import pytest

from harness.sim import ALL, FAULTS, RAW, SECOND, SKX, YEAR, raw_events

INS = SKX["TOT_INS"]
# On Skylake, BR_PRC is conditional branches less those that were mispredicted.
CONDITIONAL, MISPREDICTED = (RAW, 0x1C4), (RAW, 0x1C5)


def one_second_on_cpu0(machine, rate=None):
    reference = machine(counters=8)
    if rate:
        reference.set_rate(INS, rate)
    rows = map(str.split, reference.run(program="oracle").stdout.splitlines())
    return {name: int(value) for name, value in rows if int(value) > 0}


@pytest.mark.parametrize("cpus, years", [(4, 0), (256, 10)])
def test_30_presets_on_4_counters(machine, simulate, cpus, years):
    # 1250 gives 5 GHz on the even CPUs, and twice that on the odd ones.
    rates = one_second_on_cpu0(machine, 1250)
    names = ["TOT_INS"] + [name for name in rates if name != "TOT_INS"][:29]
    sim, stack = simulate(cpus=cpus)
    sim.set_rate(INS, 1250)
    stack.store(enable=" ".join(names))
    assert len(names) == 30 and set(stack.get("event.engine").values()) == {"perf"}
    for _ in range(years):
        sim.advance(YEAR)
        stack.get("TOT_INS")
    sim.advance(1)
    metrics = names + [f"percpu.{name}" for name in names]
    last = stack.fetch(*metrics)
    if years:
        whole = (years * YEAR + 1) * sim.rate(INS)
        assert whole > 2**64 and last[0][-1] == pytest.approx(whole % 2**64, rel=1e-9)
    for _ in range(5):
        sim.advance(1)
        now = stack.fetch(*metrics)
        for i, name in enumerate(names):
            assert (now[i][-1] - last[i][-1]) % 2**64 == pytest.approx(rates[name] * cpus * 1.5, rel=0.02)
            assert now[30 + i][0] - last[30 + i][0] == pytest.approx(rates[name], rel=0.02)
        last = now
    enabled, running = stack.get("event.time_enabled"), stack.get("event.time_running")
    assert set(enabled.values()) == {cpus * (years * YEAR + 6) * SECOND % 2**64}
    # Full groups each have the PMU to themselves, so one read's worth of groups share the time.
    before = sim.reads[0]
    stack.get("percpu.TOT_INS")
    share = cpus * (years * YEAR + 6) * SECOND / (sim.reads[0] - before)
    assert running["TOT_INS"] == pytest.approx(share % 2**64, rel=0.02)


def test_shares_and_kernel_events(simulate):
    sim, stack = simulate()
    stack.store(enable=" ".join(raw_events(12)) + " page-faults")
    last = {}
    for step in range(300):
        sim.advance(0.001 * (1 + step % 5))
        now = stack.get("native.total")
        assert all(now[name] >= value for name, value in last.items())
        last = now
    enabled, running = stack.get("event.time_enabled"), stack.get("event.time_running")
    assert {name: running[name] / enabled[name] for name in enabled} == pytest.approx(
        {**dict.fromkeys(raw_events(12), 1 / 3), "perf::page-faults": 1})
    assert last["perf::page-faults"] == sim.rate(FAULTS) * 9 // 10


def test_a_shared_native_is_opened_once(simulate):
    sim, stack = simulate()
    stack.store(enable="LD_INS TOT_INS SR_INS TOT_CYC L1_DCM LST_INS BR_MSP")
    assert sim.descriptors == [6] * 4
    sim.advance(1)
    assert stack.get("LST_INS") == stack.get("LD_INS") + stack.get("SR_INS") > 0


def test_no_value_anywhere_before_the_first_turn(simulate):
    sim, stack = simulate()
    stack.store(enable=" ".join(raw_events(8)))
    assert stack.get("native.total") == {}
    sim.advance(0.004)
    assert len(stack.get("native.total")) == 4
    sim.advance(0.004)
    # The second group's turn covers both ticks. The first has not run since its own.
    assert stack.get("native.total") == {
        name: sim.rate(event) * (4 if i < 4 else 8) // 1000
        for i, (name, event) in enumerate(raw_events(8).items())}


def test_a_difference_neither_falls_nor_drifts_upwards(simulate, prefer):
    sim, stack = simulate(prefer + "enable = BR_PRC@0")
    sim.set_rate(CONDITIONAL, 100)
    seen = []
    for mispredicted in (90, 130, 90, 100, 60, 120, 80):
        sim.set_rate(MISPREDICTED, mispredicted)
        sim.advance(1)
        seen.append(stack.get("BR_PRC") // (4 * 10**6))
    assert seen == [10, 10, 10, 10, 30, 30, 30]


def test_moving_between_the_engines_loses_nothing(simulate):
    sim, stack = simulate("enable = TOT_INS")
    for turn in range(1, 7):
        sim.advance(1)
        assert stack.get("event.engine")["TOT_INS"] == ("papi" if turn % 2 else "perf")
        stack.store(**{"enable" if turn % 2 else "disable": " ".join(raw_events(7))})
        assert stack.get("TOT_INS") == turn * sim.rate(INS)


def test_without_multiplexing_what_does_not_fit_is_refused(simulate, prefer):
    sim, stack = simulate(prefer + "multiplex = 0\nenable = TOT_INS LST_INS page-faults")
    opens = sim.descriptors
    error = stack.refused(enable="TOT_CYC L1_DCM BR_MSP")
    assert error.startswith("BR_MSP: the selection needs 6 counters at once on cpu0, which has 4")
    assert sim.descriptors == opens
    sim.command("hold", 3, 1)
    assert "on cpu3, which has 4, but something else holds some" in stack.refused(enable="TOT_CYC")
    stack.store(multiplex=1, enable="TOT_CYC L1_DCM")
    assert "needs 5 counters" in stack.refused(multiplex=0)
    assert stack.get("control.multiplex") == 1


def test_without_multiplexing_a_config_keeps_what_fits(simulate):
    _, stack = simulate("multiplex = 0\nenable = TOT_INS TOT_CYC L1_DCM\nenable = LST_INS BR_MSP")
    assert stack.get("control.enable") == "TOT_INS TOT_CYC L1_DCM BR_MSP"
    assert "line 3: LST_INS: the selection needs 5 counters" in stack.get("available.diagnosis")


def test_without_multiplexing_a_late_cpu_that_has_too_few_counters_blames_nobody_else(simulate):
    sim, stack = simulate("multiplex = 0\nenable = TOT_INS TOT_CYC LST_INS L1_DCM@3", offline=[3])
    sim.plug(3, True)
    assert stack.get("control.state") == 3
    assert "on CPU 3 counting has failed and is being retried: the selection needs more counters" in stack.get(
        "available.diagnosis")
    stack.store(multiplex=1)
    assert stack.get("control.state") == 1


def test_turning_multiplexing_off_ends_turns_that_another_user_caused(simulate):
    sim, stack = simulate()
    sim.rival(ALL, 1)
    stack.store(enable=" ".join(raw_events(4)))
    assert "but something else holds some" in stack.refused(multiplex=0)
    sim.rival(ALL, 0)
    stack.store(multiplex=0)
    sim.advance(1)
    assert stack.get("event.time_running") == stack.get("event.time_enabled")


@pytest.mark.parametrize("load", [{"level": 0.001}, {"level": 0.001, "busy": 0.3, "burst": 0.003}, {"level": 1}],
                         ids=["idle", "bursty", "busy"])
@pytest.mark.parametrize("shortest, longest", [(0.002, 0.004), (0.005, 0.015), (0.02, 0.2), (0.002, 1)])
def test_estimates_do_not_depend_on_how_often_anyone_fetches(simulate, load, shortest, longest):
    """A turn starts with the work of its interrupt, and each fetch makes work of its own."""
    sim, stack = simulate("enable = " + " ".join(raw_events(12)), cpus=1, stack={"sanitized": False})
    sim.set_load(0, **load)
    sim.set_bursts(0, turn=20e-6, read=20e-6)
    chance, time, ids = random.Random(1), 0, stack.instances("native.total")
    while time < 20:
        period = shortest * (longest / shortest) ** chance.random()
        sim.advance(period)
        time += period
        totals = stack.fetch("native.total")[0]
    assert totals == pytest.approx(
        {ids[name]: sim.true_count(event) for name, event in raw_events(12).items()}, rel=0.1)


@pytest.mark.parametrize("level", [0.001, 1], ids=["idle", "busy"])
def test_a_slow_clients_rates_stay_smooth_beside_a_fast_one(simulate, level):
    sim, stack = simulate("enable = " + " ".join(raw_events(12)), cpus=1, stack={"sanitized": False})
    sim.set_load(0, level)
    sim.set_bursts(0, turn=20e-6)
    chance, seen = random.Random(2), []
    for _ in range(11):
        for period in chance.sample(range(2, 19), 17) * 5 + [10] * 15:
            sim.advance(period / 1000)
            stack.fetch("native.total")
        seen.append((stack.get("native.total")["perf_raw::r1000"], sim.true_count((RAW, 0x1000))))
    for (before, true_before), (after, true_after) in zip(seen, seen[1:]):
        assert after - before == pytest.approx(true_after - true_before, rel=0.05)
