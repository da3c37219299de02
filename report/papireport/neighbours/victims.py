"""A victim is a workload whose cycles per instruction (CPI) stay well above its own baseline."""
from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import median

from papireport.neighbours.series import Workload

MIN_CPUS = 0.25  # below this the CPI says little, as the paper found
MIN_SAMPLES = 20  # for a baseline
MIN_SLOWDOWN = 1.2
DEVIATIONS = 3  # of its noise, above the baseline
SLOW, OF_SAMPLES = 3, 5  # it must be slow in so many of so many samples in a row, as in the paper


@dataclass
class Victim:
    workload: Workload
    log_cpi: dict[int, float]  # by interval, for those in which it was busy
    baseline: float  # the logarithm of its usual CPI
    episodes: list[range]  # of intervals

    @property
    def slow_intervals(self) -> list[int]:
        return [i for episode in self.episodes for i in episode if i in self.log_cpi]


def log_cpi_of(workload: Workload) -> dict[int, float]:
    return {i: math.log(cycles / instructions) for i, (cpus, instructions, cycles) in
            enumerate(zip(workload.cpus, workload.instructions, workload.cycles), workload.first)
            if cpus >= MIN_CPUS and instructions > 0 and cycles > 0}


def noise_of(values: list[float]) -> float:
    """A standard deviation from the steps between samples, so that slow stretches do not add to it."""
    return 1.4826 * median(abs(b - a) for a, b in zip(values, values[1:])) / math.sqrt(2)


def episodes_of(slow: list[int]) -> list[range]:
    episodes: list[range] = []
    for first, last in zip(slow, slow[SLOW - 1:]):
        if last - first >= OF_SAMPLES:
            continue
        if episodes and first <= episodes[-1].stop:
            first = episodes.pop().start
        episodes.append(range(first, last + 1))
    return episodes


def as_victim(workload: Workload, log_cpi: dict[int, float]) -> Victim | None:
    """The baseline starts from the lower quartile, since a victim may be slow for most of the time."""
    values = list(log_cpi.values())
    margin = max(math.log(MIN_SLOWDOWN), DEVIATIONS * noise_of(values))
    quartile = sorted(values)[len(values) // 4]
    baseline = median(value for value in values if value <= quartile + margin)
    episodes = episodes_of([i for i, value in log_cpi.items() if value > baseline + margin])
    return Victim(workload, log_cpi, baseline, episodes) if episodes else None
