"""What a change of the selection costs the events that stay, when opens and reads take time."""
import errno
import random
from collections import Counter

import pytest

from harness.sim import FAULTS, SECOND, SKX, SOFTWARE, SWITCHES

MILLISECOND = SECOND // 1000
NO_PMU = {"table": None, "counters": 0}


def milliseconds_of(sim, stack, *stores):
    """How long the stores take at a millisecond for each open and each read."""
    calls = sum(sim.opens + sim.reads)
    for cost in ("open_cost", "read_cost"):
        sim.command(cost, MILLISECOND)
    for store in stores:
        stack.store(**store)
    for cost in ("open_cost", "read_cost"):
        sim.command(cost, 0)
    return sum(sim.opens + sim.reads) - calls


def milliseconds_of_refusal(sim, stack, selection):
    """How long a store takes to fail on the last CPU and be undone, at a millisecond for each read."""
    sim.command("open_error", sim.cpus - 1, errno.EBUSY)
    sim.command("read_cost", MILLISECOND)
    reads = sum(sim.reads)
    assert f"cpu{sim.cpus - 1} cannot open" in stack.refused(enable=selection)
    sim.command("read_cost", 0)
    return sum(sim.reads) - reads


@pytest.mark.parametrize("config, options", [("", NO_PMU), ("engine = perf", {}), ("", {"paranoid": 3})],
                         ids=["no-pmu", "perf", "debian-default"])
def test_kernel_events_alone_lose_nothing(simulate, config, options):
    sim, stack = simulate(f"{config}\nenable = cs page-faults", **options)
    stack.get("available.presets")  # its trials follow no CPU, and would not show in sim.opens
    descriptors = sim.descriptors
    elapsed = milliseconds_of(sim, stack, {"enable": "migrations cpu-clock"}, {"disable": "cs cpu-clock"},
                              {"disable": "migrations"}, {"enable": "cs"})
    assert elapsed >= 40
    assert stack.get("native.total")["perf::page-faults"] == elapsed * sim.rate(FAULTS) // 1000
    assert stack.get("event.time_running")["perf::page-faults"] == sim.cpus * elapsed * MILLISECOND
    assert sim.descriptors == descriptors


def test_kernel_events_keep_their_own_counts_in_whatever_order_they_come_and_go(simulate):
    events = {f"perf::{name}": (SOFTWARE, number) for number, name in enumerate(
        "cpu-clock task-clock page-faults context-switches cpu-migrations minor-faults major-faults".split())}
    sim, stack = simulate(cpus=1, **NO_PMU)
    chance, counts = random.Random(1), Counter()
    for _ in range(300):
        wanted = chance.sample(sorted(events), chance.randint(1, len(events)))
        domain = chance.choice(["all"] * 5 + ["user"])
        stack.store(disable="all", enable=" ".join(wanted), domain=domain)
        sim.advance(1)
        counts.update({name: sim.rate(events[name], domain=domain) for name in wanted})
        if chance.random() < 0.5:
            assert stack.get("native.total") == {name: counts[name] for name in wanted}
        assert sim.descriptors == [1 + len(wanted)]


@pytest.mark.parametrize("deaf", [0, 1], ids=["usual-kernel", "kernel-that-schedules-no-newcomer"])
def test_a_clock_that_is_added_counts_at_once(simulate, deaf):
    sim, stack = simulate("enable = page-faults", cpus=1, **NO_PMU)
    sim.command("deaf", 0, deaf)
    milliseconds_of(sim, stack, {"enable": "cpu-clock"})
    stack.store(reset="")
    sim.advance(1)
    assert stack.get("native.total") == {"perf::page-faults": sim.rate(FAULTS),
                                         "perf::cpu-clock": sim.rate((SOFTWARE, 0))}


@pytest.mark.parametrize("failure", [("fail_reads", 0, 1), ("offline", 0, 1)], ids=lambda words: words[0])
def test_kernel_events_are_opened_afresh_if_their_group_has_failed(simulate, failure):
    sim, stack = simulate("enable = page-faults", cpus=1, **NO_PMU)
    sim.advance(1)
    sim.command(*failure)
    sim.command("offline", 0, 0)
    stack.store(enable="cs")
    sim.advance(2)
    assert stack.get("native.total") == {"perf::page-faults": 3 * sim.rate(FAULTS),
                                         "perf::context-switches": 2 * sim.rate(SWITCHES)}
    stack.store(disable="all")
    assert sim.descriptors == [0]


def test_a_store_that_one_cpu_refuses_costs_the_others_nothing(simulate):
    sim, stack = simulate("enable = page-faults@0-2", **NO_PMU)
    elapsed = milliseconds_of_refusal(sim, stack, "cs")
    assert elapsed > 0
    assert stack.get("native.total") == {
        "perf::page-faults": elapsed * sum(sim.rate(FAULTS, cpu) for cpu in range(3)) // 1000}


def test_undoing_a_store_closes_hardware_no_longer_on_a_larger_machine(simulate, prefer):
    def missed(cpus):
        sim, stack = simulate(prefer + f"enable = TOT_INS@0-{cpus - 2}", cpus=cpus)
        elapsed = milliseconds_of_refusal(sim, stack, "TOT_CYC")
        return elapsed - stack.get("percpu.TOT_INS")["cpu0"] * 1000 // sim.rate(SKX["TOT_INS"], 0)

    assert missed(4) == missed(16) <= 10


def test_the_time_that_hardware_is_closed_is_left_out_of_count_and_times_alike(simulate, prefer):
    sim, stack = simulate(prefer + "enable = TOT_INS", cpus=1)
    sim.advance(1)
    opens = sum(sim.opens)
    sim.command("open_cost", MILLISECOND)
    stack.store(enable="TOT_CYC")
    sim.advance(1)
    enabled = stack.get("event.time_enabled")["TOT_INS"]
    assert 2 * SECOND <= enabled <= 2 * SECOND + (sum(sim.opens) - opens - 2) * MILLISECOND
    assert stack.get("TOT_INS") == enabled * sim.rate(SKX["TOT_INS"]) // SECOND
