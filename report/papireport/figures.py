"""The one table of ratios and totals.

pcp papi computes its figures from it, and scripts/generators writes the derived metrics and the
dashboards from it. It must therefore import nothing else, least of all PCP's Python module.
"""
from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Union

CPU_TIME = "cpu_time"  # the report treats it as one more event, which counts nanoseconds
BYTES = ("memory.read_bytes", "memory.write_bytes")
PLACES = {"percpu": "per CPU", "persocket": "per socket", "percgroup": "per cgroup"}


@dataclass(frozen=True)
class Display:
    """How pcp papi shows a figure."""

    label: str = ""  # of its line; a figure without one is not reported
    heading: str = ""  # of its column; a figure without one is left out of text tables
    unit: str = ""  # "%" shows a share of 1 as 100 %, and "count" is a number with an SI prefix
    group: str = ""  # the group:NAME that enables its events


@dataclass(frozen=True)
class Total:
    """scale * the count of one event."""

    name: str
    event: str
    display: Display
    scale: float = 1


@dataclass(frozen=True)
class Ratio:
    """scale * sum(over) / sum(under), of counters below papi; per second if `under` is empty."""

    name: str  # below papi.ratio, and its key in JSON and CSV
    meaning: str
    over: tuple[str, ...]
    under: tuple[str, ...] = ()
    scale: float = 1
    places: tuple[str, ...] = ("percpu", "percgroup")  # where it exists, besides the whole machine
    place: str = ""  # the one of those that at() chose
    display: Display = Display()

    def at(self, place: str) -> Ratio:
        """The same ratio for each CPU, socket or cgroup."""
        assert place in self.places
        return replace(self, name=f"{place}.{self.name}", meaning=f"{self.meaning}, {PLACES[place]}",
                       place=place, places=())

    def metric(self, event: str) -> str:
        return f"papi.{self.place}.{event}" if self.place else f"papi.{event}"

    @property
    def metrics(self) -> list[str]:
        return [self.metric(event) for event in self.over + self.under]

    @property
    def factor(self) -> str:
        """The scale as the start of an expression."""
        return f"{self.scale} * " if self.scale != 1 else ""

    @property
    def has_instances(self) -> bool:
        return bool(self.place) or self in (COVERAGE, CGROUP_CPUS)

    @property
    def is_topdown(self) -> bool:
        return self.under == ("topdown.slots",)

    @property
    def is_per_second(self) -> bool:
        """It divides by elapsed time, so a pause between two samples would lower it."""
        return not self.under or self.over == FREQUENCY.over

    @property
    def is_resettable(self) -> bool:
        """papi.control.reset zeroes counts, and leaves times alone."""
        return self not in (COVERAGE, CGROUP_CPUS)

    @property
    def needs_same_cpus(self) -> bool:
        """It divides two sums over CPUs, so it is wrong if they are over different ones."""
        return bool(self.under) and self.place != "percpu" and not self.needs_every_cpu and self != COVERAGE

    @property
    def needs_every_cpu(self) -> bool:
        """It divides a sum over CPUs by what all of them have caused, or by their number."""
        return self.under == BYTES or self == FREQUENCY


@dataclass(frozen=True)
class OfRuns:
    """A figure that only rows of runs have. runs/rows.py computes it."""

    name: str
    display: Display


@dataclass(frozen=True)
class HalfShare:
    """A share of top-down's level 2. The agent publishes its formula as a metric."""

    name: str
    parent: str
    display: Display


Figure = Union[Total, Ratio]


def mpki(name: str, preset: str, what: str, label: str = "", heading: str = "", group: str = "cache") -> Ratio:
    return Ratio(f"mpki.{name}", f"{what} per thousand instructions", (preset,), ("TOT_INS",), 1000,
                 display=Display(label and f"{label} per 1000 instr.", heading, "", group))


def topdown(name: str, what: str, label: str, heading: str) -> Ratio:
    return Ratio(f"topdown.{name}", f"Share of pipeline slots {what}", (f"topdown.{name}",), ("topdown.slots",),
                 display=Display(f"Pipeline slots: {label}", heading, "%", "topdown"))


def flops(suffix: str, preset: str, kind: str, label: str, heading: str) -> Ratio:
    return Ratio(f"flops{suffix}", f"{kind} operations per second", (preset,),
                 display=Display(label, heading, "FLOP/s", "flops"))


def intensity(suffix: str, preset: str, kind: str, label: str) -> Ratio:
    return Ratio(f"intensity{suffix}", f"{kind} operations per byte of memory traffic", (preset,), BYTES,
                 places=(), display=Display(label))


def by_socket(name: str, meaning: str, events: tuple[str, ...], display: Display) -> Ratio:
    return Ratio(name, meaning, events, places=("persocket",), display=display)


COVERAGE = Ratio("coverage", "Share of the time that each event spent on a counter",
                 ("event.time_running",), ("event.time_enabled",), places=())
# This one is also multiplied by the rate of clock.tsc on one CPU.
FREQUENCY = Ratio("frequency", "Cycles per second while busy", ("clock.actual",), ("clock.nominal",),
                  places=("percpu",), display=Display("Frequency while busy", "clock", "Hz", "clock"))
# The report has this for the machine too, from the kernel's accounting. The derived metric is for cgroups alone.
CPUS = Ratio("cpus", "CPUs kept busy", (CPU_TIME,), scale=1e-9, places=(), display=Display("CPUs kept busy", "CPUs"))
CGROUP_CPUS = Ratio("percgroup.cpus", "CPUs kept busy, per cgroup", ("cgroup.time",), places=())
# Level 1 of the top-down method. No slot belongs to two shares, so they cannot add up to more than 1. They add up
# to less on Zen, where the rest goes to the core's other thread, and on Neoverse, which has only the last two.
TOPDOWN_LIMIT = 1.05  # above this sum the counters contradict each other, and the shares are withheld
TOPDOWN = (
    topdown("retiring", "that retired an instruction", "retiring", "retire"),
    topdown("bad_speculation", "lost to bad speculation", "bad speculation", "bad"),
    topdown("frontend_bound", "that waited for instructions", "front-end bound", "front"),
    topdown("backend_bound", "that waited for data or an execution unit", "back-end bound", "back"),
)

LEVEL_2 = tuple(HalfShare(f"topdown.{name}", f"topdown.{parent}", Display(name.replace("_", " "), heading, "%", "topdown2"))
                for parent, name, heading in (
                    ("retiring", "light_operations", ""), ("retiring", "heavy_operations", ""),
                    ("bad_speculation", "branch_mispredicts", ""), ("bad_speculation", "machine_clears", ""),
                    ("frontend_bound", "fetch_latency", ""), ("frontend_bound", "fetch_bandwidth", ""),
                    ("backend_bound", "memory_bound", "mem"), ("backend_bound", "core_bound", "core")))

# In the order of a report's lines, and of the columns of its CSV.
TABLE: tuple[Figure, ...] = (
    Total("cpu_time", CPU_TIME, Display("CPU time", "CPU time", "s"), scale=1e-9),
    CPUS,
    CGROUP_CPUS,
    FREQUENCY,
    Ratio("busy", "Share of the time not spent idle", ("clock.nominal",), ("clock.tsc",), places=("percpu",)),
    Total("instructions", "TOT_INS", Display("Instructions", "instr", "count", "ipc")),
    Ratio("ipc", "Instructions per cycle", ("TOT_INS",), ("TOT_CYC",),
          display=Display("Instructions per cycle", "IPC", "", "ipc")),
    flops("", "FP_OPS", "Floating-point", "Floating point", "FLOP/s"),
    flops("_sp", "SP_OPS", "Single-precision", "Floating point, single", "SP FLOP/s"),
    flops("_dp", "DP_OPS", "Double-precision", "Floating point, double", "DP FLOP/s"),
    mpki("l1d", "L1_DCM", "Level 1 data cache misses", "Level 1 data misses"),
    mpki("l1_load", "L1_LDM", "Level 1 load misses", "Level 1 load misses"),
    mpki("l1i", "L1_ICM", "Level 1 instruction cache misses", "Level 1 instruction misses"),
    mpki("l2d", "L2_DCM", "Level 2 data cache misses", "Level 2 data misses"),
    mpki("l2", "L2_TCM", "Level 2 cache misses", "Level 2 misses", "L2/ki"),
    mpki("l3", "L3_TCM", "Level 3 cache misses", "Level 3 misses", "L3/ki"),
    mpki("dtlb", "TLB_DM", "Data TLB misses", "Data TLB misses", group="tlb"),
    mpki("itlb", "TLB_IM", "Instruction TLB misses", "Instruction TLB misses", group="tlb"),
    mpki("branch", "BR_MSP", "Mispredicted branches", group="branch"),
    Ratio("branch_miss", "Share of branches that were mispredicted", ("BR_MSP",), ("BR_INS",),
          display=Display("Mispredicted branches", "br-miss", "%", "branch")),
    Ratio("stall", "Share of cycles stalled on any resource", ("RES_STL",), ("TOT_CYC",),
          display=Display("Stalled cycles", "", "%")),
    Ratio("no_issue", "Share of cycles that issued no instruction", ("STL_ICY",), ("TOT_CYC",)),
    *TOPDOWN,
    by_socket("bandwidth", "Bytes read from and written to memory per second", BYTES,
              Display("Memory bandwidth", "memory", "B/s", "bandwidth")),
    intensity("", "FP_OPS", "Floating-point", "FLOPs per byte"),
    intensity("_sp", "SP_OPS", "Single-precision", "FLOPs per byte, single"),
    intensity("_dp", "DP_OPS", "Double-precision", "FLOPs per byte, double"),
    by_socket("power", "Watts used by the processor", ("energy.package",),
              Display("Power, processors", "power", "W", "energy")),
    by_socket("power_dram", "Watts used by memory", ("energy.dram",), Display("Power, memory", "DRAM", "W", "energy")),
    Total("energy", "energy.package", Display("Energy, processors", "energy", "J", "energy")),
    Total("energy_dram", "energy.dram", Display("Energy, memory", "", "J", "energy")),
    COVERAGE,
)


def with_halves(figure: Figure) -> list[Figure | HalfShare]:
    return [figure, *(half for half in LEVEL_2 if half.parent == figure.name)]


# What pcp papi reports.
FIGURES = tuple(figure for figure in TABLE if figure.display.label)
RUN_FIGURES = (
    OfRuns("seconds", Display("Elapsed time", "elapsed", "s")),
    OfRuns("cpus_allowed", Display("CPUs allowed", "allowed", "CPUs")),
    OfRuns("wasted", Display("CPU time allowed but not used", "wasted", "s")),
    OfRuns("counted", Display("Share of the CPU time counted", "counted", "%")),
    OfRuns("energy_share", Display("Energy, estimated share", "est. energy", "J")),
)
# All figures as text and HTML show them: a run's times stand beside its CPU time, and level 2 below level 1.
SHOWN: tuple[Figure | OfRuns | HalfShare, ...] = (
    RUN_FIGURES[0], *FIGURES[:2], *RUN_FIGURES[1:-1],
    *(each for figure in FIGURES[2:] for each in with_halves(figure)),
    RUN_FIGURES[-1])
# The derived metrics, by their names below papi.ratio.
RATIOS = {figure.name: figure for figure in TABLE if isinstance(figure, Ratio) and figure != CPUS}
RATIOS |= {each.name: each for ratio in RATIOS.values() for each in map(ratio.at, ratio.places)}


def sum_of_shares(figures: dict[str, float]) -> float:
    return sum([figures.get(share.name, 0) for share in TOPDOWN])


def without_impossible_shares(figures: dict[str, float]) -> dict[str, float]:
    if sum_of_shares(figures) <= TOPDOWN_LIMIT:
        return figures
    return {name: value for name, value in figures.items() if not name.startswith("topdown.")}
