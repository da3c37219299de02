"""Energy: right through the drivers' wraps and backward steps, and read neither too often nor too seldom."""
import pytest

from harness.units import DRAM, JOULE, PACKAGE

SERVER = {"table": None, "cpus": 8, "sockets": 2, "shared": True}
NATIVE = "power/energy-pkg/"
DAY = 86400


def by_socket(sim, seconds, domain=PACKAGE):
    return {f"socket{n}": seconds * sim.shared.watts(domain, n) for n in sim.shared.sockets}


@pytest.mark.parametrize("processor, options", [
    ("hsx", {}), ("clx", {"dies": 2}), ("spr", {}), ("gnr", {}), ("adl", {"sockets": 1}), ("zen2", {}),
    ("zen4", {"dies": 2}), ("zen4", {"dies": 2, "kernel": "6.10"})], ids=str)
def test_joules_of_each_socket(simulate, processor, options):
    sim, stack = simulate(f"enable = group:energy {NATIVE}", processor=processor, **SERVER | options)
    sim.advance(7)
    assert stack.get("persocket.energy.package") == by_socket(sim, 7)
    assert stack.get("energy.package") == stack.get("native.total")[NATIVE] / JOULE == 7 * sim.shared.watts()
    assert stack.get("persocket.energy.dram") == ({} if "zen" in processor else by_socket(sim, 7, DRAM))
    assert stack.get("control.state") == 1


def test_fractions_of_a_joule_add_up(simulate):
    sim, stack = simulate("enable = group:energy", processor="skx", **SERVER)
    sim.shared.set_watts(0.75)
    for _ in range(40):
        sim.advance(0.5)
        joules = stack.get("persocket.energy.package")
    assert joules == {"socket0": 15, "socket1": 15}


@pytest.mark.parametrize("config", ["", "min_interval = 60000"], ids=["plain", "min_interval"])
@pytest.mark.parametrize("item", ["group:energy", NATIVE])
def test_a_hot_socket_that_nobody_watches_is_read_every_ten_seconds(simulate, item, config):
    """Left to its own timer, the driver would step back at 500 W."""
    sim, stack = simulate(f"{config}\nenable = {item}", processor="zen4", **SERVER)
    sim.shared.set_watts(500)
    assert 100 <= sim.idle(1000) <= 120
    joules = stack.get("native.total")[NATIVE] / JOULE if item == NATIVE else stack.get("energy.package")
    assert joules == pytest.approx(1_000_000, abs=10_000 if config else 0)


@pytest.mark.parametrize("item", ["group:energy", NATIVE])
def test_the_wraps_of_tpmi_lose_nothing(simulate, item):
    sim, stack = simulate(f"enable = {item}", processor="gnr", **SERVER)
    sim.shared.set_watts(300)
    for seconds in range(100, 2001, 100):
        sim.idle(100)
        joules = stack.get("native.total")[NATIVE] / JOULE if item == NATIVE else stack.get("energy.package")
        assert joules == 600 * seconds


@pytest.mark.parametrize("seconds", [70, 140, 1000])
def test_a_step_back_while_the_agent_was_stopped_makes_no_spike_and_no_flat_line(simulate, seconds):
    sim, stack = simulate("enable = group:energy", processor="zen4", **SERVER)
    sim.shared.set_watts(500)
    sim.advance(1)
    first = stack.get("energy.package")
    sim.advance(seconds)
    second = stack.get("energy.package")
    assert first <= second <= first + seconds * 1000
    sim.advance(1)
    assert stack.get("energy.package") == second + 1000


def test_a_dead_member_that_reads_0_is_not_taken_for_a_wrap(simulate):
    sim, stack = simulate("enable = group:energy", processor="skx", **SERVER)
    sim.advance(8000)
    stack.get("energy.dram")
    sim.advance(1)
    for online in (False, True):
        for cpu in (4, 5, 6, 7):
            sim.plug(cpu, online, announce=False)
    sim.announce(4, False)
    assert stack.get("persocket.energy.dram") == by_socket(sim, 8001, DRAM)


def test_the_kernels_count_wraps_and_the_joules_go_on(simulate):
    sim, stack = simulate("enable = group:energy", processor="skx", **SERVER)
    for days in range(50, 601, 50):
        sim.advance(50 * DAY)
        assert stack.get("persocket.energy.package") == by_socket(sim, days * DAY)
    assert stack.get("persocket.energy.package")["socket0"] > 2**32


@pytest.mark.parametrize("item, metric", [("group:energy", "persocket.energy.package"), (NATIVE, "native.persocket")])
def test_no_client_gets_readings_less_than_100_ms_apart(simulate, item, metric):
    sim, stack = simulate(f"enable = {item}", processor="skx", **SERVER)
    before, seen = sim.shared.reads("power"), set()
    for _ in range(500):
        sim.advance(0.002)
        values, *_ = stack.fetch(metric, "event.time_running", "control.state", "native.total", "energy.dram")
        seen.add(tuple(values.values()))
    assert sim.shared.reads("power") - before == 2 * 10 and len(seen - {()}) in (10, 11)


def test_energy_counts_only_when_it_is_named_and_nothing_else_wakes_the_agent(simulate):
    sim, stack = simulate("enable = all group:bandwidth group:clock", processor="skx", **SERVER)
    stack.tool("pminfo", "-fT", "papi")
    assert sim.idle(DAY) == 0 and sim.shared.descriptors("power") == sim.shared.reads("power") == 0
    stack.store(enable="group:energy")
    assert sim.idle(100) >= 10
    stack.store(disable="group:energy")
    sim.idle(10)
    assert sim.idle(DAY) == 0
