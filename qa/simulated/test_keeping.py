"""What the agent keeps over stores and restarts, and the limits on that."""
import errno
import random
import re

import pytest

from harness import wait_for
from harness.sim import raw_events

IDS_MAX = 16384


def write_state(stack, lines):
    """Seals a state file with FNV-1a, as the agent does."""
    body, checksum = "".join(f"{line}\n" for line in lines), 0xCBF29CE484222325
    for byte in body.encode():
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    stack.state_path.write_text(f"{body}checksum {checksum:016x}\n")


def state_lines(stack):
    return stack.state_path.read_text().splitlines()[:-1]


def test_a_pause_that_has_ended_does_not_return_with_the_clock_behind(simulate, machine):
    sim, stack = simulate("enable = TOT_INS")
    stack.store(pause=100)
    sim.idle(101)
    assert stack.get("control.state") == 1
    stack.launch_with(machine().env)
    stack.restart()
    assert stack.get("control.pause") == 0 and stack.get("control.state") == 1


def test_nor_does_one_that_ended_while_the_agent_was_down(simulate, machine):
    sim, stack = simulate("enable = TOT_INS")
    stack.store(pause=100)
    stack.stop()
    sim.advance(101)
    stack.start()
    stack.launch_with(machine().env)
    stack.restart()
    assert stack.get("control.pause") == 0 and stack.get("control.state") == 1


def test_a_clock_that_is_behind_does_not_lengthen_a_pause(simulate, machine):
    sim, stack = simulate("enable = TOT_INS")
    sim.advance(5000)
    stack.store(pause=100)
    stack.launch_with(machine().env)
    stack.restart()
    assert stack.get("control.pause") == 100


def test_with_all_ids_used_natives_that_have_one_still_count(simulate):
    sim, stack = simulate()
    stack.store(enable="r1000")
    stack.stop()
    lines = state_lines(stack)
    taken = int(lines[-1].split()[1])
    ids = [number for number in range(IDS_MAX) if number != taken][:IDS_MAX - 1]
    write_state(stack, lines + [f"native {number} perf_raw::r{0x2000 + number:x}" for number in ids])
    stack.start()
    assert stack.get("control.enable") == "perf_raw::r1000" and stack.get("control.state") == 1
    stack.store(enable=f"r{0x2000 + ids[7]:x}")
    assert sorted(stack.instances("native.total").values()) == sorted([taken, ids[7]])
    assert "too many different native events" in stack.refused(enable="r1001")


def test_a_store_that_fails_on_a_cpu_leaves_no_trace_of_its_natives(simulate):
    sim, stack = simulate("enable = TOT_INS@0-2")
    sim.command("open_error", 3, errno.EBUSY)
    assert "cpu3 cannot open" in stack.refused(enable="r1234 r00c0:u")
    sim.command("open_error", 3, 0)
    stack.store(enable="inst_retired:any_p:u")
    assert list(stack.instances("native.total")) == ["skx::inst_retired:any_p:u"]
    assert [line.split()[2] for line in state_lines(stack) if line.startswith("native")] == [
        "skx::inst_retired:any_p:u"]


def test_nor_does_a_name_that_was_only_looked_up(simulate):
    sim, stack = simulate()
    stack.store(disable="r00c0:u")
    stack.refused(enable="r00c0:u NO_SUCH")
    stack.store(enable="inst_retired:any_p:u")
    assert list(stack.instances("native.total")) == ["skx::inst_retired:any_p:u"]


@pytest.mark.parametrize("control, value, before", [("guests", 1, 0), ("domain", "user", "all")])
def test_a_setting_that_fails_on_a_cpu_is_undone(simulate, control, value, before):
    sim, stack = simulate("enable = TOT_INS")
    sim.command("open_error", 3, errno.EBUSY)
    assert f"{control} {value}: cpu3 cannot open" in stack.refused(**{control: value})
    assert stack.get(f"control.{control}") == before


def test_a_native_that_is_enabled_by_a_retry_has_its_id_saved(machine, start):
    sim = machine()
    sim.command("open_error", -1, errno.EBUSY)
    stack = start("enable = r1234\n", env=sim.env)
    sim.command("open_error", -1, 0)
    sim.idle(1)
    assert f"native {stack.instances('native.total')['perf_raw::r1234']} perf_raw::r1234" in state_lines(stack)


def test_the_totals_of_disabled_natives_are_bounded_by_a_refusal(simulate):
    sim, stack = simulate("engine = perf", cpus=256, counters=16, stack={"sanitized": False})
    batches = [" ".join(f"r{0x1000 + 16 * batch + i:x}" for i in range(16)) for batch in range(250)]
    empty, done = stack.heap_kb, 0
    while stack.try_store(enable=batches[done]) == 0:
        sim.advance(1)
        stack.store(disable=batches[done])
        done += 1
    assert "their limit of 32 MB" in stack.get("control.error")
    assert done > 100 and stack.heap_kb - empty < 100_000
    stack.store(enable="TOT_INS")
    stack.store(reset=batches[0])
    stack.store(enable=batches[done])
    sim.advance(1)
    stack.store(disable=batches[done])
    assert "their limit of 32 MB" in stack.refused(enable=batches[0])


def test_a_read_back_can_always_be_stored_again(simulate):
    sim, stack = simulate(cpus=256, offline=range(2, 256))
    odd, events = ",".join(map(str, range(1, 256, 2))), list(raw_events(150))
    runs = re.findall(r"(?:\d+,){0,40}\d+", odd)
    stack.store(enable=" ".join(events))
    for event in events:
        if stack.try_store(disable=" ".join(f"{event}@{run}" for run in runs)):
            break
    assert "no more than 65000 can be stored again" in stack.get("control.error")
    selection = stack.get("control.enable")
    assert 64000 < len(selection) <= 65000
    assert "stored again" in stack.refused(enable=" ".join(f"{name}@{run}" for name in ("cs", "faults", "migrations") for run in runs))
    stack.store(disable="all", enable=selection)
    assert stack.get("control.enable") == selection


def test_a_longer_selection_in_a_file_is_taken_whole_and_can_be_shortened(simulate):
    runs = re.findall(r"(?:\d+,){0,40}\d+", ",".join(map(str, range(0, 256, 2))))
    config = "".join(f"enable = {event}@{run}\n" for event in raw_events(140) for run in runs)
    sim, stack = simulate(config, cpus=256, offline=range(2, 256))
    stack.store(disable="r1000")
    assert len(stack.get("control.enable")) > 65000 and len(stack.instances("native.total")) == 139


def test_a_bundle_that_cannot_be_on_the_counters_at_once_is_refused(simulate):
    sim, stack = simulate("enable = {r1001,r1002,r1003} {r1004,r1005} {r1006,r1007,r1008,r1009,r100a}")
    assert stack.get("control.enable").count("r10") == 5 and stack.get("control.state") == 3
    assert "counters" in stack.refused(enable="{r1001,r1002,r1003,r1004,r1005}")


def test_codes_from_perfs_tables_are_not_counted_on_another_processor(simulate, machine):
    sim, stack = simulate("enable = cs", processor="zen3", table=None)
    stack.store(enable="cpu/name=ex_ret_instr,event=0xc0/")
    selection = stack.get("control.enable")
    stack.restart()
    assert stack.get("control.enable") == selection and "name=ex_ret_instr" in selection
    stack.launch_with(machine(processor="zen5", table=None).env)
    stack.restart()
    assert stack.get("control.enable") == "perf::context-switches" and stack.get("control.state") == 3
    assert "event codes of another processor" in stack.get("available.diagnosis")


def test_portable_events_read_back_as_their_groups(simulate, machine):
    sim, stack = simulate(processor="spr", table=None, counters="own", shared=True)
    stack.store(enable="papi.topdown.retiring group:energy cs", disable="group:topdown@1")
    selection, events = stack.get("control.enable"), stack.get("event.cpus")
    assert selection == "group:topdown@0,2-3 group:energy perf::context-switches"
    stack.restart()
    assert (stack.get("control.enable"), stack.get("event.cpus")) == (selection, events)
    assert stack.get("control.state") == 1
    # Only in papi.conf is a group that the machine lacks no fault.
    stack.launch_with(machine(processor="spr", table=None, counters="own").env)
    stack.restart()
    assert stack.get("control.state") == 3
    assert "the stored selection: group:energy: none" in stack.get("available.diagnosis")


def test_any_selection_reads_back_as_one_that_gives_the_same(simulate):
    sim, stack = simulate(processor="spr", table=None, counters=8, shared=True)
    chance = random.Random(1)
    singles = ["TOT_INS", "BR_MSP", "cs", "faults:u", "r1001", "cpu/event=0xd1,umask=0x20/k"]

    def item():
        name = chance.choice([*singles, "group:clock", *["{" + ",".join(chance.sample(singles, 2)) + "}"] * 5])
        return name + chance.choice(["", "@0", "@1-2", "@0,3"])

    def counted():
        return [stack.instances(name) for name in ("native.percpu", "event.cpus")], stack.get("event.cpus")

    for _ in range(60):
        stack.store(enable=item(), disable=item())
        selection, before = stack.get("control.enable"), counted()
        stack.store(disable="all", enable=selection)
        assert counted() == before, selection
        assert members(stack.get("control.enable")) == members(selection)


def members(selection):
    """Without the order of the items, or of the events in braces."""
    return sorted(sorted(re.split("[{},]", item)) for item in selection.split())
