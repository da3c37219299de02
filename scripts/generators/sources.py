"""Grafana's data sources, and how a panel asks each for rates and ratios.

A panel must show a gap, not 0 or an error, for what a host does not count, and each source needs
its own means to that end.
"""
from dataclasses import dataclass, field
from typing import Any

from generators import derived
from generators.ratios import COVERAGE, Ratio

Json = dict[str, Any]
TOP_FEW = 8


@dataclass
class Queries:
    """What a panel asks, what Grafana then does with the replies, and what it sets on each field."""

    targets: list[Json]
    transformations: list[Json] = field(default_factory=list)
    defaults: Json = field(default_factory=dict)
    kind: str = "timeseries"


def step(name: str, **options: object) -> Json:
    return {"id": name, "options": options}


JOIN = step("joinByField", mode="outer")


def short_name(ratio: Ratio) -> str:
    return ratio.name.split(".")[-1]


class Source:
    """Its methods take metric names below papi, and legends in which INSTANCE stands for one's name."""

    title: str
    plugin: str
    hosts: str | None = None  # the query for the host selector
    divides_by_cpu = True  # whether its ratios can tell on which CPUs their events count

    def target(self, expression: str, legend: str) -> Json:
        return {"expr": expression, "format": "time_series",
                "legendFormat": legend.replace("INSTANCE", "$instance"),
                "options": {"rateConversion": True, "timeUtilizationConversion": False}}

    def rates(self, legends: dict[str, str]) -> Queries:
        raise NotImplementedError

    def ratios(self, *ratios: Ratio) -> Queries:
        raise NotImplementedError

    def state(self) -> Queries:
        """PCP's plugin takes the rate of counters only."""
        return self.rates({"control.state": "state"})

    def coverage(self) -> Queries:
        return self.ratios(COVERAGE)

    def busiest(self, metric: str) -> Queries:
        """A table of the instances with the highest mean rate."""
        queries = self.rates({metric: "INSTANCE"})
        ranking = [step("reduce", reducers=["mean"]), step("sortBy", sort=[{"field": "Mean", "desc": True}]),
                   step("limit", limitField=TOP_FEW)]
        return Queries(queries.targets, queries.transformations + ranking, kind="table")


class Vector(Source):
    """Live values from pmproxy.

    pmproxy 6.0 repeats the last value of a metric without instances that has none, so each
    expression takes an instance from papi.event.cpus. Its JSON cannot carry the NaN of a withheld
    ratio, so that is -1 here, below the axis.
    """

    title, plugin = "PCP Vector", "performancecopilot-vector-datasource"

    def rates(self, legends: dict[str, str]) -> Queries:
        return Queries([self.target(f"papi.{metric}", legend) for metric, legend in legends.items()])

    def ratio(self, ratio: Ratio) -> Json:
        if ratio == COVERAGE:
            return self.target(f"({derived.arithmetic(ratio)} + 1) * (delta({ratio.metrics[1]}) > 0) - 1", "INSTANCE")
        if not ratio.needs_same_cpus:
            return self.target(f"papi.ratio.{ratio.name}", "INSTANCE")
        right = " && ".join(test for test, _ in derived.conditions(ratio))
        return self.target(f"(({derived.arithmetic(ratio)} + 1) * ({right}) - 1)"
                           f" * (papi.event.cpus[{ratio.under[0]}] > 0)", short_name(ratio))

    def ratios(self, *ratios: Ratio) -> Queries:
        withheld = {"type": "value", "options": {"-1": {"text": "paused, or counted on different CPUs"}}}
        return Queries([self.ratio(ratio) for ratio in ratios], defaults={"mappings": [withheld]})


class Valkey(Source):
    """Archives that pmproxy has loaded.

    The plugin takes a query that finds nothing for an error, so each also asks for the state, which
    the panel then drops. Arithmetic in a query can crash pmproxy 6.0, so Grafana divides.
    """

    title, plugin = "PCP Valkey", "performancecopilot-valkey-datasource"
    hosts = "label_values(hostname)"
    divides_by_cpu = False
    which, prefix = ', hostname == "$host"', ""

    def query(self, *metrics: str) -> str:
        return "{" + " || ".join(f'metric.name == "papi.{metric}"' for metric in metrics) + self.which + "}"

    def state(self) -> Queries:
        return Queries([self.target(self.query("control.state"), self.prefix.strip() or "state")])

    def rates(self, legends: dict[str, str]) -> Queries:
        """The fields are named by metric, so that the state can be told from the rest, and then renamed."""
        instance = " INSTANCE" * any("INSTANCE" in legend for legend in legends.values())
        target = self.target(self.query(*legends, "control.state"), f"{self.prefix}$metric{instance}")
        names = [step("renameByRegex", regex=rf"^(.*?)papi\.{metric} ?(.*)$",
                      renamePattern=("$1" + legend.replace("INSTANCE", "$2")))
                 for metric, legend in legends.items()]
        # Several hosts' series are not joined, because each would have gaps at the others' times.
        return Queries([target], [*[JOIN] * (not self.prefix),
                                  step("filterFieldsByName", exclude={"pattern": r".*papi\.control\.state.*"}), *names])

    def ratios(self, *ratios: Ratio) -> Queries:
        assert all(ratio.scale == 1 and not ratio.place for ratio in ratios)
        events = dict.fromkeys(event for ratio in ratios for event in ratio.over + ratio.under)
        quotients = [step("calculateField", mode="binary", alias=short_name(ratio),
                          binary={"left": ratio.metrics[0], "operator": "/", "right": ratio.metrics[1]})
                     for ratio in ratios]
        return Queries([self.target(self.query(*events, "control.state"), "$metric")],
                       [JOIN, *quotients,
                        step("filterFieldsByName", exclude={"pattern": r"papi\..*"})])

    def coverage(self) -> Queries:
        queries = self.rates({f"event.time_{time}": f"INSTANCE {time}" for time in ("running", "enabled")})
        return Queries(queries.targets, queries.transformations, {"unit": "ns"})


class ValkeyHosts(Valkey):
    """The same, of every host at once."""

    which, prefix = "", "$hostname "

    def busiest(self, metric: str) -> Queries:
        """Grafana cannot reduce frames of which the first has no field left."""
        queries = super().busiest(metric)
        return Queries(queries.targets, [JOIN, *queries.transformations], kind=queries.kind)


class Prometheus(Source):
    """What Prometheus has scraped from pmproxy's /metrics."""

    title, plugin = "Prometheus", "prometheus"
    hosts = "label_values(papi_control_state, hostname)"
    which, prefix = '{hostname="$host"}', ""

    def target(self, expression: str, legend: str) -> Json:
        return {"expr": expression, "format": "time_series",
                "legendFormat": self.prefix + legend.replace("INSTANCE", "{{instname}}")}

    def series(self, metric: str) -> str:
        return f'papi_{metric.replace(".", "_")}{self.which}'

    def rate(self, metric: str) -> str:
        """rate() alone would go on into a pause, for as long as its window holds two samples."""
        return f"(rate({self.series(metric)}[$__rate_interval]) and {self.series(metric)})"

    def rates(self, legends: dict[str, str]) -> Queries:
        return Queries([self.target(self.rate(metric), legend) for metric, legend in legends.items()])

    def ratio(self, ratio: Ratio) -> Json:
        """That of a whole machine is taken over the CPUs that count both of its events."""
        summed = ratio.needs_same_cpus
        over, under = (self.rate(metric.removeprefix("papi."))
                       for metric in (ratio.at("percpu") if summed else ratio).metrics)
        if summed:
            over, under = f"sum by (hostname) ({over} and {under})", f"sum by (hostname) ({under} and {over})"
        return self.target(f"{ratio.factor}{over} / ({under} > 0)", short_name(ratio) if summed else "INSTANCE")

    def ratios(self, *ratios: Ratio) -> Queries:
        return Queries([self.ratio(ratio) for ratio in ratios])

    def state(self) -> Queries:
        return Queries([self.target(self.series("control.state"), "state")])

    def busiest(self, metric: str) -> Queries:
        return Queries([self.target(f"topk({TOP_FEW}, {self.rate(metric)})", "INSTANCE")])


class PrometheusHosts(Prometheus):
    """The same, of every host at once."""

    which, prefix = "", "{{hostname}} "
