"""A report as a table for people to read."""
from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TextIO

from papireport.places import MACHINE
from papireport.render import tables
from papireport.render.page import Page
from papireport.render.units import printable


def aligned(lines: Sequence[Sequence[str]], to_right: Sequence[bool]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines)]
    form = "  ".join(f"%{width if right else -width}s" for right, width in zip(to_right, widths))
    return [(form % tuple(line)).rstrip() for line in lines]


def table_lines(page: Page, columns: Sequence[tables.Column] = ()) -> list[str]:
    """A list may be given only some of its columns."""
    if page.is_list:
        columns = columns or tables.list_columns(page)
        return aligned([[column.heading for column in columns], *zip(*(map(column.text, page.rows) for column in columns))],
                       [column.value is not None for column in columns])
    lines = [["", *tables.side_by_side_headings(page)]] if len(page.rows) > 1 else []
    lines += [[line.heading, *map(line.text, page.rows)] for line in tables.side_by_side_lines(page)]
    return aligned(lines, [False] * (len(page.rows) + 1))


def paragraph(text: str, first: str = "", width: int = 100) -> list[str]:
    return textwrap.wrap(printable(text), width, initial_indent=first, subsequent_indent="  ", break_on_hyphens=False,
                         break_long_words=False)


def finding_lines(page: Page, width: int = 100) -> list[str]:
    """In a list they are a column instead."""
    rows = [row for row in page.rows if row.facts and not page.is_list]
    return [line for row in rows if row.facts for finding in row.facts.findings
            for line in paragraph(f"{row.place.name}: {finding.text}" if len(rows) > 1 else finding.text, "* ", width)]


def write(page: Page, stream: TextIO) -> None:
    titles = [] if page.is_list else [tables.title_of(row) for row in page.rows if row.place != MACHINE]
    parts = [[*titles, f"{printable(page.host)}, {tables.span_of(page)}"], finding_lines(page), table_lines(page) if page.rows else [],
             [line for note in page.notes for line in paragraph(note.text)]]
    stream.write("\n\n".join("\n".join(lines) for lines in parts if lines) + "\n")
