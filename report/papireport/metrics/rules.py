"""What the writers of Prometheus rules and of derived metrics share.

Both divide rates, so duration_time is 1, and a metric that is a plain count comes out per second. Each has a value
only on a host whose formula has the same checksum, since another host may have other constants filled in.
"""
from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from papireport.metrics.formula import Formula, Metric, Step
from papireport.samples import COUNTER, UNCORE_PORTABLES, Sample


def name_of(metric: Metric) -> str:
    return metric.key.removeprefix("metric:")


def flat(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def pcp_metric(event: str, place: str = "") -> str | None:
    """None for a native event, which is an instance."""
    return f"papi.{place}{event}" if COUNTER.fullmatch(f"papi.{event}") else None


def write_steps(formula: Formula, write: Callable[[Step, Sequence[str]], str]) -> str:
    texts: list[str] = []
    for step in formula.steps:
        texts.append(write(step, [] if step.kind == "event" else [texts[each] for each in step.operands]))
    return texts[-1]


def uncore_events(sample: Sample) -> frozenset[str]:
    return frozenset(filter(sample.is_uncore, sample.counters))


def cpu_events(events: Sequence[str], uncore: frozenset[str]) -> list[str]:
    return [event for event in events if event not in uncore and not event.startswith(UNCORE_PORTABLES)]
