"""Writes a host's metrics as PCP derived metrics."""
from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from papireport.metrics.formula import CORE, DURATION, Metric, Step
from papireport.metrics.rules import cpu_events, flat, name_of, pcp_metric, uncore_events, write_steps
from papireport.samples import Sample

LONGEST = 100_000
SAFE_SCALAR = 6, 1, 1  # before that version of PCP, scalar() crashes on an operand without a value, such as a first rate

# PCP takes 0 / 0 for 0, and gives NaN only for 0 * (1 / 0).
OPERATIONS = {"/": "({0} / {1} * (1.0 + 0.0 * (1.0 / {1})))", "negate": "(0.0 - {0})", "<": "(1.0 * ({0} < {1}))",
           ">": "(1.0 * ({0} > {1}))", "&": "(1.0 * (({0} != 0.0) && ({1} != 0.0)))", "|": "(1.0 * (({0} != 0.0) || ({1} != 0.0)))",
           "^": "(1.0 * (({0} != 0.0) != ({1} != 0.0)))", "min": "({0} < {1} ? {0} : {1})", "max": "({0} > {1} ? {0} : {1})",
           "d_ratio": "({1} != 0.0 ? {0} / {1} : 0.0 * {0})", "if": "({1} != 0.0 ? {0} : {2})"}


def number_of(number: float) -> str:
    """PCP reads no exponent."""
    if not math.isfinite(number):
        return "(0.0 * (1.0 / 0.0))"
    digits = f"{Decimal(repr(abs(number))):f}"
    constant = f"mkconst({digits if '.' in digits else digits + '.0'}, type=double, semantics=instant)"
    return f"(0.0 - {constant})" if number < 0 else constant


def rate_of(event: str, has_scalar: bool) -> str:
    """As a number without a unit, so that anything can be added to it."""
    if own := pcp_metric(event):
        rate = f"rate({own})"
    else:
        pattern = re.sub(r"[^\w/]", r"[\g<0>]", event).replace("/", r"\/")
        rate = f"{'scalar' * has_scalar}(matchinst(/^{pattern}$/, rate(papi.native.total)))"
    return f'({rate} / mkconst(1.0, semantics=instant, units="{"byte" if event.startswith("memory.") else "count"} / sec"))'


class Writer:
    def __init__(self, metric: Metric, sample: Sample, has_scalar: bool) -> None:
        self.metric, self.sample = metric, sample
        self.rates = [rate_of(event, has_scalar) for event in metric.formula.events]
        natives = (rate for event, rate in zip(metric.formula.events, self.rates) if not pcp_metric(event))
        self.first_native = None if has_scalar else next(natives, None)

    def operand(self, value: str) -> str:
        """PCP computes only within one instance. Without scalar(), a choice that is never taken moves a value into it."""
        first = self.first_native
        return f"({first} < 0.0 ? {first} : {value})" if first and first != value else value

    def step(self, step: Step, operands: Sequence[str]) -> str:
        if step.kind == "event":
            return self.operand(self.rates[step.operands[0]])
        if not operands:
            return self.operand(number_of(1.0 if step.kind == DURATION else step.number))
        if step.kind == "%" or sum(map(len, operands)) > LONGEST:
            raise OverflowError
        return OPERATIONS.get(step.kind, f"({{0}} {step.kind} {{1}})").format(*operands)

    def conditions(self) -> Iterator[str]:
        """The sums stand for the formula and for its events' CPUs, since single instances would need scalar()."""
        yield f"(sum(papi.metric.checksum) == {sum(self.sample.definitions.checksums.values()) % 2**32})"
        yield (f"((sum(papi.event.cpus) == {sum(self.sample.cpus.values())}) || "
               "((min(papi.event.cpus) == papi.available.cpus) && (max(papi.event.cpus) == papi.available.cpus)))")
        yield from (f"(delta(papi.agent.{name}) == 0)" for name in ("resets", "paused"))
        yield from (f"({self.operand(rate)} >= 0.0)" for rate in self.rates)

    def text(self) -> str:
        metric, sample = self.metric, self.sample
        name = f"papi.derived.{flat(name_of(metric))}"
        cpus = {sample.cpus.get(event) for event in cpu_events(metric.formula.events, uncore_events(sample))}
        if len(cpus | ({sample.online} if metric.granularity >= CORE else set())) > 1:
            return f"\n# {name} is left out: its events are not counted on the same CPUs.\n"
        try:
            value = write_steps(metric.formula, self.step)
        except OverflowError:
            return f"\n# {name} is left out: it is too long once all that it refers to is written out, or takes a remainder.\n"
        meaning = " ".join(filter(None, (metric.description or name_of(metric), metric.unit and f"({metric.unit})")))
        return (f"\n{name} = {number_of(metric.scale)} * {value} * (1.0 + 0.0 * (1.0 / ({' && '.join(self.conditions())})))\n"
                f"{name}(oneline) = {re.sub(r'[^ -~]|[#$=]', ' ', meaning)}\n")


def text_of(sample: Sample, pcp_version: str) -> str:
    has_scalar = tuple(map(int, pcp_version.split("."))) >= SAFE_SCALAR
    return (f"# Written by pcp papi --rules derived, for PCP {pcp_version} or later.\n"
            "# Write it again when the enabled metrics change: until then these are NaN.\n" +
            "".join(Writer(metric, sample, has_scalar).text() for metric in sample.definitions.metrics))
