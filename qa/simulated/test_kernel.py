"""The simulated kernel itself, without the agent: each rule that other tests rest on."""
import pytest

from harness.processors import PROCESSORS
from harness.shared import APERF
from harness.sim import ARM, CYCLES, FAULTS, HARDWARE, INSTRUCTIONS, RAW, SECOND, SLOTS
from harness.units import DRAM, JOULE, PACKAGE

PLAIN = [(RAW, 0x1000 + 0xC4 + (n << 8)) for n in range(12)]
RETIRING = (RAW, 0x8000)


@pytest.mark.parametrize("processor, events, fits", [
    ("skx", [*PLAIN[:4], CYCLES, INSTRUCTIONS, (HARDWARE, 9)], True), ("skx", PLAIN[:5], False),
    ("skx", [(RAW, 0x300), (HARDWARE, 9)], False), ("skx", [*PLAIN[:4], (RAW, 0x100003C)], False),
    ("hsx", [(RAW, 0x148), (RAW, 0x8A3)], False), ("icx", PLAIN[:8], True),
    ("icx", [(RAW, 0x1D1 + (n << 8)) for n in range(5)], False),
    ("zen3", [(RAW, 0xFF03), *PLAIN[:4]], True), ("zen3", [(RAW, 0xFF03), *PLAIN[:5]], False),
    ("power9", [CYCLES, INSTRUCTIONS, *PLAIN[:4]], True), ("power9", [(RAW, 0x10002), (RAW, 0x10004)], False),
    ("spr", [SLOTS, RETIRING, *PLAIN[:8]], True), ("spr", [CYCLES, SLOTS, RETIRING], False)])
def test_which_groups_fit(kernel, processor, events, fits):
    _, calls = kernel(processor=processor, counters="own")
    assert (calls.group(events) != "EINVAL") == fits


def test_arm_leaves_a_stopped_leader_out_of_its_check(kernel):
    sim, calls = kernel(processor="n1", counters="own")
    group = calls.group([(ARM, 0x20 + n) for n in range(7)])
    sim.advance(1)
    assert calls.read(group)[:2] == (SECOND, 0)


@pytest.mark.parametrize("processor, general", [("skx", 4), ("zen3", 5)])
def test_the_watchdog_takes_the_fixed_counter_if_there_is_one(kernel, processor, general):
    _, calls = kernel(processor=processor, counters="own", watchdog=True)
    assert calls.read(calls.group(PLAIN[:general], flags="p"))
    assert not calls.read(calls.group([CYCLES], flags="p"))


def test_a_metric_needs_slots_and_fails_without(kernel):
    sim, calls = kernel(processor="spr")
    assert calls.open(RETIRING) == "EINVAL"
    slots = calls.open(SLOTS, flags="G")
    metric = calls.open(RETIRING, leader=slots, flags="G")
    sim.advance(1)
    assert calls.read(slots).counts == [4080 * 10**6, 1632 * 10**6]
    calls.do("close", slots)
    assert calls.read(metric) is None


def test_refused_exclusions(kernel):
    _, calls = kernel(processor="s390x", table=None)
    assert [calls.open((RAW, 1), flags=flag) for flag in "ukh"] == ["EOPNOTSUPP"] * 3
    assert calls.open((RAW, 1), flags="G") > 0 and calls.open(CYCLES, flags="kh") > 0


def test_rivals(kernel):
    sim, calls = kernel()
    pinned, flexible = calls.group(PLAIN[:2], flags="p"), calls.group(PLAIN[2:4])
    sim.rival(0, 2, groups=3)
    sim.advance(1.6)
    assert calls.read(flexible)[:2] == (1.6 * SECOND, 0.4 * SECOND)
    sim.rival(0, 3, ahead=False)
    sim.advance(1)
    assert calls.read(flexible).running == 0.4 * SECOND and calls.read(pinned).running == 2.6 * SECOND
    sim.rival(0, 3)
    assert calls.read(pinned) is None


def test_a_sliver_of_a_turn_is_busier_than_the_rest(kernel):
    sim, calls = kernel()
    sim.set_load(0, 0.01)
    sim.set_bursts(0, turn=20e-6)
    first, _ = (calls.group(PLAIN[n:n + 4], flags="G") for n in (0, 4))
    sim.advance(20e-6)
    assert calls.read(first).counts[0] == pytest.approx(sim.rate(PLAIN[0], 0) * 20e-6 * 1.01, abs=1)
    sim.advance(1 - 20e-6)
    assert calls.read(first).counts[0] == sim.rate(PLAIN[0], 0) * 0.015 / 2 == sim.true_count(PLAIN[0], 0) / 2


def test_the_true_count_is_what_a_pinned_counter_has(kernel):
    sim, calls = kernel()
    sim.set_load(0, 0, busy=0.25, burst=0.003)
    sim.set_bursts(0, read=0.001)
    group = calls.group([CYCLES], flags="pG")
    for _ in range(100):
        sim.advance(0.1)
        assert calls.read(group).counts == [sim.true_count(CYCLES, 0)]
    assert sim.true_count(CYCLES, 0) == pytest.approx(2.6 * sim.rate(CYCLES, 0), rel=0.1)


def test_a_mute_pmu_runs_and_counts_nothing(kernel):
    sim, calls = kernel()
    sim.mute()
    group = calls.group([CYCLES, FAULTS])
    sim.advance(1)
    assert calls.read(group) == (SECOND, SECOND, [0, sim.rate(FAULTS, 0)])


def test_only_the_first_core_event_reserves_the_pmu(kernel):
    sim, calls = kernel()
    sim.slow(reserve=0.1)
    calls.open(FAULTS)
    calls.do("close", calls.open(CYCLES))
    calls.open(CYCLES)
    calls.open(CYCLES, 1)
    assert (sim.reservations, sim.now) == (2, 0.2)


def test_the_intruder_takes_the_next_descriptor(kernel):
    sim, calls = kernel()
    first = calls.open(CYCLES)
    sim.intrude(1)
    assert calls.open(CYCLES) == first + 2
    calls.do("close", first + 1)
    assert sim.trespasses == 1
    sim.board.trespasses = 0


@pytest.mark.parametrize("processor", PROCESSORS)
def test_every_unit_of_every_processor_counts_its_own_flow(kernel, processor):
    sim, calls = kernel(processor=processor, table=None, cpus=8, sockets=2, dies=2, shared=True)
    flows = {(name, config) for name, config, _ in sim.shared.flows}
    opened = {(name, config): [calls.open((sim.shared.types[name], config), cpu) for cpu in sim.shared.cpumask(name)]
              for name, config in flows if name != "msr" or config == APERF}
    sim.advance(1)
    assert {flow: sum(calls.read(fd).counts[0] for fd in fds) for flow, fds in opened.items()} == {
        flow: sim.shared.rate(*flow) for flow in opened}
    assert bool(flows) == (sim.processor.is_x86 or processor == "grace")


def test_chiplets_that_are_listed_apart_share_the_energy_of_their_socket(kernel):
    sim, calls = kernel(processor="zen4", cpus=8, sockets=2, dies=2, shared=["power"], kernel="6.10")
    fds = [calls.open((sim.shared.types["power"], PACKAGE), cpu) for cpu in sim.shared.cpumask("power")]
    sim.advance(1)
    assert [calls.read(fd).counts[0] / JOULE for fd in fds] == [100, 100, 105, 105]


@pytest.mark.parametrize("processor, watts, seconds, joules", [
    ("zen4", 190, 1000, 190_000), ("zen4", 500, 60, 30_000), ("zen4", 500, 70, 35_000 - 65_536),
    ("gnr", 300, 800, 240_000), ("gnr", 300, 900, 270_000 - 262_144)])
def test_energy_steps_back_as_the_drivers_do(kernel, processor, watts, seconds, joules):
    sim, calls = kernel(processor=processor, shared=["power"])
    sim.shared.set_watts(watts)
    fd = calls.open((sim.shared.types["power"], PACKAGE))
    sim.advance(seconds)
    assert calls.read(fd).counts == [joules * JOULE % 2**64]


def test_tpmi_leaves_an_event_to_die_with_its_cpu(kernel):
    sim, calls = kernel(processor="gnr", shared=["power"])
    fd = calls.open((sim.shared.types["power"], DRAM))
    sim.advance(1)
    sim.plug(0, False)
    sim.advance(1)
    assert calls.read(fd) == (SECOND, SECOND, [20 * JOULE]) and sim.shared.cpumask("power") == [1, 2]
    sim.plug(0, True)
    assert sim.shared.cpumask("power") == [0, 2]
