"""Made-up hosts full of containers, for pcp papi --neighbours. Time passes in steps of 15 s, and a sample takes four.

Every host has noise, a daily cycle, bursts of requests that drive several services at once, deployments with a warm-up,
batch jobs that change phase by themselves, and short jobs that do no harm. Some have an antagonist too.
"""
import math
import random
from dataclasses import dataclass, field
from itertools import accumulate

from harness.cluster import G, Job

STEP, HERTZ = 15, 3 * G


@dataclass
class Container(Job):
    """A job whose rates change with each step."""

    sums: dict = field(default_factory=dict)  # by event, and "cpus": the running totals

    def total(self, key, now):
        return self.sums[key][max(0, round((min(now, self.end) - self.start) / STEP))]

    def cpu_time(self, now, since=0):
        return self.total("cpus", now) - self.total("cpus", max(self.start, since))

    def count(self, event, now, since=0):
        return self.total(event, now) - self.total(event, max(self.start, since))


def container(name, first, steps):
    """Each step is the CPUs kept busy, the CPI and the last-level misses per instruction."""
    rates = {"cpus": [cpus for cpus, _, _ in steps], "TOT_CYC": [cpus * HERTZ for cpus, _, _ in steps],
             "TOT_INS": [cpus * HERTZ / cpi for cpus, cpi, _ in steps],
             "L3_TCM": [cpus * HERTZ / cpi * misses for cpus, cpi, misses in steps]}
    return Container("", first * STEP, (first + len(steps)) * STEP, rates=dict.fromkeys(list(rates)[1:]),
                     identity={"path": f"/docker/{name}-{first}", "kind": "container", "job": None, "user": None,
                               "container": f"{name}-{first}", "container_name": name},
                     sums={key: [0, *accumulate(STEP * rate for rate in each)] for key, each in rates.items()})


class Crowd:
    def __init__(self, seed, has_antagonist):
        self.rng = rng = random.Random(seed)
        self.length = rng.choice([3, 4, 6, 8]) * 3600 // STEP
        hour = rng.uniform(0, 24)
        self.day = [1 + 0.5 * math.sin((hour + i * STEP / 3600) / 24 * 2 * math.pi) for i in range(self.length)]
        self.requests = [level * (1 + burst * 0.8) * noise for level, burst, noise in
                         zip(self.day, self.bursts(120, 8), self.noise(0.1))]
        self.deployments = sorted(rng.sample(range(100, self.length - 100), rng.randint(0, 2)))
        self.pressure, self.containers = [0] * self.length, []
        if has_antagonist:
            self.add_antagonist()
        for number in range(rng.randint(3, 8)):
            # An antagonist at full strength slows its main victim by 30 to 100%, and others less or not at all.
            self.add_service(f"service{number}", rng.uniform(0.3, 1) if number == 0 else rng.choice([0, 0, 0.1, 0.3]))
        for number in range(rng.randint(1, 3)):
            self.add_batch(f"batch{number}", rng.choice([0, 0.2]))
        for number in range(rng.randint(1, 4)):
            self.add_bystander(f"bystander{number}")

    @property
    def seconds(self):
        return self.length * STEP

    def noise(self, size):
        """It lasts for about a minute."""
        level, values = 0, []
        for _ in range(self.length):
            level = 0.75 * level + self.rng.gauss(0, size * 0.66)
            values.append(math.exp(level))
        return values

    def bursts(self, minutes_off, minutes_on):
        values = []
        while len(values) < self.length:
            values += [0] * round(self.rng.expovariate(1 / minutes_off) * 4) + [1] * round(self.rng.uniform(0.5, 1.5) * minutes_on * 4)
        return values[:self.length]

    def add_antagonist(self):
        """It comes once or often, abruptly or within minutes, and is a container of its own each time or one that stays."""
        rng, on = self.rng, [0]
        while not 0.04 < sum(on) / len(on) < 0.6 or on[0] or on[-1]:
            on = self.bursts(rng.choice([20, 60, 180]), rng.choice([6, 15, 40]))
        ramp = rng.choice([1, 1, 4, 8])
        self.pressure = [sum(on[max(0, i - ramp + 1):i + 1]) / ramp * noise for i, noise in enumerate(self.noise(rng.uniform(0.02, 0.2)))]
        cpus, misses, stays = rng.uniform(2, 8), rng.uniform(0.01, 0.04), rng.random() < 0.6
        steps = [(cpus * level + 0.02 * stays, 3 * noise, misses) for level, noise in zip(self.pressure, self.noise(0.04))]
        edges = [i for i in range(self.length + 1) if (0 < i and steps[i - 1][0] > 0) != (i < self.length and steps[i][0] > 0)]
        self.containers += [container("antagonist", first, steps[first:end]) for first, end in zip(edges[::2], edges[1::2])]

    def add_service(self, name, sensitivity):
        """It does the work that is asked of it, so it needs more CPU time when it is slow. Its own load slows it too."""
        rng = self.rng
        load = self.requests if rng.random() < 0.6 else [day * noise for day, noise in zip(self.day, self.noise(0.15))]
        size, from_load, noise = rng.uniform(0.6, 3), rng.choice([0, 0.1, 0.3, 0.5]), self.noise(rng.uniform(0.02, 0.07))
        from_day, usual = rng.uniform(0, 0.3), rng.uniform(0.6, 1.5)
        starts = [0, *(step + rng.randint(0, 4) for step in self.deployments if rng.random() < 0.6)]
        for first, end in zip(starts, [*starts[1:], self.length]):
            version, steps = rng.uniform(0.8, 1.3), []
            for i in range(first, end):
                warm_up = 1 + bool(first) * math.exp((first - i) / 16)
                slow = version * warm_up * load[i] ** from_load * self.day[i] ** from_day * (1 + sensitivity * self.pressure[i]) * noise[i]
                steps.append((size * load[i] * slow * warm_up, usual * slow, 0.002 * slow))
            self.containers += [container(name, first, steps)] if steps else []

    def add_batch(self, name, sensitivity):
        """It keeps its CPUs busy, and changes between two phases."""
        rng = self.rng
        cpus, usual, other = rng.uniform(1, 8), rng.uniform(0.4, 1), rng.uniform(1.3, 3)
        phases = self.bursts(rng.choice([10, 30, 90]), rng.choice([5, 15, 40]))
        self.containers.append(container(name, 0, [
            (cpus, usual * (other if phase else 1) * (1 + sensitivity * level) * noise, 0.015 if phase else 0.001)
            for phase, level, noise in zip(phases, self.pressure, self.noise(0.04))]))

    def add_bystander(self, name):
        """It looks like an antagonist, and disturbs nobody."""
        rng = self.rng
        cpus, misses = rng.uniform(1, 8), rng.uniform(0.001, 0.03)
        on = self.bursts(rng.choice([10, 30, 120]), rng.choice([2, 6, 15, 40]))
        self.containers.append(container(name, 0, [(0.02 + cpus * level * wobble, 1.5 * noise, misses) for level, wobble, noise in
                                                   zip(on, self.noise(0.1), self.noise(0.05))]))
