"""A report: rows of figures and counts, added up over intervals."""
from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from papireport.figures import FIGURES
from papireport.intervals import Gain, Interval
from papireport.measures import View, measure_of
from papireport.notes import History, Note, not_counted
from papireport.samples import CGROUP, CPU, CPU_TIME, SOCKET, WHOLE

MACHINE = "machine"
Gains = dict[str, dict[str, Gain]]  # by event, then place
Split = Callable[[Interval], dict[str, Gains]]  # shares an interval out among rows


@dataclass
class Row:
    name: str
    counts: dict[str, int] = field(default_factory=dict)  # by event
    quotients: dict[str, tuple[float, float]] = field(default_factory=dict)  # by figure

    def add(self, view: View) -> None:
        for event, gains in view.gains.items():
            if gains and event != CPU_TIME:
                self.counts[event] = self.counts.get(event, 0) + sum(gain.amount for gain in gains.values())
        for figure in FIGURES:
            if quotient := measure_of(figure)(view):
                over, under = self.quotients.get(figure.name, (0, 0))
                self.quotients[figure.name] = over + quotient[0], under + quotient[1]

    @property
    def figures(self) -> dict[str, float]:
        found = ((figure.name, self.quotients[figure.name]) for figure in FIGURES if figure.name in self.quotients)
        return {key: over / under if under else over for key, (over, under) in found}


class Report:
    def __init__(self, split: Split) -> None:
        self.split = split
        self.rows: dict[str, Row] = {}
        self.history = History()
        self.remarks: list[Note] = []
        self.start = self.end = 0.0

    def add(self, interval: Interval) -> None:
        self.start, self.end = self.start or interval.before.time, interval.after.time
        self.history.add(interval)
        for name, gains in self.split(interval).items():
            self.rows.setdefault(name, Row(name)).add(View(interval, gains, name == MACHINE))

    def notes(self) -> list[Note]:
        keys = {key for row in self.rows.values() for key in row.quotients}
        return [*self.remarks, *self.history.interruptions(), *self.history.limits(),
                *(not_counted(keys) if MACHINE in self.rows else ())]


def machine_places(interval: Interval, event: str) -> list[str]:
    """An event's CPUs or sockets, which show more than its total, unless the sample lacks some of them."""
    counters = interval.after.counters[event]
    cpus, sockets = ([place for place in counters if place.startswith(kind)] for kind in (CPU, SOCKET))
    if cpus and (WHOLE not in counters or len(cpus) == interval.after.cpus.get(event)):
        return cpus
    parts = cpus or sockets
    return parts if parts and sum(counters[place] for place in parts) == counters.get(WHOLE) else [WHOLE]


def machine(interval: Interval) -> dict[str, Gains]:
    return {MACHINE: {event: {place: gains[place] for place in machine_places(interval, event) if place in gains}
                      for event, gains in interval.gains.items()}}


def by(row_of: Callable[[str], str | None]) -> Split:
    """Gives each place to the row that `row_of` names, if any."""
    def split(interval: Interval) -> dict[str, Gains]:
        rows: dict[str, Gains] = {}
        for event, gains in interval.gains.items():
            for place, gain in gains.items():
                lingers = interval.before.cgroups.get(place) and not gain.amount  # it had ended, and only keeps its values
                if not lingers and (name := row_of(place)):
                    rows.setdefault(name, {}).setdefault(event, {})[place] = gain
        return rows

    return split


def splits(sockets: dict[str, str]) -> dict[str, Split]:
    """By the word after --by. `sockets` has each CPU's socket by the time that it is first seen."""
    def socket_of(place: str) -> str | None:
        return sockets.get(place, "unknown") if place.startswith(CPU) else place if place.startswith(SOCKET) else None

    return {MACHINE: machine, "socket": by(socket_of),
            "cpu": by(lambda place: place if place.startswith(CPU) else None),
            "cgroup": by(lambda place: place if place.startswith(CGROUP) else None)}
