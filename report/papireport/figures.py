"""The figures of a report. Each takes a dividend and a divisor from every interval in which both are right."""
from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Optional

from papireport.intervals import Gain, Interval
from papireport.samples import CGROUP, CPU, CPU_TIME

BYTES = ("memory.read_bytes", "memory.write_bytes")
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


@dataclass(frozen=True)
class Figure:
    key: str  # in JSON and CSV; as in papi.ratio, where that has it
    label: str
    heading: str  # of its column in a table, or "" to leave it out there
    unit: str
    group: str  # what to enable for it
    measure: Measure


def mpki(name: str, preset: str, label: str, heading: str, group: str) -> Figure:
    return Figure(f"mpki.{name}", f"{label} per 1000 instr.", heading, "", group, ratio(preset, "TOT_INS", 1000))


def share(name: str, label: str, heading: str) -> Figure:
    return Figure(f"topdown.{name}", f"Pipeline slots: {label}", heading, "%", "topdown",
                  ratio(f"topdown.{name}", "topdown.slots"))


PRECISIONS = (("", "FP_OPS", "", ""), ("_sp", "SP_OPS", ", single", "SP "), ("_dp", "DP_OPS", ", double", "DP "))
FIGURES = (
    Figure("cpu_time", "CPU time", "CPU time", "s", "", count(CPU_TIME, scale=1e-9)),
    Figure("cpus", "CPUs kept busy", "CPUs", "", "", rate(CPU_TIME, scale=1e-9)),
    Figure("frequency", "Frequency while busy", "clock", "Hz", "clock", frequency),
    Figure("instructions", "Instructions", "instr", "count", "ipc", count("TOT_INS")),
    Figure("ipc", "Instructions per cycle", "IPC", "", "ipc", ratio("TOT_INS", "TOT_CYC")),
    *(Figure(f"flops{suffix}", f"Floating point{precision}", f"{short}FLOP/s", "FLOP/s", "flops", rate(preset))
      for suffix, preset, precision, short in PRECISIONS),
    mpki("l1d", "L1_DCM", "Level 1 data misses", "", "cache"),
    mpki("l1_load", "L1_LDM", "Level 1 load misses", "", "cache"),
    mpki("l1i", "L1_ICM", "Level 1 instruction misses", "", "cache"),
    mpki("l2d", "L2_DCM", "Level 2 data misses", "", "cache"),
    mpki("l2", "L2_TCM", "Level 2 misses", "L2/ki", "cache"),
    mpki("l3", "L3_TCM", "Level 3 misses", "L3/ki", "cache"),
    mpki("dtlb", "TLB_DM", "Data TLB misses", "", "tlb"),
    mpki("itlb", "TLB_IM", "Instruction TLB misses", "", "tlb"),
    Figure("branch_miss", "Mispredicted branches", "br-miss", "%", "branch", ratio("BR_MSP", "BR_INS")),
    Figure("stall", "Stalled cycles", "", "%", "", ratio("RES_STL", "TOT_CYC")),
    share("retiring", "useful work", "retire"),
    share("bad_speculation", "wrong guesses", "bad"),
    share("frontend_bound", "front end", "front"),
    share("backend_bound", "back end", "back"),
    Figure("bandwidth", "Memory bandwidth", "memory", "B/s", "bandwidth", rate(*BYTES)),
    *(Figure(f"intensity{suffix}", f"FLOPs per byte{precision}", "", "", "", intensity(preset))
      for suffix, preset, precision, _ in PRECISIONS),
    Figure("power", "Power, processors", "power", "W", "energy", rate("energy.package")),
    Figure("power_dram", "Power, memory", "DRAM", "W", "energy", rate("energy.dram")),
    Figure("energy", "Energy, processors", "energy", "J", "energy", count("energy.package")),
    Figure("energy_dram", "Energy, memory", "", "J", "energy", count("energy.dram")),
)
# The events whose counts the text report leaves out, because its figures say more.
EXPLAINED = re.compile(r"TOT_INS|TOT_CYC|[FSD]P_OPS|L1_(DC|LD|IC)M|L2_[DT]CM|L3_TCM|TLB_[DI]M|BR_INS|BR_MSP|RES_STL|"
                       r"(topdown|clock|memory|energy)\.\w+")
