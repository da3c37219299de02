"""The drivers of a simulated machine's shared units: who reads each, and what flows through it."""
from collections import defaultdict

from harness.board import Trait
from harness.units import CORES, DRAM, JOULE, PACKAGE, PLATFORM, constraints_of, units_of

PMU_DIR = "sys/bus/event_source/devices"
FIRST_TYPE = 11
TSC, APERF, MPERF = 0, 1, 2


def cpu_list(cpus):
    return ",".join(map(str, sorted(cpus)))


class Shared:
    """`units` has all that the processor has, by name, and `types` those whose driver is loaded."""

    def __init__(self, sim, kernel):
        self.sim = sim
        self.sockets = range(sim.socket_of(sim.cpus - 1) + 1)
        self.units = {unit.name: unit for unit in units_of(sim.processor, kernel, len(self.sockets), sim.hypervisor)}
        self.types, self.readers, self.flows = {}, {}, {}

    def spans(self, unit, scope=None):
        """{number: CPUs} of each of the PMU's units."""
        sim, spans = self.sim, defaultdict(list)
        number_of = {"cpu": int, "core": lambda cpu: cpu // (1 + sim.smt), "die": sim.die_of, "socket": sim.socket_of}
        for cpu in range(sim.cpus):
            if unit.socket in (None, sim.socket_of(cpu)):
                spans[number_of[scope or unit.scope](cpu)].append(cpu)
        return spans

    def on_socket(self, unit, socket):
        return [number for number, cpus in self.spans(unit).items() if self.sim.socket_of(cpus[0]) == socket]

    def load(self, *names):
        """Brings in every PMU of those drivers or names, as modprobe does."""
        for unit in self.units.values():
            if {unit.driver, unit.name} & set(names) and unit.name not in self.types:
                self.add(unit)

    def add(self, unit):
        """Also takes a Unit that the processor does not have."""
        sim, kind = self.sim, FIRST_TYPE + len(self.types)
        self.units[unit.name], self.types[unit.name], self.readers[unit.name] = unit, kind, {}
        sim.command("device", kind, int(unit.traits | Trait.LISTED_ONLY * (unit.only is not None)), unit.counters,
                    unit.energy_bits)
        for constraint in constraints_of(unit):
            sim.command("constraint", kind, 0, *constraint)
        sim.command("reader", kind, 0, sim.cpus - 1, 0, -unit.elsewhere)
        self.elect(unit)
        self.start_flows(unit)
        sim.write_tree(f"{PMU_DIR}/{unit.name}", {
            "type": kind, "perf_event_mux_interval_ms": 4, "format": unit.formats,
            **({"events": unit.events} if unit.events else {}),
            **({"cpumask": cpu_list(self.cpumask(unit.name))} if unit.traits & Trait.SHARED else {})})
        sim.uevent(f"add@/devices/{unit.name}", "ACTION=add", "SUBSYSTEM=event_source")

    def elect(self, unit):
        """A reader stays one for as long as it is online, but for drivers that never move an event."""
        kind, readers = self.types[unit.name], self.readers[unit.name]
        number_at = {cpu: number for number, cpus in self.spans(unit).items() for cpu in cpus}
        for key, cpus in self.spans(unit, unit.listed).items():
            old, online = readers.get(key), [cpu for cpu in cpus if cpu in self.sim.online]
            new = old if old in online and unit.migrates else min(online, default=None)
            if key in readers and new == old:
                continue
            readers[key] = new
            if unit.migrates and None not in (old, new):
                self.sim.command("migrate", kind, old, new)
            if unit.redirects:
                self.sim.command("reader", kind, cpus[0], cpus[-1], number_at[cpus[0]],
                                 -unit.elsewhere if new is None else new)
            for cpu in () if unit.redirects else cpus:
                self.sim.command("reader", kind, cpu, cpu, number_at[cpu], cpu)

    def replug(self):
        for name in self.types:
            self.elect(self.units[name])
            if self.units[name].traits & Trait.SHARED:
                self.sim.write(f"{PMU_DIR}/{name}/cpumask", cpu_list(self.cpumask(name)))

    def cpumask(self, name):
        return sorted(cpu for cpu in self.readers[name].values() if cpu is not None)

    def set_flow(self, name, config, number, per_second):
        self.flows[name, config, number] = per_second
        self.sim.command("flow", self.types[name], config, number, per_second)

    def start_flows(self, unit):
        """No two units carry the same, so that one which is left out or counted twice shows."""
        for number in self.spans(unit):
            traffic = 64_000_000 * (self.types[unit.name] - FIRST_TYPE + 1) * (number + 2)
            for codes, amount in ((unit.reads, traffic), (unit.writes, traffic // 4)):
                for code, (size, part) in codes.items():
                    self.set_flow(unit.name, code, number, round(amount * part / size))
            for code, watts in {CORES: 60, PACKAGE: 100, DRAM: 20, PLATFORM: 170}.items():
                if unit.energy_bits and any(terms == f"event={code:#04x}" for terms in unit.events.values()):
                    self.set_flow(unit.name, code, number, (watts + 5 * number) * JOULE)
            for code, hertz in {TSC: 2500, APERF: 1500 + 3 * number, MPERF: 1250 + number}.items():
                if unit.name == "msr":
                    self.set_flow("msr", code, number, hertz * 10**6)

    def rate(self, name, config, socket=None):
        """Counts a second of one PMU's event on one socket, or on all."""
        unit = self.units[name]
        usual = self.sim.base_rate((self.types[name], config)) * 10**6
        return sum(self.flows.get((name, config, number), 0 if unit.energy_bits else usual * (1 + number))
                   for number in (self.spans(unit) if socket is None else self.on_socket(unit, socket)))

    def family(self, name):
        """The loaded PMUs that are called NAME, or NAME and a number."""
        return [each for each in self.types if name in (each, each.rstrip("0123456789").removesuffix("_"))]

    def traffic(self, direction, socket=None):
        """Bytes a second that are truly "reads" or "writes"."""
        return sum(size * self.rate(name, code, socket) for name in self.types if not self.units[name].echo
                   for code, (size, _) in getattr(self.units[name], direction).items())

    def watts(self, domain=PACKAGE, socket=None):
        return self.rate("power", domain, socket) / JOULE

    def set_watts(self, watts, domain=PACKAGE, socket=None):
        """For each unit of the socket, or of all."""
        unit = self.units["power"]
        for number in self.spans(unit) if socket is None else self.on_socket(unit, socket):
            self.set_flow("power", domain, number, round(watts * JOULE))

    def hertz(self, code, cpu=None):
        """Of TSC, APERF or MPERF on one CPU, or on all that are online."""
        return sum(self.flows["msr", code, each] for each in (self.sim.online if cpu is None else [cpu]))

    def descriptors(self, name):
        return sum(self.sim.board.descriptors_of_type[self.types[each]] for each in self.family(name))

    def reads(self, name):
        return sum(self.sim.board.reads_of_type[self.types[each]] for each in self.family(name))
