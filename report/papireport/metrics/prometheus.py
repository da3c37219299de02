"""Writes a host's metrics as Prometheus recording rules."""
from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence

from papireport.metrics.formula import CORE, DURATION, THREAD, Metric, Step
from papireport.metrics.rules import cpu_events, flat, name_of, pcp_metric, uncore_events, write_steps
from papireport.samples import Sample

WINDOW = "2m"
LONGEST_EXPRESSION = 2000  # a longer part gets a rule of its own
OF_HOST = "instance, hostname"
OF_CGROUP = f"{OF_HOST}, cgroup, short_name, kind"

# Prometheus has no choice between values, but its comparisons leave series out, and "or" fills them in.
PROMQL = {"/": "({0} / ({1} != 0))", "%": "(sgn({0}) * (floor(abs({0})) % (floor(abs({1})) != 0)))", "negate": "(-{0})",
          "<": "({0} < bool {1})", ">": "({0} > bool {1})", "&": "(({0} != bool 0) * ({1} != bool 0))",
          "|": "(({0} != bool 0) + ({1} != bool 0) > bool 0)", "^": "(({0} != bool 0) != bool ({1} != bool 0))",
          "min": "({0} <= {1} or {1} < {0})", "max": "({0} >= {1} or {1} > {0})",
          "d_ratio": "({0} / ({1} != 0) or 0 * {0} * ({1} == 0))", "if": "(({0} and {1} != 0) or ({2} and {1} == 0))"}


class Rules:
    """For whole hosts, or for each of their cgroups."""

    def __init__(self, level: str, uncore: frozenset[str]) -> None:
        self.level, self.uncore = level, uncore
        self.rules: list[tuple[str, str, Mapping[str, str]]] = []  # a name, an expression and labels
        self.recorded: set[str] = set()

    def rate_of(self, event: str) -> str:
        """Of a counter that was there for the whole window, and has not fallen."""
        of_cgroups, name = self.level == "cgroup", f"{self.level}:papi_event:rate{WINDOW}"
        own = pcp_metric(event, "percgroup." * of_cgroups)
        series = flat(own) if own else f"papi_native_{'percgroup' if of_cgroups else 'total'}{{event={json.dumps(event)}}}"
        if event not in self.recorded:
            self.recorded.add(event)
            self.rules.append((name, f"sum by ({OF_CGROUP if of_cgroups else OF_HOST}) (rate({series}[{WINDOW}]) and {series} "
                                     f"and {series} offset {WINDOW})", {"event": event}))
        return f"sum without (event) ({name}{{event={json.dumps(event)}}})"

    def write_step(self, metric: Metric, step: Step, operands: Sequence[str]) -> str:
        if step.kind == "event":
            return self.rate_of(metric.formula.events[step.operands[0]])
        if not operands:
            number = 1 if step.kind == DURATION else step.number
            return f"({self.level}:papi_zero + {'NaN' if math.isnan(number) else repr(number)})"
        text = PROMQL.get(step.kind, f"({{0}} {step.kind} {{1}})").format(*operands)
        if len(text) <= LONGEST_EXPRESSION:
            return text
        self.rules.append((f"{self.level}:papi_part{len(self.rules)}:rate{WINDOW}", text, {}))
        return self.rules[-1][0]

    def conditions(self, metric: Metric, checksum: int) -> Iterator[str]:
        yield f"and on (instance) papi_metric_checksum{{instname={json.dumps(name_of(metric))}}} == {checksum}"
        yield "unless on (instance) " + "\nunless on (instance) ".join(
            f"changes(papi_agent_{name}[{WINDOW}]) > 0" for name in ("started", "resets", "paused"))
        if events := cpu_events(metric.formula.events, self.uncore):
            cpus = f"papi_event_cpus{{event=~{json.dumps('|'.join(re.sub(r'[.]', '[.]', event) for event in events))}}}"
            most = "papi_available_cpus" if metric.granularity >= CORE else f"max_over_time({cpus}[{WINDOW}])"
            yield f"and on (instance) min by (instance) (min_over_time({cpus}[{WINDOW}])) == max by (instance) ({most})"

    def add(self, metric: Metric, checksum: int) -> None:
        if not self.rules:
            of_cgroups = self.level == "cgroup"
            self.rules.append((f"{self.level}:papi_zero", f"0 * sum by ({OF_CGROUP if of_cgroups else OF_HOST}) "
                                                          f"({'papi_cgroup_time' if of_cgroups else 'papi_agent_started'})", {}))
        value = write_steps(metric.formula, lambda step, operands: self.write_step(metric, step, operands))
        self.rules.append((f"{self.level}:papi_metric_{flat(name_of(metric))}:rate{WINDOW}",
                           "\n".join([f"{metric.scale!r} * {value}", *self.conditions(metric, checksum)]), {}))

    def text(self) -> str:
        return f"  - name: pmdapapi-metrics-by-{self.level}\n    rules:\n" + "".join(
            f"      - record: {json.dumps(name)}\n" + (f"        labels: {json.dumps(labels)}\n" if labels else "") +
            "        expr: |-\n" + "".join(f"          {line}\n" for line in expression.splitlines())
            for name, expression, labels in self.rules)


def text_of(sample: Sample) -> str:
    definitions, uncore = sample.definitions, uncore_events(sample)
    hosts, cgroups = Rules("host", uncore), Rules("cgroup", uncore)
    for metric in definitions.metrics:
        for rules in (hosts, cgroups) if metric.granularity == THREAD else (hosts,):
            rules.add(metric, definitions.checksums[name_of(metric)])
    return ("# Written by pcp papi --rules prometheus. Scrape at least once a minute.\ngroups:\n" +
            "".join(rules.text() for rules in (hosts, cgroups) if rules.rules))
