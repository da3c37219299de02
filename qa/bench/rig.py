"""One private pmcd with every contestant of the benchmark, all counting the same kernel events."""
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, ENV, TOP, run
from harness.stack import Stack

PMDAS = Path("/usr/lib/pcp/pmdas")
# libpfm4's names, with the kernel's numbers.
EVENTS = {"PAGE_FAULTS": 2, "CONTEXT_SWITCHES": 3, "CPU_MIGRATIONS": 4, "PAGE_FAULTS_MIN": 5,
          "PAGE_FAULTS_MAJ": 6, "CPU_CLOCK": 0, "TASK_CLOCK": 1, "CGROUP_SWITCHES": 11}
PERF, PAPI, PEER, FLOOR = "pmdapapi, perf engine", "pmdapapi, PAPI engine", "pmdaperfevent", "constant"
LEAST = "constant, with the bare read"
AGENTS = (PERF, PAPI, PEER)


@dataclass
class Contestant:
    line: str  # of pmcd.conf
    metrics: str  # separated by commas


def contestants(home: Path, count: int) -> dict[str, Contestant]:
    events = dict(list(EVENTS.items())[:count])
    names = [f"perf::PERF_COUNT_SW_{name}" for name in events]
    # qa/bench/remap.c takes the kernel's number from the counter mask.
    remapped = [f"inst_retired:any_p:c={number}" for number in events.values()]
    (home / "perf.conf").write_text(f"engine = perf\nenable = {' '.join(names)}\n")
    (home / "papi.conf").write_text(f"engine = papi\nenable = {' '.join(remapped)}\n")
    (home / "var/pmdas/perfevent").mkdir()
    (home / "var/pmdas/perfevent/perfevent.conf").write_text("[perf]\n" + "\n".join(names) + "\n")
    for name in ("help", "perflock"):
        (home / "var/pmdas/perfevent" / name).touch()

    def ours(name: str, domain: int, prefix: str) -> Contestant:
        return Contestant(
            f"{name} {domain} pipe binary {prefix} {BUILD}/pmdapapi -d {domain} -c {home}/{name}.conf "
            f"-s {home}/tmp/{name}.state -l {name}.log", f"{name}_engine.native.percpu")

    def constant(name: str, domain: int, configs: list[int]) -> Contestant:
        return Contestant(f"{name} {domain} pipe binary {BUILD}/bench-constant -d {domain} "
                          f"{count * (os.cpu_count() or 1)} {' '.join(map(str, configs))}", f"constant.{name}")

    return {
        PERF: ours("perf", 382, ""),
        PAPI: ours("papi", 383, f"/usr/bin/env LD_PRELOAD={BUILD}/remap.so LIBPFM_FORCE_PMU=skx"),
        PEER: Contestant(f"perfevent 127 pipe binary {PMDAS}/perfevent/pmdaperfevent -d 127",
                         ",".join(f"perfevent.hwcounters.{name.replace(':', '_')}.value" for name in names)),
        FLOOR: constant("floor", 250, []),
        LEAST: constant("least", 251, list(events.values())),
    }


class Rig:
    """pmcd, its agents and the client share CPU 0, so that only reading counters involves others."""

    def __init__(self, home: Path, count: int) -> None:
        self.stack = Stack(home)
        self.configs = list(EVENTS.values())[:count]
        self.contestants = contestants(home, count)
        own = re.sub(r"/\*.*?\*/", "", (TOP / "pmns").read_text(), flags=re.S)
        (home / "var/pmns/root").write_text(
            "root { perf_engine papi_engine perfevent constant }\n"
            "perfevent { hwcounters 127:*:* }\nconstant { floor 250:0:0 least 251:0:0 }\n" + "".join(
                own.replace("papi", f"{name}_engine").replace("PAPI:", f"{domain}:")
                for name, domain in (("perf", 382), ("papi", 383))))
        self.pmcd: subprocess.Popen[bytes] | None = None

    def start(self, *names: str) -> None:
        (self.stack.dir / "etc/pmcd/pmcd.conf").write_text(
            "".join(self.contestants[name].line + "\n" for name in names))
        self.pmcd = subprocess.Popen(
            ["taskset", "-c", "0", self.stack.dir / "run-pmcd", str(self.stack.port)], env=ENV)
        while self.fetch(names[:1], 1).wait():
            assert self.pmcd.poll() is None, f"pmcd has ended: see {self.stack.dir}/log"

    def stop(self) -> None:
        if self.pmcd:
            self.pmcd.terminate()
            self.pmcd.wait()

    def client(self, *arguments: object) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            ["taskset", "-c", "0", str(BUILD / "bench-client"), *map(str, arguments)], text=True,
            env={**ENV, **self.stack.env, "PCP_DERIVED_CONFIG": ""}, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT)

    def fetch(self, names: Sequence[str], count: int, how: str = "fetch") -> "subprocess.Popen[str]":
        return self.client(how, count, *(self.contestants[name].metrics for name in names))

    def pid(self, name: str) -> int:
        assert self.pmcd
        domain = self.contestants[name].line.split()[1]
        return int(run("pgrep", "-P", self.pmcd.pid, "-f", f" -d {domain}").stdout)
