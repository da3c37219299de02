"""A report: rows of figures and counts, added up over intervals."""
from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from papireport.figures import CPU_TIME, FIGURES, Ratio, without_impossible_shares
from papireport.intervals import Deltas, Interval
from papireport.measures import RowInterval, amounts_for, measure_of
from papireport.metrics.formula import MACHINE as MACHINE_ONLY
from papireport.metrics.formula import Counts, CountsByFormula, add_counts, counts_for, values_of, without_copies
from papireport.notes import History, Note, impossible_shares, not_counted
from papireport.places import MACHINE, UNKNOWN_SOCKET, Kind, Place
from papireport.render.page import Row

MEASURES = {figure.name: measure_of(figure) for figure in FIGURES}
RATES = {figure.name for figure in FIGURES if isinstance(figure, Ratio) and not figure.under}


@dataclass
class Sums:
    """One row's."""

    place: Place
    counts: Counter[str] = field(default_factory=Counter)  # by event
    quotients: dict[str, tuple[float, float]] = field(default_factory=dict)  # by figure
    for_metrics: CountsByFormula = field(default_factory=dict)
    hosts: Counter[str] = field(default_factory=Counter)  # how many were added for each metric; under "", in all

    def add_quotient(self, name: str, quotient: tuple[float, float]) -> None:
        dividend, divisor = self.quotients.get(name, (0, 0))
        self.quotients[name] = dividend + quotient[0], divisor + quotient[1]

    def add(self, interval: Interval, deltas: Deltas) -> None:
        for event, by_place in deltas.items():
            if by_place and event != CPU_TIME:
                self.counts[event] += sum(delta.amount for delta in by_place.values())
        part = RowInterval(interval, self.place.kind if self.place.kind not in (Kind.HOST, Kind.TIME) else Kind.MACHINE, deltas)
        for name, (event, measure) in MEASURES.items():
            if event in deltas and (quotient := measure(part)):
                self.add_quotient(name, quotient)
        add_counts(self.for_metrics, counts_for(interval.after.definitions.metrics, partial(amounts_for, part)))

    def add_host(self, other: Sums) -> None:
        """Hosts work side by side, so their rates add up."""
        self.counts.update(other.counts)
        for name, (dividend, divisor) in other.quotients.items():
            self.add_quotient(name, (dividend / divisor, 0) if name in RATES else (dividend, divisor))
        self.hosts.update(["", *(key for key, _, _ in other.for_metrics)])
        for key, counts in other.for_metrics.items():
            first = self.for_metrics.get(key, counts)
            share = first.time / counts.time if counts.formula.is_per_second else 1
            self.for_metrics[key] = counts.plus(self.for_metrics.get(key), share)._replace(time=first.time)

    def value_of(self, counts: Counts) -> float | None:
        if self.hosts[""] > 1 and counts.metric.granularity == MACHINE_ONLY:
            return None
        return counts.value(counts.time, is_whole=self.hosts[counts.metric.key] == self.hosts[""])

    @property
    def all_figures(self) -> dict[str, float]:
        """In the order of the table of figures. A total has the divisor 0."""
        return {name: quotient[0] / quotient[1] if quotient[1] else quotient[0]
                for name in MEASURES if (quotient := self.quotients.get(name))} | values_of(self.for_metrics, self.value_of)

    def row(self) -> Row:
        return Row(self.place, without_impossible_shares(self.all_figures), without_copies(self.counts))


class Report:
    def __init__(self) -> None:
        self.rows: dict[Place, Sums] = {}
        self.history = History()
        self.start = self.end = 0.0

    def add(self, interval: Interval, by_row: Mapping[Place, Deltas]) -> None:
        if not self.rows:
            self.start, self.history = interval.before.time, History()
        self.end = interval.after.time
        self.history.add(interval)
        for place, deltas in by_row.items():
            self.rows.setdefault(place, Sums(place)).add(interval, deltas)

    @property
    def has_counts(self) -> bool:
        return any(sums.counts for sums in self.rows.values())

    def notes(self) -> list[Note]:
        figures = {name for sums in self.rows.values() for name in sums.quotients}
        return [*self.history.interruptions(), *self.history.limits(),
                *impossible_shares({place.name: sums.all_figures for place, sums in self.rows.items()}),
                *(not_counted(figures) if MACHINE in self.rows else ())]


def across_hosts(reports: Sequence[Report]) -> tuple[Report, list[Row]]:
    """One report of all hosts, and its rows. A figure that a host lacks would be too low in a sum, and is left out."""
    merged = Report()
    merged.start, merged.end = min(report.start for report in reports), max(report.end for report in reports)
    for report in reports:
        merged.history.merge(report.history)
        for place, sums in report.rows.items():
            merged.rows.setdefault(place, Sums(place)).add_host(sums)
    for report in reports:
        for place, sums in report.rows.items():
            quotients = merged.rows[place].quotients
            for name in [name for name, (_, divisor) in quotients.items() if not divisor and name not in sums.quotients]:
                del quotients[name]
    return merged, [sums.row() for sums in merged.rows.values()]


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
