"""Resolves names in bulk with the agent's own code, and asks perf what it makes of the same."""
import json
import re
from collections import namedtuple
from itertools import groupby

from harness import BUILD, reference, run
from harness.sim import PMU_DIR, SOFTWARE

Code = namedtuple("Code", "name pmu type config config1 config2 modifiers scale unit")
# What perf lists as events, but works out by itself.
PERFS_OWN = r"(duration|user|system)_time|num_\w+|has_pmem|smt_on|system_tsc_freq|core_wide|target_cpu"
WITHOUT_PERF = {"PATH": "/nonexistent"}
X86_FIELDS = {"EventCode": 0, "UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24}


def path_with(perf):
    """An environment in which the agent finds that perf."""
    return {"PATH": f"{perf.parent}:/usr/bin"}


def resolve(sim, items, env=None):
    """{item: its Code on each PMU, or the cause of its refusal}."""
    def parse(line):
        if "!" in line:
            return line.partition("!")[2]
        return [Code(name, pmu, *map(int, numbers), modifiers.strip("-"), float(scale), unit.strip("-"))
                for name, pmu, *numbers, modifiers, scale, unit in map(str.split, line.split("\t")[:-1])]

    items = list(items)
    # env(1) sets PATH, so that the tools before it are still found.
    settings = {**sim.env, "ASAN_OPTIONS": "verify_asan_link_order=0", **(env or {})}
    lines = run("env", *(f"{key}={value}" for key, value in settings.items()), BUILD / "asan/resolve-names",
                input="".join(f"{item}\n" for item in items), timeout=900).stdout.splitlines()
    assert len(lines) == len(items)
    return dict(zip(items, map(parse, lines)))


def check_names_return(sim, found, env):
    """Every instance name selects the same event again."""
    by_name = {}
    for code in (code for each in found.values() if isinstance(each, list) for code in each):
        by_name.setdefault(code.name, set()).add(code)
    assert {name: set(codes) for name, codes in resolve(sim, by_name, env).items()} == by_name


def perf_attributes(sim, item, perf="perf"):
    """Each perf_event_attr that perf stat tries for the item, as {field: number}; None if it cannot parse it."""
    told = run(perf, "stat", "-vv", "-a", "-e", item, "true", env=sim.env, check=False).stderr
    # perf tests the kernel with events of its own on pid 0, even in the middle of printing another.
    told = re.sub(r"^-+\nperf_event_attr:\n(  .*\n)*-+\nsys_perf_event_open: pid 0 .*\n(sys_perf_event_open f.*\n)?", "", told, flags=re.M)
    blocks = re.findall(r"^perf_event_attr:\n(.*?)^-{20}", told, re.M | re.S)
    fields = (re.findall(r"^  (?:{ \w+, )?(\w+)(?: })? +(0x[0-9a-f]+|\d+)\b", block, re.M) for block in blocks)
    return [{name: int(value, 0) for name, value in each} for each in fields] or None


def code_of(attribute):
    return tuple(attribute.get(field, 0) for field in ("type", "config", "config1", "config2"))


def perf_names(sim, perf):
    """The names, without their codes, that perf has for the machine's PMUs beside the kernel's generic events."""
    listed = run(perf, "list", "--raw-dump", "--deprecated", "pmu", env=sim.env).stdout.split()
    tables = {word.split("/")[1] if "/" in word else word for word in listed}
    in_sysfs = {path.name for path in (sim.dir / PMU_DIR).glob("*/events/*")}
    return sorted(name for name in tables - in_sysfs if re.search("[._]", name) and not re.fullmatch(PERFS_OWN, name))


def perf_opens(sim, names, perf):
    """{name: the set of (type, config, config1, config2) that perf stat opens}; empty if perf refuses the name.

    One run takes many names, with a software event after each to tell whose attributes are whose.
    perf reorders top-down's events and those of a hybrid processor, so each of those has its own run.
    """
    names = list(names)
    alone = [name for name in names if sim.atoms or "topdown" in name]
    rest = [name for name in names if name not in alone]
    batches = [[name] for name in alone] + [rest[at:at + 50] for at in range(0, len(rest), 50)]
    if len(batches) != 1:
        return {name: codes for batch in batches for name, codes in perf_opens(sim, batch, perf).items()}
    codes = map(code_of, perf_attributes(sim, ",".join(f"{name},minor-faults" for name in names), perf) or ())
    runs = [set(run) for is_separator, run in groupby(codes, lambda code: code[0] == SOFTWARE) if not is_separator]
    if len(runs) == len(names):
        return dict(zip(names, runs))
    if len(names) == 1:
        return {names[0]: set().union(*runs)}
    return perf_opens(sim, names[:len(names) // 2], perf) | perf_opens(sim, names[len(names) // 2:], perf)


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
