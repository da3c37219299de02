"""Reads perf's tables of events and metrics, and PAPI's of presets, without any code of the agent."""
import csv
import json
import re
from functools import cache

from harness import reference

FIELDS = {"UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24}


def perf_models(architecture):
    """[(pattern of identities, directory)], of which the first match holds."""
    top = reference.perf_tables() / architecture
    lines = csv.reader((top / "mapfile.csv").read_text().splitlines())
    return [(line[0].replace("[[:xdigit:]]", "[0-9A-F]"), top / line[2]) for line in lines if line[3:] == ["core"]]


def perf_directory(processor):
    """None if perf does not know the processor."""
    if processor.vendor == "arm":
        return dict(perf_models("arm64")).get(f"{processor.family << 24 | 0xF0000 | processor.model << 4:#018x}")
    return next((directory for pattern, directory in perf_models("x86")
                 if re.fullmatch(f"{pattern}(-[0-9A-F]+)?", processor.cpuid)), None)


@cache
def entries(directory):
    files = (json.loads(path.read_text()) for path in sorted(directory.glob("*.json")) if "uncore" not in path.name)
    return [entry for file in files if isinstance(file, list) for entry in file]


class PerfTable:
    """`events` has {name: (config, config1)}, `counters` {name: list} and `metrics` {name: expression}."""

    def __init__(self, processor, pmu="cpu_core"):
        self.events, self.metrics, self.counters = {}, {}, {}
        standard = {(entry.get("EventName") or entry["MetricName"]).lower(): entry
                    for entry in entries(reference.perf_tables() / "arm64")} if processor.vendor == "arm" else {}
        for entry in entries(perf_directory(processor)):
            entry = standard.get(entry.get("ArchStdEvent", "").lower(), {}) | entry
            if entry.get("Unit", pmu) != pmu:
                continue
            if "MetricExpr" in entry:
                self.metrics[entry["MetricName"].lower()] = entry["MetricExpr"]
            elif "EventName" in entry:
                self.events[entry["EventName"].lower()] = self.encode(entry, processor)
                self.counters[entry["EventName"].lower()] = entry.get("Counter")

    @staticmethod
    def encode(entry, processor):
        def number(key):
            return int(entry.get(key, "0").split(",")[0], 0)

        code = number("EventCode")
        config = code & 0xFF | code >> 8 << 32 if processor.is_x86 else code
        return config | sum(number(key) << shift for key, shift in FIELDS.items()), number("MSRValue")

    def code(self, name):
        """Also takes further unit masks, and c= and i=, after colons."""
        first, *rest = name.split(":")
        config, config1 = self.events[first]
        for part in rest:
            key, _, value = part.partition("=")
            config |= int(value) << {"c": 24, "i": 23}[key] if value else self.events[f"{first.split('.')[0]}.{part}"][0]
        return config, config1


def papi_rows(processor):
    """PAPI 7.2's {preset: [(weight, native)]} for the processor of that name in libpfm4."""
    rows, names, in_run = {}, [], False
    for line in (reference.papi_7_2() / "papi_events.csv").read_text(errors="replace").splitlines():
        kind, *fields = (field.strip() for field in line.split(",NOTE")[0].split(","))
        if kind == "CPU":
            names, in_run = [*(names if in_run else []), fields[0]], True
        elif kind == "PRESET":
            in_run = False
            if processor in names:
                rows[fields[0].removeprefix("PAPI_")] = weigh(fields[1], [field for field in fields[2:] if field])
    return rows


def weigh(derived, natives):
    if derived != "DERIVED_POSTFIX":
        return [(-1 if i and derived == "DERIVED_SUB" else 1, native) for i, native in enumerate(natives)]

    def with_only(term):
        stack = []
        for word in filter(None, natives[0].split("|")):
            if word in "+-*/":
                stack[-2:] = [eval(f"{stack[-2]} {word} {stack[-1]}")]
            else:
                stack.append(int(word == f"N{term}") if word[0] == "N" else int(word))
        return stack[0]

    return [(with_only(i), native) for i, native in enumerate(natives[1:])]
