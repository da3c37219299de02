"""What a report of runs needs to know of their host: its energy, and what has happened to the agent."""
from __future__ import annotations

from collections import Counter

from papireport.metrics import definitions
from papireport.notes import History
from papireport.runs.records import RunRecord
from papireport.samples import BUSY, FAULTY, RUNS, STATE, Record

STARTED, RESETS, PAUSED, ONLINE = "papi.agent.started", "papi.agent.resets", "papi.agent.paused", "papi.available.cpus"
ENABLED, RUNNING, CPUS = "papi.event.time_enabled", "papi.event.time_running", "papi.event.cpus"
PACKAGE, DRAM, CYCLES = "papi.energy.package", "papi.energy.dram", "papi.TOT_CYC"
PATTERNS, DOMAIN = "papi.control.cgroups", "papi.control.domain"
METRICS = frozenset({RUNS, STATE, STARTED, RESETS, PAUSED, ONLINE, ENABLED, RUNNING, CPUS, PACKAGE, DRAM, CYCLES, PATTERNS,
                     DOMAIN, *BUSY[0], *definitions.METRICS})

Numbers = dict[str, dict[str, int]]


def single(numbers: Numbers, metric: str) -> int | None:
    return numbers[metric].get("") if metric in numbers else None


def rise(before: Numbers, after: Numbers, *metrics: str) -> int | None:
    """The sum of the counters' deltas, if they all have values and none has fallen."""
    total = 0
    for metric in metrics:
        if metric not in before or metric not in after or (step := after[metric][""] - before[metric][""]) < 0:
            return None
        total += step
    return total


class HostState:
    def __init__(self, asked: definitions.Asked) -> None:
        self.reader, self.definitions = definitions.DefinitionsReader(asked), definitions.NONE
        self.time = 0.0
        self.online: int | None = None
        self.patterns: str | None = None
        self.is_broken = False
        self.first: Numbers = {}  # the agent's first and last values since it started, within the time window
        self.last: Numbers = {}
        self.earlier = History()  # of the agents before this one
        # In the last interval: joules for each cycle, and for each nanosecond of CPU time.
        self.per_cycle: float | None = None
        self.per_nanosecond: float | None = None

    def add(self, moment: Record) -> None:
        numbers, patterns = moment.numbers, moment.strings.get(PATTERNS, self.patterns)
        self.is_broken |= moment.is_break or patterns != self.patterns
        self.time, self.patterns = moment.time, patterns
        self.per_cycle = self.per_nanosecond = None
        if STARTED not in numbers:
            return
        if self.last and numbers[STARTED] != self.last[STARTED]:
            self.earlier = self.history()
            self.earlier.restarts += 1
            self.is_broken, self.first, self.last = True, {STARTED: numbers[STARTED]}, {}
        if (current := self.reader.read(numbers, moment.texts)) is not self.definitions:
            self.definitions = current
            self.earlier.add_definitions(current)
        if PACKAGE in numbers and rise(self.last, numbers, RESETS) == 0:
            self.price_energy(numbers)
        self.first, self.last = self.first or numbers, numbers
        self.online = single(numbers, ONLINE) or self.online
        self.earlier.faulty |= single(numbers, STATE) == FAULTY
        self.earlier.domains.add(moment.strings.get(DOMAIN, "all"))

    def price_energy(self, numbers: Numbers) -> None:
        joules = rise(self.last, numbers, PACKAGE, *[DRAM] * (DRAM in numbers))
        cycles, milliseconds = rise(self.last, numbers, CYCLES), rise(self.last, numbers, *BUSY[0])
        if joules is not None and cycles and numbers.get(CPUS, {}).get("TOT_CYC") == self.online:
            self.per_cycle = joules / cycles
        if joules is not None and milliseconds:
            self.per_nanosecond = joules / milliseconds / 1e6

    def energy_of(self, before: RunRecord | None, after: RunRecord) -> float | None:
        """The run's share of the last interval's joules."""
        before = before if before and before.time else None
        if self.per_cycle is not None and "TOT_CYC" in after.events and (not before or "TOT_CYC" in before.events):
            earlier = before.counts[before.events.index("TOT_CYC")] if before else 0
            return self.per_cycle * (after.counts[after.events.index("TOT_CYC")] - earlier)
        return None if self.per_nanosecond is None else self.per_nanosecond * (after.time - (before.time if before else 0))

    def take_break(self) -> bool:
        was_broken, self.is_broken = self.is_broken, False
        return was_broken

    def forget_history(self) -> None:
        self.first, self.earlier = self.last, History()
        self.earlier.add_definitions(self.definitions)

    def history(self) -> History:
        def gained(metric: str) -> Counter[str]:
            return Counter(self.last.get(metric, {})) - Counter(self.first.get(metric, {}))

        this = History()
        this.paused, this.enabled, this.running = gained(PAUSED)[""] / 1e9, gained(ENABLED), gained(RUNNING)
        this.counted = {event: time / 1e9 / (self.last.get(CPUS, {}).get(event) or self.online or 1)
                        for event, time in this.enabled.items()}
        this.merge(self.earlier)
        return this
