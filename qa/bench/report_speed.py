"""The benchmark of pcp papi on generated archives, beside pmlogsummary on the same ones."""
import os
import random
import statistics
import subprocess
import time
from pathlib import Path

from bench.run import directory, row, table
from harness import ENV
from harness.cluster import Job, write_host
from harness.report import PROGRAM

DAY, CPUS, ROUNDS = 86400, 64, 3
OTHER_METRICS = 40  # for each CPU, in place of what pmlogger records of other agents


def jobs_of(count: int, seconds: int) -> list[Job]:
    """They follow one another in eight lanes of eight CPUs, so that the host is full."""
    chance, length = random.Random(1), 8 * seconds / count
    return [Job(str(number), number // 8 * length + 1, (number // 8 + 1) * length, chance.uniform(1, 8), user=f"user{number % 20}")
            for number in range(count)]


def measure(*command: object, rounds: int = ROUNDS) -> tuple[float, int]:
    """The median of the elapsed seconds, and the largest process's memory in MB."""
    seconds, memory = [], 0
    for _ in range(rounds):
        began = time.monotonic()
        with subprocess.Popen(["/usr/bin/time", "-f", "%M", *map(str, command)], env=ENV, stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE) as process:
            memory = max(memory, int(process.communicate()[1].split()[-1]) // 1024)
        assert process.returncode == 0, command
        seconds.append(time.monotonic() - began)
    return statistics.median(seconds), memory


def copy_as(archive: Path, top: Path, host: str) -> None:
    """The host's name is in each file's label."""
    (top / host).mkdir(parents=True)
    for path in archive.parent.glob(f"{archive.name}.*"):
        (top / host / path.name).write_bytes(path.read_bytes().replace(b"node000", host.encode(), 1))


def one_host(home: Path, jobs: int, samples: int, others: int) -> Path:
    archive: Path = write_host(home / f"{jobs}-{samples}-{others}/a", jobs_of(jobs, DAY), DAY, "node000", interval=DAY // samples, cpus=CPUS,
                         other_metrics=others)
    peer, (own, memory) = measure("pmlogsummary", archive)[0], measure(PROGRAM, "-a", archive, "--by", "job")
    row(1, jobs, samples, others * CPUS, f"{peer:.2f}", f"{own:.2f}", f"{own / peer:.1f}", memory,
        f"{measure(PROGRAM, '-a', archive, '--by', 'cgroup')[0]:.2f}")
    return archive


def main() -> None:
    table("Hosts", "Jobs on each", "Samples", "Other agents' values", "pmlogsummary, s", "`--by job`, s", "Times that", "Its memory, MB", "`--by cgroup`, s")
    with directory() as home:
        for jobs in (500, 5000):
            one_host(home, jobs, 1440, OTHER_METRICS)
        archive = one_host(home, 500, 1440, 0)
        one_host(home, 5000, 1440, 0)
        one_host(home, 500, 14400, 0)
        for hosts in (10, 100):
            for number in range(hosts):
                copy_as(archive, home / f"{hosts}", f"node{number:03}")
            own, memory = measure(PROGRAM, "-a", home / f"{hosts}", "--by", "job", rounds=1)
            peer = measure("sh", "-c", 'for each in "$0"/*/a.meta; do pmlogsummary $each; done', home / f"{hosts}", rounds=1)[0]
            row(hosts, 500, 1440, 0, f"{peer:.2f}", f"{own:.2f}", f"{own / peer:.1f}", memory, "")
    print(f"\nHosts are read on {len(os.sched_getaffinity(0))} CPUs; pmlogsummary reads one after another.")


if __name__ == "__main__":
    main()
