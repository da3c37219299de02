"""Computes the figures. Each takes a dividend and a divisor from every interval in which both are right."""
from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Optional

from papireport.figures import BYTES, CPU_TIME, FREQUENCY, Figure, Total
from papireport.intervals import Deltas, Interval
from papireport.metrics.formula import CORE, CPU, MACHINE, SOCKET, THREAD, Formula, Metric
from papireport.places import Kind

Quotient = Optional[tuple[float, float]]
GRANULARITIES = {Kind.CGROUP: THREAD, Kind.CPU: CPU, Kind.SOCKET: SOCKET}  # of each kind of row


@dataclass
class RowInterval:
    """The part of an interval that belongs to one row of the report."""

    interval: Interval
    kind: Kind  # of the row
    deltas: Deltas

    def throughout(self, event: str) -> int | None:
        """The event's delta, if each of its counters ran from the start of the interval to its end."""
        before, after, deltas = self.interval.before, self.interval.after, self.deltas.get(event)
        if not deltas or any(delta.since != before.time or before.cgroups.get(place) or after.cgroups.get(place)
                             for place, delta in deltas.items()):
            return None
        return sum(delta.amount for delta in deltas.values())

    def seconds(self, event: str) -> float:
        """The kernel counts CPU time through a pause. The agent counts a cgroup's while it counts any event."""
        interval = self.interval
        if event != CPU_TIME:
            return interval.counted[event]
        if self.kind is not Kind.CGROUP:
            return interval.seconds
        return max(interval.counted.get(each, 0) for each in interval.after.cpus or [event])


Measure = Callable[[RowInterval], Quotient]


def total(event: str, scale: float) -> Measure:
    """A total's divisor is 0 in every interval."""
    def measure(part: RowInterval) -> Quotient:
        deltas = part.deltas.get(event)
        return (scale * sum(delta.amount for delta in deltas.values()), 0) if deltas else None

    return measure


def rate(*events: str, scale: float = 1) -> Measure:
    def measure(part: RowInterval) -> Quotient:
        amounts = [amount for event in events if (amount := part.throughout(event)) is not None]
        if len(amounts) < len(events) or not (seconds := part.seconds(events[0])):
            return None
        return scale * sum(amounts), seconds

    return measure


def ratio(*events: str, scale: float = 1) -> Measure:
    """Over the places where both counted for the same time. A sum over CPUs needs the same CPUs for both."""
    def measure(part: RowInterval) -> Quotient:
        interval = part.interval
        over, under = interval.after.definitions.in_one_group(events)
        tops, bottoms = part.deltas.get(over, {}), part.deltas.get(under, {})
        places = [place for place, delta in tops.items()
                  if delta.since is not None and place in bottoms and bottoms[place].since == delta.since]
        if not places or not interval.in_step(over, under):
            return None
        if places[0].kind is not Kind.CPU and interval.cpu_sets[over] != interval.cpu_sets[under]:
            return None
        divisor = sum(bottoms[place].amount for place in places)
        return (scale * sum(tops[place].amount for place in places), divisor) if divisor else None

    return measure


def frequency(part: RowInterval) -> Quotient:
    """clock.tsc gives the nominal frequency, and the other two how far the CPUs were from it while busy."""
    nominal, actual = rate("clock.tsc")(part), ratio(FREQUENCY.over[0], FREQUENCY.under[0])(part)
    cpus = sum(place.kind is Kind.CPU for place in part.deltas.get("clock.tsc", ()))
    return (actual[0] * nominal[0] / nominal[1] / cpus, actual[1]) if nominal and actual and cpus else None


def intensity(preset: str) -> Measure:
    """The memory serves every CPU, so the operations of all of them are needed."""
    def measure(part: RowInterval) -> Quotient:
        operations, traffic = rate(preset)(part), rate(*BYTES)(part)
        if not (part.kind is Kind.MACHINE and operations and traffic and traffic[0]):
            return None
        after = part.interval.after
        everywhere = after.cpus.get(preset, len(part.deltas[preset])) == after.online
        return (operations[0], traffic[0]) if everywhere and part.interval.in_step(preset, BYTES[0]) else None

    return measure


def on_the_same_cpus(part: RowInterval, events: Sequence[str], needs_all: bool) -> RowInterval | None:
    """The row with only the CPUs that count all of those events. None if the samples cannot tell which those are."""
    interval, places = part.interval, [part.deltas[event].keys() for event in events]
    if needs_all:
        is_everywhere = all(sample.cpus.get(event) == sample.online for event in events for sample in (interval.before, interval.after))
        return part if is_everywhere else None
    if len({interval.cpu_sets[event] for event in events}) <= 1:
        return part
    common = [place for place in places[0] if place.kind is Kind.CPU and all(place in others for others in places)]
    return replace(part, deltas={event: {place: part.deltas[event][place] for place in common} for event in events})


def amounts_for(part: RowInterval, metric: Metric, formula: Formula) -> tuple[tuple[float, ...], float] | None:
    """The deltas of a metric's events and their seconds, if all of them cover the same time and the same CPUs."""
    interval, events = part.interval, formula.events
    if formula is not metric.formula or metric.granularity > GRANULARITIES.get(part.kind, MACHINE):
        return None
    if not all(part.deltas.get(event) and interval.in_step(events[0], event) for event in events):
        return None
    of_cpus = [event for event in events if not interval.after.is_uncore(event)]
    chosen = on_the_same_cpus(part, of_cpus, metric.granularity >= CORE or len(of_cpus) < len(events))
    amounts = tuple(amount for event in events if chosen and (amount := chosen.throughout(event)) is not None)
    seconds = part.seconds(events[0]) if events else interval.seconds
    return (amounts, seconds) if len(amounts) == len(events) and seconds else None


def measure_of(figure: Figure) -> tuple[str, Measure]:
    """Also gives an event that the figure needs, so that a caller can skip the figures that were not counted."""
    if isinstance(figure, Total):
        return figure.event, total(figure.event, figure.scale)
    event = figure.over[0]
    if figure == FREQUENCY:
        return event, frequency
    if figure.under == BYTES:
        return event, intensity(event)
    if figure.under:
        return event, ratio(event, figure.under[0], scale=figure.scale)
    return event, rate(*figure.over, scale=figure.scale)
