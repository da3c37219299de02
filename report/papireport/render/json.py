"""A report as JSON."""
import json
from dataclasses import asdict
from typing import TextIO

from papireport.render.page import Page
from papireport.render.units import in_utc

FORMAT_VERSION = 1  # it stays while keys are only added


def write(page: Page, stream: TextIO) -> None:
    report, history = page.report, page.report.history
    stream.write(json.dumps({
        "version": FORMAT_VERSION, "host": page.host, "start": in_utc(report.start), "end": in_utc(report.end),
        "seconds": report.end - report.start,
        "rows": [{"name": row.place.name, "figures": row.figures, "counts": dict(sorted(row.counts.items()))}
                 for row in page.rows],
        "events": {event: {"seconds": seconds, "coverage": history.coverage(event)}
                   for event, seconds in sorted(history.counted.items())},
        "notes": [asdict(note) for note in page.notes],
    }, indent=2, allow_nan=False) + "\n")
