"""Skipping an archive's routine samples changes no run."""
import random

import pytest

from harness.cluster import G, Job, event_array, write_host
from harness.report import report
from harness.skipping import share_skipped

HOUR = 3600
RATES = {"TOT_CYC": 3 * G, "TOT_INS": 5 * G, "L3_TCM": 6e6}


class FitfulJob(Job):
    """It works in the first 5 of every 12 minutes, and a little in the next 3."""

    def cpu_time(self, now, since=0):
        def by(time):
            rounds, rest = divmod(max(0, min(time, self.end) - self.start), 720)
            return self.cpus * (300 * rounds + min(rest, 300)) + 0.01 * (180 * rounds + min(max(0, rest - 300), 180))

        return max(0, by(now) - by(since))


class HalfCountedJob(Job):
    """From its tenth minute to its fifteenth, its instructions are not counted."""

    def counted_time(self, event, now, since=0):
        gap = self.cpu_time(min(now, self.start + 900), max(since, self.start + 600)) if event == "TOT_INS" else 0
        return self.cpu_time(now, since) - gap


def random_jobs(chance):
    for number in range(40):
        start = chance.uniform(0, 5 * HOUR)
        yield chance.choice([Job, FitfulJob, HalfCountedJob])(
            str(number), start, start + chance.expovariate(1 / 2000), chance.choice([0, 0.01, 1, 3.5]),
            rates=chance.choice([RATES, RATES | {"TOT_CYC": G}, {"TOT_INS": G}]), works_until=start + chance.expovariate(1 / 3000),
            counted_from=chance.choice([{}, {}, {}, {"TOT_CYC": start + 400}, {"TOT_CYC": start // 60 * 60 + 300}]), missed=chance.choice([0, 0, 5, None]))


class Mishaps:
    """Makes records of a sample as pmlogger might, on a host where things happen now and then."""

    def __init__(self, chance, jobs):
        self.chance, self.jobs, self.changed, self.joules = chance, jobs, {}, 0
        self.owes_all = False  # after a break, the agent gives the idle runs too
        self.kernel_delay = chance.choice([-0.3, 0.002, 0.002, 5])

    def happen(self, now, values):
        events = len(values["papi.event.cpus"])
        name, value = self.chance.choice([
            ("papi.agent.started", now), ("papi.agent.resets", now), ("papi.agent.paused", now * G),
            ("papi.control.cgroups", f"jobs /{now}"), ("papi.control.state", 3), ("papi.control.state", 1),
            ("papi.event.cpus", [3] * events), ("papi.event.cpus", [4] * events), ("papi.TOT_CYC", None), (None, None)])
        if name:
            self.changed[name], self.owes_all = value, True
        else:
            self.joules = 0

    def __call__(self, now, values):
        if self.chance.random() < 0.03:
            self.happen(now, values)
        self.joules += self.chance.randint(5000, 30000)
        values = values | self.changed | {"papi.energy.package": self.joules}
        if self.owes_all:
            values["papi.cgroup.runs"] = event_array([job.record(now) for job in self.jobs if job.start <= now < job.end + 60])
        kernel = {name: values.pop(name) for name in list(values) if name.startswith("kernel.")}
        runs = {name: values.pop(name) for name in ("papi.cgroup.runs", "papi.control.cgroups")}
        records = [(now + 0.5, values), (now + 0.501, runs), (now + 0.5 + self.kernel_delay, kernel), (now + 7, {"other.metric0": [now]})]
        if not self.owes_all and self.chance.random() < 0.005:
            return records[:1]
        self.owes_all = self.chance.random() < 0.005
        return sorted(records, key=lambda record: record[0]) + [(now + 8, {})] * self.owes_all  # a mark


@pytest.mark.parametrize("seed", range(6))
def test_random_hosts_give_the_same_runs_either_way(tmp_path, seed):
    chance = random.Random(seed)
    jobs, cut = list(random_jobs(chance)), 60 * chance.randint(60, 240)
    mishaps = Mishaps(chance, jobs)
    for name, since, until in (("1", 0, cut), ("2", cut + 60 * chance.randint(-20, 3), 6 * HOUR)):
        write_host(tmp_path / name, jobs, until, since=since, cpus=4, other_metrics=1, records_of=mishaps)
    window = [("--by", "job"), ("--by", "cgroup", "-S", "+50min", "-T", "+4hour"), ("--by", "job", "-S", "+2hour")][seed % 3]
    assert share_skipped("-a", tmp_path, *window) > 0.4


def test_a_long_job_keeps_its_energy_and_the_time_at_which_it_went_idle(tmp_path):
    """Its samples are more than are skipped at once."""
    write_host(tmp_path / "a", [Job("1", 0, 30 * HOUR, works_until=20 * HOUR, rates=RATES)], 31 * HOUR, cpus=2)
    row = report("-a", tmp_path, "--by", "job")["rows"]["1"]
    assert row["figures"]["energy_share"] == pytest.approx(400 * 20 * HOUR)
    assert row["findings"][0]["text"].startswith("Did nothing in the last 10 h 0 min of 30 h 0 min")
    assert share_skipped("-a", tmp_path, "--by", "job") > 0.99
