"""What a run did between two of its records, and sums of that."""
from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from papireport.figures import FIGURES, Ratio
from papireport.metrics.definitions import Definitions
from papireport.metrics.formula import THREAD, CountsByFormula, Formula, Metric, add_counts, counts_for
from papireport.runs.records import RunRecord

THROUGHOUT = 0.99  # of a run's CPU time. Two events that were each counted for so much of it give a ratio


class Quotient(NamedTuple):
    dividend: float
    divisor: float
    time: float  # the CPU time over which both were counted


@dataclass
class Usage:
    """Times are CPU time, in nanoseconds."""

    time: float = 0
    missed: float = 0
    knows_missed: bool = True
    counts: dict[str, float] = field(default_factory=dict)  # these two by event
    counted: dict[str, float] = field(default_factory=dict)
    quotients: dict[str, Quotient] = field(default_factory=dict)  # by figure
    for_metrics: CountsByFormula = field(default_factory=dict)

    @property
    def cpu_time(self) -> float:
        return self.time + self.missed

    def add(self, other: Usage, share: float = 1) -> None:
        self.time += share * other.time
        self.missed += share * other.missed
        self.knows_missed &= other.knows_missed
        for event, count in other.counts.items():
            self.counts[event] = self.counts.get(event, 0) + share * count
            self.counted[event] = self.counted.get(event, 0) + share * other.counted[event]
        for name, (dividend, divisor, time) in other.quotients.items():
            old = self.quotients.get(name, (0, 0, 0))
            self.quotients[name] = Quotient(old[0] + share * dividend, old[1] + share * divisor, old[2] + share * time)
        if other.for_metrics:
            add_counts(self.for_metrics, other.for_metrics, share)

    def amounts_for(self, metric: Metric, formula: Formula) -> tuple[tuple[float, ...], float] | None:
        """The counts of a formula's events and their time, if they were counted together or throughout."""
        if metric.granularity > THREAD or not all(event in self.counts for event in formula.events):
            return None
        times = {self.counted[event] for event in formula.events} or {self.time}
        if len(times) > 1 and min(times) < THROUGHOUT * self.time:
            return None
        return tuple(self.counts[event] for event in formula.events), min(times)


@lru_cache(maxsize=256)
def ratios_of(events: tuple[str, ...], definitions: Definitions) -> list[tuple[str, str, str, float]]:
    """The name, the two events and the scale of each ratio that those events can give."""
    pairs = [(figure, definitions.in_one_group(figure.over + figure.under)) for figure in FIGURES
             if isinstance(figure, Ratio) and figure.under]
    return [(figure.name, pair[0], pair[1], figure.scale) for figure, pair in pairs if {*pair} <= {*events}]


def usage_between(before: RunRecord | None, after: RunRecord, definitions: Definitions) -> Usage:
    """Without `before`, it is the run's usage from its start."""
    counts: dict[str, float] = dict(zip(after.events, after.counts))
    counted: dict[str, float] = dict(zip(after.events, after.counted))
    usage = Usage(after.time, after.missed or 0, after.missed is not None, counts, counted)
    if before:
        usage.time -= before.time
        usage.missed -= before.missed or 0
        usage.knows_missed &= before.missed is not None or not before.time and not after.missed
        for event, count, time in zip(before.events, before.counts, before.counted):
            if event in counts:
                counts[event] -= count
                counted[event] -= time
    # A killed agent goes on from its checkpoint, and shows the CPU time since then as missed.
    if before and (usage.time < 0 or usage.missed < 0 or min(counts.values(), default=0) < 0):
        return Usage(0, max(0, usage.cpu_time), usage.knows_missed)
    enough = THROUGHOUT * usage.time
    for name, over, under, scale in ratios_of(after.events, definitions):
        # Times that are equal to the nanosecond are those of one perf group.
        if counts[under] and (counted[over] == counted[under] or counted[over] >= enough <= counted[under]):
            usage.quotients[name] = Quotient(scale * counts[over], counts[under], counted[under])
    if definitions.metrics:
        usage.for_metrics = counts_for(definitions.metrics, usage.amounts_for)
    return usage
