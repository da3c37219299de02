"""Tracepoints on the real kernel. The right values come from workloads that make a known number of calls."""
import os
import sys

import pytest

from cgroups.watcher import CPU
from harness import BUILD, run

RARE, SWITCH = "syscalls:sys_enter_getpgid", "sched:sched_switch"
TRACEFS = "/sys/kernel/tracing"


def calls(count):
    return "taskset", "-c", CPU, sys.executable, "-S", "-c", f"import os\nfor _ in range({count}): os.getpgid(0)"


@pytest.fixture(scope="module", autouse=True)
def system_calls():
    """Their tracepoints' names. This machine need not have tracefs mounted."""
    listed = run("unshare", "-m", "sh", "-c", f"mount -t tracefs tracefs {TRACEFS}; ls {TRACEFS}/events/syscalls", check=False)
    if not listed.stdout:
        pytest.skip("this kernel has no tracepoints for system calls")
    return listed.stdout.split()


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


@pytest.mark.parametrize("is_enabled_first", [True, False])
def test_a_cgroup_gets_one_switch_for_each_time_that_it_had_a_cpu(watch, tree, is_enabled_first):
    """The kernel runs a tracepoint's counter and the agent's BPF program in the order in which they came."""
    tree.make("sleeper", "idle")
    agent = watch("*", events=f"cs {SWITCH * is_enabled_first}")
    agent.store(enable=SWITCH)
    sleeper = tree.spawn("sleeper", BUILD / "workload", "bursts", CPU, 300)
    usage = os.wait4(sleeper.pid, 0)[2]
    counts = agent.counts(SWITCH)
    # It sleeps 300 times in the cgroup. The kernel's figure also has its switches before it moved there.
    assert 295 <= counts["sleeper"] <= usage.ru_nvcsw + usage.ru_nivcsw + 2 and counts["idle"] == 0


@pytest.mark.parametrize("is_enabled_first, switches", [(True, 1), (False, 0)])
def test_which_side_of_a_switch_is_charged(watch, tree, is_enabled_first, switches):
    """A real-time process moves itself in, and ends there. So that cgroup sees a departure, and no arrival."""
    def switches_in(name):
        tree.make(name)
        tree.run(".", "chrt", "-f", 1, BUILD / "workload", "moves", CPU, 1, tree.top / name)
        return agent.counts(SWITCH)[name]

    agent = watch("*", events=f"cs {SWITCH * is_enabled_first}")
    agent.store(enable=SWITCH)
    assert min(switches_in(f"try{number}") for number in range(10)) == switches


def test_what_is_refused(start, system_calls):
    stack = start()
    many = [f"syscalls:{name}" for name in system_calls if name.startswith("sys_exit")][:33]
    for item, cause in {"sched:sched_swich": SWITCH, f"{SWITCH}:u": "no modifier", "ftrace:function": "unknown", "sched:*": "",
                        "tracepoint/config=1/": "", " ".join(many): "the limit is 32"}.items():
        assert cause in stack.refused(enable=item), item
    assert not stack.instances("native.total")


def test_the_list_has_them():
    assert SWITCH in run(BUILD / "pmdapapi", "--list").stdout
