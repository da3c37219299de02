"""The processors that can be simulated: what /proc/cpuinfo and each one's core PMU in sysfs say.

The facts are from Linux 6.12's arch/x86/events, drivers/perf/arm_pmuv3.c and arch/powerpc/perf.
"""
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Core:
    """A core PMU. `constraints` are (code, mask, counters as a bit set), and the first match holds."""
    name: str = "cpu"
    formats: dict = field(default_factory=dict)
    events: dict = field(default_factory=dict)
    smt_events: dict = field(default_factory=dict)  # what differs while SMT is on
    caps: dict = field(default_factory=dict)
    counters: int = 4  # general ones
    constraints: tuple = ()
    metrics: int = 0  # top-down events that are read from the metrics register

    def counters_for(self, code):
        return next((counters for own, mask, counters in self.constraints if code & mask == own), GENERAL)

    def code_of(self, alias):
        """For an alias that has an event number and perhaps a unit mask."""
        terms = {key: int(value, 16) for key, value in (term.split("=") for term in self.events[alias].split(","))}
        return terms["event"] | terms.get("umask", 0) << 8


@dataclass(frozen=True)
class Processor:
    """For Arm, `family` is the implementer, `model` the part and `stepping` (variant, revision)."""
    vendor: str
    family: int = 0
    model: int = 0
    stepping: object = 0
    core: Core = Core()
    name: str = "Simulated processor"
    small: "Processor" = None  # the other kind of core of a hybrid

    but = replace

    @property
    def is_x86(self):
        return self.vendor not in ("arm", "power", "s390")

    @property
    def cpuid(self):
        """As perf(1) takes it in PERF_CPUID."""
        return f"{self.vendor}-{self.family}-{self.model:X}-{self.stepping if self.is_x86 else 0:X}"

    def describe(self, cpu, place, hypervisor):
        """One CPU's part of /proc/cpuinfo. `place` is (socket, core, CPUs and cores in the socket)."""
        if self.vendor == "arm":
            return (f"processor\t: {cpu}\nBogoMIPS\t: 2000.00\nFeatures\t: fp asimd evtstrm cpuid\n"
                    f"CPU implementer\t: {self.family:#04x}\nCPU architecture: 8\n"
                    f"CPU variant\t: {self.stepping[0]:#x}\nCPU part\t: {self.model:#05x}\n"
                    f"CPU revision\t: {self.stepping[1]}\n\n")
        if self.vendor == "power":
            return (f"processor\t: {cpu}\ncpu\t\t: {self.name}\nclock\t\t: 3800.000000MHz\n"
                    f"revision\t: 2.0 (pvr {self.model:04x} 0200)\n\n")
        if self.vendor == "s390":
            return f"processor {cpu}: version = FF,  identification = 0133E8,  machine = {self.model}\n"
        return (f"processor\t: {cpu}\nvendor_id\t: {self.vendor}\ncpu family\t: {self.family}\n"
                f"model\t\t: {self.model}\nmodel name\t: {self.name}\nstepping\t: {self.stepping}\n"
                f"cpu MHz\t\t: 2500.000\nphysical id\t: {place[0]}\nsiblings\t: {place[2]}\n"
                f"core id\t\t: {place[1]}\ncpu cores\t: {place[3]}\n"
                f"flags\t\t: fpu tsc msr sse2 ht constant_tsc{' hypervisor' * hypervisor} lahf_lm\n\n")

    def cpuinfo(self, parts, hypervisor):
        """The whole file, from each CPU's part."""
        if self.vendor == "power":
            parts = [*parts, f"timebase\t: 512000000\nplatform\t: {'pSeries' if hypervisor else 'PowerNV'}\n"]
        if self.vendor == "s390":
            parts = [f"vendor_id       : IBM/S390\n# processors    : {len(parts)}\n", *parts]
        return "".join(parts)


def x86_events(codes):
    """From {name: config} to the text in sysfs."""
    return {name: f"event={code & 0xFF | code >> 32 << 8:#04x}" + (f",umask={umask:#04x}" if umask else "")
            for name, code in codes.items() for umask in [code >> 8 & 0xFF]}


# Counters are numbered as the kernel does for Intel: general from 0, fixed from 32, metrics from 48.
# With PAIR, an event takes the next counter too.
GENERAL, FIXED, METRIC, PAIR = 0xFFFFFFFF, 32, 48, 1 << 63
EVENT, UNIT_MASK, FILTERS = 0xFF, 0xFFFF, 0x3_FF84_FFFF


def fixed(code, number, general=GENERAL):
    """An event that has a counter of its own, unless edge, inv or cmask is set."""
    return code, FILTERS, 1 << FIXED + number | general


def only(counters, *events):
    """`events` are event numbers, or (first, last)."""
    spans = (event if isinstance(event, tuple) else (event, event) for event in events)
    return tuple((code, EVENT, counters) for first, last in spans for code in range(first, last + 1))


def metrics(count):
    return tuple((0x8000 + (n << 8), UNIT_MASK, 1 << METRIC + n) for n in range(count))


X86_FORMATS = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "inv": "config:23",
               "cmask": "config:24-31"}
INTEL_FORMATS = X86_FORMATS | {"pc": "config:19", "offcore_rsp": "config1:0-63", "ldlat": "config1:0-15"}
TSX_FORMATS = {"in_tx": "config:32", "in_tx_cp": "config:33"}
INTEL_EVENTS = x86_events({
    "cpu-cycles": 0x3C, "instructions": 0xC0, "cache-references": 0x4F2E, "cache-misses": 0x412E,
    "branch-instructions": 0xC4, "branch-misses": 0xC5, "bus-cycles": 0x13C, "ref-cycles": 0x300})
BIG_EVENTS = INTEL_EVENTS | {"mem-loads": "event=0xcd,umask=0x1,ldlat=3", "mem-stores": "event=0xd0,umask=0x82"}
INTEL_FIXED = fixed(0xC0, 0), fixed(0x3C, 1), fixed(0x300, 2, 0)
SLOTS = fixed(0x100, 0, 0), fixed(0x400, 3, 0)
METRICS = "retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound".split()


def before_ice_lake(name, recovery, formats, constraints):
    recovery = f"event=0xd,umask={recovery:#x},cmask=1"
    return Core(
        formats=INTEL_FORMATS | {"any": "config:21"} | formats, caps={"pmu_name": name},
        events=BIG_EVENTS | {
            "topdown-total-slots": "event=0x3c,umask=0x0", "topdown-total-slots.scale": "4",
            "topdown-slots-issued": "event=0xe,umask=0x1", "topdown-slots-retired": "event=0xc2,umask=0x2",
            "topdown-fetch-bubbles": "event=0x9c,umask=0x1", "topdown-recovery-bubbles": recovery,
            "topdown-recovery-bubbles.scale": "4"},
        smt_events={"topdown-total-slots": "event=0x3c,umask=0x0,any=1", "topdown-total-slots.scale": "2",
                    "topdown-recovery-bubbles": recovery + ",any=1", "topdown-recovery-bubbles.scale": "2"},
        constraints=INTEL_FIXED + ((0x1C0, UNIT_MASK, 0x2),) + constraints)


def with_slots(name, count, constraints):
    return Core(
        formats=INTEL_FORMATS | TSX_FORMATS | {"frontend": "config1:0-23"}, caps={"pmu_name": name},
        events=BIG_EVENTS | {"slots": "event=0x00,umask=0x4"} | {
            f"topdown-{metric}": f"event=0x00,umask={0x80 + n:#x}" for n, metric in enumerate(METRICS[:count])},
        counters=8, metrics=count, constraints=INTEL_FIXED + SLOTS + metrics(count) + constraints)


def atom(name, counters, retiring, bad):
    return Core(
        formats=INTEL_FORMATS, caps={"pmu_name": name}, counters=counters, constraints=INTEL_FIXED,
        events=INTEL_EVENTS | {
            "topdown-fe-bound": "event=0x71,umask=0x0", "topdown-be-bound": "event=0x74,umask=0x0",
            "topdown-retiring": f"event={retiring:#x},umask=0x0", "topdown-bad-spec": f"event=0x73,umask={bad:#x}"})


SANDY_BRIDGE = before_ice_lake("sandybridge", 3, {}, only(0x4, 0x48) + only(0xF, (0xD0, 0xD3)))
HASWELL = before_ice_lake("haswell", 3, TSX_FORMATS, (
    *((code, UNIT_MASK, 0x4) for code in (0x148, 0x8A3, 0xCA3)), (0x4A3, UNIT_MASK, 0xF),
    *only(0x8, 0xCD), *only(0xF, (0xD0, 0xD3))))
BROADWELL = before_ice_lake("broadwell", 3, TSX_FORMATS, (
    (0x148, UNIT_MASK, 0x4), (0x8A3, 0x8FF, 0x4), *only(0xF, (0xD0, 0xD2), 0xCD)))
SKYLAKE = before_ice_lake("skylake", 1, TSX_FORMATS | {"frontend": "config1:0-23"},
                          only(0xF, (0xD0, 0xD2), 0xCD, 0xC6))
ICE_LAKE = with_slots("icelake", 4, (
    fixed(0x1C0, 0), *((code, UNIT_MASK, 0xFF) for code in (0x4A3, 0x10A3, 0x14A3)),
    *only(0xF, (0x03, 0x0A), (0x1F, 0x28), 0x32, (0x48, 0x56), (0x60, 0x8B), 0xA3, (0xA8, 0xB0), (0xB7, 0xBD),
          (0xD0, 0xE6), (0xEF, 0xF4))))
GOLDEN_COVE = with_slots("sapphire_rapids", 8, (
    fixed(0x13C, 2), *only(0xFF, 0x2E, 0x3C), *((code, UNIT_MASK, 0xF) for code in (0x1A3, 0x2A3, 0x8A3)),
    *((code, UNIT_MASK, 0x1) for code in (0x4A4, 0x8A4, 0x2CD)), *only(0x1, 0xCE),
    *only(0xF, (0x01, 0x8F), (0xD0, 0xDF))))
TREMONT, GRACEMONT = atom("Tremont", 4, 0xC2, 6), atom("gracemont", 6, 0xC2, 0)
CRESTMONT = atom("crestmont", 8, 0x72, 0)
SKYMONT = replace(CRESTMONT, events=CRESTMONT.events | {
    "topdown-retiring": "event=0xc2,umask=0x02", "topdown-fe-bound": "event=0x9c,umask=0x01",
    "topdown-be-bound": "event=0xa4,umask=0x02"})


def amd(counters, codes):
    """On Zen, the count of floating-point operations can grow too fast for one counter."""
    pairs = ((0x03, 0xF_0000_00FF, PAIR | 0x15),) if counters == 6 else ()
    events = x86_events({"cpu-cycles": 0x76, "instructions": 0xC0, "cache-references": 0xFF60, "cache-misses": 0x964,
                         "branch-instructions": 0xC2, "branch-misses": 0xC3, **codes})
    return Core(formats=X86_FORMATS | {"event": "config:0-7,32-35"}, counters=counters, constraints=pairs, events=events)


K10 = amd(4, {"cache-references": 0x77D, "cache-misses": 0x77E, "stalled-cycles-frontend": 0xD0,
              "stalled-cycles-backend": 0xD1})
ZEN1 = amd(6, {"stalled-cycles-frontend": 0x287, "stalled-cycles-backend": 0x187})
ZEN2 = amd(6, {"stalled-cycles-frontend": 0xA9})
ZEN4 = amd(6, {"stalled-cycles-frontend": 0xA9, "ref-cycles": 0x1_0000_0120})

ARM_EVENTS = {
    "l1i_cache_refill": 0x01, "l1i_tlb_refill": 0x02, "l1d_cache_refill": 0x03, "l1d_cache": 0x04,
    "l1d_tlb_refill": 0x05, "inst_retired": 0x08, "br_mis_pred": 0x10, "cpu_cycles": 0x11, "br_pred": 0x12,
    "mem_access": 0x13, "l1i_cache": 0x14, "l2d_cache": 0x16, "l2d_cache_refill": 0x17, "inst_spec": 0x1B,
    "br_retired": 0x21, "br_mis_pred_retired": 0x22, "stall_frontend": 0x23, "stall_backend": 0x24}
ARM_SLOT_EVENTS = {"op_retired": 0x3A, "op_spec": 0x3B, "stall": 0x3C, "stall_slot_backend": 0x3D,
                   "stall_slot_frontend": 0x3E, "stall_slot": 0x3F}


def arm(part, slots=0, version=(0, 0)):
    codes = ARM_EVENTS | (ARM_SLOT_EVENTS if slots else {})
    return Processor("arm", 0x41, part, version, Core(
        "armv8_pmuv3_0", {"event": "config:0-15", "long": "config1:0", "rdpmc": "config1:1"},
        {name: f"event={code:#06x}" for name, code in codes.items()}, caps={"slots": f"{slots:#010x}"},
        counters=6, constraints=((0x11, UNIT_MASK, 1 << FIXED | GENERAL),)))


def power(number, pvr, bits, cycles, instructions):
    return Processor("power", model=pvr, name=f"POWER{number} (raw), altivec supported", core=Core(
        formats={"event": f"config:0-{bits}", "pmcxsel": "config:0-7", "pmc": "config:16-19"},
        events={"cpu-cycles": f"event={cycles:#x}", "instructions": f"event={instructions:#x}"},
        constraints=((0x500FA, 0xFFFFF, 1 << FIXED), (0x600F4, 0xFFFFF, 2 << FIXED),
                     *((n + 1 << 16, 0xF0000, 1 << n) for n in range(4)))))


def intel(model, core, stepping=0, small=None):
    return Processor("GenuineIntel", 6, model, stepping, core, small=small and intel(model, small, stepping))


def authentic_amd(family, model, core):
    return Processor("AuthenticAMD", family, model, 1, core)


PROCESSORS = {
    "unknown": Processor("SimulatedCPU", 1, 1, core=Core(formats=X86_FORMATS)),
    # Intel's servers
    "hsx": intel(0x3F, HASWELL, 2), "bdx": intel(0x4F, BROADWELL, 1), "skx": intel(0x55, SKYLAKE, 4),
    "clx": intel(0x55, SKYLAKE, 7), "icx": intel(0x6A, ICE_LAKE, 6), "spr": intel(0x8F, GOLDEN_COVE, 8),
    "emr": intel(0xCF, GOLDEN_COVE, 2), "gnr": intel(0xAD, GOLDEN_COVE, 1), "srf": intel(0xAF, CRESTMONT, 3),
    "cwf": intel(0xDD, SKYMONT), "tmt": intel(0x86, TREMONT, 5),
    # Intel's clients. The last three are hybrids on a machine with `atoms`.
    "snb": intel(0x2A, SANDY_BRIDGE, 7), "ivb": intel(0x3A, SANDY_BRIDGE, 9), "hsw": intel(0x3C, HASWELL, 3),
    "bdw": intel(0x3D, BROADWELL, 4), "skl": intel(0x5E, SKYLAKE, 3), "icl": intel(0x7E, ICE_LAKE, 5),
    "rkl": intel(0xA7, ICE_LAKE, 1), "tgl": intel(0x8C, ICE_LAKE, 1),
    "adl": intel(0x97, GOLDEN_COVE, 2, GRACEMONT), "mtl": intel(0xAA, GOLDEN_COVE, 4, CRESTMONT),
    "lnl": intel(0xBD, GOLDEN_COVE, 1, SKYMONT),
    "fam10h": authentic_amd(0x10, 0x02, K10), "zen1": authentic_amd(0x17, 0x01, ZEN1),
    "zen2": authentic_amd(0x17, 0x31, ZEN2), "zen3": authentic_amd(0x19, 0x01, ZEN2),
    "zen4": authentic_amd(0x19, 0x11, ZEN4), "zen5": authentic_amd(0x1A, 0x02, ZEN4),
    "n1": arm(0xD0C, 0, (3, 1)), "n2": arm(0xD49, 5, (0, 3)), "n3": arm(0xD8E, 5), "v1": arm(0xD40, 8, (1, 1)),
    "v2": arm(0xD4F, 8), "v3": arm(0xD84, 10), "grace": arm(0xD4F, 8).but(name="Grace"),
    "a76+a55": arm(0xD0B, 0, (4, 0)).but(small=arm(0xD05, 0, (2, 0))),
    "power9": power(9, 0x4E, 51, 0x1E, 0x2), "power10": power(10, 0x80, 59, 0x600F4, 0x500FA),
    "s390x": Processor("s390", model=8561, core=Core(
        "cpum_cf", {"event": "config:0-63"}, {"CPU_CYCLES": "event=0x0000", "INSTRUCTIONS": "event=0x0001"},
        counters=32)),
}

# libpfm4's tables whose names are not those above.
TABLES = {None: "unknown", "hsw_ep": "hsx", "bdw_ep": "bdx", "adl_glc": "adl", "adl_grt": "adl",
          "amd64_fam10h_barcelona": "fam10h", "amd64_fam17h": "zen1", "amd64_fam17h_zen1": "zen1",
          "amd64_fam17h_zen2": "zen2", "amd64_fam19h_zen3": "zen3", "amd64_fam19h_zen4": "zen4",
          "amd64_fam1ah_zen5": "zen5"}


def processor_of(table):
    return PROCESSORS.get(TABLES.get(table, table), PROCESSORS["unknown"])
