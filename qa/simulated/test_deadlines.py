"""A kernel that is slow to open counters. The fixture fails any test that keeps pmcd waiting 5 s."""
import errno

import pytest

from harness import wait_for
from harness.sim import ALL, SECOND, SKX, raw_events


def presets_of(simulate):
    return simulate()[1].get("available.presets")


@pytest.mark.parametrize("action", [{"fetch": "available.presets"}, {"enable": "all"}], ids=["fetch", "store"])
def test_a_batch_of_trials_sets_the_pmu_up_once(simulate, action):
    sim, stack = simulate()
    sim.slow(reserve=0.1)
    before = sim.reservations
    if "fetch" in action:
        assert stack.get(action["fetch"]) == presets_of(simulate)
        assert sim.descriptors == [0] * 4
    else:
        stack.store(**action)
    assert sim.reservations - before == 1


def test_the_presets_have_no_value_until_slow_trials_are_done(simulate):
    sim, stack = simulate()
    sim.slow(open=0.1)
    assert stack.get("available.presets") is None
    assert wait_for(lambda: stack.get("available.presets"), "the trials") == presets_of(simulate)
    assert sim.longest_stall < 2.5


def test_every_preset_is_enabled_at_100_ms_an_open(simulate):
    sim, stack = simulate(cpus=2)
    sim.slow(open=0.1)
    assert "try again in a few seconds" in stack.refused(enable="all")
    wait_for(lambda: stack.try_store(enable="all") == 0, "the trials")
    wait_for(lambda: stack.get("control.state") == 1, "the CPUs", 120)
    assert stack.get("control.enable") == presets_of(simulate) and sim.longest_stall < 4
    sim.advance(100)
    stack.store(reset="")
    sim.advance(100)
    assert stack.get("TOT_INS") == pytest.approx(100 * sim.rate(SKX["TOT_INS"]), rel=1e-3)


def test_an_event_set_that_would_take_too_long_gives_way_to_the_perf_engine(simulate):
    sim, stack = simulate(counters=8, cpus=1)
    sim.slow(open=0.1)
    stack.store(enable=" ".join(SKX))
    assert set(stack.get("event.engine").values()) == {"perf"}


def test_a_slow_change_withholds_only_the_totals_that_it_is_still_opening(simulate):
    sim, stack = simulate("enable = TOT_INS@0-3", cpus=256, stack={"sanitized": False})
    sim.slow(open=0.1, really=True)
    stack.store(enable="TOT_CYC@4-255")
    instructions, cycles, state = stack.fetch("TOT_INS", "TOT_CYC", "control.state")
    assert instructions[-1] > 0 and (cycles, state) == ({}, {-1: 3})


def test_a_total_has_no_value_while_some_cpus_still_count_in_the_old_domain(simulate):
    sim, stack = simulate("engine = perf\nenable = TOT_INS", cpus=256, stack={"sanitized": False})
    sim.slow(open=0.1, really=True)
    stack.store(domain="user")
    total, each = stack.fetch("TOT_INS", "percpu.TOT_INS")
    assert total == {} and 0 in each and 255 not in each


def test_a_reset_does_not_wait_for_every_evicted_cpu_to_be_opened_again(simulate):
    sim, stack = simulate("engine = perf\nenable = TOT_INS TOT_CYC", cpus=32)
    sim.advance(100)
    sim.slow(open=0.1)
    sim.rival(ALL, 3)
    stack.store(reset="")
    sim.idle(100)
    assert sim.longest_stall < 4 and stack.get("control.state") == 1


@pytest.mark.parametrize("held, state", [(4, 3), (1, 1)], ids=["all-counters", "one-counter"])
def test_many_starving_groups_are_not_all_tried_in_one_go(simulate, held, state):
    sim, stack = simulate("enable = " + " ".join(raw_events(56)), cpus=1)
    sim.rival(0, held)
    sim.advance(10)
    sim.slow(open=0.1)
    assert stack.get("control.state") == 3
    sim.idle(200)
    assert sim.longest_stall < 2.5 and stack.get("control.state") == state


def test_a_store_that_fails_late_is_undone_after_its_answer(simulate):
    sim, stack = simulate("engine = perf\nenable = " + " ".join(raw_events(11)), counters=12, cpus=2)
    sim.slow(open=0.095)
    sim.command("start_error", 1, errno.EBUSY)
    assert "cpu1 cannot open" in stack.refused(enable="r1")
    sim.command("start_error", 1, 0)
    sim.idle(100)
    assert sim.longest_stall < 4 and set(stack.get("event.cpus").values()) == {2}


def test_a_store_allows_for_the_work_that_it_had_to_wait_for(simulate):
    sim, stack = simulate("engine = perf\nenable = " + " ".join(raw_events(11)), counters=12)
    stack.store(pause=10, disable="")  # so that the next store looks nothing up first
    sim.idle(1)
    sim.slow(open=0.095)
    sim.advance(9)
    stack.store(disable="r1000")
    sim.idle(100)
    assert sim.longest_stall < 4.5 and stack.get("control.state") == 1


def test_trials_that_fail_slowly_come_to_an_end(simulate):
    sim, stack = simulate()
    sim.slow(open=0.1)
    sim.command("open_error", ALL, errno.EBUSY)
    assert stack.get("available.presets") is None
    sim.idle(60)
    assert sim.idle(60) == 0


def test_energy_is_read_in_time_while_other_slots_are_slow_to_open(simulate):
    sim, stack = simulate("engine = perf\nenable = group:energy", table=None, processor="zen4", cpus=64, sockets=1,
                          shared=["power"], stack={"sanitized": False})
    sim.shared.set_watts(500)
    stack.store(enable=" ".join(f"r{code:x}@0" for code in range(1, 13)))
    sim.slow(open=0.1)
    stack.store(enable=" ".join(f"r{code:x}" for code in range(1, 13)))
    sim.idle(300)
    seconds = stack.get("event.time_enabled")["energy.package"] / SECOND
    assert seconds > 300 and stack.get("energy.package") == pytest.approx(500 * seconds, abs=100)


def test_many_braces_are_checked_within_pmcds_time(simulate):
    sim, stack = simulate(cpus=1)
    names = list(raw_events(60))
    stack.store(enable=" ".join(names), pause=60)
    sim.slow(open=0.1)
    stack.store(enable=" ".join(f"{{{one},{other}}}" for one, other in zip(names[::2], names[1::2])))
    assert stack.get("control.enable").count("{") == 30 and sim.longest_stall < 4
