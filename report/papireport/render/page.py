"""What every output format is given."""
from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from papireport.figures import LEVEL_2
from papireport.metrics.formula import Metric
from papireport.notes import History, Note
from papireport.places import Kind, Place


class Finding(NamedTuple):
    kind: str
    text: str


@dataclass
class Facts:
    """About a row of runs. A string is empty if it is not known, or not the same for all of them."""

    start: float
    end: float
    hosts: list[str]
    has_ended: bool
    user: str
    job_name: str
    account: str
    cgroup: str
    kind: str
    short_name: str  # of a container or pod
    namespace: str
    pod: str
    container_name: str
    findings: list[Finding] = field(default_factory=list)


class Accused(NamedTuple):
    name: str
    cgroup: str
    correlation: float
    cpus: float
    share_of_misses: float | None


@dataclass
class Interference:
    """About a victim. CPI is cycles per instruction."""

    host: str
    name: str
    cgroup: str
    usual_cpi: float
    slow_cpi: float
    episodes: list[tuple[float, float]]
    suspects: list[Accused]  # the likeliest first

    # For the HTML page alone: its CPI, and the first suspect's instructions per second, from and to each time.
    cpi: list[tuple[float, float, float | None]] = field(default_factory=list)
    activity: list[tuple[float, float, float | None]] = field(default_factory=list)

    @property
    def slowdown(self) -> float:
        return self.slow_cpi / self.usual_cpi

    @property
    def seconds(self) -> float:
        return sum(end - start for start, end in self.episodes)


@dataclass
class Row:
    place: Place
    figures: dict[str, float]
    counts: dict[str, int]  # by event
    facts: Facts | None = None
    interference: Interference | None = None


class Slice(NamedTuple):
    """A part of a timeline."""

    start: float
    end: float
    row: Row


@dataclass
class Page:
    hosts: list[str]
    start: float
    end: float
    rows: list[Row]  # those to show, in order
    by: Kind  # MACHINE unless the rows are many of one kind
    history: History
    notes: list[Note]
    local_time: Callable[[float], str]  # as YYYY-MM-DD HH:MM:SS in the reporting time zone

    # For the HTML page alone.
    timelines: dict[Place, dict[str, list[Slice]]] = field(default_factory=dict)  # by row and host
    all_rows: list[Row] = field(default_factory=list)  # before --top has left any out
    peaks: dict[str, float] = field(default_factory=dict)

    asked: list[str] = field(default_factory=list)  # the keys of the figures that --metric names
    is_of_victims: bool = False  # each row then has its interference

    @property
    def is_list(self) -> bool:
        return self.by is not Kind.MACHINE

    @property
    def host(self) -> str:
        return self.hosts[0] if len(self.hosts) == 1 else f"{len(self.hosts)} hosts"

    @property
    def metrics(self) -> list[Metric]:
        """Level 2 of top-down is left out, since the table of figures has it."""
        return [metric for key, metric in self.history.metrics.items() if all(key != half.name for half in LEVEL_2)]

    @property
    def events(self) -> list[str]:
        return sorted(set[str]().union(*(row.counts for row in self.rows)))

    @property
    def keys(self) -> set[str]:
        """Of the figures that any row has."""
        return set[str]().union(*(row.figures for row in self.rows))
