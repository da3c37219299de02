"""make bench: pmdapapi beside pmdaperfevent in one run, as the tables of docs/performance.md.

Rounds are interleaved. A figure is the median of its rounds, with half the interquartile range.
"""
import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bench.rig import AGENTS, FLOOR, LEAST, PAPI, PEER, PERF, Rig
from harness import BUILD, run, wait_for
from harness.perf_machines import MACHINES
from harness.sim import Sim, raw_events
from harness.stack import Stack

ROUNDS, FETCHES = 11, 1000
WAKE_UP = 100e-6  # of a CPU in a deep idle state
SIXTEEN_EVENTS = " ".join(f"inst_retired:any_p:c={mask}" for mask in range(16))
OTHER_CPUS = range(1, os.cpu_count() or 1)
Rounds = dict[str, list[float]]


def results(process: "subprocess.Popen[str]") -> list[float]:
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return [float(word) for word in output.split()]


def interleave(names: Sequence[str], measure: Callable[[str], float], rounds: int = ROUNDS) -> Rounds:
    found: Rounds = {name: [] for name in names}
    for turn in range(rounds):
        for name in (*names[turn % len(names):], *names[:turn % len(names)]):
            found[name].append(measure(name))
    return found


def figure(values: Sequence[float], digits: int = 1) -> str:
    low, middle, high = statistics.quantiles(values, n=4)
    return f"{middle:.{digits}f} ± {(high - low) / 2:.{digits}f}"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*heads: str) -> None:
    print()
    row(*heads)
    print("|---" * len(heads) + "|")


@contextlib.contextmanager
def directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="pmdapapi-") as name:
        yield Path(name)


@contextlib.contextmanager
def rig_with(events: int) -> Iterator[Rig]:
    with directory() as home:
        rig = Rig(home, events)
        try:
            rig.start(*AGENTS, LEAST, FLOOR)
            time.sleep(0.5)  # pmdaperfevent answers without reading until its thread has started it
            yield rig
        finally:
            rig.stop()


@contextlib.contextmanager
def load(busy: bool) -> Iterator[None]:
    spinners = [subprocess.Popen([BUILD / "workload", "spin", str(cpu), str(10**15)])
                for cpu in OTHER_CPUS if busy]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def fetch_times() -> None:
    contestants = (LEAST, PEER, PAPI, PERF)
    table("Events", "Other CPUs", "Floor", "Bare read", *contestants)
    for events in (1, 4, 8):
        for busy in (False, True):
            with rig_with(events) as rig, load(busy):
                rounds = [results(rig.fetch((*contestants, FLOOR), FETCHES)) +
                          results(rig.client("bare", FETCHES, *rig.configs)) for _ in range(ROUNDS)]
            *times, floors, bare = zip(*rounds)
            above = [[time - floor for time, floor in zip(each, floors)] for each in times]
            row(events, "busy" if busy else "idle", figure(floors), figure(bare), *(
                f"{figure(each)} ({statistics.median(each) / statistics.median(above[0]):.2f} ×)" for each in above))


def status(pid: int, field: str) -> int:
    """Summed over the process's threads for switches, which are each thread's own."""
    tasks = Path(f"/proc/{pid}/task").glob("*" if "switches" in field else str(pid))
    return sum(int(number) for task in tasks
               for number in re.findall(rf"^{field}:\s*(\d+)", (task / "status").read_text(), re.M))


def wake_ups(pid: int) -> float:
    before = status(pid, "voluntary_ctxt_switches")
    time.sleep(3)
    return (status(pid, "voluntary_ctxt_switches") - before) / 3


def system_calls(rig: Rig, name: str) -> float:
    """The median number from one reply to the next."""
    log = rig.stack.dir / "strace"
    with subprocess.Popen(["strace", "-o", log, "-p", str(rig.pid(name))], stderr=subprocess.PIPE) as tracer:
        assert tracer.stderr and b"attached" in tracer.stderr.readline()
        results(rig.fetch([name], 200))
        tracer.terminate()
    return statistics.median([float(between.count("\n")) for between in log.read_text().split("write(")])


def start_up(rig: Rig, name: str) -> float:
    rig.stop()
    time.sleep(0.1)
    began = time.monotonic()
    rig.start(name)
    return 1000 * (time.monotonic() - began)


def interrupts(rig: Rig, name: str) -> float:
    def calls() -> int:
        return int(re.findall(r"CAL:(.*)", Path("/proc/interrupts").read_text())[0].split()[OTHER_CPUS[-1]])

    before = calls()
    results(rig.fetch([name], 4950))  # and 50 to warm up
    return (calls() - before) / 5000


def costs() -> None:
    order = AGENTS[::-1]
    table("With 8 events", *order)
    with rig_with(8) as rig:
        row("System calls per fetch", *(f"{system_calls(rig, name):.0f}" for name in order))
        with load(True):
            row("Interrupts of another CPU per fetch", *(f"{interrupts(rig, name):.1f}" for name in order))
        row("Wake-ups per second, unasked", *(f"{wake_ups(rig.pid(name)):.0f}" for name in order))
        row("Resident memory, kB", *(status(rig.pid(name), "VmRSS") for name in order))
        for hertz in (1, 100):
            lost = [results(rig.fetch((*order, FLOOR), hertz, "paced")) for _ in range(ROUNDS)]
            row(f"Slowdown of a pinned loop at {hertz} Hz, % above the floor's",
                *(figure([each[i] - each[-1] for each in lost], 2) for i in range(len(order))))
        times = interleave(order, lambda name: start_up(rig, name))
        row("Start of pmcd to first answer, ms", *(figure(times[name], 0) for name in order))


@contextlib.contextmanager
def simulated(cpus: int, engine: str) -> Iterator[Stack]:
    with directory() as sim_home, directory() as home:
        sim = Sim(sim_home, cpus=cpus, counters=16)
        stack = Stack(home, f"engine = {engine}", env=sim.env, sanitized=False)
        try:
            stack.start()
            assert stack.pmcd
            for pid in (stack.pid, stack.pmcd.pid):
                os.sched_setaffinity(pid, {0})
            yield stack
        finally:
            stack.finish()


def enable_time(stack: Stack, selection: str = SIXTEEN_EVENTS) -> float:
    stack.store(disable="all")
    began = time.monotonic()
    stack.store(enable=selection)
    return 1000 * (time.monotonic() - began)


def fetch_time(stack: Stack, metric: str) -> float:
    return float(stack.tool("taskset", "-c", 0, BUILD / "bench-client", "fetch", 50, metric).stdout)


def agent_time(stack: Stack) -> float:
    """Its own processor time in µs for a fetch of every CPU's values."""
    def used() -> int:
        return int(Path(f"/proc/{stack.pid}/schedstat").read_text().split()[0])

    before = used()
    fetch_time(stack, "papi.native.percpu")
    return (used() - before) / 1000 / 100  # half of the fetches warm up


def scaling() -> None:
    table("Simulated, 16 events", "CPUs", "Enable, ms", "Fetch of the totals, µs",
          "Fetch of every CPU's values, µs", "Of that in the agent, µs", "Resident memory, kB")
    sizes = ("64", "256", "640")
    for engine, name in (("papi", PAPI), ("perf", PERF)):
        with contextlib.ExitStack() as exits:
            stacks = {cpus: exits.enter_context(simulated(int(cpus), engine)) for cpus in sizes}
            enables = interleave(sizes, lambda cpus: enable_time(stacks[cpus]))
            totals = interleave(sizes, lambda cpus: fetch_time(stacks[cpus], "papi.native.total"))
            values = interleave(sizes, lambda cpus: fetch_time(stacks[cpus], "papi.native.percpu"))
            own = interleave(sizes, lambda cpus: agent_time(stacks[cpus]))
            memory: Rounds = {cpus: [status(stacks[cpus].pid, "VmRSS")] for cpus in sizes}
        for cpus in sizes:
            row(name, cpus, figure(enables[cpus]), *(figure(each[cpus], 0) for each in (totals, values, own)),
                *memory[cpus])
        row(name, "640 against 64", *(f"{statistics.median(each['640']) / statistics.median(each['64']):.1f} ×"
                                      for each in (enables, totals, values, own, memory)))


def held_time(sim: Sim, stack: Stack, metric: str) -> float:
    """In ms: the real time of a fetch, and a wake-up for each read that it makes."""
    sim.advance(1)
    stack.fetch("control.multiplex")
    before, began = sum(sim.reads), time.monotonic()
    stack.fetch(metric)
    return 1000 * (time.monotonic() - began + int(sum(sim.reads) - before) * WAKE_UP)


def held() -> None:
    table("Simulated, 256 CPUs that take 100 µs to wake", "pmcd is held for, ms")
    for name, events, metric in (("8 events that fit", 8, "native.total"),
                                 ("The state alone, a second after any fetch", 8, "control.state"),
                                 ("16 events in two multiplexed groups", 16, "native.total")):
        with directory() as sim_home, directory() as home:
            sim = Sim(sim_home, cpus=256, counters=8)
            stack = Stack(home, "enable = " + " ".join(raw_events(events)), env=sim.env, sanitized=False)
            try:
                stack.start()
                wait_for(lambda: stack.get("control.state") == 1, "the CPUs")
                row(name, figure([held_time(sim, stack, metric) for _ in range(ROUNDS)]))
            finally:
                stack.finish()


def level_2() -> None:
    table("Simulated, 256 CPUs", "Events", "Enable, ms", "Fetch that reads all, µs", "Reads of each CPU", "Resident memory, kB")
    for model, name in (("spr", "Sapphire Rapids"), ("zen4", "Zen 4")):
        for selection in ("group:topdown", "group:topdown2"):
            with directory() as sim_home, directory() as home:
                sim = Sim(sim_home, cpus=256, counters="own", **MACHINES[model])
                stack = Stack(home, env=sim.env, sanitized=False)
                try:
                    stack.start()
                    enables = [enable_time(stack, selection) for _ in range(ROUNDS)]
                    sim.advance(1)
                    fetches = [fetch_time(stack, "papi.event.time_running") for _ in range(ROUNDS)]
                    before = sim.reads[0]
                    stack.fetch("event.time_running")
                    row(f"{name}, `{selection}`", len(stack.get("event.cpus")), figure(enables), figure(fetches, 0),
                        sim.reads[0] - before, status(stack.pid, "VmRSS"))
                finally:
                    stack.finish()


def main() -> None:
    if os.geteuid() != 0 or not OTHER_CPUS or os.uname().machine != "x86_64":
        sys.exit("The benchmark needs root, two CPUs and libpfm4's x86 tables.")
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    print(f"{model}, {os.cpu_count()} CPUs, Linux {os.uname().release.split('-')[0]}, "
          f"PCP {run('pminfo', '--version').stderr.split()[-1]}")
    parts = {"fetch": fetch_times, "costs": costs, "scaling": scaling, "held": held, "level_2": level_2}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
