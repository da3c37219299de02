"""pmproxy, Prometheus and a fleet, with each dashboard's queries sent as Grafana would send them."""
import json
import re
import time

import pytest

from harness import TOP, run, wait_for
from harness.pipeline import (EVERYTHING, await_samples, get, running, serve_pmlogger, serve_prometheus,
                              serve_series)
from harness.sim import SKX

CONFIG = EVERYTHING + "enable = L2_TCM page-faults"
# With both L2_TCM and L3_TCM.
TABLE = {"table": "ivb"}


def load(name):
    """The dashboard's query for hosts, and its panels' expressions with their titles."""
    board = json.loads((TOP / f"share/grafana/{name}.json").read_text())
    hosts = [each["query"] for each in board["templating"]["list"] if each["name"] == "host"]
    targets = [(panel["title"], target["expr"]) for panel in board["panels"] for target in panel["targets"]
               if "expr" in target]
    assert len(board["panels"]) == 8
    for panel in board["panels"]:
        operands = re.findall(r"\$(\w+)", " ".join(each.get("expression", "") for each in panel["targets"]))
        assert set(operands) <= {each["refId"] for each in panel["targets"]}
    return hosts, targets


def has_data(values):
    return any(values) and all(0 <= value < float("inf") for value in values)


def check(sim, title, values):
    assert has_data(values), title
    if title.startswith("Instructions per cycle"):
        ipc = sim.rate(SKX["TOT_INS"]) / sim.rate(SKX["TOT_CYC"])
        assert values == pytest.approx([ipc] * len(values), rel=0.01)


def test_the_vector_dashboard(simulate):
    sim, stack = simulate(CONFIG, **TABLE)
    url = stack.serve_pmproxy()
    context = get(f"{url}/pmapi/context", hostspec=stack.host, polltimeout=600)["context"]
    for title, name in load("vector")[1]:
        (metric,) = get(f"{url}/pmapi/metric", context=context, names=name)["metrics"]
        assert "indom" not in metric or get(f"{url}/pmapi/indom", context=context, name=name)["instances"]
        for _ in range(2):
            sim.advance(10)
            (fetched,) = get(f"{url}/pmapi/fetch", context=context, names=name)["values"]
        check(sim, title, [each["value"] for each in fetched["instances"]])


def test_metrics_pass_promtool_but_for_pmproxys_naming(simulate):
    sim, stack = simulate(CONFIG + " inst_retired:any_p:c=1", **TABLE)
    sim.advance(10)
    url = stack.serve_pmproxy()
    page = get(f"{url}/metrics", names="papi")
    assert re.search(rf"^papi_TOT_INS{{.*}} {10 * sim.rate(SKX['TOT_INS'])}$", page, re.M)
    checked = run("promtool", "check", "metrics", input=page, check=False)
    complaints = {line.split(" ", 1)[1] for line in (checked.stdout + checked.stderr).splitlines()}
    assert complaints <= {'counter metrics should have "_total" suffix'}
    series = [line.rsplit(" ", 1)[0] for line in page.splitlines() if not line.startswith("#")]
    assert len(series) == len(set(series))


def test_the_prometheus_dashboard(simulate):
    sim, stack = simulate(CONFIG, stack={"hostname": "node1"}, **TABLE)
    url = serve_prometheus(stack, stack.serve_pmproxy())
    (hosts,), targets = load("prometheus")
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", hosts).groups()

    def query(expression):
        try:
            return get(f"{url}/api/v1/query", query=expression)["data"]["result"]
        except OSError:
            return []

    with running(sim):
        wait_for(lambda: query("count_over_time(papi_TOT_INS[1m]) > 3"), "four scrapes", 90)
        assert get(f"{url}/api/v1/label/{label}/values", **{"match[]": metric})["data"] == ["node1"]
        for title, expression in targets:
            result = query(expression.replace("$host", "node1").replace("$__rate_interval", "1m"))
            check(sim, title, [float(each["value"][1]) for each in result])


def test_a_fleet_and_the_valkey_dashboard(simulate):
    names = ["node1", "node2", "node3"]
    fleet = [simulate(CONFIG, stack={"hostname": name}, **TABLE) for name in names]
    _, central = fleet[0]
    archives = central.dir / "log/pmlogger"
    run("install", "-d", "-o", "pcp", archives, *(archives / name for name in names))
    url, redis_port = serve_series(central, archives)
    (hosts,), targets = load("valkey")

    def series_values(expression):
        series = ",".join(get(f"{url}/series/query", expr=expression))
        if not series:
            return []
        (desc,) = get(f"{url}/series/descs", series=series)
        assert get(f"{url}/series/metrics", series=series)
        assert get(f"{url}/series/{'labels' if desc['indom'] == 'none' else 'instances'}", series=series)
        now = int(time.time())
        found = get(f"{url}/series/values", series=series, start=now - 3, finish=now, interval="1s")
        return [float(each["value"]) for each in found]

    for each, _ in fleet:
        each.advance(10)
    with running(*(each for each, _ in fleet)):
        for name, (_, stack) in zip(names, fleet):
            serve_pmlogger(stack, archives / name / "today", "500 msec")
        await_samples(archives / "node3/today", 12)

        def pmseries(*arguments):
            return central.tool("pmseries", "-c", central.dir / "pmproxy.conf", "-h", "127.0.0.1",
                                "-p", redis_port, *arguments).stdout

        series = wait_for(lambda: len(found := pmseries("papi.TOT_INS").split()) == 3 and found, "three hosts")
        assert set(re.findall(r'"hostname":"(\w+)"', pmseries("-l", *series))) == set(names)
        label = re.fullmatch(r"label_values\((\w+)\)", hosts)[1]
        assert sorted(get(f"{url}/series/labels", names=label)[label]) == names
        for title, expression in targets:
            assert has_data(wait_for(lambda: series_values(expression.replace("$host", "node2")), title))
