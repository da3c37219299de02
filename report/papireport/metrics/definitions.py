"""One host's metrics and groups of events at one time."""
from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from papireport import Failure
from papireport.figures import LEVEL_2, SHOWN
from papireport.metrics import grammar
from papireport.metrics.aliases import aliases_of, folded
from papireport.metrics.formula import DURATION, GRANULARITIES, MACHINE, THREAD, Formula, Metric, Step, original_of
from papireport.metrics.grammar import Node

FORMULA, UNIT, THRESHOLD, GRANULARITY, DESCRIPTION, CHECKSUM = (
    f"papi.metric.{name}" for name in ("formula", "unit", "threshold", "granularity", "description", "checksum"))
GROUP, CPUS, ONLINE = "papi.event.group", "papi.event.cpus", "papi.available.cpus"
METRICS = frozenset({FORMULA, UNIT, THRESHOLD, GRANULARITY, DESCRIPTION, CHECKSUM, GROUP})
SCALE_UNIT = re.compile(r"(\d*\.?\d+(?:[eE][-+]?\d{1,2})?)?(.*)")
TAKEN_KEYS = {figure.name for figure in SHOWN if figure not in LEVEL_2}
REFERENCES_MAX = 64

Asked = Sequence[tuple[str, str]]  # the name and the formula of each --metric NAME=FORMULA
Texts = Mapping[str, Mapping[str, str]]  # by metric and instance


class Linker:
    """Makes one formula of a tree and of all that it refers to."""

    def __init__(self, definitions: Definitions) -> None:
        self.definitions, self.granularity = definitions, THREAD
        self.steps: dict[Step, int] = {}
        self.events: dict[str, int] = {}
        self.references: dict[str, int | None] = {}  # their steps; None while one is being linked

    def step(self, step: Step) -> int:
        return self.steps.setdefault(step, len(self.steps))

    def event(self, name: str) -> int:
        return self.step(Step("event", (self.events.setdefault(name, len(self.events)),)))

    def refer_to(self, name: str) -> int:
        if (known := self.references.get(name)) is not None:
            return known
        if name in self.references or list(self.references.values()).count(None) > REFERENCES_MAX:
            raise Failure(f"{name} refers to itself")
        self.references[name] = None
        self.granularity = max(self.granularity, self.definitions.granularity_of(name))
        self.references[name] = last = self.link(*self.definitions.tree_of(name))
        return last

    def leaf(self, node: Node, look_up: Callable[[Node], Node]) -> int:
        node = node if node.kind == "number" or node.name == DURATION else look_up(node)
        if node.kind == "number":
            self.granularity = MACHINE if node.name else self.granularity
            return self.step(Step("number", number=node.number))
        if node.name == DURATION:
            return self.step(Step(DURATION))
        return self.refer_to(node.name) if node.kind == "metric" else self.event(node.name)

    def link(self, tree: Node, look_up: Callable[[Node], Node]) -> int:
        """Without recursion, since metrics that refer to each other may lie deeper than Python's stack allows."""
        pending, done = [(tree, False)], []
        while pending:
            node, is_ready = pending.pop()
            if not node.operands:
                done.append(self.leaf(node, look_up))
            elif is_ready:
                done[-len(node.operands):] = [self.step(Step(node.kind, tuple(done[-len(node.operands):])))]
            elif node.kind == "if" and node.operands[1].kind == "has_event":
                pending.append((node.operands[0 if look_up(node.operands[1]).number else 2], False))
            else:
                pending += [(node, True), *((operand, False) for operand in reversed(node.operands))]
        return done[0]

    def formula(self, last: int) -> Formula:
        return Formula(tuple(self.steps)[:last + 1], tuple(self.events))


class Definitions:
    def __init__(self, texts: Texts, groups: Mapping[str, int], events: Collection[str], online: int | None, asked: Asked) -> None:
        self.texts, self.events, self.online, self.asked = texts, events, online, dict(asked)
        self.groups: dict[int, dict[str, str]] = {}  # each one's instances, by their originals
        for event, number in groups.items():
            self.groups.setdefault(number, {})[original_of(event)] = event
        self.checksums: Mapping[str, int] = {}
        self.trees: dict[str, Node] = {}
        self.problems: dict[str, str] = {}  # why a metric has no formula
        published = [name for name in texts.get(FORMULA, ()) if name in texts.get(UNIT, ()) and name not in self.asked]
        self.metrics = [metric for name in (*published, *self.asked) if (metric := self.metric(name))]

    def in_one_group(self, events: Sequence[str]) -> tuple[str, ...]:
        """The instances of those events in the group that has most of them."""
        if not self.groups:
            return tuple(events)
        best = max(self.groups.values(), key=lambda group: sum(event in group for event in events))
        return tuple(best.get(event, event) for event in events) if sum(event in best for event in events) > 1 else tuple(events)

    def text(self, metric: str, name: str) -> str:
        return self.texts.get(metric, {}).get(name, "")

    def granularity_of(self, name: str) -> int:
        word = "thread" if name in self.asked else self.text(GRANULARITY, name)
        return GRANULARITIES.index(word) if word in GRANULARITIES else MACHINE

    @cached_property
    def aliases(self) -> dict[str, str]:
        return aliases_of(self.events)

    def published_name(self, node: Node) -> Node:
        return node._replace(kind="metric" if node.name in self.texts.get(FORMULA, ()) else "event")

    def typed_name(self, node: Node, text: str) -> Node:
        """What a name in a formula of --metric stands for."""
        metrics = {name.lower(): name for name in (*self.texts.get(FORMULA, ()), *self.asked)}
        event = node.name if node.name in self.events else self.aliases.get(folded(node.name))
        if node.kind == "has_event":
            return Node("number", number=float(bool(event)))
        if node.kind == "constant" and node.name.lower() == "num_cpus_online" and self.online:
            return Node("number", name=node.name, number=self.online)
        if node.kind != "name":
            cause = "only the agent knows that; define the metric in papi.conf"
        elif event or node.name.lower() in metrics:
            return Node("event", name=event) if event else Node("metric", name=metrics[node.name.lower()])
        else:
            nearest = difflib.get_close_matches(folded(node.name), [*self.aliases, *metrics], 1)
            cause = f"no event or metric {node.name} was enabled{f' (the nearest is {nearest[0]})' if nearest else ''}"
        raise Failure(f"{grammar.place_in(text, node.offset)}: {cause}")

    def tree_of(self, name: str) -> tuple[Node, Callable[[Node], Node]]:
        """The metric's formula, and what looks its names up."""
        text = self.asked.get(name) or self.text(FORMULA, name)
        if name not in self.trees:
            self.trees[name] = grammar.parse(text, lambda word: name in self.asked and folded(word) in self.aliases)
        return self.trees[name], (lambda node: self.typed_name(node, text)) if name in self.asked else self.published_name

    def threshold_of(self, name: str) -> Formula | None:
        linker, text = Linker(self), self.text(THRESHOLD, name)
        last = linker.link(grammar.parse(text), self.published_name) if text else 0
        return linker.formula(last) if text and linker.granularity == THREAD else None

    def metric(self, name: str) -> Metric | None:
        linker = Linker(self)
        try:
            formula = linker.formula(linker.refer_to(name))
            threshold = None if name in self.asked else self.threshold_of(name)
        except Failure as failure:
            self.problems[name] = str(failure)
            return None
        if name in self.asked:
            refers = len(linker.references) > 1  # those have their own groups
            return Metric(name, formula if refers else replace(formula, events=self.in_one_group(formula.events)), linker.granularity)
        scale, unit = found.groups() if (found := SCALE_UNIT.fullmatch(self.text(UNIT, name))) else ("", "")
        return Metric(f"metric:{name}" if name in TAKEN_KEYS else name, formula, linker.granularity, float(scale or 1), unit.strip(),
                      self.text(DESCRIPTION, name), threshold, self.text(THRESHOLD, name))


NONE = Definitions({}, {}, (), None, ())


class DefinitionsReader:
    """Gives the same object for as long as the records say the same."""

    def __init__(self, asked: Asked) -> None:
        self.asked, self.current = asked, NONE
        self.seen: object = None

    def read(self, numbers: Mapping[str, Mapping[str, int]], texts: Texts, counted: Collection[str] = ()) -> Definitions:
        """`counted` are the events that have counters, for an archive that lacks papi.event.cpus."""
        if not (texts or self.asked or GROUP in numbers):
            return NONE
        events = frozenset(numbers.get(CPUS) or counted)
        parts = texts, numbers.get(GROUP, {}), events, numbers.get(ONLINE, {}).get("")
        if parts != self.seen:
            self.seen, self.current = parts, Definitions(*parts, self.asked)
            self.current.checksums = numbers.get(CHECKSUM, {})
        return self.current
