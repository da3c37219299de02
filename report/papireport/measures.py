"""Computes the figures. Each takes a dividend and a divisor from every interval in which both are right."""
from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Optional

from papireport.figures import BYTES, CPU_TIME, FREQUENCY, Figure, Total
from papireport.intervals import Deltas, Interval
from papireport.places import Kind

Quotient = Optional[tuple[float, float]]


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


def ratio(over: str, under: str, scale: float = 1) -> Measure:
    """Over the places where both counted for the same time. A sum over CPUs needs the same CPUs for both."""
    def measure(part: RowInterval) -> Quotient:
        interval, tops, bottoms = part.interval, part.deltas.get(over, {}), part.deltas.get(under, {})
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
        return event, ratio(event, figure.under[0], figure.scale)
    return event, rate(*figure.over, scale=figure.scale)
