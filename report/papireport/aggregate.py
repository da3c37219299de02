"""A report: rows of figures and counts, added up over intervals."""
from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from papireport.figures import CPU_TIME, FIGURES, TOPDOWN, TOPDOWN_LIMIT
from papireport.intervals import Deltas, Interval
from papireport.measures import RowInterval, measure_of
from papireport.notes import History, Note, impossible_shares, not_counted
from papireport.places import MACHINE, UNKNOWN_SOCKET, Kind, Place

MEASURES = {figure.name: measure_of(figure) for figure in FIGURES}
SHARES = {share.name for share in TOPDOWN}


@dataclass
class Row:
    place: Place
    counts: dict[str, int] = field(default_factory=dict)  # by event
    quotients: dict[str, tuple[float, float]] = field(default_factory=dict)  # by figure

    def add(self, interval: Interval, deltas: Deltas) -> None:
        for event, by_place in deltas.items():
            if by_place and event != CPU_TIME:
                self.counts[event] = self.counts.get(event, 0) + sum(delta.amount for delta in by_place.values())
        part = RowInterval(interval, self.place.kind, deltas)
        for name, (event, measure) in MEASURES.items():
            if event in deltas and (quotient := measure(part)):
                dividend, divisor = self.quotients.get(name, (0, 0))
                self.quotients[name] = dividend + quotient[0], divisor + quotient[1]

    def value(self, name: str) -> float:
        dividend, divisor = self.quotients[name]
        return dividend / divisor if divisor else dividend

    @property
    def sum_of_shares(self) -> float:
        return sum(map(self.value, SHARES & self.quotients.keys()))

    @property
    def figures(self) -> dict[str, float]:
        """In the order of the table of figures."""
        withheld = SHARES if self.sum_of_shares > TOPDOWN_LIMIT else set()
        return {name: self.value(name) for name in MEASURES if name in self.quotients and name not in withheld}


class Report:
    def __init__(self) -> None:
        self.rows: dict[Place, Row] = {}
        self.history = History()
        self.remarks: list[Note] = []  # those of the command, which come before all other notes
        self.start = self.end = 0.0

    def add(self, interval: Interval, by_row: Mapping[Place, Deltas]) -> None:
        self.start, self.end = self.start or interval.before.time, interval.after.time
        self.history.add(interval)
        for place, deltas in by_row.items():
            self.rows.setdefault(place, Row(place)).add(interval, deltas)

    def notes(self) -> list[Note]:
        figures = {name for row in self.rows.values() for name in row.quotients}
        return [*self.remarks, *self.history.interruptions(), *self.history.limits(),
                *impossible_shares({place.name: row.sum_of_shares for place, row in self.rows.items()}),
                *(not_counted(figures) if MACHINE in self.rows else ())]


def machine_places(interval: Interval, event: str) -> Collection[Place]:
    """An event's CPUs or sockets, which tell more than its total, unless the sample lacks some of them."""
    counters, cpus = interval.after.counters[event], interval.after.cpus_with_values[event]
    if cpus and (MACHINE not in counters or len(cpus) == interval.after.cpus.get(event)):
        return cpus
    parts = cpus or [place for place in counters if place.kind is Kind.SOCKET]
    return parts if parts and sum(counters[place] for place in parts) == counters.get(MACHINE) else [MACHINE]


def machine_row(interval: Interval) -> dict[Place, Deltas]:
    return {MACHINE: {event: {place: deltas[place] for place in machine_places(interval, event) if place in deltas}
                      for event, deltas in interval.deltas.items()}}


def rows_by(interval: Interval, row_of: Callable[[Place], Place | None]) -> dict[Place, Deltas]:
    """Gives each place's deltas to the row that `row_of` names, if any."""
    rows: dict[Place, Deltas] = {}
    for event, deltas in interval.deltas.items():
        for place, delta in deltas.items():
            lingers = not delta.amount and interval.before.cgroups.get(place)  # it had ended, and only keeps its values
            if not lingers and (row := row_of(place)):
                rows.setdefault(row, {}).setdefault(event, {})[place] = delta
    return rows


def rows_of_kind(interval: Interval, kind: Kind, sockets: Mapping[Place, Place]) -> dict[Place, Deltas]:
    """`sockets` has each CPU's socket."""
    def row_of(place: Place) -> Place | None:
        if place.kind is Kind.CPU and kind is Kind.SOCKET:
            return sockets.get(place, UNKNOWN_SOCKET)
        return place if place.kind is kind else None

    return machine_row(interval) if kind is Kind.MACHINE else rows_by(interval, row_of)
