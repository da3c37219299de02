"""A report as CSV, in which a spreadsheet finds no formula."""
from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from papireport.figures import FIGURES, LEVEL_2, RUN_FIGURES
from papireport.render.page import Accused, Facts, Page
from papireport.render.units import in_utc

FACTS = ("user", "job_name", "account", "run_start", "run_end", "hosts", "findings", "namespace", "pod", "container_name")


def cell(value: str | float | None) -> str:
    """Spreadsheets also split at ; and tabs, which the csv module would leave unquoted."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = f"'{value}" if re.match(r"\s*[-+=@]", value) else value
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"\t\r\n]', text) else text


def line(values: Iterable[str | float | None]) -> str:
    return ",".join(map(cell, values)) + "\n"


def cells_of(facts: Facts | None) -> list[str]:
    if not facts:
        return [""] * len(FACTS)
    return [facts.user, facts.job_name, facts.account, in_utc(facts.start), in_utc(facts.end) if facts.has_ended else "",
            " ".join(facts.hosts), " ".join(finding.kind for finding in facts.findings),
            facts.namespace, facts.pod, facts.container_name]


def write_victims(page: Page, stream: TextIO) -> None:
    """A line for each suspect, or one for a victim that has none."""
    stream.write(line(["host", "start", "end", "name", "cgroup", "seconds", "usual_cpi", "slow_cpi",
                       *(f"suspect_{key}" for key in Accused._fields)]))
    for found in (row.interference for row in page.rows if row.interference):
        first = [found.host, in_utc(found.episodes[0][0]), in_utc(found.episodes[-1][1]), found.name, found.cgroup]
        suspects: Sequence[Sequence[str | float | None]] = found.suspects
        for suspect in suspects or [[None] * len(Accused._fields)]:
            stream.write(line([*first, found.seconds, found.usual_cpi, found.slow_cpi, *suspect]))


def write(page: Page, stream: TextIO) -> None:
    """Every figure has its column whatever was counted, so that the files of many reports line up."""
    if page.is_of_victims:
        write_victims(page, stream)
        return
    events, notes = page.events, " ".join(dict.fromkeys(note.kind for note in page.notes))
    keys = [*(figure.name for figure in FIGURES), *(figure.name for figure in RUN_FIGURES)]
    later_keys = [*(half.name for half in LEVEL_2), *(metric.key for metric in page.metrics)]
    stream.write(line(["host", "start", "end", "name", *keys, *FACTS, "notes", *later_keys, *events]))
    first = [page.host, in_utc(page.start), in_utc(page.end)]
    for row in page.rows:
        stream.write(line([*first, row.place.name, *map(row.figures.get, keys), *cells_of(row.facts), notes,
                           *map(row.figures.get, later_keys), *map(row.counts.get, events)]))
