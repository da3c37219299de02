"""Turns PCP's records into samples: each event's counters by place, and what the agent says about them."""
from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from papireport.figures import CPU_TIME
from papireport.metrics.definitions import METRICS, NONE, Asked, Definitions, DefinitionsReader
from papireport.places import MACHINE, Kind, Place, place_of
from papireport.runs.records import RunRecord

STOPPED, PAUSED, FAULTY = 0, 2, 3
STATE, RUNS = "papi.control.state", "papi.cgroup.runs"

COUNTER = re.compile(r"papi\.(?:per[a-z]+\.)?([A-Z]\w+|(?:topdown|clock|memory|energy)\.\w+)")
NATIVE_AT = re.compile(r"(.+?)::(cpu\d+|socket\d+|/.*)")
ABOUT = re.compile(r"papi\.(native\.(total|per\w+)|cgroup\.(time|ended)|event\.(cpus|time_\w+)|available\.cpus|"
                   r"agent\.(started|resets|paused)|control\.(state|domain|cgroups))")
# The kernel's own accounting of CPU time, in milliseconds.
BUSY = [[f"kernel.{scope}.cpu.{mode}" for mode in ("user", "nice", "sys", "intr")] for scope in ("all", "percpu")]
ROOTS = ("papi", "kernel.all.cpu", "kernel.percpu.cpu")  # the wanted metrics are all below these
UNCORE_PORTABLES = ("memory.", "energy.")
SAME_MOMENT = 1.0  # seconds within which pmlogger writes the records of one sample


@dataclass
class Record:
    """The metrics that had values in one fetch, each by its instances' names. A metric without instances has ""."""

    time: float
    numbers: dict[str, dict[str, int]] = field(default_factory=dict)
    strings: dict[str, str] = field(default_factory=dict)
    is_break: bool = False  # the recording or the connection was interrupted here
    runs: list[RunRecord] | None = None  # None unless papi.cgroup.runs was fetched
    texts: dict[str, dict[str, str]] = field(default_factory=dict)  # the strings that have instances


class Agent(NamedTuple):
    """papi.agent.*, which the releases up to 1.1 lack."""

    started: int  # nanoseconds since the epoch
    resets: int
    paused: int  # nanoseconds


@dataclass
class Sample:
    time: float
    after_break: bool = False
    counters: dict[str, dict[Place, int]] = field(default_factory=dict)  # by event
    cpus: dict[str, int] = field(default_factory=dict)  # these three are papi.event.*, by event
    enabled: dict[str, int] = field(default_factory=dict)
    running: dict[str, int] = field(default_factory=dict)
    cgroups: dict[Place, bool] = field(default_factory=dict)  # whether each has ended
    agent: Agent | None = None
    state: int | None = None
    online: int | None = None
    domain: str = "all"
    patterns: str | None = None  # papi.control.cgroups
    definitions: Definitions = NONE

    @cached_property
    def cpus_with_values(self) -> dict[str, frozenset[Place]]:
        return {event: frozenset(place for place in counters if place.kind is Kind.CPU)
                for event, counters in self.counters.items()}

    def is_uncore(self, event: str) -> bool:
        """Whether the event belongs to sockets, not to CPUs."""
        return event.startswith(UNCORE_PORTABLES) or not self.cpus_with_values.get(event) and any(
            place.kind is Kind.SOCKET for place in self.counters.get(event, ()))

    @property
    def lists_cgroups(self) -> bool:
        """Whether a cgroup that the sample lacks did not exist then, or was not watched."""
        return bool(self.cgroups) or self.patterns is not None and self.state not in (STOPPED, PAUSED)


def is_wanted(metric: str) -> bool:
    return bool(COUNTER.fullmatch(metric) or ABOUT.fullmatch(metric)) or any(metric in names for names in (*BUSY, METRICS))


def by_place(values: dict[str, int]) -> dict[Place, int]:
    return dict(zip(map(place_of, values), values.values()))


def counters_of(numbers: dict[str, dict[str, int]]) -> Iterator[tuple[str, dict[Place, int]]]:
    """Pairs of an event and some of its counters."""
    for metric, values in numbers.items():
        if match := COUNTER.fullmatch(metric):
            yield match[1], by_place(values)
        elif metric == "papi.cgroup.time":
            yield CPU_TIME, by_place(values)
        elif metric == "papi.native.total":
            yield from ((event, {MACHINE: value}) for event, value in values.items())
        elif metric.startswith("papi.native."):
            yield from ((at[1], {place_of(at[2]): value}) for name, value in values.items()
                        if (at := NATIVE_AT.fullmatch(name)))
    for metrics in BUSY:
        modes = [numbers.get(metric, {}) for metric in metrics]
        yield CPU_TIME, {place_of(name): 10**6 * sum(mode[name] for mode in modes)
                         for name in modes[0] if all(name in mode for mode in modes)}


def sample_of(record: Record, reader: DefinitionsReader) -> Sample:
    def values(name: str) -> dict[str, int]:
        return record.numbers.get(f"papi.{name}", {})

    counters: dict[str, dict[Place, int]] = {}
    for event, some in counters_of(record.numbers):
        if some:
            counters.setdefault(event, {}).update(some)
    cgroups = {place: False for places in counters.values() for place in places if place.kind is Kind.CGROUP}
    cgroups |= {place_of(path): bool(ended) for path, ended in values("cgroup.ended").items()}
    agent = [value for name in Agent._fields for value in values(f"agent.{name}").values()]
    return Sample(record.time, record.is_break, counters,
                  cpus=values("event.cpus"), enabled=values("event.time_enabled"), running=values("event.time_running"),
                  cgroups=cgroups, agent=Agent(*agent) if len(agent) == len(Agent._fields) else None,
                  state=values("control.state").get(""), online=values("available.cpus").get(""),
                  domain=record.strings.get("papi.control.domain", "all"),
                  patterns=record.strings.get("papi.control.cgroups"),
                  definitions=reader.read(record.numbers, record.texts, counters))


def samples(records: Iterable[Record], has_state: bool, asked: Asked) -> Iterator[Sample]:
    """pmlogger may write one moment as several records, and other agents' metrics at other times.

    So records are gathered until they hold the agent's values and the next one belongs to another moment.
    """
    def is_complete() -> bool:
        return STATE in gathered.numbers if has_state else any(name.startswith("papi.") for name in gathered.numbers)

    gathered, reader = Record(0), DefinitionsReader(asked)
    for record in records:
        if is_complete() and (record.is_break or record.time > gathered.time + SAME_MOMENT or
                              not gathered.numbers.keys().isdisjoint(record.numbers)):
            yield sample_of(gathered, reader)
            gathered = Record(0)
        if record.is_break:
            gathered = Record(0, is_break=True)
        elif not is_complete():
            gathered.time = record.time
        gathered.numbers |= record.numbers
        gathered.strings |= record.strings
        gathered.texts |= record.texts
    if is_complete():
        yield sample_of(gathered, reader)


def moments(records: Iterable[Record]) -> Iterator[Record]:
    """Like samples(), but it only merges the records of one moment, whatever metrics they have."""
    gathered: Record | None = None
    is_break = False
    for record in records:
        if gathered and (record.is_break or record.time > gathered.time + SAME_MOMENT or
                         None not in (gathered.runs, record.runs) or not gathered.numbers.keys().isdisjoint(record.numbers)):
            yield gathered
            gathered = None
        if record.is_break:
            is_break = True
        elif gathered:
            gathered = Record(gathered.time if record.runs is None else record.time, gathered.numbers | record.numbers,
                              gathered.strings | record.strings, gathered.is_break,
                              gathered.runs if record.runs is None else record.runs, gathered.texts | record.texts)
        elif record.numbers or record.strings or record.texts or record.runs is not None:
            gathered, is_break = Record(record.time, record.numbers, record.strings, is_break, record.runs, record.texts), False
    if gathered:
        yield gathered
