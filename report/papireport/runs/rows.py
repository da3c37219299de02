"""The figures of one run, or of many together: a job's on all its hosts, or all of a user's jobs."""
from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import partial

from papireport.figures import FIGURES, Ratio, Total, without_impossible_shares
from papireport.metrics.formula import Counts, values_of, without_copies
from papireport.places import Kind, Place
from papireport.render.page import Facts, Row
from papireport.runs.follow import Run, Step
from papireport.runs.records import Identity
from papireport.runs.usage import Usage

ENOUGH_FOR_A_RATE = 0.9  # of the CPU time must have been counted
TOTALS = [figure for figure in FIGURES if isinstance(figure, Total)]
RATES = [figure for figure in FIGURES if isinstance(figure, Ratio) and not figure.under]


def outermost(runs: Sequence[Run]) -> Sequence[Run]:
    """A cgroup's counts include those below it, so a run inside another must not be added again."""
    if len(runs) == 1:
        return runs
    paths = {(run.host, run.who.path) for run in runs}

    def is_inside(run: Run) -> bool:
        path = run.who.path
        while path != "/":
            path = path.rpartition("/")[0] or "/"
            if (run.host, path) in paths:
                return True
        return False

    return [run for run in runs if not is_inside(run)]


def seconds_covered(runs: Iterable[Run]) -> float:
    """The time in which at least one of the runs existed."""
    seconds = reached = 0.0
    for start, end in sorted((run.start, run.end) for run in runs):
        seconds += max(0, end - max(start, reached))
        reached = max(reached, end)
    return seconds


def value_in(usage: Usage, seconds: float, counts: Counts) -> float | None:
    """A metric's counts stand for the share of the seconds in which they were counted."""
    share = counts.time / usage.cpu_time if usage.cpu_time else 1
    return counts.value(share * seconds, is_whole=usage.knows_missed and share >= ENOUGH_FOR_A_RATE)


def figures_of(usage: Usage, seconds: float) -> dict[str, float]:
    """Those that do not depend on which runs the usage is of."""
    figures = {name: quotient.dividend / quotient.divisor for name, quotient in usage.quotients.items()}
    figures["seconds"], cpu_time = seconds, usage.cpu_time
    if cpu_time or usage.knows_missed:
        figures["cpu_time"] = cpu_time / 1e9
    for total in TOTALS:
        if total.event in usage.counts:
            figures[total.name] = usage.counts[total.event]
    if usage.knows_missed:
        figures["counted"] = usage.time / cpu_time if cpu_time else 1
    if usage.knows_missed and seconds:
        figures["cpus"] = cpu_time / 1e9 / seconds
        for rate in RATES:
            if (counted := usage.counted.get(rate.over[0])) and counted >= ENOUGH_FOR_A_RATE * cpu_time:
                figures[rate.name] = usage.counts[rate.over[0]] / seconds * (cpu_time / counted)
    return figures | values_of(usage.for_metrics, partial(value_in, usage, seconds)) if usage.for_metrics else figures


class Group:
    """The runs of one row."""

    def __init__(self, place: Place, runs: Sequence[Run]) -> None:
        self.place, self.runs = place, outermost(runs)
        self.by_host: dict[str, list[Run]] = {}
        for run in self.runs:
            self.by_host.setdefault(run.host, []).append(run)
        self.usage = self.runs[0].usage if len(self.runs) == 1 else Usage()
        for run in self.runs if len(self.runs) > 1 else ():
            self.usage.add(run.usage)
        self.start, self.end = min([run.start for run in self.runs]), max([run.end for run in self.runs])
        self.all_figures = self.compute_figures()
        self.figures = without_impossible_shares(self.all_figures)

    def allocation(self) -> dict[str, float]:
        """Steps share their job's CPUs, so the allowed CPUs of several on one host cannot be added."""
        shares_cpus = len(self.runs) > len(self.by_host) and any(run.who.kind == "step" for run in self.runs)
        if shares_cpus or not all(run.cpus_allowed and run.usage.knows_missed for run in self.runs):
            return {}
        allowed = wasted = 0.0
        for runs in self.by_host.values():
            cpu_seconds = [(run.cpus_allowed or 0) * (run.end - run.start) for run in runs]
            seconds = seconds_covered(runs) if len(runs) > 1 else 0
            allowed += sum(cpu_seconds) / seconds if seconds else runs[0].cpus_allowed or 0
            wasted += sum(max(0, given - run.usage.cpu_time / 1e9) for given, run in zip(cpu_seconds, runs))
        return {"cpus_allowed": allowed, "wasted": wasted}

    def compute_figures(self) -> dict[str, float]:
        seconds = seconds_covered(self.runs) if len(self.runs) > 1 else self.end - self.start
        figures = figures_of(self.usage, seconds)
        figures.update(self.allocation())
        shares = [run.energy for run in self.runs if run.usage.cpu_time]
        if shares and None not in shares:
            figures["energy_share"] = sum(filter(None, shares))
        return figures

    def common(self, field: str) -> str:
        """The value that the runs have in common, where they have one."""
        values: set[str] = {getattr(run.who, field) for run in self.runs} - {""}
        return values.pop() if len(values) == 1 else ""

    def short_name(self) -> str:
        if self.place.kind in (Kind.HOST, Kind.USER) or not all(run.who.container or run.who.pod_uid for run in self.runs):
            return ""
        return self.common("pod_name") if self.place.kind is Kind.POD else self.common("short_name")

    def row(self) -> Row:
        who = self.runs[0].who if len(self.runs) == 1 else Identity("", 0, *map(self.common, Identity._fields[2:]))
        facts = Facts(self.start, self.end, sorted(self.by_host), all(run.has_ended for run in self.runs),
                      user=who.user, job_name=who.name, account=who.account, cgroup=who.path, kind=who.kind,
                      short_name=self.short_name(), namespace=who.namespace, pod=who.pod, container_name=who.container_name)
        return Row(self.place, self.figures, without_copies(self.usage.counts), facts)

    def timeline(self, start: float, end: float, width: float) -> list[Step]:
        """The usage in slices of `width` seconds. What a run did between two samples is spread evenly."""
        slices = [Step(start + i * width, min(end, start + (i + 1) * width), Usage())
                  for i in range(max(1, math.ceil((end - start) / width - 1e-6)))]
        for step in (step for run in self.runs for step in run.steps):
            first, last = (min(len(slices) - 1, max(0, int((time - start) / width))) for time in (step.start, step.end))
            for part in slices[first:last + 1]:
                overlap = min(part.end, step.end) - max(part.start, step.start)
                if first == last or overlap > 0:
                    part.usage.add(step.usage, 1 if first == last else overlap / (step.end - step.start))
        return slices
