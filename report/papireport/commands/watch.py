"""--watch: a live host's table, redrawn in place as top does."""
from __future__ import annotations

import curses
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from papireport import Failure
from papireport.commands import machine, runs
from papireport.commands.choice import in_order
from papireport.metrics.notes import keys_asked_for
from papireport.options import Options
from papireport.render import tables, text
from papireport.render.page import Page
from papireport.render.units import printable
from papireport.runs.follow import HostFollower
from papireport.runs.host_state import METRICS
from papireport.samples import Record, is_wanted
from papireport.source import Host

ENDED_JOBS_STAY = 300  # seconds
KEYS = "< > sort   up down scroll   q quit"


class Recent(Host):
    """A host whose samples are the last two that were taken."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.last_two: deque[Record] = deque(maxlen=2)

    def records(self, wants: Callable[[str], bool], steps: int) -> Iterator[Record]:
        return iter(self.last_two)


class Sampler:
    """Jobs are shown from their start. All else is shown for the last interval."""

    def __init__(self, options: Options) -> None:
        self.options, self.host = options, Recent(options)
        self.follower = HostFollower(self.host.host, 0, runs.cuts_runs(options), options.formulas, None)
        self.trouble = ""
        if options.needs_runs and not self.host.has_runs:
            raise Failure(f"{self.host.host}: --watch needs papi.cgroup.runs for that, which this host's agent lacks")
        self.add(self.host.first_record(METRICS.__contains__ if options.needs_runs else is_wanted))

    def add(self, record: Record) -> None:
        self.trouble = "" if record.numbers else "pmcd or the agent does not answer; trying again"
        if self.trouble:
            self.follower.state.is_broken = True
            self.host.last_two.clear()
            return
        self.host.last_two.append(record)
        if self.follower.result.start:
            self.follower.move_window(record.time - ENDED_JOBS_STAY)
        self.follower.add(record)

    def page(self, options: Options) -> Page:
        if self.trouble:
            raise Failure(self.trouble)
        if len(self.host.last_two) < 2 and (self.follower.cuts or not options.needs_runs):
            raise Failure("waiting for a second sample")
        if options.needs_runs:
            return runs.page_of_hosts(options, [self.host], [self.follower.summary()])
        return machine.page_of(options, [self.host])


def fitting(page: Page, columns: list[tables.Column], width: int, sort: str | None) -> list[str]:
    """Leaves out columns from the right until the table fits, but keeps the findings and the one that it is sorted by."""
    lines = text.table_lines(page, columns)
    while max(map(len, lines), default=0) > width:
        spare = [column for column in columns[2:] if column.key != sort and column.heading != "findings"]
        if not spare:
            break
        columns.remove(spare[-1])
        lines = text.table_lines(page, columns)
    return lines


class Screen:
    def __init__(self, window: curses.window, sampler: Sampler) -> None:
        self.window, self.sampler = window, sampler
        self.sort, self.keys, self.scrolled = sampler.options.sort, [""], 0

    def lines(self, height: int, width: int) -> tuple[str, list[str]]:
        """The title, and what is below it."""
        try:
            page = self.sampler.page(replace(self.sampler.options, sort=None))
            page.asked = keys_asked_for(self.sampler.options.metrics, page.history)
        except Failure as failure:
            return self.sampler.host.host, text.paragraph(str(failure), width=max(width - 1, 3))
        title = f"{page.host}, {page.local_time(page.end)[11:]}"
        if not page.is_list:
            return title, [*text.table_lines(page), "", *text.finding_lines(page, max(width - 1, 3))]
        columns = tables.list_columns(page)
        self.keys = ["", *(column.key for column in columns if column.key)]
        if self.sort and any(self.sort in row.figures for row in page.all_rows):
            page.rows = in_order(page.all_rows, replace(self.sampler.options, sort=self.sort))[0]
            title += f", by {self.sort}"
        self.scrolled = max(0, min(self.scrolled, len(page.rows) - (height - 2)))
        page.rows = page.rows[self.scrolled:self.scrolled + max(1, height - 2)]
        return title, fitting(page, columns, width - 1, self.sort)

    def draw(self) -> None:
        height, width = self.window.getmaxyx()
        title, lines = self.lines(height, width)
        self.window.erase()
        for number, line in enumerate([f"{printable(title)}   {KEYS}", *lines][:height]):
            shown = line.encode(self.window.encoding, "backslashreplace").decode(self.window.encoding)
            self.window.insnstr(number, 0, shown, width, curses.A_BOLD if number < 2 else curses.A_NORMAL)
        self.window.refresh()

    def take_key(self, key: int) -> None:
        if key in (ord("<"), ord(">"), curses.KEY_LEFT, curses.KEY_RIGHT):
            position = self.keys.index(self.sort) if self.sort in self.keys else 0
            self.sort = self.keys[(position + (1 if key in (ord(">"), curses.KEY_RIGHT) else -1)) % len(self.keys)]
        page = self.window.getmaxyx()[0] - 2
        self.scrolled += {curses.KEY_DOWN: 1, curses.KEY_UP: -1, curses.KEY_NPAGE: page, curses.KEY_PPAGE: -page}.get(key, 0)

    def run(self) -> None:
        host, due = self.sampler.host, time.monotonic() + self.sampler.host.interval
        while True:
            self.draw()
            self.window.timeout(max(0, round(1000 * (due - time.monotonic()))))
            if (key := self.window.getch()) in (ord("q"), ord("Q")):
                return
            self.take_key(key)
            if time.monotonic() >= due - 0.001:
                self.sampler.add(host.next_record())
                due = max(due, time.monotonic() - host.interval / 2) + host.interval


def watch(options: Options) -> None:
    if not sys.stdout.isatty() or not sys.stdin.isatty():
        raise Failure("--watch needs a terminal")
    sampler = Sampler(options)
    try:
        curses.wrapper(lambda window: Screen(window, sampler).run())
    except curses.error as error:
        raise Failure(f"--watch cannot use this terminal: {error}") from None
