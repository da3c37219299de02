"""Drives the simulated PMU of qa/sim. Its clock stands still between calls of advance."""
import contextlib
import os
import socket

from harness import BUILD, run, wait_for
from harness.board import Board, Trait
from harness.processors import FIXED, GENERAL, METRIC, PROCESSORS, processor_of
from harness.shared import PMU_DIR, Shared, cpu_list

HARDWARE, SOFTWARE, CACHE, RAW, ARM, ATOM = 0, 1, 3, 4, 8, 10
SECOND, YEAR = 10**9, 365 * 86400
CPU_DIR, ALL = "sys/devices/system/cpu", -1

# Events as (type, config), from the kernel's headers and Intel's manual.
CYCLES, INSTRUCTIONS, BRANCHES, BRANCH_MISSES = ((HARDWARE, n) for n in (0, 1, 4, 5))
FAULTS, SWITCHES = (SOFTWARE, 2), (SOFTWARE, 3)
SKX = {"TOT_INS": (RAW, 0xC0), "TOT_CYC": (RAW, 0x3C), "L1_DCM": (RAW, 0x151),
       "LD_INS": (RAW, 0x81D0), "SR_INS": (RAW, 0x82D0), "BR_MSP": (RAW, 0x1C5)}
# Hides the tables of every x86 processor, so that the host's makes no difference.
NO_TABLES = ("amd64,netburst,core,atom,nhm,wsm,snb,ivb,hsw,bdw,bdx,skl,skx,clx,icl,icx,spr,emr,gnr,"
             "adl,slm,glm,tmt,knl,knm,knc,ix86arch,rapl")
# PERF_COUNT_HW_*, by their aliases in sysfs.
GENERIC = ("cpu-cycles instructions cache-references cache-misses branch-instructions branch-misses bus-cycles "
           "stalled-cycles-frontend stalled-cycles-backend ref-cycles").split()
# Top-down's shares are whole 255ths of the slots, as the register gives them. The first four add up.
SLOTS, TOPDOWN = (RAW, 0x400), {(RAW, 0x8000 + (n << 8)): part for n, part in enumerate((102, 25, 51, 77, 9, 20, 30, 40))}


def raw_events(count):
    """{instance name: event} for that many different hardware events."""
    return {f"perf_raw::r{0x1000 + i:x}": (RAW, 0x1000 + i) for i in range(count)}


class Sim:
    """A machine.

    table       libpfm4's name of the processor, or None for one that it does not know
    processor   a key of PROCESSORS or a Processor, for /proc/cpuinfo and sysfs; by default the table's
    counters    so many that any event can use; "own" for the processor's, with its fixed ones and constraints
    watchdog    the NMI watchdog counts cycles on every CPU, ahead of all others
    shared      True, or the drivers that are loaded, out of uncore, power, cstate and msr: see `self.shared`
    kernel      whose drivers those are: see `units_of`
    dies        in each socket: on Intel each has its own uncore and energy, and on AMD its own L3
    atoms       the small cores of a hybrid
    sockets     each has an equal run of CPUs; by default there is one for every two
    smt         CPUs 2n and 2n + 1 share a core
    uevents     without them, the socket is refused as SELinux does
    """

    def __init__(self, directory, cpus=4, counters=4, table="skx", paranoid=2, atoms=(), offline=(),
                 processor=None, sockets=None, smt=False, hypervisor=False, uevents=True, watchdog=False,
                 shared=(), kernel="6.12", dies=1):
        self.dir, self.cpus, self.atoms, self.counters = directory, cpus, set(atoms), counters
        self.online = set(range(cpus)) - set(offline)
        self.processor = PROCESSORS[processor] if isinstance(processor, str) else processor or processor_of(table)
        self.per_socket = -(-cpus // sockets) if sockets else 2
        self.smt, self.hypervisor, self.uevents = smt, hypervisor, uevents
        self.seed, self.rates, self.dies, self.guests = 0, {}, dies, 10
        self.env = {"LD_PRELOAD": str(BUILD / "sim.so"), "SIM_DIR": str(directory),
                    "SYSFS_PATH": f"{directory}/sys", "PERF_CPUID": self.processor.cpuid,
                    **({} if uevents else {"SIM_NO_UEVENTS": "1"}),
                    **({"LIBPFM_FORCE_PMU": table} if table else {"LIBPFM_DISABLED_PMUS": NO_TABLES})}
        self.board = Board.create(directory / "board")
        os.mkfifo(directory / "doorbell")
        (directory / "doorbell").chmod(0o666)
        directory.chmod(0o777)
        self.write("proc/sys/kernel/perf_event_paranoid", paranoid)
        if hypervisor and not self.processor.is_x86:
            self.write("sys/firmware/devicetree/base/hypervisor/compatible", "linux,kvm")
        self.command("cpus", cpus)
        self.lay_out_cpus()
        self.lay_out_cores()
        self.publish()
        self.set_watchdog(watchdog)
        for cpu in offline:
            self.command("offline", cpu, 1)
        self.shared = Shared(self, kernel)
        self.shared.load(*(("uncore", "power", "cstate", "msr") if shared is True else shared))

    def write(self, path, value):
        """Replaces a file at once."""
        path = self.dir / path
        path.parent.mkdir(parents=True, exist_ok=True)
        (self.dir / "new").write_text(f"{value}\n")
        (self.dir / "new").rename(path)

    def write_tree(self, path, tree):
        """Makes a directory at once, from {name: value or tree}."""
        def fill(directory, tree):
            os.mkdir(directory)
            for name, value in tree.items():
                if isinstance(value, dict):
                    fill(f"{directory}/{name}", value)
                else:
                    with open(f"{directory}/{name}", "wb", buffering=0) as file:
                        file.write(f"{value}\n".encode())

        fill(self.dir / "new", tree)
        (self.dir / path).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / "new").rename(self.dir / path)

    def socket_of(self, cpu):
        return cpu // self.per_socket

    def die_of(self, cpu):
        return cpu * self.dies // self.per_socket

    def core_of(self, cpu):
        return cpu % self.per_socket // (1 + self.smt) * 4

    def lay_out_cpus(self):
        """The kernel shows the topology of online CPUs only."""
        def beside(cpu, part_of):
            return cpu_list(other for other in range(self.cpus) if part_of(other) == part_of(cpu))

        def one(cpu):
            first = cpu - cpu % 2
            return {f"node{self.socket_of(cpu) + 1}": {}, "topology" if cpu in self.online else ".topology": {
                "core_id": self.core_of(cpu), "physical_package_id": self.socket_of(cpu),
                "die_id": self.die_of(cpu) % self.dies,
                "thread_siblings_list": f"{first}-{first + 1}" if self.smt else cpu,
                "core_siblings_list": beside(cpu, self.socket_of), "die_cpus_list": beside(cpu, self.die_of)}}

        self.write_tree(CPU_DIR, {
            "possible": f"0-{self.cpus - 1}", "present": f"0-{self.cpus - 1}",
            "smt": {"active": int(self.smt), "control": "on" if self.smt else "notsupported"},
            **{f"cpu{cpu}": one(cpu) for cpu in range(self.cpus)}})

    def lay_out_cores(self):
        """Sets `cores` to {name: (type, Core, CPUs)}. Arm's PMUs have types of their own."""
        big, small = self.processor, self.processor.small or self.processor
        names = ("cpu_core", "cpu_atom") if self.atoms and big.is_x86 else (big.core.name, "armv8_pmuv3_1")
        self.cores = {names[0]: (ARM if big.vendor == "arm" else RAW, big.core, set(range(self.cpus)) - self.atoms)}
        if self.atoms:
            self.cores[names[1]] = ATOM, small.core, self.atoms
        if not self.counters:
            self.cores = {}
        self.write(f"{PMU_DIR}/software/type", SOFTWARE)
        self.command("counters", big.core.counters if self.counters == "own" else self.counters)
        for name, (kind, core, cpus) in self.cores.items():
            self.write_tree(f"{PMU_DIR}/{name}", {
                "type": kind, "perf_event_mux_interval_ms": 4, "format": core.formats, "caps": core.caps,
                "events": core.events | (core.smt_events if self.smt else {})})
            self.add_core_driver(kind, core)
            for cpu in cpus if kind != RAW else ():
                self.command("type", cpu, kind)

    def add_core_driver(self, kind, core):
        """Top-down's counters and the driver's refusals are there whatever `counters` is."""
        own, vendor = self.counters == "own", self.processor.vendor
        traits = Trait.CORE | Trait.METRICS * bool(core.metrics) | {
            "arm": Trait.SKIPS_STOPPED, "s390": Trait.RAW_ALL_MODES}.get(vendor, 0)
        self.command("device", kind, int(traits), core.counters if own else self.counters)
        for code, mask, counters in core.constraints:
            if own or counters >> METRIC & 0xFF or core.metrics and code == SLOTS[1]:
                self.command("constraint", kind, 0, code, mask, counters)
        for number, alias in enumerate(GENERIC if own else ()):
            if alias in core.events or (vendor, number) == ("arm", 0):
                counters = core.counters_for(core.code_of("cpu_cycles" if vendor == "arm" else alias))
                # POWER's driver may exchange these two for the events of its last counters.
                counters |= (2 >> number << FIXED) * (vendor == "power")
                self.command("constraint", kind, 1, number, GENERAL, counters)
            elif self.processor.is_x86:
                self.set_rate((HARDWARE, number | kind << 32 if self.atoms else number), -1)
        for event, part in {SLOTS: 255, **TOPDOWN}.items() if core.metrics else ():
            self.set_rate(event, 4 * part)

    def cpuinfo(self):
        def part(cpu):
            processor = cpu in self.atoms and self.processor.small or self.processor
            place = self.socket_of(cpu), self.core_of(cpu), self.per_socket, self.per_socket // (1 + self.smt)
            return processor.describe(cpu, place, self.hypervisor)

        return self.processor.cpuinfo([part(cpu) for cpu in sorted(self.online)], self.hypervisor)

    def publish(self):
        """Rewrites the files that depend on which CPUs are online."""
        self.write("proc/cpuinfo", self.cpuinfo()[:-1])
        for name, (_, _, cpus) in self.cores.items():
            if name.startswith(("cpu_", "armv8")):
                self.write(f"{PMU_DIR}/{name}/cpus", cpu_list(cpus & self.online if self.processor.is_x86 else cpus))
        self.write(f"{CPU_DIR}/online", cpu_list(self.online))

    def command(self, *words):
        """See qa/sim/script.c. A CPU of -1 means all."""
        self.board.append(" ".join(map(str, words)).encode() + b"\n")

    def advance(self, seconds):
        """The time passes at once, and the agent notices only when something wakes it."""
        self.command("advance", round(seconds * SECOND))

    def idle(self, seconds):
        """The time passes with the agent woken by each of its own timeouts. Returns how many there were."""
        assert seconds > 0
        idled, wakeups = self.board.idled, self.board.wakeups
        self.command("idle", round(seconds * SECOND))
        with open(os.open(self.dir / "doorbell", os.O_WRONLY | os.O_NONBLOCK), "wb") as doorbell:
            doorbell.write(b"!")
        wait_for(lambda: self.board.idled > idled, "the agent to sleep through that time", 120, pause=0.001)
        return self.board.wakeups - wakeups

    def slow(self, open=0, read=0, reserve=0, really=False):
        """Seconds for each open, each read, and the open of a core event while the machine has none."""
        self.command("hurry", int(not really))
        for name, seconds in {"open": open, "read": read, "reserve": reserve}.items():
            self.command(f"{name}_cost", round(seconds * SECOND))

    def set_watchdog(self, on):
        self.write("proc/sys/kernel/nmi_watchdog", int(on))
        self.command("watchdog", ALL, int(on))

    def rival(self, cpu, counters, groups=0, ahead=True, pmu=None):
        """Another user of general counters, on a core PMU or on the shared one of that name. 0 ends it.

        With `groups`, it has that many of this size, which rotate among the agent's. Without, it is
        pinned: ahead of the agent's pinned groups, which it may evict, or behind them.
        """
        kind = self.shared.types[pmu] if pmu else 0
        self.command("hold", cpu, counters * (ahead and not groups), kind)
        self.command("take", cpu, counters * (not ahead and not groups), kind)
        self.command("rivals", cpu, groups if counters else 0, kind, counters)

    def set_load(self, cpu, level=1.0, busy=0.0, burst=0.0):
        """Core events count at `level` of their rate, but in full in a share `busy` of all slices of `burst` s."""
        assert level <= 1 or not burst
        self.command("load", cpu, round(level * 1000), round(burst * SECOND), round(busy * 1000))

    def set_bursts(self, cpu, turn=0.0, read=0.0, level=1.0):
        """Adds `level` to the load in the first `turn` seconds of each turn of rotation, and `read` seconds'
        worth of work, in no time, before the CPU is read."""
        self.command("turn_burst", cpu, round(turn * SECOND), round(level * 1000))
        self.command("read_burst", cpu, round(read * SECOND))

    def true_count(self, event, cpu=None, **options):
        """What a pinned counter would have from the machine's start to the agent's last call."""
        if cpu is None:
            return sum(self.true_count(event, each, **options) for each in range(self.cpus))
        return self.rate(event, cpu, **options) * self.board.work[cpu] // SECOND

    def mute(self, cpu=ALL, on=True):
        """Core events run and count nothing. For chosen events, set their rates to 0."""
        self.command("mute", cpu, int(on))

    def set_guests(self, times):
        """Guests do so many times the host's work; 10 at first."""
        self.guests = times
        self.command("guests", times)

    def intrude(self, steps):
        """Before each of the next `steps` opens, another thread opens a descriptor; below 0, it closes one."""
        self.command("intrude", steps)

    def reseed(self, seed):
        self.seed = seed
        self.command("seed", seed)

    def set_rate(self, event, base):
        """The event then counts 4 * base a microsecond on even CPUs. Below 0, it is refused.

        An event is (type, config), which stands for any config1, or (type, config, config1).
        """
        self.rates[event] = base
        self.command("rate", *event[:2], base, *((1, event[2]) if event[2:] else ()))

    def base_rate(self, event):
        kind, config, config1 = (*event, 0)[:3]
        usual = 1 + (config % 1009 * 31 + config1 % 1009 * 7 + kind * 101) * (1 + self.seed) % 997
        return self.rates.get((kind, config, config1), self.rates.get((kind, config), usual))

    def rate(self, event, cpu=None, domain="all", guests=False):
        """Events a second of a core or kernel event on one CPU, or on all that are online."""
        if cpu is None:
            return sum(self.rate(event, each, domain, guests) for each in self.online)
        places = 1 + self.guests * (guests and event[0] != SOFTWARE)
        return self.base_rate(event) * {"all": 4, "user": 3, "kernel": 1}[domain] * (1 + cpu % 2) * places * 10**6

    def plug(self, cpu, online, announce=True):
        names = [self.dir / CPU_DIR / f"cpu{cpu}" / name for name in ("topology", ".topology")]
        if online != (cpu in self.online):
            names[online].rename(names[not online])
        (self.online.add if online else self.online.discard)(cpu)
        self.shared.replug()
        self.command("offline", cpu, int(not online))
        self.publish()
        if announce:
            self.announce(cpu, online)

    def announce(self, cpu, online):
        action = "online" if online else "offline"
        self.uevent(f"{action}@/devices/system/cpu/cpu{cpu}", f"ACTION={action}")

    def uevent(self, *fields):
        """It is lost if nobody listens."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as kernel:
            with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
                kernel.sendto("".join(f"{field}\0" for field in fields).encode(), str(self.dir / "uevents"))

    def run(self, *arguments, program="pmdapapi", **options):
        return run(BUILD / program, *arguments, env=self.env, **options)

    mapped = property(lambda self: self.board.mapped)
    misplaced = property(lambda self: self.board.misplaced)
    reservations = property(lambda self: self.board.reservations)
    trespasses = property(lambda self: self.board.trespasses, doc="reads and closes of the intruder's descriptors")
    now = property(lambda self: self.board.now / SECOND, doc="as of the agent's last call")
    longest_stall = property(lambda self: self.board.longest_stall / SECOND,
                             doc="the most that calls have cost between two of the agent's looks for a request")
    descriptors = property(lambda self: self.board.descriptors[:self.cpus])
    opens = property(lambda self: self.board.opens[:self.cpus])
    reads = property(lambda self: self.board.reads[:self.cpus])
