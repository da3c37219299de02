"""Tracepoints on the real kernel. The right values come from workloads that make a known number of calls."""
import os
import sys
from pathlib import Path

import pytest

from cgroups.watcher import CPU
from harness import BUILD, run

RARE, SWITCH = "syscalls:sys_enter_getpgid", "sched:sched_switch"
EVENTS = Path("/sys/kernel/tracing/events")


def calls(count):
    return "taskset", "-c", CPU, sys.executable, "-S", "-c", f"import os\nfor _ in range({count}): os.getpgid(0)"


@pytest.fixture(autouse=True)
def tracing():
    if not (EVENTS / RARE.replace(":", "/")).exists():
        pytest.skip("tracefs is not mounted, or has no system calls")


def test_system_calls_are_counted_exactly_by_cpu_and_cgroup(watch, tree):
    tree.make("a", "b")
    agent = watch("*", "domain = user", events="page-faults")
    agent.store(enable=RARE)
    tree.run("a", *calls(12_345))
    tree.run("b", *calls(1000))
    assert agent.counts(RARE) == {"a": 12_345, "b": 1000}
    assert agent.get("native.percpu")[f"{RARE}::cpu{CPU}"] == pytest.approx(13_345 + 10, abs=10)
    enabled, running = agent.fetch("event.time_enabled", "event.time_running")
    assert enabled == running


def test_the_name_is_saved_and_not_the_id(watch, tree):
    tree.make("a")
    agent = watch("*")
    agent.store(enable=RARE.upper())
    saved = agent.state_path.read_text()
    assert RARE in saved and "config=" not in saved
    agent.restart()
    tree.run("a", *calls(77))
    assert agent.counts(RARE) == {"a": 77}


def test_a_switch_is_charged_to_the_cgroup_that_leaves_the_cpu(watch, tree):
    """The sleeper leaves for the idle task, which is in no watched cgroup. It also comes back as often, but once less than it ends."""
    tree.make("sleeper")
    agent = watch("*", events=f"{SWITCH} cs")
    tree.run("sleeper", BUILD / "workload", "bursts", CPU, 300)
    assert agent.counts(SWITCH)["sleeper"] == pytest.approx(agent.counts("perf::context-switches")["sleeper"], abs=2)
    assert agent.counts(SWITCH)["sleeper"] >= 300


def test_a_task_that_never_leaves_has_no_switch(watch, tree):
    """The process is on its CPU when it enters the cgroup. Its only switch is its end, which a charge at arrival would lack."""
    tree.make("a")
    agent = watch("*", events=SWITCH)
    tree.run(".", "chrt", "-f", 1, BUILD / "workload", "moves", CPU, 1, tree.top / "a")
    assert 1 <= agent.counts(SWITCH)["a"] <= 3


def test_what_is_refused(start):
    stack = start()
    many = [f"syscalls:{name}" for name in sorted(os.listdir(EVENTS / "syscalls")) if name.startswith("sys_exit")][:33]
    for item, cause in {"sched:sched_swich": SWITCH, f"{SWITCH}:u": "no modifier", "ftrace:function": "unknown", "sched:*": "",
                        "tracepoint/config=1/": "", " ".join(many): "the limit is 32"}.items():
        assert cause in stack.refused(enable=item), item
    assert not stack.instances("native.total")


def test_the_list_has_them():
    assert SWITCH in run(BUILD / "pmdapapi", "--list").stdout
