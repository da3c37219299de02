"""What the counters gained from one sample to the next, across pauses, resets and restarts."""
from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from papireport.samples import CGROUP, CPU, CPU_TIME, PAUSED, WHOLE, Sample

ITS_START = 0.0  # of a cgroup or of the agent, at some time in the interval


class Gain(NamedTuple):
    """Two gains of an interval with the same `since` cover the same time."""

    amount: int
    since: float | None  # a sample's time, ITS_START, or None where a reset began the count


@dataclass
class Interval:
    before: Sample
    after: Sample
    restarted: bool
    broken: bool  # the recording has a break here, and nothing shows whether the agent ran on
    gains: dict[str, dict[str, Gain]] = field(default_factory=dict)  # by event, then place
    reset: set[str] = field(default_factory=set)  # events
    born: set[str] = field(default_factory=set)  # cgroups
    timed: dict[str, float] = field(default_factory=dict)  # seconds of counting, where the agent tells them

    @property
    def seconds(self) -> float:
        return self.after.time - self.before.time

    def gained(self, name: str, event: str) -> int | None:
        """The nanoseconds by which the samples' `enabled` or `running` rose."""
        before, after = (getattr(sample, name).get(event) for sample in (self.before, self.after))
        if self.restarted:
            before = 0
        return None if self.broken or before is None or after is None else int(after - before)

    def counted(self, event: str) -> float:
        """The seconds in which the event was counting."""
        if event in self.timed:
            return self.timed[event]
        if self.timed and self.after.is_shared(event) and self.gained("enabled", event):
            return max(self.timed.values())
        has_values = event in self.before.counters and event in self.after.counters
        return self.seconds if has_values and not self.restarted and not self.broken else 0

    def in_step(self, one: str, other: str) -> bool:
        """False if only one of two events was disabled and enabled again between the samples."""
        return abs(self.counted(one) - self.counted(other)) <= max(0.05, 0.01 * self.seconds)

    def cpus_of(self, event: str) -> tuple[object, ...]:
        """Equal for two events that counted on the same CPUs, as far as the samples tell."""
        return tuple((sample.cpus.get(event), {place for place in sample.counters.get(event, ()) if place.startswith(CPU)})
                     for sample in (self.before, self.after))


def ran_on(before: Sample, after: Sample) -> bool:
    """Whether the agent has counted for longer than it could have since `before`, and so is no new one."""
    return any(after.enabled.get(event, 0) / 1e9 / max(cpus, after.online or 0) > after.time - before.time
               for event, cpus in after.cpus.items() if cpus and not after.is_shared(event))


class Counters:
    """The last value seen of each counter, and when. A counter without a value goes on from it later."""

    def __init__(self) -> None:
        self.last: dict[str, dict[str, tuple[int, float]]] = {}
        self.cgroups: set[str] | None = None  # those of the last sample that listed them
        self.late: dict[str, float] = {}  # by event, the seconds that its last reading may have lacked
        self.from_zero = False  # the agent has restarted, so a counter seen for the first time began at 0

    def remember(self, sample: Sample) -> None:
        if sample.lists_cgroups:
            for path in (self.cgroups or set()) - sample.cgroups.keys():
                for last in self.last.values():
                    last.pop(path, None)
            self.cgroups = set(sample.cgroups)
        for event, counters in sample.counters.items():
            self.last.setdefault(event, {}).update({place: (value, sample.time) for place, value in counters.items()})

    def interval(self, before: Sample, after: Sample) -> Interval:
        # Only a restart makes an event's time fall; a reset does not.
        restarted = any(value < before.enabled.get(event, 0) for event, value in after.enabled.items())
        interval = Interval(before, after, restarted, after.after_break and not restarted and not ran_on(before, after))
        if self.cgroups is not None and not interval.broken:
            interval.born = after.cgroups.keys() - self.cgroups
        if restarted or interval.broken:
            self.last, self.from_zero = {}, restarted
        self.time(interval)
        for event in after.counters:
            interval.gains[event] = dict(self.gains(interval, event))
        self.remember(after)
        return interval

    def time(self, interval: Interval) -> None:
        """An event's own time, per CPU, shows a pause between two samples.

        It may exceed the interval by what min_interval held back from the one before. Any more is
        the time of CPUs that have failed. That of a shared event is summed over an unknown number of units.
        """
        ends, late, self.late = (interval.before, interval.after), self.late, {}
        for event in interval.after.enabled:
            enabled = interval.gained("enabled", event)
            cpus = {sample.cpus.get(event, 0) for sample in ends} - {0}
            if enabled is not None and len(cpus) == 1 and not any(sample.is_shared(event) for sample in ends):
                most = interval.seconds + late.get(event, 0)
                interval.timed[event] = min(enabled / 1e9 / cpus.pop(), most)
                if all(sample.state != PAUSED for sample in ends):
                    self.late[event] = most - interval.timed[event]

    def gains(self, interval: Interval, event: str) -> Iterator[tuple[str, Gain]]:
        seen = self.last.get(event, {})
        for place, value in interval.after.counters[event].items():
            last, since = seen.get(place, (None, 0))
            is_agents = event != CPU_TIME or place.startswith(CGROUP)
            if last is not None and value >= last:
                yield place, Gain(value - last, since)
            elif last is not None and is_agents:
                interval.reset.add(event)
                if place != WHOLE:  # a total also falls when only some of its CPUs are reset
                    yield place, Gain(value, None)
            elif is_agents and (self.from_zero or place in interval.born):
                yield place, Gain(value, ITS_START)


def intervals(samples: Iterable[Sample]) -> Iterator[Interval]:
    counters, before = Counters(), None
    for sample in samples:
        if before:
            yield counters.interval(before, sample)
        else:
            counters.remember(sample)
        before = sample
