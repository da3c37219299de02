"""Metrics on a simulated machine: what `perf stat -M` computes there, and archives that follow its clock."""
import re
import sys

from harness import BUILD, TOP, run
from harness.stack import free_port

SECONDS = 100  # so long that the time before a group's first turn does not matter


def perf_metrics(sim, perf):
    return sorted(set(run(perf, "list", "--raw-dump", "metric", env=sim.env).stdout.split()))


def perf_values(sim, names, perf, *options):
    """{name: what perf prints for it}, over SECONDS on all CPUs. Those that it cannot compute are left out."""
    advance = f"from harness.board import Board; Board.open('{sim.dir}/board').append(b'advance {SECONDS * 10**9}\\n')"
    told = run(perf, "stat", "-j", "-a", "--metric-no-merge", *options, "-M", ",".join(names), "env", "-u", "LD_PRELOAD", sys.executable, "-S", "-B",
               "-c", advance, env=sim.env | {"LC_ALL": "C"}, cwd=TOP / "qa", check=False).stderr
    found = {name: float(value) for value, name in re.findall(r'"metric-value" : "?(-?[\d.]+)"?, "metric-unit" : "(?:[^"]* )?([^" ]+)"', told)}
    if len(names) > 1 and not found:
        return perf_values(sim, names[:len(names) // 2], perf) | perf_values(sim, names[len(names) // 2:], perf)
    return {name: found[name] for name in names if name in found}


def record_once(stack, archive):
    """One sample of what pmlogger records by default. Returns its time."""
    group = (BUILD / "share/pmlogconf/counters").read_text().partition("\n\n")[2]
    stack.tool("pmlogger", "-s", "1", "-h", stack.host, "-l", f"{archive}.log", archive, env={"PMLOGGER_PORT": str(free_port())},
               input=f"log mandatory on 50 msec {{\n{group}}}\n", timeout=20)
    hours, minutes, seconds = re.findall(r"^(\d\d):(\d\d):([\d.]+)", run("pmdumplog", "-Z", "UTC", archive, "papi.control.state").stdout, re.M)[-1]
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds)


def record_seconds(sim, stack, directory, seconds=SECONDS):
    """Archives with two samples. The simulated time passes at once, so the second is moved that far from the first."""
    sim.advance(2)
    first = record_once(stack, directory / "a")
    sim.advance(seconds)
    passed = (record_once(stack, directory / "b") - first) % 86400
    (directory / "shift").write_text(f"global {{ time -> +{seconds - passed:.6f} }}\n")
    run("pmlogrewrite", "-c", directory / "shift", directory / "b", directory / "c")
    return f"{directory}/a,{directory}/c"
