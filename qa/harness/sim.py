"""Drives the simulated PMU of qa/sim. Its clock stands still between calls of advance."""
import mmap
import os
import socket
import struct

from harness import BUILD, run
from harness.processors import PROCESSORS, processor_of

HARDWARE, SOFTWARE, CACHE, RAW, ARM, ATOM = 0, 1, 3, 4, 8, 10
SECOND, YEAR = 10**9, 365 * 86400
CPUS, SCRIPT = 1024, 16 << 20
SCRIPT_AT = 8 * (3 + 3 * CPUS)
CPU_DIR, PMU_DIR = "sys/devices/system/cpu", "sys/bus/event_source/devices"

# Events as (type, config), from the kernel's headers and Intel's manual.
CYCLES, INSTRUCTIONS, BRANCHES, BRANCH_MISSES = ((HARDWARE, n) for n in (0, 1, 4, 5))
FAULTS, SWITCHES = (SOFTWARE, 2), (SOFTWARE, 3)
SKX = {"TOT_INS": (RAW, 0xC0), "TOT_CYC": (RAW, 0x3C), "L1_DCM": (RAW, 0x151),
       "LD_INS": (RAW, 0x81D0), "SR_INS": (RAW, 0x82D0), "BR_MSP": (RAW, 0x1C5)}
# Hides the tables of every x86 processor, so that the host's makes no difference.
NO_TABLES = ("amd64,netburst,core,atom,nhm,wsm,snb,ivb,hsw,bdw,bdx,skl,skx,clx,icl,icx,spr,emr,gnr,"
             "adl,slm,glm,tmt,knl,knm,knc,ix86arch,rapl")


def cpu_list(cpus):
    return ",".join(map(str, sorted(cpus)))


def raw_events(count):
    """{instance name: event} for that many different hardware events."""
    return {f"perf_raw::r{0x1000 + i:x}": (RAW, 0x1000 + i) for i in range(count)}


class Sim:
    """A machine.

    table       libpfm4's name of the processor, or None for one that it does not know
    processor   a key of PROCESSORS or a Processor, for /proc/cpuinfo and sysfs; by default the table's
    atoms       the small cores of a hybrid
    sockets     each has an equal run of CPUs; by default there is one for every two
    smt         CPUs 2n and 2n + 1 share a core
    uevents     without them, the socket is refused as SELinux does
    """

    def __init__(self, directory, cpus=4, counters=4, table="skx", paranoid=2, atoms=(), offline=(),
                 processor=None, sockets=None, smt=False, hypervisor=False, uevents=True):
        self.dir, self.cpus, self.atoms, self.counters = directory, cpus, set(atoms), counters
        self.online = set(range(cpus)) - set(offline)
        self.processor = PROCESSORS[processor] if isinstance(processor, str) else processor or processor_of(table)
        self.per_socket = -(-cpus // sockets) if sockets else 2
        self.smt, self.hypervisor, self.uevents = smt, hypervisor, uevents
        self.seed, self.rates = 0, {}
        self.env = {"LD_PRELOAD": str(BUILD / "sim.so"), "SIM_DIR": str(directory),
                    "SYSFS_PATH": f"{directory}/sys", "PERF_CPUID": self.processor.cpuid,
                    **({} if uevents else {"SIM_NO_UEVENTS": "1"}),
                    **({"LIBPFM_FORCE_PMU": table} if table else {"LIBPFM_DISABLED_PMUS": NO_TABLES})}
        with open(directory / "board", "w+b") as board:
            board.truncate(SCRIPT_AT + SCRIPT)
            self.board = mmap.mmap(board.fileno(), 0)
        (directory / "board").chmod(0o666)
        directory.chmod(0o777)
        self.write("proc/sys/kernel/perf_event_paranoid", paranoid)
        self.lay_out_cpus()
        self.lay_out_cores()
        self.publish()
        self.command("counters", counters)
        for cpu in offline:
            self.command("offline", cpu, 1)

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

    def core_of(self, cpu):
        return cpu % self.per_socket // (1 + self.smt) * 4

    def lay_out_cpus(self):
        """The kernel shows the topology of online CPUs only."""
        def one(cpu):
            first = cpu - cpu % 2
            return {f"node{self.socket_of(cpu) + 1}": {}, "topology" if cpu in self.online else ".topology": {
                "core_id": self.core_of(cpu), "physical_package_id": self.socket_of(cpu),
                "thread_siblings_list": f"{first}-{first + 1}" if self.smt else cpu}}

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
        for name, (kind, core, cpus) in self.cores.items():
            self.write_tree(f"{PMU_DIR}/{name}", {
                "type": kind, "perf_event_mux_interval_ms": 4, "format": core.formats, "caps": core.caps,
                "events": core.events | (core.smt_events if self.smt else {})})
            for cpu in cpus if kind != RAW else ():
                self.command("type", cpu, kind)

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
        line = " ".join(map(str, words)).encode() + b"\n"
        (length,) = struct.unpack_from("Q", self.board)
        self.board[SCRIPT_AT + length:SCRIPT_AT + length + len(line)] = line
        with memoryview(self.board).cast("Q") as words:
            words[0] = length + len(line)

    def advance(self, seconds):
        self.command("advance", round(seconds * SECOND))

    def reseed(self, seed):
        self.seed = seed
        self.command("seed", seed)

    def set_rate(self, event, base):
        """The event then counts 4 * base a microsecond on even CPUs. Below 0, it is refused.

        An event is (type, config), which stands for any config1, or (type, config, config1).
        """
        self.rates[event] = base
        self.command("rate", *event[:2], base, *((1, event[2]) if event[2:] else ()))

    def rate(self, event, cpu=None, domain="all"):
        """Events a second on one CPU, or on all that are online."""
        if cpu is None:
            return sum(self.rate(event, each, domain) for each in self.online)
        kind, config, config1 = (*event, 0)[:3]
        usual = 1 + (config % 1009 * 31 + config1 % 1009 * 7 + kind * 101) * (1 + self.seed) % 997
        base = self.rates.get((kind, config, config1), self.rates.get((kind, config), usual))
        return base * {"all": 4, "user": 3, "kernel": 1}[domain] * (1 + cpu % 2) * 10**6

    def plug(self, cpu, online, announce=True):
        names = [self.dir / CPU_DIR / f"cpu{cpu}" / name for name in ("topology", ".topology")]
        if online != (cpu in self.online):
            names[online].rename(names[not online])
        (self.online.add if online else self.online.discard)(cpu)
        self.command("offline", cpu, int(not online))
        self.publish()
        if announce and self.uevents:
            self.announce(cpu, online)

    def announce(self, cpu, online):
        action = "online" if online else "offline"
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as kernel:
            kernel.sendto(f"{action}@/devices/system/cpu/cpu{cpu}\0ACTION={action}\0".encode(),
                          str(self.dir / "uevents"))

    def run(self, *arguments, program="pmdapapi", **options):
        return run(BUILD / program, *arguments, env=self.env, **options)

    def by_cpu(self, row):
        return list(struct.unpack_from(f"{self.cpus}Q", self.board, 8 * (3 + row * CPUS)))

    mapped = property(lambda self: struct.unpack_from("Q", self.board, 8)[0])
    misplaced = property(lambda self: struct.unpack_from("Q", self.board, 16)[0])
    descriptors = property(lambda self: self.by_cpu(0))
    opens = property(lambda self: self.by_cpu(1))
    reads = property(lambda self: self.by_cpu(2))
