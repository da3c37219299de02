"""How far the counters rose from one sample to the next, across pauses, resets and restarts.

A counter may have no value for a while and then go on from where it was, so a delta is taken from the counter's
last value, however old. Each delta says since when it runs, which lets a ratio use only deltas that cover the
same time.

papi.agent.* tells of restarts, resets and pauses. Archives of 1.0 and 1.1 lack it. There a counter that falls
shows a reset, and an event's time_enabled shows a restart when it falls and a pause when it lags.
"""
from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from papireport.figures import CPU_TIME
from papireport.places import MACHINE, Kind, Place
from papireport.samples import PAUSED, Sample

FROM_ZERO = 0.0  # the `since` of a counter's first value


class Delta(NamedTuple):
    """Two deltas of an interval with the same `since` cover the same time."""

    amount: int
    since: float | None  # a sample's time, FROM_ZERO, or None where a reset may have cut it short


Deltas = dict[str, dict[Place, Delta]]  # by event


@dataclass
class Interval:
    before: Sample
    after: Sample
    restarted: bool = False
    broken: bool = False  # the recording has a break here, and nothing shows that the agent ran on
    resets: int = 0
    paused: float | None = None  # seconds, if the agent tells them
    deltas: Deltas = field(default_factory=dict)
    new_cgroups: set[Place] = field(default_factory=set)
    new_events: set[str] = field(default_factory=set)  # those that were first enabled in this interval
    counted: dict[str, float] = field(default_factory=dict)  # the seconds for which each event was counting

    @property
    def seconds(self) -> float:
        return self.after.time - self.before.time

    def time_gained(self, before: dict[str, int], after: dict[str, int], event: str) -> int | None:
        start = 0 if self.restarted or event in self.new_events else before.get(event)
        return None if self.broken or start is None or event not in after else after[event] - start

    def enabled(self, event: str) -> int | None:
        """The nanoseconds by which papi.event.time_enabled rose."""
        return self.time_gained(self.before.enabled, self.after.enabled, event)

    def running(self, event: str) -> int | None:
        return self.time_gained(self.before.running, self.after.running, event)

    def in_step(self, one: str, other: str) -> bool:
        """False if only one of two events was disabled for a part of the interval."""
        return abs(self.counted.get(one, 0) - self.counted.get(other, 0)) <= max(0.05, 0.01 * self.seconds)

    @cached_property
    def cpu_sets(self) -> dict[str, int]:
        """A number for each event, equal for two that counted on the same CPUs, as far as the samples tell."""
        numbers: dict[object, int] = {}
        return {event: numbers.setdefault(tuple((sample.cpus.get(event), sample.cpus_with_values.get(event, frozenset()))
                                                for sample in (self.before, self.after)), len(numbers))
                for event in self.after.counters}


def has_restarted(before: Sample, after: Sample) -> bool:
    if before.agent and after.agent:
        return before.agent.started != after.agent.started
    if after.agent and after.agent.started > before.time * 1e9:  # an upgrade from 1.1
        return True
    return any(value < before.enabled.get(event, 0) for event, value in after.enabled.items())


def ran_on(before: Sample, after: Sample) -> bool:
    """Whether the agent is known not to have restarted. A new one could not have counted for so long."""
    return bool(before.agent and after.agent) or any(
        after.enabled.get(event, 0) / 1e9 / max(cpus, after.online or 0) > after.time - before.time
        for event, cpus in after.cpus.items() if cpus and not after.is_uncore(event))


def empty_interval(before: Sample, after: Sample) -> Interval:
    """With what happened to the agent between the samples, but no deltas yet."""
    interval = Interval(before, after, has_restarted(before, after))
    interval.broken = after.after_break and not interval.restarted and not ran_on(before, after)
    if after.agent and interval.restarted:
        interval.resets, interval.paused = after.agent.resets, after.agent.paused / 1e9
    elif after.agent and before.agent:
        interval.resets = after.agent.resets - before.agent.resets
        interval.paused = (after.agent.paused - before.agent.paused) / 1e9
    if interval.paused is not None:
        interval.paused = min(interval.paused, interval.seconds)
    return interval


class CountedTime:
    """Finds for how long each event was counting in an interval.

    An event's time_enabled is a sum over its CPUs, or for an uncore event over its PMUs. Divided by their number
    it is exact, also where the event was disabled or paused between two samples. The agent does not publish the
    number of PMUs, so that is learned from two intervals in a row that give the same whole number.
    """

    def __init__(self) -> None:
        self.held_back: dict[str, float] = {}  # by event, the seconds that min_interval may have left unread
        self.pmus: dict[tuple[str, int], int] = {}  # by event and papi.event.cpus
        self.guesses: dict[str, int] = {}  # the last interval's number of PMUs, by event

    def learn_pmus(self, interval: Interval, event: str, readers: int) -> None:
        seconds = interval.seconds - (interval.paused or 0)
        pmus = (interval.enabled(event) or 0) / 1e9 / seconds if seconds > 0 else 0
        guess = round(pmus) if abs(pmus - round(pmus)) < 0.01 * pmus else 0
        if guess == self.guesses.get(event):
            self.pmus[event, readers] = max(guess, self.pmus.get((event, readers), 0))
        self.guesses[event] = guess

    def counters_summed(self, interval: Interval, event: str) -> int:
        """Over how many CPUs or PMUs the event's time is summed, or 0 if that is unknown or has changed."""
        ends = interval.before, interval.after
        numbers = {sample.cpus.get(event, 0) for sample in ends} - {0}
        if len(numbers) != 1:
            return 0
        (cpus,) = numbers
        if not any(sample.is_uncore(event) for sample in ends):
            return cpus
        self.learn_pmus(interval, event, cpus)
        return self.pmus.get((event, cpus), 0)

    def by_time_enabled(self, interval: Interval) -> dict[str, float]:
        """A time may exceed the interval by what was held back from the last. Any more is that of failed CPUs."""
        seconds, held_back, self.held_back = {}, self.held_back, {}
        for event in interval.after.enabled:
            enabled = interval.enabled(event)
            if enabled is not None and (counters := self.counters_summed(interval, event)):
                most = interval.seconds - (interval.paused or 0) + held_back.get(event, 0)
                seconds[event] = min(enabled / 1e9 / counters, most)
                if PAUSED not in (interval.before.state, interval.after.state):
                    self.held_back[event] = most - seconds[event]
        return seconds

    def of(self, interval: Interval) -> dict[str, float]:
        before, after, exact = interval.before, interval.after, self.by_time_enabled(interval)
        unpaused = interval.seconds - (interval.paused or 0)
        if interval.restarted and after.agent:
            unpaused = max(0, unpaused - max(0, after.agent.started / 1e9 - before.time))

        def estimate(event: str) -> float:
            if event in interval.new_events:
                return 0
            if interval.enabled(event) and (before.is_uncore(event) or after.is_uncore(event)):
                if interval.paused is not None:
                    return unpaused
                if exact:
                    return max(exact.values())
            has_values = event in before.counters and event in after.counters
            return unpaused if has_values and not interval.restarted and not interval.broken else 0

        events = {event for sample in (before, after) for event in (*sample.counters, *sample.enabled)}
        return {event: exact[event] if event in exact else estimate(event) for event in events}


def is_resettable(event: str) -> bool:
    return event != CPU_TIME


class Counters:
    """The last value seen of each counter, and which counters are known to have begun at 0 since the first sample."""

    def __init__(self, first: Sample) -> None:
        self.last: dict[str, dict[Place, tuple[int, float | None]]] = {}  # by event; the value and its time
        self.cgroups: set[Place] | None = None  # those of the last sample that listed them
        self.new_cgroups: set[Place] = set()  # those that had not run when they were first listed
        self.events: set[str] = set()
        self.restarted = False
        self.unsure: set[Place] = set()  # cgroups whose counters fell back in a restart, perhaps not to 0
        self.time = CountedTime()
        self.remember(first)

    def remember(self, sample: Sample) -> None:
        if sample.lists_cgroups:
            for gone in (self.cgroups or set()) - sample.cgroups.keys():
                self.new_cgroups.discard(gone)
                for last in self.last.values():
                    last.pop(gone, None)
            self.cgroups = set(sample.cgroups)
        self.new_cgroups.update(place for place, time in sample.counters.get(CPU_TIME, {}).items()
                                if not time and place.kind is Kind.CGROUP)
        self.events.update(sample.enabled, sample.counters)
        for event, counters in sample.counters.items():
            self.last.setdefault(event, {}).update({place: (value, sample.time) for place, value in counters.items()})

    def forget_times(self) -> None:
        """The agent does not say which counters a reset has zeroed. One may have passed its old value again."""
        for event in filter(is_resettable, self.last):
            self.last[event] = {place: (value, None) for place, (value, _) in self.last[event].items()}

    def start_afresh(self, interval: Interval) -> None:
        """An agent that has papi.agent.* takes its cgroups' counters up from a checkpoint, unless the host has rebooted."""
        before, after = interval.before, interval.after
        times = before.counters.get(CPU_TIME, {}), after.counters.get(CPU_TIME, {})
        going_on = before.cgroups.keys() & after.cgroups.keys() if before.agent and after.agent else set()
        self.unsure = {place for place in going_on if times[1].get(place, 0) < times[0].get(place, 0)}
        self.last = {event: {place: (last[place][0], FROM_ZERO) for place in going_on - self.unsure if place in last}
                     for event, last in self.last.items()}
        self.new_cgroups, self.restarted = set(), interval.restarted

    def first_enabled(self, interval: Interval) -> set[str]:
        """The events that have no more time_enabled than the interval could give them, and so no earlier counts."""
        after = interval.after
        return {event for event in after.enabled.keys() - self.events
                if after.enabled[event] / 1e9 <= interval.seconds * after.cpus.get(event, 0)}

    def interval(self, before: Sample, after: Sample) -> Interval:
        interval = empty_interval(before, after)
        if interval.restarted or interval.broken:
            self.start_afresh(interval)
        if not interval.broken:
            interval.new_events = self.first_enabled(interval)
            interval.new_cgroups = set() if self.cgroups is None else after.cgroups.keys() - self.cgroups
            self.new_cgroups |= interval.new_cgroups
        if interval.resets:
            self.forget_times()
        interval.counted = self.time.of(interval)
        interval.deltas = {event: dict(self.deltas(interval, event)) for event in after.counters}
        self.remember(after)
        return interval

    def deltas(self, interval: Interval, event: str) -> Iterator[tuple[Place, Delta]]:
        seen = self.last.get(event, {})
        from_zero = None if interval.resets and is_resettable(event) else FROM_ZERO
        for place, value in interval.after.counters[event].items():
            last, since = seen.get(place, (None, None))
            if last is not None and value >= last:
                yield place, Delta(value - last, since)
            elif event == CPU_TIME and place.kind is not Kind.CGROUP:
                continue  # the kernel's own accounting, which does not begin with the agent
            elif last is None:
                if place in self.new_cgroups or place not in self.unsure and (self.restarted or event in interval.new_events):
                    yield place, Delta(value, from_zero)
            else:
                if interval.paused is None and is_resettable(event):  # only the fall shows this reset
                    interval.resets = 1
                if place != MACHINE:  # a total also falls when only some of its CPUs are reset
                    yield place, Delta(value, None)


def intervals(samples: Iterable[Sample]) -> Iterator[Interval]:
    stream = iter(samples)
    if before := next(stream, None):
        counters = Counters(before)
        for after in stream:
            yield counters.interval(before, after)
            before = after
