"""A report as a table for people to read."""
from __future__ import annotations

import re
import textwrap
from typing import TextIO

from papireport.aggregate import Row
from papireport.figures import FIGURES, Figure
from papireport.places import MACHINE
from papireport.render.page import Page
from papireport.render.units import duration, prefixed, printable, show

# The events whose counts the text report leaves out, because its figures say more.
EXPLAINED = re.compile(r"TOT_INS|TOT_CYC|[FSD]P_OPS|L1_(DC|LD|IC)M|L2_[DT]CM|L3_TCM|TLB_[DI]M|BR_INS|BR_MSP|RES_STL|"
                       r"(topdown|clock|memory|energy)\.\w+")


def aligned(lines: list[list[str]], align: str) -> str:
    """The first column is set left, and the others by `align`."""
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "".join("  ".join([first.ljust(widths[0]), *(f"{cell:{align}{width}}" for cell, width in zip(cells, widths[1:]))])
                   .rstrip() + "\n" for first, *cells in lines)


def count_cell(row: Row, event: str) -> str:
    return prefixed(row.counts[event]) if event in row.counts else "-"


def figure_cell(values: dict[str, float], figure: Figure) -> str:
    return show(values[figure.name], figure.display.unit) if figure.name in values else "-"


def headings(rows: list[Row]) -> list[str]:
    """Several cgroups are headed by the ends of their paths, if those differ."""
    paths = [printable(row.place.name) for row in rows if row.place != MACHINE]
    ends = [path.rpartition("/")[2] for path in paths]
    names = ["this cgroup"] if len(paths) == 1 else ends if len(set(ends)) == len(ends) else paths
    return names + ["the machine meanwhile"] * (len(rows) - len(paths))


def side_by_side(page: Page) -> str:
    """A line for each figure, and for each event that no figure uses."""
    values = [row.figures for row in page.rows]
    lines = [["", *headings(page.rows)]] if len(page.rows) > 1 else []
    lines += [[figure.display.label, *(figure_cell(each, figure) for each in values)]
              for figure in FIGURES if any(figure.name in each for each in values)]
    lines += [[printable(event), *(count_cell(row, event) for row in page.rows)]
              for event in page.events if not EXPLAINED.fullmatch(event)]
    return aligned(lines, "<")


def listed(page: Page) -> str:
    """A line for each row. Native events have columns where there are no hardware figures to fill the width."""
    values = [row.figures for row in page.rows]
    columns = [figure for figure in FIGURES if figure.display.heading and any(figure.name in each for each in values)]
    events = [] if any(figure.display.group for figure in columns) else page.events
    lines = [["", *(figure.display.heading for figure in columns),
              *(printable(event.removeprefix("perf::")) for event in events)]]
    lines += [[printable(row.place.name), *(figure_cell(each, figure) for figure in columns),
               *(count_cell(row, event) for event in events)] for row, each in zip(page.rows, values)]
    return aligned(lines, ">")


def write(page: Page, stream: TextIO) -> None:
    start, end = page.local_time(page.report.start), page.local_time(page.report.end)
    seconds = page.report.end - page.report.start
    span = f"{start} to {end.removeprefix(start[:11])} ({duration(seconds)})" if seconds else start
    if not page.is_list:
        stream.writelines(f"{printable(row.place.name)}\n" for row in page.rows if row.place != MACHINE)
    stream.write(f"{printable(page.host)}, {span}\n\n")
    stream.write(listed(page) if page.is_list else side_by_side(page))
    if page.notes:
        stream.write("\n")
    for note in page.notes:
        stream.write(textwrap.fill(printable(note.text), 100, subsequent_indent="  ", break_on_hyphens=False,
                                   break_long_words=False) + "\n")
