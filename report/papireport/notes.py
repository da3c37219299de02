"""What a reader must know to trust a report: what was estimated, paused, lost or not counted."""
from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from papireport.figures import CPU_TIME, FIGURES, TOPDOWN_LIMIT, sum_of_shares
from papireport.intervals import Interval
from papireport.metrics.definitions import Definitions
from papireport.metrics.formula import Metric
from papireport.render.units import duration
from papireport.samples import FAULTY, PAUSED


@dataclass(frozen=True)
class Note:
    kind: str
    text: str


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number} times")


def some_of(names: list[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def by_remark(remarks: dict[str, str]) -> str:
    """From {event: remark} to "A, B (one remark); C (another)"."""
    events: dict[str, list[str]] = {}
    for event, remark in sorted(remarks.items()):
        events.setdefault(remark, []).append(event)
    return "; ".join(f"{some_of(names, 16)} ({remark})" for remark, names in events.items())


class History:
    """What happened to the counting during a report's intervals."""

    def __init__(self) -> None:
        self.seconds = self.paused = self.unrecorded = 0.0
        self.restarts = self.resets = 0
        self.faulty = False
        self.domains: set[str] = set()
        self.counted: dict[str, float] = {}  # seconds; this and the rest by event
        self.enabled: Counter[str] = Counter()
        self.running: Counter[str] = Counter()
        self.cpus: dict[str, int] = {}  # the most that counted it at once
        self.online = 0
        self.metrics: dict[str, Metric] = {}  # by key
        self.metric_problems: dict[str, str] = {}  # why one has no formula, by name

    def add_definitions(self, definitions: Definitions) -> None:
        self.metrics.update((metric.key, metric) for metric in definitions.metrics)
        self.metric_problems |= definitions.problems

    def add(self, interval: Interval) -> None:
        ends = interval.before, interval.after
        counted = {event: seconds for event, seconds in interval.counted.items() if event != CPU_TIME}
        for event, seconds in counted.items():
            self.counted[event] = self.counted.get(event, 0) + seconds
            self.enabled[event] += interval.enabled(event) or 0
            self.running[event] += interval.running(event) or 0
            if cpus := len(interval.after.cpus_with_values.get(event, ())):
                self.cpus[event] = max(self.cpus.get(event, 0), cpus, interval.after.cpus.get(event, 0))
        self.add_definitions(interval.after.definitions)
        self.seconds += interval.seconds
        self.paused += interval.paused or 0
        missing = max(0, interval.seconds - (interval.paused or 0) - max(counted.values(), default=0))
        if interval.restarted or interval.broken:
            self.unrecorded += missing
        elif interval.paused is None and any(sample.state == PAUSED for sample in ends):
            self.paused += missing
        self.restarts += interval.restarted
        self.resets += interval.resets
        self.faulty |= any(sample.state == FAULTY for sample in ends)
        self.domains |= {sample.domain for sample in ends}
        self.online = max(self.online, interval.after.online or 0, *self.cpus.values())

    def merge(self, other: History) -> None:
        """Adds another host's, or another time's. Seconds are then a sum over hosts."""
        self.seconds += other.seconds
        self.paused += other.paused
        self.unrecorded += other.unrecorded
        self.restarts += other.restarts
        self.resets += other.resets
        self.faulty |= other.faulty
        self.domains |= other.domains
        self.metrics |= other.metrics
        self.metric_problems |= other.metric_problems
        self.enabled.update(other.enabled)
        self.running.update(other.running)
        for event, seconds in other.counted.items():
            self.counted[event] = self.counted.get(event, 0) + seconds
        for event, cpus in other.cpus.items():
            self.cpus[event] = self.cpus.get(event, 0) + cpus
        self.online += other.online

    def on_agent(self) -> list[Note]:
        """The notes that also concern runs, which tell for themselves what they have missed."""
        return [note for note in (*self.interruptions(), *self.limits()) if note.kind != "part_time"]

    def coverage(self, event: str) -> float | None:
        """The share of its time that the event spent on a counter."""
        return self.running[event] / self.enabled[event] if self.enabled[event] else None

    def interruptions(self) -> Iterator[Note]:
        if self.paused:
            yield Note("paused", f"Paused for {duration(self.paused)}. Counts and rates leave that time out.")
        if self.restarts:
            yield Note("restarted", f"The agent restarted {times(self.restarts)}.")
        if self.unrecorded:
            yield Note("lost", f"The counts of {duration(self.unrecorded)} are lost to a restart or a break in the recording.")
        if self.resets:
            yield Note("reset", f"Counters were reset {times(self.resets)}. Counts may be too low by what was counted "
                                "around a reset; rates and ratios leave that interval out.")
        if self.faulty:
            yield Note("fault", "A selected event or cgroup was not being counted: papi.available.diagnosis has the cause.")

    def limits(self) -> Iterator[Note]:
        estimated = {event: f"{min(share, 0.99):.0%}" for event in self.counted
                     if (share := self.coverage(event)) is not None and share < 0.999}
        if estimated:
            yield Note("estimated", f"Multiplexed, and estimated from this share of the time: {by_remark(estimated)}.")
        expected = self.seconds - self.paused - self.unrecorded
        short = {event: duration(seconds) for event, seconds in self.counted.items()
                 if expected - seconds > max(0.5, 0.01 * expected)}
        if short:
            yield Note("part_time", f"Counted for only part of the time: {by_remark(short)}.")
        few = {event: f"{cpus} of {self.online}" for event, cpus in self.cpus.items() if cpus < self.online}
        if few:
            yield Note("some_cpus", f"Counted on only some CPUs: {by_remark(few)}. A ratio is of the CPUs that count "
                                    "both its events; for a cgroup it is left out unless those are the same.")
        if self.domains - {"all"}:
            yield Note("domain", f"papi.control.domain was {' and '.join(sorted(self.domains))}.")


def impossible_shares(rows: dict[str, dict[str, float]]) -> Iterator[Note]:
    """`rows` has each row's figures, before any were withheld."""
    wrong = [f"{name} ({added:.0%})" for name, figures in rows.items() if (added := sum_of_shares(figures)) > TOPDOWN_LIMIT]
    if wrong:
        yield Note("inconsistent", f"Top-down shares that add up to over 100% are left out: {some_of(wrong)}. "
                                   "Check the counters with: sudo pmdapapi --verify")


def not_counted(figures: set[str]) -> Iterator[Note]:
    """Names the groups of which a report has no figure."""
    shown = {figure.display.group for figure in FIGURES if figure.name in figures}
    missing = [group for group in dict.fromkeys(figure.display.group for figure in FIGURES) if group and group not in shown]
    if missing:
        yield Note("not_counted", f"Not counted: {' '.join(f'group:{group}' for group in missing)}.")
