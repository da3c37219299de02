"""Computes the figures. Each takes a dividend and a divisor from every interval in which both are right."""
from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Optional

from papireport.figures import BYTES, FREQUENCY, Figure, Total
from papireport.intervals import Gain, Interval
from papireport.samples import CGROUP, CPU, CPU_TIME

Quotient = Optional[tuple[float, float]]


@dataclass
class View:
    """The part of an interval that belongs to one row of the report."""

    interval: Interval
    gains: dict[str, dict[str, Gain]]  # by event, then place
    is_machine: bool = False

    def throughout(self, event: str) -> int | None:
        """The event's gain, if each of its counters ran from the start of the interval to its end."""
        before, after, gains = self.interval.before, self.interval.after, self.gains.get(event)
        if not gains or any(gain.since != before.time or before.cgroups.get(place) or after.cgroups.get(place)
                            for place, gain in gains.items()):
            return None
        return sum(gain.amount for gain in gains.values())

    def seconds(self, event: str) -> float:
        """A cgroup's CPU time is counted for as long as any event is."""
        is_agents = event == CPU_TIME and any(place.startswith(CGROUP) for place in self.gains.get(event, ()))
        return max(map(self.interval.counted, is_agents and self.interval.after.cpus or [event]))


Measure = Callable[[View], Quotient]


def count(*events: str, scale: float = 1) -> Measure:
    """The divisor of a sum is 0 in every interval."""
    def measure(view: View) -> Quotient:
        if not all(view.gains.get(event) for event in events):
            return None
        return scale * sum(gain.amount for event in events for gain in view.gains[event].values()), 0

    return measure


def rate(*events: str, scale: float = 1) -> Measure:
    def measure(view: View) -> Quotient:
        amounts = [amount for event in events if (amount := view.throughout(event)) is not None]
        seconds = view.seconds(events[0])
        return (scale * sum(amounts), seconds) if len(amounts) == len(events) and seconds else None

    return measure


def ratio(over: str, under: str, scale: float = 1) -> Measure:
    """Over the places where both counted for the same time. A sum over CPUs needs the same CPUs for both."""
    def measure(view: View) -> Quotient:
        tops, bottoms = view.gains.get(over, {}), view.gains.get(under, {})
        places = [place for place, gain in tops.items()
                  if gain.since is not None and place in bottoms and bottoms[place].since == gain.since]
        if not places or not view.interval.in_step(over, under):
            return None
        if not places[0].startswith(CPU) and view.interval.cpus_of(over) != view.interval.cpus_of(under):
            return None
        under_sum = sum(bottoms[place].amount for place in places)
        return (scale * sum(tops[place].amount for place in places), under_sum) if under_sum else None

    return measure


def frequency(view: View) -> Quotient:
    """clock.tsc gives the nominal frequency, and the other two how far the CPUs were from it while busy."""
    nominal, actual = rate("clock.tsc")(view), ratio("clock.actual", "clock.nominal")(view)
    cpus = sum(place.startswith(CPU) for place in view.gains.get("clock.tsc", ()))
    return (actual[0] * nominal[0] / nominal[1] / cpus, actual[1]) if nominal and actual and cpus else None


def intensity(preset: str) -> Measure:
    """The memory serves every CPU, so the operations of all are needed."""
    def measure(view: View) -> Quotient:
        operations, traffic = rate(preset)(view), rate(*BYTES)(view)
        if not (view.is_machine and operations and traffic and traffic[0]):
            return None
        after = view.interval.after
        everywhere = after.cpus.get(preset, len(view.gains[preset])) == after.online
        return (operations[0], traffic[0]) if everywhere and view.interval.in_step(preset, BYTES[0]) else None

    return measure


def measure_of(figure: Figure) -> Measure:
    if isinstance(figure, Total):
        return count(figure.event, scale=figure.scale)
    if figure == FREQUENCY:
        return frequency
    if figure.under == BYTES:
        return intensity(*figure.over)
    if figure.under:
        return ratio(figure.over[0], figure.under[0], figure.scale)
    return rate(*figure.over, scale=figure.scale)
