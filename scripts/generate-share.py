#!/usr/bin/env python3
"""Writes the files of share/ that repeat one pattern: ratios, the pmlogconf group, dashboards.

Run it after changing a table here; a test checks that the files are current.
"""
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[1]
NOTICE = "# Written by scripts/generate-share.py of pmdapapi.\n"
Json = dict[str, Any]


@dataclass(frozen=True)
class Ratio:
    """scale * over / under, for two metrics below papi; per second if there is no `under`."""

    name: str
    over: str
    under: str | None
    scale: int
    meaning: str

    @property
    def factor(self) -> str:
        return f"{self.scale} * " if self.scale != 1 else ""

    def per_cpu(self) -> "Ratio":
        return Ratio(f"percpu.{self.name}", f"percpu.{self.over}", self.under and f"percpu.{self.under}",
                     self.scale, f"{self.meaning}, per CPU")


def mpki(name: str, preset: str, what: str) -> Ratio:
    return Ratio(f"mpki.{name}", preset, "TOT_INS", 1000, f"{what} per thousand instructions")


RATIOS = {ratio.name: ratio for ratio in (
    Ratio("ipc", "TOT_INS", "TOT_CYC", 1, "Instructions per cycle"),
    mpki("l1d", "L1_DCM", "Level 1 data cache misses"),
    mpki("l1_load", "L1_LDM", "Level 1 load misses"),
    mpki("l1i", "L1_ICM", "Level 1 instruction cache misses"),
    mpki("l2d", "L2_DCM", "Level 2 data cache misses"),
    mpki("l2", "L2_TCM", "Level 2 cache misses"),
    mpki("l3", "L3_TCM", "Level 3 cache misses"),
    mpki("dtlb", "TLB_DM", "Data TLB misses"),
    mpki("itlb", "TLB_IM", "Instruction TLB misses"),
    mpki("branch", "BR_MSP", "Mispredicted branches"),
    Ratio("branch_miss", "BR_MSP", "BR_INS", 1, "Share of branches that were mispredicted"),
    Ratio("stall", "RES_STL", "TOT_CYC", 1, "Share of cycles stalled on any resource"),
    Ratio("no_issue", "STL_ICY", "TOT_CYC", 1, "Share of cycles that issued no instruction"),
    Ratio("flops", "FP_OPS", None, 1, "Floating-point operations per second"),
    Ratio("flops_sp", "SP_OPS", None, 1, "Single-precision operations per second"),
    Ratio("flops_dp", "DP_OPS", None, 1, "Double-precision operations per second"),
)}
PER_CPU_IPC = RATIOS["ipc"].per_cpu()
COVERAGE = Ratio("coverage", "event.time_running", "event.time_enabled", 1,
                 "Share of the time that each event spent on a counter")


def derived_metric(ratio: Ratio) -> str:
    name, over, under = f"papi.ratio.{ratio.name}", f"papi.{ratio.over}", f"papi.{ratio.under}"
    if ratio.under:
        expression = (f"{ratio.factor}delta({over}) * (delta({over}) > 0) * (delta({under}) > 0)"
                      f" / delta({under})")
    else:
        expression = f"rate({over}) * (delta({over}) > 0)"
    return (f"\n{name} = {expression}\n{name}(oneline) = {ratio.meaning}\n"
            f"{name}(helptext) = '\\\n{ratio.meaning}, since the last sample.\n"
            f"It has a value while {over}{f' and {under} have' if ratio.under else ' has'} one.\n"
            "It is 0 where nothing was counted, and for the sample after a reset.'\n")


def derived() -> str:
    ratios = [*RATIOS.values(), *(ratio.per_cpu() for ratio in RATIOS.values()), COVERAGE]
    return NOTICE + ("# Comparisons are used as factors: they turn a step back into 0, and unlike ?:\n"
                     "# they pair instances by id. PCP takes 0 / 0 for 0.\n"
                     ) + "".join(map(derived_metric, ratios))


def pmlogconf() -> str:
    table = (TOP / "src/events/presets.def").read_text()
    names = re.findall(r"^PRESET\(\d+, (\w+)\)", table, re.M) + [
        "percpu", "native", "event", "available", "control.enable", "control.domain",
        "control.multiplex", "control.state"]
    return ("#pmlogconf-setup 2.0\n" + NOTICE +
            "# The presets stand here one by one, because papi alone would take in the ratios.\n"
            "ident\thardware and kernel event counts of pmdapapi(1), as far as they are enabled\n"
            "probe\tpapi.control.state exists ? include : exclude\n\n" +
            "".join(f"\tpapi.{name}\n" for name in names))


class Source:
    """A kind of Grafana data source, and how its panels ask for things."""

    title: str
    plugin: str
    hosts: str | None = None  # the query for the host selector
    by_instance = "$instance"
    heat_map = "Instructions per cycle, by CPU"

    def query(self, expression: str, legend: str) -> Json:
        return {"expr": expression, "format": "time_series", "legendFormat": legend,
                "options": {"rateConversion": True}}

    def value(self, metric: str) -> str:
        raise NotImplementedError

    def rate(self, metric: str) -> str:
        """PCP's plugin turns counters into rates itself."""
        return self.value(metric)

    def ratio(self, ratio: Ratio, legend: str) -> list[Json]:
        raise NotImplementedError

    def by_cpu(self) -> list[Json]:
        return self.ratio(PER_CPU_IPC, self.by_instance)

    def coverage(self) -> list[Json]:
        return self.ratio(COVERAGE, self.by_instance)


class Vector(Source):
    """Live values from pmproxy, which computes the ratios."""

    title, plugin = "PCP Vector", "performancecopilot-vector-datasource"

    def value(self, metric: str) -> str:
        return f"papi.{metric}"

    def ratio(self, ratio: Ratio, legend: str) -> list[Json]:
        return [self.query(f"papi.ratio.{ratio.name}", legend)]


class Valkey(Source):
    """Archives that pmproxy has loaded. Arithmetic in a query can crash pmproxy 6.0, so Grafana
    divides instead; and only whole-machine values, since it would pair instances by their labels."""

    title, plugin = "PCP Valkey", "performancecopilot-valkey-datasource"
    hosts = "label_values(hostname)"
    heat_map = "Instructions per second, by CPU"

    def value(self, metric: str) -> str:
        return f'papi.{metric}{{hostname == "$host"}}'

    def ratio(self, ratio: Ratio, legend: str) -> list[Json]:
        operands = [{"refId": f"{name}_rate", "hide": True, **self.query(self.rate(name), "")}
                    for name in (ratio.over, str(ratio.under))]
        return [*operands, {"refId": legend, "datasource": {"type": "__expr__", "uid": "__expr__"},
                            "type": "math",
                            "expression": f"{ratio.factor}${ratio.over}_rate / ${ratio.under}_rate"}]

    def by_cpu(self) -> list[Json]:
        return [self.query(self.rate("percpu.TOT_INS"), self.by_instance)]

    def coverage(self) -> list[Json]:
        return [self.query(self.rate(f"event.time_{time}"), f"$instance {time}")
                for time in ("running", "enabled")]


class Prometheus(Source):
    """What Prometheus has scraped from pmproxy's /metrics."""

    title, plugin, by_instance = "Prometheus", "prometheus", "{{instname}}"
    hosts = "label_values(papi_control_state, hostname)"

    def query(self, expression: str, legend: str) -> Json:
        return {"expr": expression, "format": "time_series", "legendFormat": legend}

    def value(self, metric: str) -> str:
        return f'papi_{metric.replace(".", "_")}{{hostname="$host"}}'

    def rate(self, metric: str) -> str:
        return f"rate({self.value(metric)}[$__rate_interval])"

    def ratio(self, ratio: Ratio, legend: str) -> list[Json]:
        return [self.query(f"{ratio.factor}{self.rate(ratio.over)} / ({self.rate(str(ratio.under))} > 0)",
                           legend)]


def panel(title: str, description: str, unit: str, targets: list[Json]) -> Json:
    named = [{"refId": chr(ord("A") + i), **target} for i, target in enumerate(targets)]
    return {"title": title, "description": description, "type": "timeseries",
            "fieldConfig": {"defaults": {"unit": unit, "min": 0}, "overrides": []},
            "targets": list({target["refId"]: target for target in named}.values())}


def panels(source: Source) -> list[Json]:
    def ratios(*names: str) -> list[Json]:
        return [target for name in names for target in source.ratio(RATIOS[name], name.split(".")[-1])]

    heat_map = {"type": "heatmap",
                "options": {"calculate": False, "color": {"mode": "scheme", "scheme": "Oranges"}}}
    return [
        panel("Instructions per cycle", "Needs group:ipc.", "short", ratios("ipc")),
        panel(source.heat_map, "Needs group:ipc.", "short", source.by_cpu()) | heat_map,
        panel("Cache misses per thousand instructions", "Needs group:ipc and group:cache.", "short",
              ratios("mpki.l1d", "mpki.l1_load", "mpki.l1i", "mpki.l2", "mpki.l3")),
        panel("TLB misses per thousand instructions", "Needs group:ipc and group:tlb.", "short",
              ratios("mpki.dtlb", "mpki.itlb")),
        panel("Mispredicted branches", "Needs group:branch.", "percentunit", ratios("branch_miss")),
        panel("Coverage", "The time that each event spent on a counter, against the time that it was "
              "open. Where it is less, the counts are estimates.", "percentunit", source.coverage()),
        panel("Kernel and native events per second", "Needs group:kernel, or any native event. "
              "cpu-clock counts nanoseconds.", "short",
              [source.query(source.rate("native.total"), source.by_instance)]),
        panel("State of the agent", "0 stopped, 1 running, 2 paused, 3 something wanted is not "
              "counting.", "none", [source.query(source.value("control.state"), "state")]),
    ]


def dashboard(source: Source, name: str) -> str:
    chosen = {"type": source.plugin, "uid": "${datasource}"}
    variables: list[Json] = [
        {"name": "datasource", "label": "Data source", "type": "datasource", "query": source.plugin}]
    if source.hosts:
        variables.append({"name": "host", "label": "Host", "type": "query", "datasource": chosen,
                          "query": source.hosts, "refresh": 2, "sort": 1})
    placed = [{"id": i + 1, "datasource": chosen, **panel,
               "gridPos": {"x": i % 2 * 12, "y": i // 2 * 8, "w": 12, "h": 8}}
              for i, panel in enumerate(panels(source))]
    return json.dumps({
        "uid": f"pmdapapi-{name}", "title": f"Hardware counters ({source.title})",
        "tags": ["pcp", "papi"], "schemaVersion": 36,
        "time": {"from": "now-6h" if source.hosts else "now-5m", "to": "now"},
        "refresh": "1m" if source.hosts else "2s", "templating": {"list": variables}, "panels": placed,
    }, indent=2) + "\n"


def main() -> None:
    share = Path(sys.argv[1]) if len(sys.argv) > 1 else TOP / "share"
    files = {"derived/hwpapi.conf": derived(), "pmlogconf/counters": pmlogconf()}
    for name, source in (("vector", Vector()), ("valkey", Valkey()), ("prometheus", Prometheus())):
        files[f"grafana/{name}.json"] = dashboard(source, name)
    for name, text in files.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text(text)


if __name__ == "__main__":
    main()
