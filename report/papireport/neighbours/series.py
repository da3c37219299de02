"""Each workload's rates in each interval between two samples of one host."""
from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from papireport.runs.host_state import PAUSED, HostState
from papireport.runs.records import Identity, RunRecord
from papireport.runs.usage import Usage, usage_between
from papireport.samples import Record, moments

LAST_LEVEL = "L3_TCM"
MIN_COUNTED = 0.9  # of all runs' CPU time in an interval


class Workload:
    """One run. The arrays hold rates per second from interval `first` on, and it was idle outside them."""

    def __init__(self, who: Identity, first: int) -> None:
        self.who, self.first = who, first
        self.cpus, self.instructions, self.cycles, self.misses = (array("f") for _ in range(4))

    @property
    def end(self) -> int:
        return self.first + len(self.cpus)

    def append(self, interval: int, *rates: float) -> None:
        idle = [0.0] * (interval - self.end)
        for values, rate in zip((self.cpus, self.instructions, self.cycles, self.misses), rates):
            values.extend([*idle, rate])

    def sum_over(self, values: Sequence[float], intervals: Iterable[int]) -> float:
        return sum(values[i - self.first] for i in intervals if self.first <= i < self.end)


@dataclass
class HostSeries:
    host: str
    spans: list[tuple[float, float]] = field(default_factory=list)  # of the intervals
    workloads: list[Workload] = field(default_factory=list)
    misses: list[float | None] = field(default_factory=list)  # the host's last-level misses per second


def side_by_side(workloads: Sequence[Workload]) -> list[Workload]:
    """A cgroup must not be compared with one inside it. A job stands for its steps, and any other gives way."""
    jobs = {each.who.job for each in workloads if each.who.kind == "job"}
    kept = [each for each in workloads if each.who.kind != "sandbox" and (each.who.kind == "job" or each.who.job not in jobs)]
    parents = {each.who.path[:at] or "/" for each in kept if each.who.path != "/"
               for at, letter in enumerate(each.who.path) if letter == "/"}
    return [each for each in kept if each.who.path not in parents]


def rates_of(usage: Usage, seconds: float) -> list[float]:
    """An event that was counted for a part of the CPU time stands for all of it."""
    return [usage.cpu_time / 1e9 / seconds, *(usage.counts[event] * usage.cpu_time / usage.counted[event] / seconds
                                              if usage.counted.get(event) else 0 for event in ("TOT_INS", "TOT_CYC", LAST_LEVEL))]


def is_counted(usages: Sequence[Usage]) -> bool:
    counted = sum(min(usage.counted.get(event, 0) for event in ("TOT_INS", "TOT_CYC")) for usage in usages)
    return counted >= MIN_COUNTED * sum(usage.cpu_time for usage in usages)


def host_misses(before: Record, after: Record) -> float | None:
    first, last = (moment.numbers.get(f"papi.{LAST_LEVEL}", {}).get("") for moment in (before, after))
    return None if first is None or last is None or last < first else (last - first) / (after.time - before.time)


def read_series(host: str, records: Iterable[Record], start: float) -> HostSeries:
    """An interval with a pause, or with too little counted, is left out: all counts would fall and rise together."""
    series, state = HostSeries(host), HostState(())
    previous: Record | None = None
    last: dict[tuple[str, int], RunRecord] = {}
    workloads: dict[tuple[str, int], Workload] = {}
    for moment in moments(records):
        state.add(moment)
        if moment.runs is None:
            continue
        if not state.take_break() and previous and start <= previous.time < moment.time and (
                moment.numbers.get(PAUSED) == previous.numbers.get(PAUSED)):
            usages = [usage_between(last.get(run.who[:2]), run, state.definitions) for run in moment.runs]
            if is_counted(usages):
                for run, usage in zip(moment.runs, usages):
                    if usage.cpu_time:
                        workload = workloads.setdefault(run.who[:2], Workload(run.who, len(series.spans)))
                        workload.append(len(series.spans), *rates_of(usage, moment.time - previous.time))
                series.spans.append((previous.time, moment.time))
                series.misses.append(host_misses(previous, moment))
        for run in moment.runs:
            last[run.who[:2]] = run
        previous = moment
    for key, workload in workloads.items():
        workload.who = last[key].who
    series.workloads = side_by_side(list(workloads.values()))
    return series
