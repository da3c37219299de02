"""What every output format is given."""
from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from papireport.aggregate import Report, Row
from papireport.notes import Note


@dataclass
class Page:
    report: Report
    host: str
    rows: list[Row]  # those to show, in order
    is_list: bool  # the rows are many of one kind, and not a machine and its jobs
    notes: list[Note]
    local_time: Callable[[float], str]  # as YYYY-MM-DD HH:MM:SS in the reporting time zone

    @property
    def events(self) -> list[str]:
        return sorted({event for row in self.rows for event in row.counts})
