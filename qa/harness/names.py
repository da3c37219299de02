"""Resolves names in bulk with the agent's own code, and asks perf what it makes of the same."""
import json
import re
from collections import namedtuple

from harness import BUILD, reference, run

Code = namedtuple("Code", "name pmu type config config1 config2 modifiers scale unit")
X86_FIELDS = {"EventCode": 0, "UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24}


def path_with(perf):
    """An environment in which the agent finds that perf."""
    return {"PATH": f"{perf.parent}:/usr/bin"}


def spell(sim, items, env=None):
    """{item: its Code on each PMU, or the cause of its refusal}."""
    def parse(line):
        if "!" in line:
            return line.partition("!")[2]
        return [Code(name, pmu, *map(int, numbers), modifiers.strip("-"), float(scale), unit.strip("-"))
                for name, pmu, *numbers, modifiers, scale, unit in map(str.split, line.split("\t")[:-1])]

    items = list(items)
    # env(1) sets PATH, so that the tools before it are still found.
    settings = {**sim.env, "ASAN_OPTIONS": "verify_asan_link_order=0", **(env or {})}
    lines = run("env", *(f"{key}={value}" for key, value in settings.items()), BUILD / "asan/spell",
                input="".join(f"{item}\n" for item in items)).stdout.splitlines()
    assert len(lines) == len(items)
    return dict(zip(items, map(parse, lines)))


def perf_attributes(sim, item, perf="perf"):
    """Each perf_event_attr that perf tries for the item, as {field: number}; None if it cannot parse it."""
    told = run(perf, "stat", "-vv", "-a", "-e", item, "true", env=sim.env, check=False).stderr
    blocks = re.findall(r"^perf_event_attr:\n(.*?)^-{20}", told, re.M | re.S)
    fields = (re.findall(r"^  (?:{ \w+, )?(\w+)(?: })? +(0x[0-9a-f]+|\d+)\b", block, re.M) for block in blocks)
    return [{name: int(value, 0) for name, value in each} for each in fields] or None


def code_of(attribute):
    return tuple(attribute.get(field, 0) for field in ("type", "config", "config1", "config2"))


def perf_list(sim, perf="perf"):
    """(name, PMU, {term: value}) for each name in perf's tables for the machine."""
    told = run(perf, "list", "--details", "--deprecated", "pmu", env=sim.env).stdout
    return [(name, pmu, {key: int(value, 0) for key, value in re.findall(r"(\w+)=(\w+)", terms)})
            for name, pmu, terms in re.findall(r"^  (\S+) *\n {7}\[.*?\]\n {8}(\w+)/([^/]*)/", told, re.M | re.S)]


def x86_code(terms):
    """(config, config1) by the layout in Intel's and AMD's manuals."""
    places = {"umask": 8, "edge": 18, "any": 21, "inv": 23, "cmask": 24}
    assert set(terms) <= {"event", "period", "offcore_rsp", "ldlat", "frontend", *places}, terms
    return (terms["event"] & 0xFF | terms["event"] >> 8 << 32 | sum(terms.get(key, 0) << at for key, at in places.items()),
            sum(terms.get(key, 0) for key in ("offcore_rsp", "ldlat", "frontend")))


def vendor_events(model):
    """The entries of Debian 13's perf for a directory of its tables, which are the vendor's data."""
    files = sorted((reference.perf_tables() / "x86" / model).glob("*.json"))
    assert files, model
    return [entry for path in files for entry in json.loads(path.read_text()) if "EventName" in entry
            and isinstance(entry, dict)]


def number(entry, key):
    return int(str(entry.get(key) or 0).split(",")[0].strip(), 0)


def vendor_code(entry):
    event = number(entry, "EventCode")
    rest = sum(number(entry, key) << at for key, at in X86_FIELDS.items() if at)
    return event & 0xFF | event >> 8 << 32 | rest, number(entry, "MSRValue")
