"""Finds an event's instance by the names that it is stored under, without perf or libpfm4."""
from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from papireport.metrics.formula import COPY_MARK

SHORT_FORMS = {"cpu-cycles": "cycles", "branch-instructions": "branches", "page-faults": "faults", "context-switches": "cs",
               "cpu-migrations": "migrations"}
# Presets that count what the kernel's generic events do. They stand in where those are not enabled.
PRESETS = {"TOT_CYC": ("cycles", "cpu-cycles"), "TOT_INS": ("instructions",), "REF_CYC": ("ref-cycles",),
           "BR_INS": ("branches", "branch-instructions"), "BR_MSP": ("branch-misses",)}
LABELLED = re.compile(r"[^/]+/(?:name=([^,/]+),[^/]*|([^=,/]+))/(\w*)")


def folded(name: str) -> str:
    """libpfm4 has a colon before a unit mask, and perf a dot."""
    return name.lower().removeprefix("papi.").removeprefix("papi_").replace(":", ".")


def spellings(event: str) -> Iterator[str]:
    if found := LABELLED.fullmatch(event):
        yield f"{found[1] or found[2]}{found[3] and ':'}{found[3]}"
    if "::" in event:
        bare, colon, modifiers = event.partition("::")[2].partition(":")
        yield from (f"{name}{colon}{modifiers}" for name in (bare, SHORT_FORMS.get(bare, bare)))


def aliases_of(events: Iterable[str]) -> dict[str, str]:
    """From a folded name to its event. A name that two events have in common stands for neither."""
    originals = sorted({event for event in events if COPY_MARK not in event})
    owners: dict[str, set[str]] = {}
    for event in originals:
        for name in spellings(event):
            owners.setdefault(folded(name), set()).add(event)
    return ({name: preset for preset, names in PRESETS.items() if preset in originals for name in names} |
            {name: events.pop() for name, events in owners.items() if len(events) == 1} |
            {folded(event): event for event in originals})
