"""A suspect is a workload whose activity rises and falls with a victim's cycles per instruction (CPI).

The paper correlates the CPI with CPU use. That would accuse the innocent, so three things differ here:
- Activity is instructions per second. A fellow victim needs more CPU time for its work, but no more instructions.
- Steps from one sample to the next are compared, and both the rises and the falls must agree. A daily cycle has
  no such steps, and a deployment has only one.
- One burst of requests can drive several workloads. So what the victim's own load explains is taken out of its CPI,
  and a workload whose activity moves with that load is no suspect.
"""
from __future__ import annotations

import math
from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from papireport.neighbours.series import HostSeries, Workload
from papireport.neighbours.victims import MIN_CPUS, Victim

# Agreements are in standard deviations of what chance would give.
MIN_AGREEMENT, MIN_AGREEMENT_EACH_WAY = 5, 2.5
MIN_CORRELATION = 0.3
SHARED_LOAD = 0.3  # the correlation of two workloads' steps of activity from which they are taken to have one cause
LARGEST_STEP = 0.3  # of the CPI's logarithm. A few huge steps must not outweigh all others


class Suspect(NamedTuple):
    workload: Workload
    correlation: float  # Pearson's, of its activity with the victim's CPI
    cpus: float  # these two while the victim was slow and it was running
    share_of_misses: float | None
    agreement: float


def dot(xs: Sequence[float], ys: Sequence[float]) -> float:
    return float(sum(map(mul, xs, ys)))


def correlation(xs: Sequence[float], ys: Sequence[float]) -> float:
    xs, ys = ([value - mean for value in values] for values in (xs, ys) for mean in [sum(values) / len(values)])
    spread = math.sqrt(dot(xs, xs) * dot(ys, ys))
    return dot(xs, ys) / spread if spread else 0


def unexplained(values: Sequence[float], cause: Sequence[float]) -> Sequence[float]:
    """What is left of the values after a regression on the cause, if they rise with it."""
    together = dot(values, cause)
    if together <= 0:
        return values
    slope = together / dot(cause, cause)
    return [value - slope * each for value, each in zip(values, cause)]


def activity_of(workload: Workload, intervals: int) -> list[float]:
    return [0.0] * workload.first + list(workload.instructions) + [0.0] * (intervals - workload.end)


class Inquiry:
    """What is known of one victim, for trying each of its neighbours."""

    def __init__(self, victim: Victim, series: HostSeries) -> None:
        self.victim, self.series, self.slow = victim, series, victim.slow_intervals
        log_cpi, load = victim.log_cpi, activity_of(victim.workload, len(series.spans))
        self.stepped = [i for i in log_cpi if i - 1 in log_cpi]
        steps = [log_cpi[i] - log_cpi[i - 1] for i in self.stepped]
        self.load_steps = [math.log(load[i] / load[i - 1]) for i in self.stepped]
        self.steps = [max(-LARGEST_STEP, min(LARGEST_STEP, step)) for step in unexplained(steps, self.load_steps)]
        self.cpi = [math.exp(value) for value in log_cpi.values()]

    def agreement(self, activity_steps: Sequence[float]) -> float:
        chance = math.sqrt(dot(activity_steps, activity_steps) * dot(self.steps, self.steps) / max(1, len(self.steps)))
        return dot(activity_steps, self.steps) / chance if chance else 0

    def share_of_misses(self, workload: Workload, intervals: Sequence[int]) -> float | None:
        known = [i for i in intervals if self.series.misses[i]]
        own = workload.sum_over(workload.misses, known)
        return min(1, own / sum(self.series.misses[i] or 0 for i in known)) if own else None

    def as_suspect(self, workload: Workload) -> Suspect | None:
        beside = [i for i in self.slow if workload.first <= i < workload.end]
        if workload is self.victim.workload or not beside or (cpus := workload.sum_over(workload.cpus, beside) / len(beside)) < MIN_CPUS:
            return None
        activity = activity_of(workload, len(self.series.spans))
        steps = [activity[i] - activity[i - 1] for i in self.stepped]
        if (agreement := self.agreement(steps)) < MIN_AGREEMENT or any(
                self.agreement([way(0, step) for step in steps]) < MIN_AGREEMENT_EACH_WAY for way in (max, min)):
            return None
        if correlation(steps, self.load_steps) > SHARED_LOAD:
            return None
        together = correlation([activity[i] for i in self.victim.log_cpi], self.cpi)
        return Suspect(workload, together, cpus, self.share_of_misses(workload, beside), agreement) if together >= MIN_CORRELATION else None


def suspects_of(victim: Victim, series: HostSeries) -> list[Suspect]:
    """The likeliest first. Of two that act together, that is the one with more misses."""
    found = filter(None, map(Inquiry(victim, series).as_suspect, series.workloads))
    return sorted(found, key=lambda each: -each.agreement ** 2 * (each.share_of_misses or each.cpus))
