"""The benchmark of pcp papi on generated archives, beside pmlogsummary on the same ones."""
import compileall
import os
import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from bench.run import directory, interleave, row, table
from harness import BUILD, ENV
from harness.cluster import Job, write_host
from harness.report import PROGRAM

DAY, CPUS, ROUNDS = 86400, 64, 11
# For each CPU, in place of other agents' metrics. With the default groups of PCP 6.0, pmlogger records 3,500 values in
# a sample of an idle host with 2 CPUs, 21 of them for each CPU. That makes at least 4,800 for 64.
OTHER_METRICS = 75


def jobs_of(count: int, seconds: int) -> list[Job]:
    """They follow one another in eight lanes of eight CPUs, so that the host is full."""
    chance, length = random.Random(1), 8 * seconds / count
    return [Job(str(number), number // 8 * length + 1, (number // 8 + 1) * length, chance.uniform(1, 8), user=f"user{number % 20}")
            for number in range(count)]


def installed(home: Path) -> Path:
    """A copy of pcp papi with its modules compiled, as the packages and make install leave it."""
    shutil.copytree(PROGRAM.parent, home / "report")
    shutil.copy(BUILD / "libskip.so", home / "report/papireport")
    compileall.compile_dir(home / "report", quiet=1)
    return home / "report" / PROGRAM.name


def measure(commands: dict[str, Sequence[object]], rounds: int) -> tuple[dict[str, float], dict[str, int]]:
    """For each command, the median of the elapsed seconds, and the largest process's memory in MB."""
    memory: dict[str, int] = {}

    def once(name: str) -> float:
        began = time.monotonic()
        done = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, commands[name])], env=ENV, stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, check=True)
        memory[name] = int(done.stderr.split()[-1]) // 1024
        return time.monotonic() - began

    return {name: statistics.median(times) for name, times in interleave(list(commands), once, rounds).items()}, memory


def compare(program: Path, archives: Path, peer: Sequence[object], rounds: int, *sizes: int) -> None:
    seconds, memory = measure({"peer": peer, **{by: (program, "-a", archives, "--by", by) for by in ("job", "cgroup")}}, rounds)
    row(*sizes, f"{seconds['peer']:.2f}", f"{seconds['job']:.2f}", f"{seconds['job'] / seconds['peer']:.1f}", memory["job"],
        f"{seconds['cgroup']:.2f}")


def copy_as(archive: Path, top: Path, host: str) -> None:
    """The host's name is in each file's label."""
    (top / host).mkdir(parents=True)
    for path in archive.parent.glob(f"{archive.name}.*"):
        (top / host / path.name).write_bytes(path.read_bytes().replace(b"node000", host.encode(), 1))


def one_host(program: Path, home: Path, jobs: int, samples: int, others: int) -> Path:
    archive: Path = write_host(home / f"{jobs}-{samples}-{others}/a", jobs_of(jobs, DAY), DAY, "node000", interval=DAY // samples,
                               cpus=CPUS, other_metrics=others)
    compare(program, archive, ("pmlogsummary", archive), ROUNDS, 1, jobs, samples, others * CPUS)
    return archive


def main() -> None:
    table("Hosts", "Jobs on each", "Samples", "Other agents' values", "pmlogsummary, s", "`--by job`, s", "Times that", "Its memory, MB", "`--by cgroup`, s")
    with directory() as home:
        program = installed(home)
        for jobs in (500, 5000):
            one_host(program, home, jobs, 1440, OTHER_METRICS)
        archive = one_host(program, home, 500, 1440, 0)
        one_host(program, home, 5000, 1440, 0)
        one_host(program, home, 500, 14400, 0)
        for hosts in (10, 100):
            top = home / f"{hosts}"
            for number in range(hosts):
                copy_as(archive, top, f"node{number:03}")
            compare(program, top, ("sh", "-c", 'for each in "$0"/*/a.meta; do pmlogsummary $each; done', top), 3, hosts, 500, 1440, 0)
        print(f"\nStarting takes {measure({'start': (program, '--version')}, ROUNDS)[0]['start']:.2f} s.", end=" ")
    print(f"Hosts are read on {len(os.sched_getaffinity(0))} CPUs; pmlogsummary reads one after another.")


if __name__ == "__main__":
    main()
