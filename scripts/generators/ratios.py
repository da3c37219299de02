"""The table of ratios, from which the derived metrics and the dashboards are written."""
from dataclasses import dataclass, replace

PLACES = {"percpu": "per CPU", "persocket": "per socket", "percgroup": "per cgroup"}
BYTES = ("memory.read_bytes", "memory.write_bytes")


@dataclass(frozen=True)
class Ratio:
    """scale * sum(over) / sum(under), of counters below papi; per second if `under` is empty."""

    name: str
    meaning: str
    over: tuple[str, ...]
    under: tuple[str, ...] = ()
    scale: int = 1
    places: tuple[str, ...] = ("percpu", "percgroup")  # where it exists, besides the whole machine
    place: str = ""

    def at(self, place: str) -> "Ratio":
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
        return f"{self.scale} * " if self.scale != 1 else ""

    @property
    def needs_same_cpus(self) -> bool:
        """It divides two sums over CPUs, so it is wrong if they are over different ones."""
        return bool(self.under) and self.place != "percpu" and not self.needs_every_cpu and self != COVERAGE

    @property
    def needs_every_cpu(self) -> bool:
        """It divides a sum over CPUs by what all of them have caused, or by their number."""
        return self.under == BYTES or self == FREQUENCY


def mpki(name: str, preset: str, what: str) -> Ratio:
    return Ratio(f"mpki.{name}", f"{what} per thousand instructions", (preset,), ("TOT_INS",), 1000)


def share(name: str, what: str) -> Ratio:
    return Ratio(f"topdown.{name}", f"Share of pipeline slots {what}", (f"topdown.{name}",), ("topdown.slots",))


def flops(suffix: str, preset: str, kind: str) -> list[Ratio]:
    return [Ratio(f"flops{suffix}", f"{kind} operations per second", (preset,)),
            Ratio(f"intensity{suffix}", f"{kind} operations per byte of memory traffic", (preset,), BYTES,
                  places=())]


def by_socket(name: str, meaning: str, *events: str) -> Ratio:
    return Ratio(name, meaning, events, places=("persocket",))


COVERAGE = Ratio("coverage", "Share of the time that each event spent on a counter",
                 ("event.time_running",), ("event.time_enabled",), places=())
# This one is also multiplied by the rate of clock.tsc on one CPU.
FREQUENCY = Ratio("frequency", "Cycles per second while busy", ("clock.actual",), ("clock.nominal",),
                  places=("percpu",))
CGROUP_CPUS = Ratio("percgroup.cpus", "CPUs kept busy, per cgroup", ("cgroup.time",), places=())

RATIOS = {ratio.name: ratio for ratio in (
    Ratio("ipc", "Instructions per cycle", ("TOT_INS",), ("TOT_CYC",)),
    mpki("l1d", "L1_DCM", "Level 1 data cache misses"),
    mpki("l1_load", "L1_LDM", "Level 1 load misses"),
    mpki("l1i", "L1_ICM", "Level 1 instruction cache misses"),
    mpki("l2d", "L2_DCM", "Level 2 data cache misses"),
    mpki("l2", "L2_TCM", "Level 2 cache misses"),
    mpki("l3", "L3_TCM", "Level 3 cache misses"),
    mpki("dtlb", "TLB_DM", "Data TLB misses"),
    mpki("itlb", "TLB_IM", "Instruction TLB misses"),
    mpki("branch", "BR_MSP", "Mispredicted branches"),
    Ratio("branch_miss", "Share of branches that were mispredicted", ("BR_MSP",), ("BR_INS",)),
    Ratio("stall", "Share of cycles stalled on any resource", ("RES_STL",), ("TOT_CYC",)),
    Ratio("no_issue", "Share of cycles that issued no instruction", ("STL_ICY",), ("TOT_CYC",)),
    *flops("", "FP_OPS", "Floating-point"),
    *flops("_sp", "SP_OPS", "Single-precision"),
    *flops("_dp", "DP_OPS", "Double-precision"),
    share("retiring", "that did useful work"),
    share("bad_speculation", "lost to wrong guesses"),
    share("frontend_bound", "that waited for instructions"),
    share("backend_bound", "that waited for data or an execution unit"),
    FREQUENCY,
    Ratio("busy", "Share of the time not spent idle", ("clock.nominal",), ("clock.tsc",), places=("percpu",)),
    by_socket("bandwidth", "Bytes read from and written to memory per second", *BYTES),
    by_socket("power", "Watts used by the processor", "energy.package"),
    by_socket("power_dram", "Watts used by memory", "energy.dram"),
    CGROUP_CPUS,
    COVERAGE,
)}
RATIOS |= {each.name: each for ratio in RATIOS.values() for each in map(ratio.at, ratio.places)}
