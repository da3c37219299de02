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
    (disk / "rename").touch()
    stack.store(enable="faults")
    stack.store(enable="migrations")
    assert set(stack.get("native.total")) == {SWITCHES, FAULTS, MIGRATIONS} and stack.pid == pid
    assert "still being written" in stack.get("available.diagnosis")
    assert FAULTS not in stack.state_path.read_text()
    (disk / "rename").unlink()
    wait_for(lambda: "still being written" not in stack.get("available.diagnosis"), "the disk")
    stack.restart()
    assert stack.get("control.enable") == f"{SWITCHES} {FAULTS} {MIGRATIONS}"
    assert files(stack) == ["papi.state"]


def test_stores_outlive_a_restart_while_fsync_is_still_running(stack, disk):
    set_timeout(stack, 2)
    (disk / "fsync").touch()
    stack.store(enable="faults")
    stack.store(disable="all")
    assert (disk / "stalled").exists()
    stack.kill()
    (disk / "fsync").unlink()
    stack.restart()
    assert stack.get("control.enable") == "" and stack.get("control.state") == 0
    wait_for(lambda: files(stack) == ["papi.state"], "the new agent to sync the file")


@pytest.mark.parametrize("left_on_disk", [lambda text: "", lambda text: "\0" * len(text)], ids=["empty", "zeros"])
def test_a_crash_of_the_machine_before_fsync_ends_leaves_the_last_synced_store(stack, disk, left_on_disk):
    wait_for(lambda: files(stack) == ["papi.state"], "the first save")
    (disk / "fsync").touch()
    stack.store(enable="faults")
    stack.store(enable="migrations")
    stack.kill()
    stack.state_path.write_text(left_on_disk(stack.state_path.read_text()))
    (disk / "fsync").unlink()
    stack.restart()
    assert stack.get("control.enable") == SWITCHES and files(stack) == ["papi.state"]
    assert "the version before that applies" in stack.log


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


def test_a_store_whose_save_is_unfinished_is_saved_after_pmcd_has_ended(stack, disk):
    (disk / "rename").touch()
    stack.store(disable="all")
    stack.pmcd.kill()
    stack.pmcd.wait()
    (disk / "rename").unlink()
    stack.restart()
    assert stack.get("control.enable") == ""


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
