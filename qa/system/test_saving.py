"""Saving the state file while the disk stalls, or while pmcd gives up on the agent."""
import os
import signal

import pytest

from harness import BUILD, ENV, wait_for
from harness.stack import is_gone

FAULTS, SWITCHES, MIGRATIONS = "perf::page-faults", "perf::context-switches", "perf::cpu-migrations"


@pytest.fixture
def disk(scratch):
    """Touch `fsync` or `rename` in this directory, and that call waits until it is removed."""
    directory = scratch()
    directory.chmod(0o777)
    return directory


@pytest.fixture
def stack(start, disk, monkeypatch):
    """Its pmcd starts no new agent until it is told to."""
    monkeypatch.setitem(ENV, "PMCD_RESTART_AGENTS", "0")
    stack = start(env={"LD_PRELOAD": str(BUILD / "stall.so"), "STALL_DIR": str(disk)})
    stack.store(enable="cs")
    yield stack
    for gate in disk.iterdir():
        gate.unlink()


def set_timeout(stack, seconds):
    stack.tool("pmstore", "-h", stack.host, "pmcd.control.timeout", seconds)


def files(stack):
    return sorted(path.name for path in stack.state_path.parent.iterdir())


def test_a_stalled_disk_does_not_get_the_agent_dropped(stack, disk):
    pid = stack.pid
    (disk / "fsync").touch()
    stack.store(enable="faults")
    stack.store(enable="migrations")
    assert set(stack.get("native.total")) == {SWITCHES, FAULTS, MIGRATIONS} and stack.pid == pid
    assert "still being written" in stack.get("available.diagnosis")
    assert FAULTS not in stack.state_path.read_text()
    (disk / "fsync").unlink()
    wait_for(lambda: "still being written" not in stack.get("available.diagnosis"), "the disk")
    stack.restart()
    assert stack.get("control.enable") == f"{SWITCHES} {FAULTS} {MIGRATIONS}"
    assert files(stack) == ["papi.state"]


def test_a_store_that_timed_out_is_not_carried_out_later(stack):
    stack.launch_with({}, """sh -c 'exec "$@" -D appl0' -""")
    stack.restart()
    pid, saved = stack.pid, stack.state_path.read_text()
    stack.store(enable="")
    set_timeout(stack, 1)
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(lambda: stack.status("State").startswith("T"), "the agent to stop")
        assert stack.try_store(enable="faults") < 0
    finally:
        os.kill(pid, signal.SIGCONT)
    wait_for(lambda: is_gone(pid), "the agent to end")
    assert stack.state_path.read_text() == saved
    assert 'enable ""' in stack.log and 'enable "faults"' not in stack.log


def test_a_store_that_timed_out_while_it_was_saved_is_lost(stack, disk):
    pid, saved = stack.pid, stack.state_path.read_text()
    set_timeout(stack, 1)
    (disk / "fsync").touch()
    assert stack.try_store(enable="faults") < 0
    wait_for((disk / "stalled").exists, "the save")
    (disk / "fsync").unlink()
    wait_for(lambda: is_gone(pid), "the agent to end")
    assert stack.state_path.read_text() == saved and files(stack) == ["papi.state"]


def test_an_agent_that_was_dropped_cannot_replace_its_successors_file(stack, disk):
    pid = stack.pid
    (disk / "rename").touch()
    stack.store(enable="faults")
    wait_for((disk / "stalled").exists, "the save")
    os.kill(pid, signal.SIGSTOP)
    try:
        set_timeout(stack, 1)
        assert stack.try_store(enable="") < 0
        set_timeout(stack, 5)
        (disk / "rename").unlink()
        stack.revive()
        stack.store(enable="migrations")
    finally:
        os.kill(pid, signal.SIGCONT)
    wait_for(lambda: is_gone(pid), "the old agent to end")
    stack.restart()
    assert stack.get("control.enable") == f"{SWITCHES} {MIGRATIONS}"
