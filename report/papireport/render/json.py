"""A report as JSON."""
import json
from dataclasses import asdict
from typing import TextIO

from papireport.render.page import Page, Row
from papireport.render.units import in_utc

FORMAT_VERSION = 1  # it stays while keys are only added


def object_of(row: Row) -> dict[str, object]:
    keys: dict[str, object] = {"name": row.place.name, "figures": row.figures, "counts": dict(sorted(row.counts.items()))}
    if facts := row.facts:
        keys |= {"user": facts.user or None, "start": in_utc(facts.start), "end": in_utc(facts.end) if facts.has_ended else None,
                 "hosts": facts.hosts, "findings": [finding._asdict() for finding in facts.findings]}
        keys |= {key: value for key in ("kind", "cgroup", "job_name", "account", "namespace", "pod", "container_name")
                 if (value := getattr(facts, key))}
    if found := row.interference:
        keys |= {"host": found.host, "short_name": found.name, "usual_cpi": found.usual_cpi, "slow_cpi": found.slow_cpi,
                 "slowdown": found.slowdown, "episodes": [{"start": in_utc(start), "end": in_utc(end)} for start, end in found.episodes],
                 "suspects": [suspect._asdict() for suspect in found.suspects]}
    return keys


def write(page: Page, stream: TextIO) -> None:
    stream.write(json.dumps({
        "version": FORMAT_VERSION, "host": ",".join(page.hosts), "start": in_utc(page.start), "end": in_utc(page.end),
        "seconds": page.end - page.start, "rows": list(map(object_of, page.rows)),
        "events": {event: {"seconds": seconds, "coverage": page.history.coverage(event)}
                   for event, seconds in sorted(page.history.counted.items())},
        "notes": [asdict(note) for note in page.notes],
    }, indent=2, allow_nan=False) + "\n")
