"""Turns PCP's records into samples: each event's counters by place, and what the agent says of them.

A place is "" for the whole machine, "cpu3", "socket1", or a cgroup's path.
"""
from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from papireport.source import Record

WHOLE, CPU, SOCKET, CGROUP = "", "cpu", "socket", "/"  # how the places of each kind start
CPU_TIME = "cpu_time"  # an event like the others, in nanoseconds
STOPPED, PAUSED, FAULTY = 0, 2, 3
STATE = "papi.control.state"

COUNTER = re.compile(r"papi\.(?:per[a-z]+\.)?([A-Z]\w+|(?:topdown|clock|memory|energy)\.\w+)")
NATIVE_AT = re.compile(r"(.+?)::(cpu\d+|socket\d+|/.*)")
ABOUT = re.compile(r"papi\.(native\.\w+|cgroup\.\w+|event\.(cpus|time_\w+)|available\.cpus|"
                   r"control\.(state|domain|cgroups))")
# The kernel's own accounting, in milliseconds.
BUSY = {scope: [f"kernel.{scope}.cpu.{mode}" for mode in ("user", "nice", "sys", "intr")]
        for scope in ("all", "percpu")}
SAME_MOMENT = 1.0  # seconds within which pmlogger writes the records of one sample


@dataclass
class Sample:
    time: float
    after_break: bool
    counters: dict[str, dict[str, int]] = field(default_factory=dict)  # by event, then place
    cpus: dict[str, int] = field(default_factory=dict)  # these three by event
    enabled: dict[str, int] = field(default_factory=dict)
    running: dict[str, int] = field(default_factory=dict)
    cgroups: dict[str, bool] = field(default_factory=dict)  # whether each has ended
    state: int | None = None
    online: int | None = None
    domain: str = "all"
    watched: str | None = None  # the patterns of cgroups

    def is_shared(self, event: str) -> bool:
        """Whether the event belongs to sockets, not to CPUs."""
        return event.startswith(("memory.", "energy.")) or any(
            place.startswith(SOCKET) for place in self.counters.get(event, ()))

    @property
    def lists_cgroups(self) -> bool:
        """Whether a cgroup that the sample lacks was then not there, or not watched."""
        return bool(self.cgroups) or self.watched is not None and self.state not in (STOPPED, PAUSED)


def is_wanted(metric: str) -> bool:
    return bool(COUNTER.fullmatch(metric) or ABOUT.fullmatch(metric)) or metric in BUSY["all"] + BUSY["percpu"]


def counters_of(numbers: dict[str, dict[str, int]]) -> Iterator[tuple[str, dict[str, int]]]:
    """Pairs of an event and some of its counters, by place."""
    for metric, values in numbers.items():
        if match := COUNTER.fullmatch(metric):
            yield match[1], values
        elif metric == "papi.cgroup.time":
            yield CPU_TIME, values
        elif metric == "papi.native.total":
            yield from ((event, {WHOLE: value}) for event, value in values.items())
        elif metric.startswith("papi.native."):
            yield from ((at[1], {at[2]: value}) for name, value in values.items() if (at := NATIVE_AT.fullmatch(name)))
    for metrics in BUSY.values():
        modes = [numbers.get(metric, {}) for metric in metrics]
        yield CPU_TIME, {place: 10**6 * sum(mode[place] for mode in modes)
                         for place in modes[0] if all(place in mode for mode in modes)}


def sample_of(record: Record) -> Sample:
    def values(name: str) -> dict[str, int]:
        return record.numbers.get(f"papi.{name}", {})

    sample = Sample(record.time, record.is_break, cpus=values("event.cpus"), enabled=values("event.time_enabled"),
                    running=values("event.time_running"), state=values("control.state").get(""),
                    online=values("available.cpus").get(""), domain=record.strings.get("papi.control.domain", "all"),
                    watched=record.strings.get("papi.control.cgroups"))
    for event, counters in counters_of(record.numbers):
        if counters:
            sample.counters.setdefault(event, {}).update(counters)
    sample.cgroups = {place: False for counters in sample.counters.values() for place in counters
                      if place.startswith(CGROUP)}
    sample.cgroups |= {path: bool(ended) for path, ended in values("cgroup.ended").items()}
    return sample


def samples(records: Iterable[Record], has_state: bool) -> Iterator[Sample]:
    """pmlogger may write one moment as several records, and other agents' metrics at other times.

    So records are gathered until they hold the agent's values and the next is of another moment.
    """
    def is_complete() -> bool:
        return STATE in gathered.numbers if has_state else any(name.startswith("papi.") for name in gathered.numbers)

    gathered = Record(0)
    for record in records:
        if is_complete() and (record.is_break or record.time > gathered.time + SAME_MOMENT or
                              not gathered.numbers.keys().isdisjoint(record.numbers)):
            yield sample_of(gathered)
            gathered = Record(0)
        if record.is_break:
            gathered = Record(0, is_break=True)
        elif not is_complete():
            gathered.time = record.time
        gathered.numbers |= record.numbers
        gathered.strings |= record.strings
    if is_complete():
        yield sample_of(gathered)
