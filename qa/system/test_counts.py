"""The real agent under the real pmcd, counting the real kernel's software events."""
import math
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import BUILD, parse_pminfo, run, wait_for

N, NOISE = 200_000, 1000
FAULTS = "perf::page-faults"
CPUS = sorted(os.sched_getaffinity(0))
HERE, THERE = CPUS[-1], CPUS[0]

pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def all_faults():
    return int(re.search(r"^pgfault (\d+)", Path("/proc/vmstat").read_text(), re.M)[1])


class Work:
    """The test's own page faults, and by the kernel's accounting those of everybody else."""

    def __init__(self):
        self.explained = all_faults()

    def begin(self, cpu, pages):
        self.explained += pages
        return subprocess.Popen([BUILD / "workload", "faults", str(cpu), str(pages)])

    def touch(self, cpu, pages=N):
        assert self.begin(cpu, pages).wait() == 0

    def about(self, count):
        """At least `count`, and at most that with all the machine's other faults."""
        others = all_faults() - self.explained + NOISE
        return pytest.approx(count + others / 2, abs=others / 2)


@pytest.fixture
def work():
    return Work()


def faults(stack, cpu, event=FAULTS):
    return stack.get("native.percpu").get(f"{event}::cpu{cpu}")


def test_pinned_faults_are_read_on_their_cpu_by_pcp_tools(start, work):
    stack = start()
    stack.tool("pmstore", "papi.control.enable", "page-faults")
    work.touch(HERE)
    seen = parse_pminfo(stack.tool("pminfo", "-f", "papi.native").stdout)
    per_cpu = seen["papi.native.percpu"]
    assert per_cpu[f"{FAULTS}::cpu{HERE}"] == work.about(N)
    assert per_cpu[f"{FAULTS}::cpu{THERE}"] == work.about(0)
    assert seen["papi.native.total"] == {FAULTS: sum(per_cpu.values())}
    raw = stack.tool("pmval", "-r", "-s", 1, "-w", 20, "-i", f"{FAULTS}::cpu{HERE}", "papi.native.percpu")
    assert int(raw.stdout.split()[-1]) == work.about(N)


@pytest.mark.parametrize("before", ["", "cs"], ids=["at-once", "joining"])
def test_every_kernel_event_of_one_group_counts(start, work, before):
    stack = start()
    stack.store(enable=before)
    stack.store(enable="group:kernel task-clock")
    work.touch(HERE)
    time.sleep(0.2)
    totals, enabled = stack.fetch("native.total", "event.time_enabled")
    ids = stack.instances("native.total")
    assert totals[ids["perf::minor-faults"]] == work.about(N)
    assert totals[ids["perf::context-switches"]] > 0
    for clock in ("perf::cpu-clock", "perf::task-clock"):
        assert totals[ids[clock]] == pytest.approx(min(enabled.values()), rel=0.05)


def test_a_papi_event_set_counts_presets_and_kernel_events_on_the_real_kernel(start, work):
    """The preloaded library opens a kernel event in the preset's place, so no PMU is needed."""
    stack = start(env={"LD_PRELOAD": BUILD / "remap.so"})
    if "Engine: papi" not in " ".join(stack.tool(
            BUILD / "pmdapapi", "--check", env={"LD_PRELOAD": BUILD / "remap.so"}).stdout.split()):
        pytest.skip("libpapi does not know this CPU, or perf_event_paranoid has switched it off")
    stack.store(enable="page-faults")
    work.touch(HERE)
    stack.store(enable="TOT_INS")
    work.touch(HERE)
    assert stack.get("event.engine") == {FAULTS: "papi", "TOT_INS": "papi"}
    assert faults(stack, HERE) == work.about(2 * N) and faults(stack, THERE) == work.about(0)


def test_disabling_and_enabling_goes_on_from_the_old_value(start, work):
    stack = start()
    stack.store(enable="page-faults")
    work.touch(HERE)
    stack.store(disable="page-faults")
    assert stack.get("native.total") == stack.get("native.percpu") == {}
    work.touch(HERE)
    stack.store(enable="faults")
    work.touch(HERE)
    assert faults(stack, HERE) == work.about(2 * N)


def test_a_deselected_cpu_stays_in_the_total_until_it_is_reset(start, work):
    stack = start()
    stack.store(enable="page-faults")
    work.touch(HERE)
    work.touch(THERE, 2 * N)
    stack.store(disable=f"page-faults@{HERE}")
    assert faults(stack, HERE) is None
    assert stack.get("native.total")[FAULTS] == work.about(3 * N)
    stack.store(reset=f"page-faults@{HERE}")
    assert stack.get("native.total")[FAULTS] == work.about(2 * N)
    stack.tool("pmstore", "papi.control.reset", "")
    work.touch(THERE)
    assert stack.get("native.total")[FAULTS] == work.about(N)


def test_changing_other_events_under_load_keeps_the_count(start, work):
    stack = start("engine = perf")  # a PAPI event set is closed while it is rebuilt
    os.sched_setaffinity(stack.pid, {THERE})  # so that the load runs on while the agent works
    stack.store(enable="page-faults")
    last = changes = loads = 0
    while changes < 200:
        with work.begin(HERE, 5 * N) as load:
            while load.poll() is None and changes < 200:
                stack.store(**{"disable" if changes % 2 else "enable": "cs cpu-clock"})
                changes += 1
                assert (now := faults(stack, HERE)) >= last
                last = now
        loads += 1
    assert faults(stack, HERE) == work.about(loads * 5 * N)


def test_the_domain_and_its_overrides(start, work):
    stack = start()
    stack.store(enable="page-faults page-faults:u", domain="kernel")
    work.touch(HERE)
    assert faults(stack, HERE) == work.about(0)
    assert faults(stack, HERE, FAULTS + ":u") == work.about(N)
    stack.store(domain="user")
    work.touch(HERE)
    assert faults(stack, HERE) == work.about(N)


def test_a_pause_closes_every_counter_and_ends_by_itself(start, work):
    stack = start()
    idle = stack.descriptors
    stack.store(enable="page-faults")
    work.touch(HERE)
    stack.tool("pmstore", "papi.control.pause", 600)
    assert stack.descriptors == idle
    assert stack.get("native.total") == {} and stack.get("control.state") == 2
    work.touch(HERE)
    stack.store(pause=1)
    wait_for(lambda: stack.descriptors > idle, "the pause to end with no client asking")
    assert faults(stack, HERE) == work.about(N)


def traced(stack, action):
    """The names of the system calls that the agent makes during the action."""
    log = stack.dir / "strace"
    tracer = stack.serve("strace", "-o", log, "-p", stack.pid)
    wait_for(lambda: log.exists() and log.read_text(), "strace")
    action()
    wait_for(lambda: re.search(r"poll\([^\n]*$", log.read_text()), "the agent to wait again")
    tracer.terminate()
    tracer.wait()
    return re.findall(r"^(\w+)\(", log.read_text(), re.M)[1:]


@pytest.mark.parametrize("metrics, each, each_second", [
    (("native.total", "native.percpu", "event.time_running", "TOT_INS"), os.cpu_count(), 0),
    (("control.state", "control.status", "available.presets", "event.cpus"), 0, os.cpu_count()),
    (("available.diagnosis",), 1, os.cpu_count()),
], ids=["counters", "state", "diagnosis"])
def test_system_calls_of_a_fetch(start, metrics, each, each_second):
    """Four are pmcd's. The state reads a CPU once a second, and the diagnosis looks at papi.conf."""
    stack = start(sanitized=False)
    stack.store(enable="group:kernel")
    for _ in range(100):  # until the heap has its size
        stack.fetch(*metrics)
    began = time.monotonic()
    calls = traced(stack, lambda: [stack.fetch(*metrics) for _ in range(50)])
    if "clock_gettime" in run("strace", "-e", "clock_gettime", "date").stderr:  # a clock such as the HPET
        calls = [name for name in calls if name != "clock_gettime"]
    seconds = math.ceil(time.monotonic() - began)
    assert 0 <= len(calls) - 50 * (4 + each) <= seconds * each_second, calls[:20]


def test_allocations_of_a_fetch(start, scratch):
    """One for each metric, and a few in libpcp for the request, however many values there are."""
    tally = scratch() / "allocations"
    tally.write_bytes(bytes(8))
    stack = start("enable = group:kernel", sanitized=False,
                  env={"LD_PRELOAD": BUILD / "allocations.so", "ALLOCATIONS": tally})

    def allocations():
        stack.fetch("native.percpu")
        before = int.from_bytes(tally.read_bytes(), sys.byteorder)
        for _ in range(100):
            stack.fetch("native.percpu")
        return round((int.from_bytes(tally.read_bytes(), sys.byteorder) - before) / 100)

    assert 1 <= allocations() <= 7


def test_nothing_wakes_the_agent_while_nobody_fetches(start):
    stack = start("enable = group:kernel", sanitized=False)
    wait_for(lambda: stack.status("State").startswith("S"), "the agent to sleep")
    before = stack.status("voluntary_ctxt_switches")
    time.sleep(1.5)
    assert stack.status("voluntary_ctxt_switches") == before


def test_availability_agrees_with_sysfs(start):
    stack = start()
    devices = Path("/sys/bus/event_source/devices")
    has_pmu = (devices / "cpu").exists() or any(devices.glob("*/cpus"))
    assert (stack.get("available.num_counters") > 0) == has_pmu
    assert ("TOT_INS" in stack.get("available.presets")) == has_pmu
    assert ("no hardware counters" in stack.get("available.diagnosis")) != has_pmu
