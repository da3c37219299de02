"""Says why a metric has no value, and refuses a --metric that no host has."""
from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence

from papireport import Failure
from papireport.figures import SHOWN
from papireport.metrics import formula
from papireport.metrics.formula import Metric
from papireport.notes import History, Note, some_of
from papireport.places import Kind
from papireport.render.page import Row

ONLY_FOR = {formula.CPU: "needs events that are counted by CPU and not by cgroup",
            formula.CORE: "uses what both threads of a core have done, while SMT is on",
            formula.SOCKET: "needs uncore events, which belong to a whole socket",
            formula.MACHINE: "depends on the size of one whole machine"}
OTHERWISE = ("lacks counts that cover the same time and CPUs, divides by 0, or had different formulas on different hosts "
             "or at different times")


def keys_asked_for(names: Sequence[str], history: History) -> list[str]:
    """The key of each figure that --metric names, in any letter case."""
    keys = {key.lower(): key for key in (*(figure.name for figure in SHOWN), *history.metrics)}
    found = []
    for name in names:
        if name in history.metric_problems and name not in history.metrics:
            raise Failure(f"--metric {name}: {history.metric_problems[name]}")
        if not (key := name if name in history.metrics else keys.get(f"metric:{name.lower()}") or keys.get(name.lower())):
            nearest = difflib.get_close_matches(name.lower(), keys, 1)
            raise Failure(f"no metric {name} was enabled{f' (the nearest is {keys[nearest[0]]})' if nearest else ''}. "
                          f"Enable it with: sudo pmstore papi.control.enable metric:{name}")
        found.append(key)
    return found


def granularity_of(row: Row, hosts: int) -> int:
    if row.facts or row.place.kind is Kind.CGROUP:
        return formula.THREAD
    of_many = formula.SOCKET if hosts > 1 and row.place.kind is not Kind.HOST else formula.MACHINE
    return {Kind.CPU: formula.CPU, Kind.SOCKET: formula.SOCKET}.get(row.place.kind, of_many)


def missing_values(metrics: Sequence[Metric], rows: Sequence[Row], hosts: int) -> Iterator[Note]:
    """Of the metrics that no row of the first kind has."""
    finest = min((granularity_of(row, hosts) for row in rows), default=formula.MACHINE)
    present = {key for row in rows if granularity_of(row, hosts) == finest for key in row.figures}
    by_reason: dict[str, list[str]] = {}
    for metric in metrics:
        if metric.key not in present:
            by_reason.setdefault(ONLY_FOR[metric.granularity] if metric.granularity > finest else OTHERWISE, []).append(metric.key)
    if by_reason:
        yield Note("no_value", " ".join(f"No value of {some_of(keys)}: {'it' if len(keys) == 1 else 'each'} {reason}."
                                        for reason, keys in by_reason.items()))
