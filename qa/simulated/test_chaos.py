"""Stores, reloads, rivals, hotplug, errors and slow opens in any order, against what must always hold.

SEEDS=100 in the environment runs that many.
"""
import errno
import os
import random

import pytest

from harness.sim import ALL, SWITCHES, cpu_list, raw_events
from harness.units import PACKAGE

CPUS, UNIT, POWER = 4, "uncore_imc_0", "power/energy-pkg/"
HARDWARE = raw_events(10)
OWN = {**HARDWARE, "perf::context-switches": SWITCHES}
SHARED = {**{f"{UNIT}/event={code:#x}/": (UNIT, code) for code in range(1, 7)}, POWER: ("power", PACKAGE)}
# The seconds' worth that an estimate can gain too much when a rival leaves, while its window fades.
OVERSHOOT = 1.5
MIN_INTERVAL = 2


class World:
    def __init__(self, sim, stack, chance):
        self.sim, self.stack, self.chance = sim, stack, chance
        self.seen, self.lag = {}, 0.1

    def rate(self, instance):
        name, place = instance.rsplit("::", 1)
        if (name := name.partition("~")[0]) in OWN:
            return self.sim.rate(OWN[name], int(place.removeprefix("cpu")))
        return self.sim.shared.rate(*SHARED[name], int(place.removeprefix("socket")))

    def look(self):
        """The state, and every instance's value or None. No value has fallen, or outrun the truth."""
        metrics = "native.percpu", "native.persocket"
        instances = [self.stack.instances(metric) for metric in metrics]
        before = self.sim.now
        state, *fetched = self.stack.fetch("control.state", *metrics)
        values = {name: found.get(number) for names, found in zip(instances, fetched) for name, number in names.items()}
        for name, value in values.items():
            last, then = self.seen.get(name, (0, 0))
            if value is not None:
                assert 0 <= value - last <= self.rate(name) * (1.05 * (self.sim.now - then) + OVERSHOOT), name
                self.seen[name] = value, before - self.lag
        return state[-1], values

    def selection(self):
        def item():
            cpus = self.chance.choice(["", "", "@" + cpu_list(self.chance.sample(range(CPUS), 2))])
            return self.chance.choice([
                self.chance.choice(list(OWN)) + cpus, self.chance.choice(list(OWN)) + cpus,
                "{" + ",".join(self.chance.sample(list(OWN), 2)) + "}" + cpus, self.chance.choice(list(SHARED))])

        return " ".join(item() for _ in range(self.chance.randint(1, 6)))

    def store(self):
        self.stack.try_store(**self.chance.choice([
            *[{"enable": self.selection()}] * 5, *[{"disable": self.selection()}] * 3,
            {"disable": "all", "enable": self.selection()}, {"multiplex": int(self.chance.random() < 0.7)},
            {"pause": self.chance.choice([0, 1, 5])}]))

    def reset(self):
        now = self.sim.now
        self.stack.store(reset="")
        self.seen = {name: (0, now) for name in self.seen}

    def reload(self, plain=False):
        lines = [f"min_interval = {MIN_INTERVAL * 1000}", "engine = perf", "cpus = 0-2"]
        lines = [line for line in lines if not plain and self.chance.random() < 0.4]
        self.stack.config_path.write_text("\n".join([*lines, "enable = " + " ".join(self.chance.sample(list(OWN), 6))]))
        self.stack.store(reload=1)
        self.lag = MIN_INTERVAL if lines and lines[0].startswith("min_interval") else 0.1

    def rival(self):
        cpu, pmu = self.chance.choice([ALL, *range(CPUS)]), self.chance.choice([None, None, UNIT])
        self.sim.rival(cpu, self.chance.choice([0, 0, 1, 2, 4]), self.chance.choice([0, 0, 2]),
                       self.chance.random() < 0.6, pmu)

    def watchdog(self):
        self.sim.set_watchdog(self.chance.random() < 0.5)

    def plug(self):
        cpu = self.chance.randrange(1, CPUS)
        for _ in range(self.chance.randint(1, 2)):
            self.sim.plug(cpu, cpu not in self.sim.online)

    def fault(self):
        kind = self.chance.choice(["open_error", "start_error", "read_error"])
        self.sim.command(kind, *self.chance.choice([(ALL, 0), (self.chance.randrange(CPUS), errno.EIO)]))

    def pace(self):
        self.sim.slow(open=self.chance.choice([0, 0, 0.1]))

    def wait(self):
        self.sim.idle(self.chance.choice([0.003, 0.05, 0.4, 1.1, 20]))
        self.look()

    def trust(self):
        """While the state stays 1 and nothing is opened, all that is wanted has a value that grows."""
        opens, (first, before) = self.sim.opens, self.look()
        self.sim.idle(MIN_INTERVAL + 1)
        second, after = self.look()
        if (first, second, opens) == (1, 1, self.sim.opens):
            assert [name for name, value in after.items() if not value or value == before.get(name)] == []

    def heal(self):
        """Once all trouble is over, every value grows as the truth does."""
        self.sim.slow()
        self.sim.set_watchdog(False)
        for kind in ("open_error", "start_error", "read_error"):
            self.sim.command(kind, ALL, 0)
        for pmu in (None, UNIT):
            self.sim.rival(ALL, 0, pmu=pmu)
        for cpu in set(range(CPUS)) - self.sim.online:
            self.sim.plug(cpu, True)
        self.sim.idle(61)
        if "needs more counters" in self.stack.get("available.diagnosis"):
            self.stack.store(multiplex=1)
        if "papi.conf" in self.stack.get("available.diagnosis") or "cpus" in self.stack.config_path.read_text():
            self.reload(plain=True)
        for _ in range(3):
            self.sim.idle(61)
            _, before = self.look()
        self.sim.idle(12)
        state, after = self.look()
        assert state == bool(after), self.stack.get("available.diagnosis")
        assert {name: (value - before[name]) / self.rate(name) for name, value in after.items()} == pytest.approx(
            dict.fromkeys(after, 12), rel=0.02)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
def test_no_value_is_wrong_and_the_state_tells_of_each_that_is_missing(simulate, seed):
    sim, stack = simulate(cpus=CPUS, processor="skx", shared=[UNIT, "power"], uevents=seed % 2 == 0)
    world = World(sim, stack, random.Random(seed))
    actions = {world.store: 12, world.wait: 12, world.rival: 5, world.trust: 5, world.plug: 4, world.fault: 3,
               world.pace: 2, world.watchdog: 1, world.reload: 1, world.reset: 1, world.heal: 1}
    for action in world.chance.choices(list(actions), list(actions.values()), k=400):
        action()
    world.heal()
    assert world.seen
    stack.store(disable="all", pause=0)
    assert sim.descriptors == [0] * CPUS and stack.get("control.state") == 0
    sim.idle(61)
    assert sim.idle(3600) == 0
