"""papi.conf on a simulated machine: limits that fail closed, and items that are skipped."""
import errno

import pytest

from harness import wait_for
from harness.sim import RAW, SKX, raw_events


@pytest.mark.parametrize("line", ["cpus = 0-6:2", "cpus = [0-3]", "cpus = 1-2;", "cpu = 1"])
def test_a_bad_limit_touches_no_cpu(simulate, line):
    sim, stack = simulate(f"enable = TOT_INS cs\n{line}\ncpus = 1\n")
    assert stack.get("control.state") == 3 and stack.get("TOT_INS") is None
    assert "line 2" in stack.get("available.diagnosis")
    assert "no CPU is touched" in stack.get("available.diagnosis")
    stack.get("available.presets"), stack.get("available.num_counters")
    assert "cpus" in stack.refused(enable="faults")
    assert sim.opens == [0] * 4


@pytest.mark.parametrize("spoil", [
    lambda path: path.write_bytes("cpus = 1\n".encode("utf-16")),
    lambda path: (path.unlink(), path.mkdir()),
    lambda path: (path.unlink(), path.symlink_to("nowhere")),
], ids=["utf-16", "directory", "dangling"])
def test_an_unreadable_config_touches_no_cpu_and_loses_nothing(simulate, spoil):
    sim, stack = simulate("cpus = 1\n")
    stack.store(enable="TOT_INS")
    stack.stop()
    opens = sim.opens
    spoil(stack.config_path)
    stack.start()
    assert stack.get("control.state") == 3 and sim.opens == opens
    stack.stop()
    stack.config_path.rename(stack.dir / "spoilt")
    stack.restart("cpus = 1\n")
    sim.advance(1)
    assert stack.get("percpu.TOT_INS") == {"cpu1": sim.rate(SKX["TOT_INS"], 1)}


@pytest.mark.parametrize("group", ["group:ipc", "all"])
def test_a_group_that_the_machine_lacks_is_named_but_is_no_fault(simulate, group):
    sim, stack = simulate(f"enable = {group} cs\n", counters=0, table=None)
    for _ in range(2):
        assert stack.get("control.state") == 1
        assert f"line 1: {group}: none of its events" in stack.get("available.diagnosis")
        assert sim.idle(3600) == 0
        stack.store(enable="faults")
        stack.restart()
    assert "none of its events" in stack.refused(enable=group)
    done = sim.run("--check", "-c", stack.config_path)
    assert f"line 1: {group}: none of its events" in done.stdout


def test_a_group_that_may_not_be_counted_is_a_fault(machine, start):
    sim = machine()
    sim.command("open_error", -1, errno.EACCES)
    stack = start("enable = group:ipc\n", env=sim.env)
    assert stack.get("control.state") == 3 and sim.idle(3600) == 0


@pytest.mark.parametrize("skipped, named", [
    ("TOT_INS", "group:ipc"), ("cycles", "cpu-cycles"), ("cycles@1", "perf::cpu-cycles"),
    ("group:ipc", "TOT_INS TOT_CYC"),
])
@pytest.mark.parametrize("control", ["enable", "disable"])
def test_a_skipped_item_is_settled_under_any_name(simulate, skipped, named, control):
    sim, stack = simulate(f"multiplex = 0\nenable = r1001 r1002 {skipped}\n", counters=2)
    stack.store(multiplex=1, enable="cs")
    stack.store(**{control: " ".join(f"{name}@0" for name in named.split())})
    assert stack.get("control.state") == 3 and f"{skipped}: " in stack.get("available.diagnosis")
    stack.store(**{control: named})
    assert stack.get("control.state") == 1 and "line 2" not in stack.get("available.diagnosis")
    selection = stack.get("control.enable")
    stack.restart()
    assert stack.get("control.enable") == selection


@pytest.mark.parametrize("item", ["TOT_INS", "group:ipc"])
def test_what_was_busy_at_the_start_is_retried_with_back_off(machine, start, item):
    sim = machine()
    sim.command("open_error", -1, errno.EBUSY)
    stack = start(f"enable = {item}\n", env=sim.env)
    assert stack.get("control.state") == 3 and "to itself" in stack.get("available.diagnosis")
    assert 60 < sim.idle(3600) < 160  # ten tries from 0.1 s on, then one a minute; two turns of the loop each
    assert stack.log.count("to itself") == 1
    sim.command("open_error", -1, 0)
    sim.idle(60)
    before = stack.get("TOT_INS")
    assert sim.idle(100) == 0
    assert stack.get("TOT_INS") - before == 100 * sim.rate(SKX["TOT_INS"])
    assert stack.get("control.state") == 1 and "line 1" not in stack.get("available.diagnosis")


def test_nothing_is_retried_during_a_pause(machine, start):
    sim = machine()
    sim.command("open_error", -1, errno.EBUSY)
    stack = start("enable = TOT_INS\n", env=sim.env)
    stack.store(pause=1000)
    sim.command("open_error", -1, 0)
    opens = sim.opens
    assert sim.idle(999) == 0 and stack.get("control.enable") == "" and sim.opens == opens
    sim.idle(2)
    assert stack.get("control.enable") == "TOT_INS"


def test_a_start_too_slow_for_pmcd_is_finished_afterwards(machine, start):
    sim, events = machine(cpus=16), [f"{event}@{i % 16}" for i, event in enumerate(raw_events(80))]
    sim.slow(open=0.1)
    stack = start(f"enable = {' '.join(events[:40])}\nenable = NO_SUCH {' '.join(events[40:])}\n", env=sim.env)
    wait_for(lambda: stack.get("control.enable").split() == events, "all the trials")
    assert "not been tried" not in stack.get("available.diagnosis")
    assert "line 2: NO_SUCH: unknown event" in stack.get("available.diagnosis")


def test_an_item_whose_pmu_comes_late_is_enabled(simulate):
    sim, stack = simulate("enable = power/energy-pkg/\n", processor="spr", table=None, shared=["msr"])
    assert stack.get("control.state") == 3 and sim.idle(600) == 0
    sim.shared.load("power")
    sim.advance(60)
    stack.get("control.state")  # a request is what wakes the agent
    assert "energy-pkg" in stack.get("control.enable")
    assert "line 1" not in stack.get("available.diagnosis")


def test_a_bundle_in_the_config_is_all_or_nothing(machine, start):
    sim = machine()
    sim.set_rate((RAW, 0x1003), -1)
    stack = start("enable = {r1001, r1002}:u@0-1 {r1003,r1004} {cs,NO_SUCH}\n", env=sim.env)
    assert stack.get("control.enable") == "{perf_raw::r1001:u,perf_raw::r1002:u}@0-1"
    assert "line 1: {r1003,r1004}: " in stack.get("available.diagnosis")
    stack.store(disable="{cs,NO_SUCH} {perf_raw::r1004,r1003}")
    assert stack.get("control.state") == 1


def test_members_that_are_enabled_apart_do_not_settle_a_skipped_bundle(simulate):
    sim, stack = simulate("multiplex = 0\nenable = r1001 {cycles,instructions}\n", counters=2)
    stack.store(multiplex=1, enable="cycles instructions")
    assert stack.get("control.state") == 3
    stack.store(enable="{instructions,cpu-cycles}")
    assert stack.get("control.state") == 1


@pytest.mark.parametrize("config, says", [
    ("enable = r1001 r1002 cs", "Counts will be:    exact"),
    ("enable = r1001 r1002 r1003", "estimated, as events will be multiplexed: the selection needs 3 counters"),
    ("enable = r1001 r1002@0 r1003@1", "Counts will be:    exact"),
    ("guests = 1\nmin_interval = 250", "guests = 1, min_interval = 250"),
    ("cgroups = Services\ncgroups = /a/*/\ncgroup_limit = 9\ncgroup_linger = 7",
     "Cgroups:           services /a/* (cgroup_limit = 9, cgroup_linger = 7)"),
])
def test_check_tells_what_the_config_gives(machine, config, says):
    sim = machine(counters=2)
    (sim.dir / "papi.conf").write_text(config)
    assert says in sim.run("--check", "-c", sim.dir / "papi.conf", check=False).stdout


@pytest.mark.parametrize("unclosed", ["{cs", "cpu/event=1"])
def test_an_unclosed_item_does_not_swallow_others_in_the_state_file(machine, start, unclosed):
    sim = machine()
    sim.command("open_error", -1, errno.EBUSY)
    stack = start(f"enable = {unclosed}\nenable = cpu/event=0x51/ {{cs,faults}} TOT_INS\n", env=sim.env)
    stack.store(domain="user")
    stack.stop()
    sim.command("open_error", -1, 0)
    stack.start()
    assert len(stack.get("control.enable").split()) == 3
    assert f"line 1: {unclosed}: " in stack.get("available.diagnosis")
