"""Goes through one host's records, and keeps a summary of each run whose size does not grow with the samples.

A run has a record only in the samples before which it ran, so one without a record was idle. After a break, a
restart of the agent or a change of the patterns, the next sample has every run that is still counted.
"""
from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from papireport.metrics.definitions import NONE, Asked, Definitions
from papireport.notes import History
from papireport.runs.host_state import HostState
from papireport.runs.records import Identity, RunRecord
from papireport.runs.usage import THROUGHOUT, Usage, usage_between
from papireport.samples import Record, moments

IDLE_CPUS = 0.02  # a run that keeps fewer CPUs busy in an interval counts as idle in it
ENOUGH_ENERGY = 0.95  # of a run's CPU time must lie in intervals whose energy is known


class Step(NamedTuple):
    start: float
    end: float
    usage: Usage


@dataclass
class Run:
    """Times are in seconds since the epoch."""

    host: str
    who: Identity
    start: float  # its own, or that of the time window if it was cut
    end: float  # its own, or the last time at which it was known to exist
    has_ended: bool
    is_cut: bool
    cpus_allowed: float | None
    usage: Usage
    idle_since: float
    energy: float | None  # its share, in joules
    steps: list[Step]  # empty unless they were asked for


class Follower:
    """One run, as far as its records have been seen."""

    def __init__(self, first: RunRecord) -> None:
        self.last, self.definitions = first, NONE  # the host's, at that record
        self.baseline: RunRecord | None = None  # its last record before the time window, if it is cut
        self.cut_at = self.gone_at = self.busy_until = 0.0
        self.energy = self.time_with_energy = 0.0
        self.steps: list[Step] = []
        # Where some event was counted for only part of the time, ratios are collected stretch by stretch.
        self.stretch_start: RunRecord | None = None
        self.stretches: Usage | None = None

    def cut(self, time: float) -> None:
        self.baseline = self.stretch_start = self.last
        self.cut_at, self.stretches, self.steps = time, None, []
        self.energy = self.time_with_energy = 0

    def end_stretch(self, before: RunRecord, after: RunRecord, definitions: Definitions) -> None:
        self.stretches = self.stretches or Usage()
        self.stretches.add(usage_between(self.stretch_start, before, self.definitions))
        self.stretches.add(usage_between(before, after, definitions))
        self.stretch_start = after

    def advance(self, before: RunRecord | None, after: RunRecord, host: HostState, since: float) -> None:
        """`since` is the time of the previous sample."""
        self.last, self.gone_at = after, 0
        gained = after.time - before.time if before else after.time
        if before and (before.events != after.events or self.definitions is not host.definitions or abs(
                len(after.events) * gained - sum(after.counted) + sum(before.counted)) > (1 - THROUGHOUT) * gained):
            self.end_stretch(before, after, host.definitions)
        self.definitions = host.definitions
        if after.skipped:
            self.busy_until = after.skipped.busy_until or self.busy_until
            self.energy += after.skipped.energy
            self.time_with_energy += after.skipped.time_with_energy
            return
        # For skipped samples, report/skip/runs.c does what follows.
        start, end = max(since, after.start / 1e9), after.end / 1e9 if after.end else host.time
        if not before or gained + (after.missed or 0) - (before.missed or 0) > IDLE_CPUS * 1e9 * (end - start):
            self.busy_until = end
        if (before or after.start / 1e9 >= since) and gained > 0 and (joules := host.energy_of(before, after)) is not None:
            self.energy += joules
            self.time_with_energy += gained

    def summary(self, host: str, now: float) -> Run:
        last, usage = self.last, usage_between(self.baseline, self.last, self.definitions)
        if self.stretches:
            stretches = usage_between(self.stretch_start, last, self.definitions)
            stretches.add(self.stretches)
            usage.quotients = stretches.quotients | usage.quotients
            whole = {key[:2] for key in usage.for_metrics}
            usage.for_metrics |= {key: counts for key, counts in stretches.for_metrics.items() if key[:2] not in whole}
        start = max(self.cut_at, last.start / 1e9)
        end = max(start, last.end / 1e9 if last.end else self.gone_at or now)
        has_energy = self.time_with_energy and self.time_with_energy >= ENOUGH_ENERGY * usage.cpu_time
        return Run(host, last.who, start, end, bool(last.end), bool(self.baseline), last.cpus_allowed, usage,
                   max(start, self.busy_until), self.energy if has_energy else None, self.steps)


@dataclass
class HostRuns:
    """The runs that existed at some time from `start` to `end`, which are the times of samples."""

    host: str
    start: float = 0
    end: float = 0
    runs: list[Run] = field(default_factory=list)
    history: History = field(default_factory=History)
    patterns: str | None = None
    samples: int = 0


def most_complete(before: RunRecord, after: RunRecord) -> RunRecord:
    """A run that ended while a killed agent was down comes back from the checkpoint, with less than was recorded."""
    return before._replace(end=after.end, missed=None) if after.missed is None and after.end and after.time < before.time else after


class HostFollower:
    def __init__(self, name: str, start: float, cuts: bool, asked: Asked, wants_steps: Callable[[Identity], bool] | None) -> None:
        """With `cuts`, what the runs did before the first sample from `start` on is left out."""
        self.start, self.cuts, self.wants_steps = start, cuts, wants_steps
        self.result, self.state = HostRuns(name), HostState(asked)
        self.followers: dict[tuple[str, int], Follower] = {}
        self.live: set[Follower] = set()
        self.since = 0.0  # the time of the last sample that had the runs

    def add_run(self, record: RunRecord) -> None:
        follower = self.followers.get(key := record.who[:2])
        before = follower.last if follower else None
        if not follower:
            follower = self.followers[key] = Follower(record)
        elif follower.last.end:
            follower.last = follower.last._replace(who=record.who)
            return
        elif record.end:
            record = most_complete(follower.last, record)
        follower.advance(before, record, self.state, self.since)
        if self.wants_steps and self.wants_steps(record.who):
            start, end = record.start / 1e9, record.end / 1e9 if record.end else self.state.time
            follower.steps.append(Step(min(end, max(self.since, start) if before else start), end,
                                       usage_between(before, record, self.state.definitions)))
        if record.end:
            self.live.discard(follower)
        elif follower not in self.live:
            self.live.add(follower)

    def open_window(self) -> None:
        now = self.result.start = self.state.time
        self.state.forget_history()
        self.followers = {key: follower for key, follower in self.followers.items() if follower in self.live or not self.cuts
                          and (follower.last.end / 1e9 if follower.last.end else follower.gone_at) >= self.start}
        for follower in self.live if self.cuts else ():
            follower.cut(now)

    def move_window(self, start: float) -> None:
        """Begins the time window anew at the last sample, keeping the runs that ended after `start` unless it cuts."""
        self.start = start
        self.open_window()

    def add(self, moment: Record) -> None:
        self.state.add(moment)
        if moment.runs is None:
            return
        if self.state.take_break():
            for follower in self.live:
                follower.gone_at = self.since
            self.live.clear()
        for record in moment.runs:
            self.add_run(record)
        self.since = self.result.end = moment.time
        if not self.result.start and moment.time >= self.start:
            self.open_window()
        self.result.samples += bool(self.result.start)

    def summary(self) -> HostRuns:
        result = self.result
        if result.start:
            result.runs = [follower.summary(result.host, result.end) for follower in self.followers.values()]
            forget_shared_cpus(result.runs, self.state.online)
        result.history, result.patterns = self.state.history(), self.state.patterns
        return result


def forget_shared_cpus(runs: list[Run], online: int | None) -> None:
    """A job that may use every CPU while another runs beside it is not confined to what it has asked for."""
    jobs = sorted((run for run in runs if run.who.kind == "job"), key=lambda run: run.start)
    sharing: set[str] = set()
    latest: Run | None = None  # the job so far that ends last
    for run in jobs:
        if latest and min(latest.end, run.end) - run.start > 0.1 * (min(latest.end - latest.start, run.end - run.start)):
            sharing |= {latest.who.job, run.who.job}
        latest = run if not latest or run.end > latest.end else latest
    for run in runs:
        if online and run.who.job in sharing and (run.cpus_allowed or 0) >= online:
            run.cpus_allowed = None


def follow(name: str, records: Iterable[Record], start: float, cuts: bool, asked: Asked,
           wants_steps: Callable[[Identity], bool] | None = None) -> HostRuns:
    follower = HostFollower(name, start, cuts, asked, wants_steps)
    for moment in moments(records):
        follower.add(moment)
    return follower.summary()
