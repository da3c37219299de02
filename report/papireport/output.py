"""A report as text, JSON or CSV."""
from __future__ import annotations

import csv
import json
import re
import sys
import textwrap
from dataclasses import asdict, dataclass
from datetime import datetime, timezone

from papireport.figures import FIGURES
from papireport.notes import Note
from papireport.report import MACHINE, Report, Row
from papireport.units import duration, prefixed, show

FORMAT_VERSION = 1
# The events whose counts the text report leaves out, because its figures say more.
EXPLAINED = re.compile(r"TOT_INS|TOT_CYC|[FSD]P_OPS|L1_(DC|LD|IC)M|L2_[DT]CM|L3_TCM|TLB_[DI]M|BR_INS|BR_MSP|RES_STL|"
                       r"(topdown|clock|memory|energy)\.\w+")


@dataclass
class Page:
    """A report with what is needed to print it."""

    report: Report
    host: str
    times: tuple[str, str]  # its start and end, in the reporting time zone
    rows: list[Row]
    is_list: bool  # the rows are many of a kind
    notes: list[Note]


def printable(text: str) -> str:
    """Users choose the names of their cgroups, which must not steer a terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def events_of(rows: list[Row]) -> list[str]:
    return sorted({event for row in rows for event in row.counts})


def grid(lines: list[list[str]], align: str) -> None:
    """The first column is set left, and the others by `align`."""
    widths = [max(map(len, column)) for column in zip(*lines)]
    for first, *cells in lines:
        rest = (f"{cell:{align}{width}}" for cell, width in zip(cells, widths[1:]))
        print("  ".join([first.ljust(widths[0]), *rest]).rstrip())


def side_by_side(rows: list[Row]) -> None:
    """A line for each figure, and for each event that no figure uses."""
    figures = [row.figures for row in rows]
    lines = [["", *("this cgroup" if row.name != MACHINE else "the machine meanwhile" for row in rows)]] * (len(rows) > 1)
    for figure in FIGURES:
        if any(figure.name in each for each in figures):
            lines.append([figure.display.label,
                          *(show(each[figure.name], figure.display.unit) if figure.name in each else "-" for each in figures)])
    lines += [[printable(event), *(prefixed(row.counts[event]) if event in row.counts else "-" for row in rows)]
              for event in events_of(rows) if not EXPLAINED.fullmatch(event)]
    grid(lines, "<")


def listed(rows: list[Row]) -> None:
    """A line for each row. Natives have columns where there are no hardware figures to fill the width."""
    figures = [row.figures for row in rows]
    columns = [figure for figure in FIGURES if figure.display.heading and any(figure.name in each for each in figures)]
    events = [] if any(figure.display.group for figure in columns) else events_of(rows)
    lines = [["", *(figure.display.heading for figure in columns), *(printable(event.removeprefix("perf::")) for event in events)]]
    for row, values in zip(rows, figures):
        lines.append([printable(row.name),
                      *(show(values[each.name], each.display.unit) if each.name in values else "-" for each in columns),
                      *(prefixed(row.counts[event]) if event in row.counts else "-" for event in events)])
    grid(lines, ">")


def as_text(page: Page) -> None:
    start, end = page.times
    seconds = page.report.end - page.report.start
    span = f"{start} to {end.removeprefix(start[:11])} ({duration(seconds)})" if seconds else start
    if not page.is_list and page.rows[0].name != MACHINE:
        print(printable(page.rows[0].name))
    print(f"{printable(page.host)}, {span}\n")
    (listed if page.is_list else side_by_side)(page.rows)
    if page.notes:
        print()
    for note in page.notes:
        print(textwrap.fill(printable(note.text), 100, subsequent_indent="  ", break_on_hyphens=False))


def in_utc(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def as_json(page: Page) -> None:
    report, history = page.report, page.report.history
    print(json.dumps({
        "version": FORMAT_VERSION, "host": page.host, "start": in_utc(report.start), "end": in_utc(report.end),
        "seconds": report.end - report.start,
        "rows": [{"name": row.name, "figures": row.figures, "counts": dict(sorted(row.counts.items()))}
                 for row in page.rows],
        "events": {event: {"seconds": seconds, "coverage": history.coverage(event)}
                   for event, seconds in sorted(history.counted.items())},
        "notes": [asdict(note) for note in page.notes],
    }, indent=2, allow_nan=False))


def as_csv(page: Page) -> None:
    """Every figure has its column whatever was counted, so that the files of many runs line up."""
    events = events_of(page.rows)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["host", "start", "end", "name", *(figure.name for figure in FIGURES), "notes", *events])
    for row in page.rows:
        figures = row.figures
        writer.writerow([page.host, in_utc(page.report.start), in_utc(page.report.end), row.name,
                         *(figures.get(figure.name) for figure in FIGURES), " ".join(note.kind for note in page.notes),
                         *(row.counts.get(event) for event in events)])


WRITERS = {"text": as_text, "json": as_json, "csv": as_csv}
