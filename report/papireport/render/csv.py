"""A report as CSV, in which a spreadsheet finds no formula."""
from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TextIO

from papireport.figures import FIGURES
from papireport.render.page import Page
from papireport.render.units import in_utc


def cell(value: str | float | None) -> str:
    """Spreadsheets also split at ; and tabs, which the csv module would leave unquoted."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = f"'{value}" if re.match(r"\s*[-+=@]", value) else value
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"\t\r\n]', text) else text


def line(values: Iterable[str | float | None]) -> str:
    return ",".join(map(cell, values)) + "\n"


def write(page: Page, stream: TextIO) -> None:
    """Every figure has its column whatever was counted, so that the files of many runs line up."""
    events, notes = page.events, " ".join(dict.fromkeys(note.kind for note in page.notes))
    stream.write(line(["host", "start", "end", "name", *(figure.name for figure in FIGURES), "notes", *events]))
    for row in page.rows:
        figures = row.figures
        stream.write(line([page.host, in_utc(page.report.start), in_utc(page.report.end), row.place.name,
                           *(figures.get(figure.name) for figure in FIGURES), notes, *map(row.counts.get, events)]))
