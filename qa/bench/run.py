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

from bench.rig import AGENTS, FLOOR, PAPI, PEER, PERF, Rig
from harness import BUILD, run
from harness.sim import Sim
from harness.stack import Stack

ROUNDS, FETCHES = 21, 500
OTHER_CPUS = range(1, os.cpu_count() or 1)
Rounds = dict[str, list[float]]


def result(process: "subprocess.Popen[str]") -> float:
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return float(output)


def interleave(measures: dict[str, Callable[[], float]], rounds: int = ROUNDS) -> Rounds:
    found: Rounds = {name: [] for name in measures}
    for turn in range(rounds):
        names = list(measures)
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            found[name].append(measures[name]())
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
            rig.start(*AGENTS, FLOOR)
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


def for_each(names: Sequence[str], measure: Callable[[str], float]) -> dict[str, Callable[[], float]]:
    def bound(name: str) -> Callable[[], float]:
        return lambda: measure(name)

    return {name: bound(name) for name in names}


def fetch_times() -> None:
    table("Events", "Other CPUs", "Floor, µs", "Bare read, µs",
          *(f"{name}, µs above the floor" for name in reversed(AGENTS)))
    for events in (1, 4, 8):
        for busy in (False, True):
            with rig_with(events) as rig, load(busy):
                times = interleave({
                    **for_each((*AGENTS, FLOOR), lambda name: result(rig.fetch(name, FETCHES))),
                    "bare": lambda: result(rig.client("bare", FETCHES, *rig.configs))})
            above = {name: [time - floor for time, floor in zip(times[name], times[FLOOR])]
                     for name in AGENTS}
            row(events, "busy" if busy else "idle", figure(times[FLOOR]), figure(times["bare"]),
                figure(above[PEER]), *(
                    f"{figure(above[name])} "
                    f"({statistics.median(above[name]) / statistics.median(above[PEER]):.0%})"
                    for name in (PAPI, PERF)))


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
    """By the difference between a long run and a short one, which leaves out connecting."""
    def traced(fetches: int) -> int:
        log = rig.stack.dir / "strace"
        with subprocess.Popen(["strace", "-o", log, "-p", str(rig.pid(name))],
                              stderr=subprocess.PIPE) as tracer:
            assert tracer.stderr and b"attached" in tracer.stderr.readline()
            result(rig.fetch(name, fetches))
            tracer.terminate()
        return len(log.read_text().splitlines())

    return (traced(300) - traced(100)) / 200


def start_up(rig: Rig, name: str) -> float:
    rig.stop()
    time.sleep(0.1)
    began = time.monotonic()
    rig.start(name)
    return 1000 * (time.monotonic() - began)


def slowdown(rig: Rig, name: str, hertz: int) -> float:
    fetching = rig.fetch(name, 2 * hertz, 900_000 // hertz)
    lost = result(rig.client("loop", 2, cpu=OTHER_CPUS[-1]))
    result(fetching)
    return lost


def costs() -> None:
    order = AGENTS[::-1]
    table("With 8 events", *order)
    with rig_with(8) as rig:
        row("System calls per fetch", *(f"{system_calls(rig, name):.0f}" for name in order))
        row("Wake-ups per second, unasked", *(f"{wake_ups(rig.pid(name)):.0f}" for name in order))
        row("Resident memory, kB", *(status(rig.pid(name), "VmRSS") for name in order))
        for hertz in (1, 100):
            lost = interleave(for_each((*order, FLOOR), lambda name: slowdown(rig, name, hertz)), 9)
            row(f"Slowdown of a pinned loop at {hertz} Hz, % above the floor's",
                *(figure([each - floor for each, floor in zip(lost[name], lost[FLOOR])], 3)
                  for name in order))
        times = interleave(for_each(order, lambda name: start_up(rig, name)), 9)
        row("Start of pmcd to first answer, ms", *(figure(times[name], 0) for name in order))


def simulated(cpus: int, engine: str) -> tuple[list[float], list[float], int]:
    """Times of enabling in ms and of fetching in µs, and memory in kB."""
    with directory() as sim_home, directory() as home:
        sim = Sim(sim_home, cpus=cpus, counters=16)
        stack = Stack(home, f"engine = {engine}", env=sim.env, sanitized=False, wrapper="taskset -c 0")
        selection = " ".join(f"inst_retired:any_p:c={mask}" for mask in range(16))
        enables, fetches = [], []
        try:
            stack.start()
            for _ in range(7):
                stack.store(disable="all")
                began = time.monotonic()
                stack.store(enable=selection)
                enables.append(1000 * (time.monotonic() - began))
                sim.advance(1)
                fetches.append(float(stack.tool("taskset", "-c", 0, BUILD / "bench-client", "fetch", 50, 0,
                                                "papi.native.percpu").stdout))
            return enables, fetches, status(stack.pid, "VmRSS")
        finally:
            stack.finish()


def scaling() -> None:
    table("Simulated, 16 events", "CPUs", "Enable, ms", "Fetch of every value, µs", "Resident memory, kB")
    for engine, name in (("papi", PAPI), ("perf", PERF)):
        found = {cpus: simulated(cpus, engine) for cpus in (64, 256, 640)}
        for cpus, (enables, fetches, memory) in found.items():
            row(name, cpus, figure(enables), figure(fetches, 0), memory)
        row(name, "640 against 64", *(
            f"{statistics.median(found[640][i]) / statistics.median(found[64][i]):.1f} ×" for i in (0, 1)),
            f"{found[640][2] / found[64][2]:.1f} ×")


def main() -> None:
    if os.geteuid() != 0 or not OTHER_CPUS or os.uname().machine != "x86_64":
        sys.exit("The benchmark needs root, two CPUs and libpfm4's x86 tables.")
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    print(f"{model}, {os.cpu_count()} CPUs, Linux {os.uname().release.split('-')[0]}, "
          f"{run('pminfo', '--version').stdout.strip().replace('pminfo version', 'PCP')}")
    parts = {"fetch": fetch_times, "costs": costs, "scaling": scaling}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
