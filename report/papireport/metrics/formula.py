"""A metric as a list of steps, and its value for some counts."""
from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

DURATION = "duration_time"
COPY_MARK = "~"  # as in TOT_CYC~2, the copy of an event in its second group
# The smallest part of the machine for which a value is right.
THREAD, CPU, CORE, SOCKET, MACHINE = range(5)
GRANULARITIES = ("thread", "cpu", "core", "socket", "machine")


def remainder(a: float, b: float) -> float:
    return math.fmod(int(a), int(b)) if abs(a) < 2**63 and 1 <= abs(b) < 2**63 else math.nan


def quotient(a: float, b: float, of_zero: float = math.nan) -> float:
    return a / b if b else of_zero


def choice(a: float, condition: float, b: float) -> float:
    return a if condition else b


OPERATIONS: dict[str, Callable[..., float]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": quotient, "%": remainder, "negate": operator.neg,
    "<": lambda a, b: float(a < b), ">": lambda a, b: float(a > b), "|": lambda a, b: float(bool(a) or bool(b)),
    "&": lambda a, b: float(bool(a) and bool(b)), "^": lambda a, b: float(bool(a) != bool(b)),
    "if": choice, "min": min, "max": max, "d_ratio": lambda a, b: quotient(a, b, 0)}


class Step(NamedTuple):
    """`kind` is "number", "event", DURATION or an operation."""

    kind: str
    operands: tuple[int, ...] = ()  # earlier steps, or the event's position
    number: float = 0


def original_of(event: str) -> str:
    return event.partition(COPY_MARK)[0]


def without_copies(counts: Mapping[str, float]) -> dict[str, int]:
    """A copy is another estimate of the same count, and is shown nowhere."""
    return {event: round(count) for event, count in counts.items() if COPY_MARK not in event}


@dataclass(frozen=True, eq=False)
class Formula:
    """Each part that occurs twice is one step, so the size is that of the text, whatever refers to what."""

    steps: tuple[Step, ...]  # the last gives the value
    events: tuple[str, ...]  # instance names

    @cached_property
    def identity(self) -> str:
        """It is the same whichever groups the events are counted in."""
        return sys.intern(repr((self.steps, [*map(original_of, self.events)])))

    @cached_property
    def is_per_second(self) -> bool:
        return any(step.kind == DURATION for step in self.steps)

    def value(self, counts: Sequence[float], seconds: float) -> float | None:
        """Unlike in perf, nothing is compared with the result of a division by 0, as in max(0 / 0, 0)."""
        values: list[float] = []
        for kind, operands, number in self.steps:
            if kind in OPERATIONS:
                given = [values[each] for each in operands]
                is_known = not any(map(math.isnan, given[1:2] if kind == "if" else given))
                values.append(OPERATIONS[kind](*given) if is_known else math.nan)
            else:
                values.append(float(counts[operands[0]]) if kind == "event" else seconds if kind == DURATION else number)
        return values[-1] if math.isfinite(values[-1]) else None


@dataclass(frozen=True, eq=False)
class Metric:
    key: str  # among a row's figures
    formula: Formula
    granularity: int = THREAD
    scale: float = 1
    unit: str = ""
    description: str = ""
    threshold: Formula | None = None
    threshold_text: str = ""


class Counts(NamedTuple):
    """What one formula is evaluated on."""

    metric: Metric
    formula: Formula  # the metric's, or that of its threshold
    amounts: tuple[float, ...]  # in the order of the formula's events
    time: float  # over which they were counted: seconds, or for a run nanoseconds of CPU time

    def plus(self, other: Counts | None, share: float = 1) -> Counts:
        """That share of these, added to the other."""
        before, time = (other.amounts, other.time) if other else ((0,) * len(self.amounts), 0)
        return self._replace(amounts=tuple(old + share * new for old, new in zip(before, self.amounts)), time=time + share * self.time)

    def value(self, seconds: float, is_whole: bool) -> float | None:
        """Of counts that cover only a part, just a ratio is right: a value that twice the counts would give too."""
        value = self.formula.value(self.amounts, seconds)
        if is_whole or value is None:
            return value
        doubled = self.formula.value([2 * amount for amount in self.amounts], seconds)
        return value if doubled is not None and any(self.amounts) and math.isclose(value, doubled) else None


# By the metric's key, whether they are of its threshold, and the formula's identity.
CountsByFormula = dict[tuple[str, bool, str], Counts]


def counts_for(metrics: Iterable[Metric], gather: Callable[[Metric, Formula], tuple[tuple[float, ...], float] | None]) -> CountsByFormula:
    """`gather` gives the amounts of a formula's events and their time, if it has them."""
    return {(metric.key, formula is metric.threshold, formula.identity): Counts(metric, formula, *found)
            for metric in metrics for formula in (metric.formula, metric.threshold) if formula and (found := gather(metric, formula))}


def add_counts(sums: CountsByFormula, more: CountsByFormula, share: float = 1) -> None:
    for key, counts in more.items():
        sums[key] = counts.plus(sums.get(key), share)


def values_of(sums: Mapping[tuple[str, bool, str], Counts], evaluate: Callable[[Counts], float | None],
              of_thresholds: bool = False) -> dict[str, float]:
    """By key, and scaled. Counts for different formulas of one name cannot be added, so such a name has no value."""
    found: dict[str, list[Counts]] = {}
    for (key, is_threshold, _), counts in sums.items():
        if is_threshold == of_thresholds:
            found.setdefault(key, []).append(counts)
    return {key: value * (1 if of_thresholds else first.metric.scale) for key, (first, *others) in found.items()
            if not others and (value := evaluate(first)) is not None}
