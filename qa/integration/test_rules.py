"""pcp papi --rules in Prometheus and in PCP's own tools. The right values are the report's, which are checked against perf's."""
import csv
import json
import math
import os
import random
import re
import time

import pytest

from cgroups.tree import Tree, mount_point
from harness import BUILD, reference, run, wait_for
from harness.metrics import perf_metrics, record_seconds
from harness.names import path_with
from harness.perf_machines import MACHINES
from harness.pipeline import get, make_topdown_add_up, serve_prometheus
from harness.report import papi, report

# Every operation of the grammar, on counts.
OWN = {"choice": "TOT_INS if TOT_INS > TOT_CYC else -TOT_CYC", "ends": "min(TOT_INS, TOT_CYC) / max(TOT_INS, TOT_CYC)",
       "logic": "(TOT_INS > 0 & TOT_CYC < 0) + 2 * (TOT_INS > 0 | TOT_CYC < 0) + 4 * (TOT_INS > 0 ^ TOT_CYC > 0)",
       "guarded": "1 + d_ratio(TOT_INS, TOT_CYC - TOT_CYC) + d_ratio(TOT_INS, TOT_CYC)", "never": "TOT_INS / (TOT_CYC - TOT_CYC)",
       "bytes": "memory.read_bytes / duration_time / 1e6"}
SAMPLE = None if os.environ.get("ALL_METRICS") else 12


def flat(key):
    return re.sub(r"\W", "_", key.removeprefix("metric:"))


@pytest.fixture(params=["spr"] if SAMPLE else ["spr", "icx", "zen3", "zen4", "zen5"])
def batches(request, machine, start, scratch):
    """Gives the machine and the agent, once for as many metrics as are enabled together, with their archives and values."""
    sim, perf = machine(cpus=2, counters="own", shared=True, **MACHINES[request.param]), reference.perf(scratch())
    stack = start("".join(f"metric = {name} = {text}\n" for name, text in OWN.items()), env=sim.env | path_with(perf), sanitized=False)
    make_topdown_add_up(sim)
    names = perf_metrics(sim, perf)
    items = ["group:topdown2", *(f"metric:{name}" for name in [*OWN, *(random.Random(1).sample(names, SAMPLE) if SAMPLE else names)])]

    def each():
        for at in range(0, len(items), 20):
            stack.store(disable="all")
            for item in items[at:at + 20]:
                stack.try_store(enable=item)
            archives = record_seconds(sim, stack, scratch())
            (row,) = report("-a", archives)["rows"].values()
            yield sim, stack, archives, {flat(name): row["figures"][name] for name in stack.get("metric.unit") if name in row["figures"]}

    return each()


def differing(found, right):
    """A metric that is a plain count comes out per second, and the report's is of 100 seconds."""
    return {name: (found.get(name), value) for name, value in right.items()
            if all(found.get(name) != pytest.approx(value / seconds, rel=0.002, abs=1e-6) for seconds in (1, 100))}


def test_prometheus_rules_give_the_reports_values(batches, tmp_path):
    """promtool runs the server's own engine on what pmproxy has served, a simulated minute apart."""
    url, compared = None, 0
    for sim, stack, _, right in batches:
        url, series = url or stack.serve_pmproxy(), {}
        for _ in range(4):
            sim.advance(60)
            for name, value in re.findall(r"^(papi_(?!ratio).*)\} (\S+)$", get(f"{url}/metrics", names="papi"), re.M):
                series.setdefault(name + ',instance="a"}', []).append(value)
        (tmp_path / "rules.yml").write_text(papi("--rules", "prometheus", env=stack.env).stdout)
        (tmp_path / "test.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": [{
            "interval": "1m", "input_series": [{"series": name, "values": " ".join(values)} for name, values in series.items()],
            "promql_expr_test": [{"expr": '{__name__=~"host:papi_metric_.*"}', "eval_time": "3m"}]}]}))
        told = run("promtool", "test", "rules", tmp_path / "test.yml", check=False)  # it expects nothing, and so prints all
        found = {name: float(value) for name, value in re.findall(r'"host:papi_metric_(\w+):rate2m"[^}]*\} ([-+.\dE]+)', told.stdout + told.stderr)}
        assert not differing(found, right) and "never" not in found, told.stderr[:500]
        compared += len(right)
    print(compared, "metrics agree")
    assert compared > 15


def test_derived_metrics_give_the_reports_values(batches, tmp_path):
    compared = too_long = 0
    for _, _, archives, right in batches:
        (tmp_path / "derived.conf").write_text(text := papi("-a", archives, "--rules", "derived").stdout)
        left_out = set(re.findall(r"^# papi.derived.(\w+) is left out", text, re.M))
        run("pmlogextract", *archives.split(","), joined := archives.rpartition(",")[2] + "-joined")
        shown = run("pmrep", "-a", joined, "-u", "-o", "csv", "-P", 9, "papi.derived", timeout=30,
                    env={"PCP_DERIVED_CONFIG": str(tmp_path / "derived.conf")})
        header, *_, row = csv.reader(shown.stdout.splitlines())
        found = {re.match(r"papi.derived.(\w+)", name)[1]: float(cell) for name, cell in zip(header[1:], row[1:], strict=True) if cell}
        assert differing(found, right).keys() <= left_out and math.isnan(found.get("never", math.nan))
        compared, too_long = compared + len(right), too_long + len(left_out)
    print(too_long, "of", compared, "metrics are left out")
    assert too_long <= max(2, 0.05 * compared)


@pytest.mark.skipif(not mount_point(), reason="cgroup v2 is not mounted writable here")
def test_a_cgroups_metric_in_a_running_prometheus(start):
    """Each pass of the workload over its 256 pages ends with one call of madvise. The rules' window is shortened to 3 s."""
    tree = Tree(mount_point())
    try:
        tree.make("a")
        stack = start(f"metric = per_call = page\\-faults / syscalls:sys_enter_madvise\nenable = metric:per_call\ncgroups = {tree.name}/*")
        tree.spawn("a", "nice", BUILD / "workload", "faults", 0, 10**10)
        rules = papi("--rules", "prometheus", env=stack.env).stdout.replace("[2m]", "[3s]").replace("offset 2m", "offset 3s")
        url = serve_prometheus(stack, stack.serve_pmproxy(), rules=rules.replace("    rules:", "    interval: 1s\n    rules:"), interval="1s")
        time.sleep(5)
        (found,) = wait_for(lambda: get(f"{url}/api/v1/query", query="cgroup:papi_metric_per_call:rate2m")["data"]["result"], "the rule", 40)
        assert found["metric"]["cgroup"] == f"{tree.name}/a" and float(found["value"][1]) == pytest.approx(256, rel=0.01)
    finally:
        tree.close()
