"""Drives the simulated PMU of qa/sim. Its clock stands still between calls of advance."""
import mmap
import socket
import struct

from harness import BUILD, run

HARDWARE, SOFTWARE, CACHE, RAW, ATOM = 0, 1, 3, 4, 10
SECOND, YEAR = 10**9, 365 * 86400
CPUS, SCRIPT = 1024, 16 << 20
SCRIPT_AT = 8 * (3 + 3 * CPUS)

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
    """`table` is libpfm4's name of the processor, or None for one that nothing knows."""

    def __init__(self, directory, cpus=4, counters=4, table="skx", paranoid=2, atoms=(), offline=()):
        self.dir, self.cpus, self.atoms = directory, cpus, set(atoms)
        self.online = set(range(cpus)) - set(offline)
        self.seed, self.rates = 0, {}
        self.env = {"LD_PRELOAD": str(BUILD / "sim.so"), "SIM_DIR": str(directory),
                    **({"LIBPFM_FORCE_PMU": table} if table else {"LIBPFM_DISABLED_PMUS": NO_TABLES})}
        with open(directory / "board", "w+b") as board:
            board.truncate(SCRIPT_AT + SCRIPT)
            self.board = mmap.mmap(board.fileno(), 0)
        (directory / "board").chmod(0o666)
        directory.chmod(0o777)
        self.write("proc/sys/kernel/perf_event_paranoid", paranoid)
        self.write("sys/devices/system/cpu/possible", f"0-{cpus - 1}")
        for cpu in range(min(cpus, 8)):
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/core_id", cpu % 2 * 4)
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id", cpu // 2)
            (directory / f"sys/devices/system/cpu/cpu{cpu}/node{cpu // 2 + 1}").mkdir()
        self.publish()
        self.command("counters", counters)
        for cpu in atoms:
            self.command("type", cpu, ATOM)
        for cpu in offline:
            self.command("offline", cpu, 1)

    def write(self, path, value):
        path = self.dir / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".new").write_text(f"{value}\n")
        path.with_suffix(".new").rename(path)

    def publish(self):
        self.write("sys/devices/system/cpu/online", cpu_list(self.online))
        self.write("sys/bus/event_source/devices/software/type", SOFTWARE)
        for name, kind, cpus in (("cpu_core", RAW, self.online - self.atoms),
                                 ("cpu_atom", ATOM, self.online & self.atoms)) if self.atoms else ():
            self.write(f"sys/bus/event_source/devices/{name}/type", kind)
            self.write(f"sys/bus/event_source/devices/{name}/perf_event_mux_interval_ms", 4)
            self.write(f"sys/bus/event_source/devices/{name}/cpus", cpu_list(cpus))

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
        """The event then counts 4 * base a microsecond on even CPUs. Below 0, it is refused."""
        self.rates[event] = base
        self.command("rate", *event, base)

    def rate(self, event, cpu=None, domain="all"):
        """Events a second on one CPU, or on all that are online."""
        if cpu is None:
            return sum(self.rate(event, each, domain) for each in self.online)
        kind, config = event
        base = self.rates.get(event, 1 + (config % 1009 * 31 + kind * 101) * (1 + self.seed) % 997)
        return base * {"all": 4, "user": 3, "kernel": 1}[domain] * (1 + cpu % 2) * 10**6

    def plug(self, cpu, online, announce=True):
        (self.online.add if online else self.online.discard)(cpu)
        self.command("offline", cpu, int(not online))
        self.publish()
        if announce:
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
