"""Findings: what was wrong with a job, as sentences for its owner, with the evidence and what to try.

A false finding is worse than none, so each needs a job that ran for long enough and counts that cover its time.
"""
from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from papireport.metrics.formula import CountsByFormula, values_of
from papireport.render.page import Finding
from papireport.render.units import duration, significant, with_unit
from papireport.runs.rows import Group, seconds_covered, value_in
from papireport.runs.thresholds import Thresholds


def of_allowed(group: Group) -> str:
    allowed = group.figures.get("cpus_allowed")
    return f"{significant(group.figures['cpus'])} {f'of {allowed:.4g} ' if allowed else ''}CPUs"


def cpu_time_findings(group: Group, limits: Thresholds) -> Iterator[Finding]:
    """At most one, since each of these would also give those after it."""
    figures = group.figures
    seconds, cpus, allowed = figures["seconds"], figures["cpus"], figures.get("cpus_allowed")
    idle_for = group.end - max(run.idle_since for run in group.runs)
    if cpus < limits["idle"] * len(group.by_host):
        yield Finding("idle", f"Used {of_allowed(group)} for {duration(seconds)}, which is idle (under {limits['idle']:g} "
                              "CPUs on each host): check whether it hangs or waits for input, and end it when it is done.")
    elif idle_for >= max(limits["went_idle"] * seconds, limits["min_seconds"]):
        yield Finding("went_idle", f"Did nothing in the last {duration(idle_for)} of {duration(seconds)} (over "
                                   f"{limits['went_idle']:.0%} of its time): check for a hang, or for a script that "
                                   "goes on waiting after the work is done.")
    elif imbalance := imbalance_of(group, limits):
        yield imbalance
    elif allowed and cpus < limits["underused"] * allowed and allowed - cpus >= 1:
        yield Finding("underused", f"Used {of_allowed(group)} for {duration(seconds)} (under {limits['underused']:.0%}): "
                                   "ask for fewer, or check that it starts its threads.")


def imbalance_of(group: Group, limits: Thresholds) -> Finding | None:
    """A scheduler may give a job more CPUs on one host than on another, so their shares are compared."""
    if len(group.by_host) < 2 or "cpus_allowed" not in group.figures:
        return None
    shares = sorted((sum(run.usage.cpu_time for run in runs) / 1e9 /
                     sum((run.cpus_allowed or 0) * (run.end - run.start) for run in runs), host)
                    for host, runs in group.by_host.items() if seconds_covered(runs) >= limits["min_seconds"])
    if not shares or shares[-1][0] < limits["underused"] or shares[0][0] >= limits["imbalanced"] * shares[-1][0]:
        return None
    (least, idlest), (most, busiest) = shares[0], shares[-1]
    return Finding("imbalanced", f"Kept its CPUs {most:.0%} busy on {busiest} but {least:.0%} on {idlest} (under "
                                 f"{limits['imbalanced']:.0%} of that): check that its tasks are started on every "
                                 "host, and that the work is divided evenly.")


def memory_bound(figures: dict[str, float], limits: Thresholds) -> Iterator[Finding]:
    level = "3" if "mpki.l3" in figures else "2"
    misses, most = figures.get(f"mpki.l{level}"), limits[f"l{level}_misses"]
    backend, ipc = figures.get("topdown.backend_bound"), figures.get("ipc")
    if misses is None or misses <= most:
        return
    if backend is not None and backend > limits["backend_bound"]:
        waits = f"{backend:.0%} of its pipeline slots waited in the back end (over {limits['backend_bound']:.0%})"
    elif backend is None and ipc is not None and ipc < limits["low_ipc"]:
        waits = f"it ran {significant(ipc)} instructions per cycle (under {limits['low_ipc']:g})"
    else:
        return
    yield Finding("memory_bound", f"Waited for memory: {waits}, with {significant(misses)} level {level} misses per 1000 "
                                  f"instructions (over {most:g}). Work on blocks that fit the cache, or spread its tasks "
                                  "over more sockets.")


def back_end_bound(figures: dict[str, float], limits: Thresholds) -> Iterator[Finding]:
    """With level 2, the larger half tells what the back end waits for."""
    backend, memory, core = (figures[f"topdown.{name}_bound"] for name in ("backend", "memory", "core"))
    waits = f"{backend:.0%} of its pipeline slots waited in the back end (over {limits['backend_bound']:.0%})"
    if backend > limits["backend_bound"] and memory >= core:
        yield Finding("memory_bound", f"Waited for memory: {waits}, {memory:.0%} for loads and stores. Work on blocks that "
                                      "fit the cache, or spread its tasks over more sockets.")
    elif backend > limits["backend_bound"]:
        yield Finding("core_bound", f"Waited for execution units: {waits}, {core:.0%} for other things than memory. Look for "
                                    "divisions and long chains of dependent operations, and vectorise the hot loops.")


def mostly(figures: dict[str, float], half: str, other: str) -> bool:
    return figures.get(f"topdown.{half}", 0) > figures.get(f"topdown.{other}", 1)


def hardware_findings(figures: dict[str, float], limits: Thresholds) -> Iterator[Finding]:
    has_level_2 = all(f"topdown.{name}_bound" in figures for name in ("backend", "memory", "core"))
    yield from (back_end_bound if has_level_2 else memory_bound)(figures, limits)
    if (share := figures.get("topdown.frontend_bound", 0)) > limits["frontend_bound"]:
        advice = ("they arrive, but too few at a time, so unroll less and align the hot loops"
                  if mostly(figures, "fetch_bandwidth", "fetch_latency") else
                  "its hot code is large or scattered, so try profile-guided or link-time optimisation")
        yield Finding("frontend_bound", f"Waited for instructions in {share:.0%} of its pipeline slots (over "
                                        f"{limits['frontend_bound']:.0%}): {advice}.")
    if (share := figures.get("topdown.bad_speculation", 0)) > limits["bad_speculation"]:
        advice = ("most of that is machine clears, so look for threads that write to one cache line, with perf c2c"
                  if mostly(figures, "machine_clears", "branch_mispredicts") else
                  "find the unpredictable branches with perf record -e branch-misses, and sort the data or make them branch-free")
        yield Finding("bad_speculation", f"Lost {share:.0%} of its pipeline slots to bad speculation (over "
                                         f"{limits['bad_speculation']:.0%}): {advice}.")
    if (misses := figures.get("mpki.dtlb", 0)) > limits["tlb"]:
        yield Finding("tlb", f"Missed the data TLB {significant(misses)} times per 1000 instructions (over "
                             f"{limits['tlb']:g}): use huge pages, or walk its arrays in the order of memory.")


def scalar_code(counts: dict[str, float], limits: Thresholds) -> Iterator[Finding]:
    operations = counts.get("FP_OPS") or counts.get("SP_OPS", 0) + counts.get("DP_OPS", 0)
    floating, every = counts.get("FP_INS"), counts.get("TOT_INS")
    # Fewer operations than instructions means that one precision was not counted.
    if floating and every and floating > limits["floating_point"] * every and 0.95 < operations / floating < limits["scalar"]:
        yield Finding("scalar", f"Did {significant(operations / floating)} operations per floating-point instruction "
                                f"(under {limits['scalar']:g}), so it hardly uses the vector units: compile with -O3 "
                                "-march=native, and read the compiler's vectorisation report.")


def over_thresholds(group: Group, covered: CountsByFormula) -> Iterator[Finding]:
    """The vendors' own, which perf lists with their metrics."""
    metrics = {key: counts.metric for (key, _, _), counts in covered.items()}
    for key, is_over in values_of(covered, partial(value_in, group.usage, group.figures["seconds"]), of_thresholds=True).items():
        if is_over and key in group.figures:
            metric = metrics[key]
            yield Finding("threshold", f"{key} is {with_unit(group.figures[key], metric.unit)}, which meets its vendor's threshold "
                                       f"({metric.threshold_text}). {metric.description.rstrip('. ')}.".removesuffix(" ."))


def findings_of(group: Group, limits: Thresholds) -> list[Finding]:
    usage, figures = group.usage, group.figures
    if figures["seconds"] < limits["min_seconds"] or "cpus" not in figures:
        return []
    # Only a scheduler's jobs are expected to keep their CPUs busy.
    is_job = all(run.who.kind in ("job", "step") and run.who.step not in ("batch", "extern") for run in group.runs)
    found = list(cpu_time_findings(group, limits)) if is_job else []
    if figures["cpu_time"] >= limits["min_cpu_seconds"] and not any(finding.kind == "idle" for finding in found):
        enough = limits["min_counted"] * usage.cpu_time
        covered = {key: counts for key, counts in usage.for_metrics.items() if counts.time >= enough}
        names = [*(name for name, quotient in usage.quotients.items() if quotient.time >= enough), *(key for key, _, _ in covered)]
        found += hardware_findings({name: figures[name] for name in names if name in figures}, limits)
        found += scalar_code({event: count / time for event, count in usage.counts.items()
                              if (time := usage.counted[event]) and time >= enough}, limits)
        found += over_thresholds(group, covered)
    return found
