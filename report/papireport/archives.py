"""Reads archives as operators keep them: compressed, overlapping, damaged or still being written.

libpcp can open a directory as one context, but it then stops at the first overlap and fails altogether for one
bad record, and PCP 6.0 crashes on a directory of version 3 archives. So each archive gets a context of its own.
"""
from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from papireport import Failure, times
from papireport.context import Context, PcpError, cause_of
from papireport.metrics.definitions import Asked
from papireport.notes import Note
from papireport.options import Options
from papireport.parallel import PROGRESS, in_parallel
from papireport.places import Place
from papireport.runs.host_state import STARTED
from papireport.runs.records import RunRecord
from papireport.samples import RUNS, Record, Sample, is_wanted, samples
from papireport.skip import replay_skipping

ARCHIVE_FILE = re.compile(r"(.+)\.(meta|index|\d+)(\.(xz|lzma|zst|gz|bz2?|[zZ]))?")
PRECISION = 1e-6  # of a time in a float
LOOK_BACK = 3600  # seconds before a job in which the sample before it is looked for

Replay = Callable[[Context, float], Iterator[Record]]  # from that time on


@dataclass(frozen=True, order=True)
class Archive:
    first: float
    last: float
    path: str
    host: str
    has_runs: bool


def paths_in(directory: str, levels: int) -> list[str]:
    """pmlogger keeps a directory for each host, and may keep one for each day below that."""
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError as error:
        raise Failure(f"cannot open {directory}: {error.strerror}") from None
    names = dict.fromkeys(found[1] for entry in entries if (found := ARCHIVE_FILE.fullmatch(entry.name)) and not entry.is_dir())
    below = [path for entry in entries if levels and entry.is_dir() for path in paths_in(entry.path, levels - 1)]
    return [os.path.join(directory, name) for name in names] + below


def paths_of(argument: str) -> list[str]:
    """The base names of the archives in a directory, a directory of directories or a comma-separated list."""
    if os.path.isdir(argument):
        if not (paths := paths_in(argument, levels=3)):
            raise Failure(f"{argument} holds no archive; pmlogger keeps them in /var/log/pcp/pmlogger")
        return paths
    if "," in argument and not os.path.exists(f"{argument}.meta"):
        return [path for part in argument.split(",") if part.strip() for path in paths_of(part.strip())]
    return [argument]


def time_reached(records: Iterator[Record]) -> float:
    """That of the last record before the end, or before any damage. 0 if there is none."""
    time = 0.0
    with contextlib.suppress(PcpError):
        for record in records:
            time = record.time
    return time


def span_of(context: Context) -> tuple[float, float]:
    """The times of the first whole record and of the last."""
    try:
        first = next(context.replay(0), Record(0)).time
    except PcpError:
        last = context.archive_end()
        if not (first := time_reached(context.replay(last + PRECISION, backward=True))):
            raise
    try:
        return first, context.archive_end()
    except PcpError:
        return first, time_reached(context.replay(0))


def describe(paths: Sequence[str]) -> tuple[list[Archive], list[Note]]:
    archives, notes = [], []
    for path in paths:
        try:
            context = Context(path, is_archive=True)
            first, last = span_of(context)
            if first:
                archives.append(Archive(first, last, path, context.host, bool(context.metrics_below(RUNS))))
        except PcpError as error:
            notes.append(Note("damaged", f"Cannot open {path}: {cause_of(error)}."))
    return archives, notes


def open_hosts(options: Options) -> tuple[list[Archives], list[Note]]:
    """The hosts that have records in the time that the options choose."""
    by_directory: dict[str, list[str]] = {}
    for path in dict.fromkeys(path for argument in options.archives for path in paths_of(argument)):
        by_directory.setdefault(os.path.dirname(path), []).append(path)
    described = in_parallel(describe, list(by_directory.values()), "directories", lambda paths: os.path.dirname(paths[0]))
    found, notes = sorted(each for archives, _ in described for each in archives), [each for _, more in described for each in more]
    if not found:
        raise Failure(" ".join(note.text for note in notes) or f"{', '.join(options.archives)} holds no record yet")
    if options.hostzone or options.timezone:
        times.set_zone(options, Context(found[0].path, is_archive=True))
    start, end = times.window(options, found[0].first, max(each.last for each in found))
    by_host: dict[str, list[Archive]] = {}
    for archive in found:
        if archive.last >= start - PRECISION and archive.first <= end + PRECISION:
            by_host.setdefault(archive.host, []).append(archive)
    if not by_host:
        raise Failure(f"no archive has a record from {times.local_time(start)} to {times.local_time(end)}")
    return [Archives(archives, start, end, options.formulas) for _, archives in sorted(by_host.items())], notes


class Archives:
    """One host's, in the order of their first records."""

    is_live = False

    def __init__(self, archives: list[Archive], start: float, end: float, asked: Asked) -> None:
        self.archives, self.host, self.asked = archives, archives[0].host, asked
        self.start, self.end, self.seconds = start - PRECISION, end + PRECISION, end - start
        self.has_runs, self.all_have_runs = any(each.has_runs for each in archives), all(each.has_runs for each in archives)
        self.notes: list[Note] = []
        self.sockets: dict[Place, Place] = {}

    def note_damage(self, text: str) -> None:
        """An archive may be read twice, and from different times."""
        if not any(note.text.partition(" after ")[0] == text.partition(" after ")[0] for note in self.notes):
            self.notes.append(Note("damaged", text))

    def whole_records(self, archive: Archive, context: Context, start: float, replay: Replay) -> Iterator[Record]:
        """libpcp cannot step over a bad record, so those after it are read backward from the end."""
        reached, rest = start, []
        try:
            for record in replay(context, start):
                reached = record.time
                yield record
            return
        except PcpError as error:
            cause = cause_of(error)
        with contextlib.suppress(PcpError):
            for record in context.replay(archive.last + PRECISION, backward=True):
                if record.time <= reached:
                    break
                rest.append(record)
        until = f" until {times.local_time(rest[-1].time)}" if rest else ""
        self.note_damage(f"Cannot read {archive.path} after {times.local_time(reached)}{until}: {cause}.")
        yield Record(reached, is_break=True)
        yield from reversed(rest)

    def records(self, archive: Archive, context: Context, start: float, replay: Replay = Context.replay) -> Iterator[Record]:
        yield Record(start, is_break=True)  # the agent may have restarted since the last archive
        for record in self.whole_records(archive, context, max(start, archive.first - PRECISION), replay):
            if record.time > self.end:
                return
            PROGRESS.show(lambda: f"Reading {self.host}, at {times.local_time(record.time)}")
            self.sockets.update(context.sockets)
            yield record

    def open(self, archive: Archive, wants: Callable[[str], bool]) -> Context | None:
        """None if it has none of the agent's metrics."""
        try:
            context = Context(archive.path, is_archive=True)
            return context if context.find_metrics(wants) else None
        except PcpError as error:  # pmlogger_daily may have merged it meanwhile
            self.note_damage(f"Cannot open {archive.path}: {cause_of(error)}.")
            return None

    def samples_from(self, start: float) -> Iterator[Sample]:
        """Where two archives overlap, the samples are those of the one that began first."""
        for archive in self.archives:
            if archive.last >= start and (context := self.open(archive, is_wanted)):
                for sample in samples(self.records(archive, context, start), context.has_state, self.asked):
                    start = sample.time + PRECISION
                    yield sample

    def samples(self) -> Iterator[Sample]:
        return self.samples_from(self.start)

    def samples_around(self, first: float, last: float) -> Iterator[Sample]:
        """From the last one before `first` to the first one after `last`."""
        for sample in self.samples_from(max(self.start, first - LOOK_BACK)):
            yield sample
            if sample.time >= last:
                return

    def run_records(self, wants: Callable[[str], bool], waits: bool, skips: bool = False) -> Iterator[Record]:
        """Each archive is read from its beginning, since only that has the runs that are idle.

        Where two overlap, the runs of the later one's first part are passed on with its first new record.
        With `skips`, a record may stand for routine samples before it.
        """
        reached = 0.0
        for archive in self.archives:
            if not archive.has_runs or archive.last <= reached or not (context := self.open(archive, wants)):
                continue
            earlier: dict[tuple[str, int], RunRecord] = {}
            overlap_until = reached
            replay: Replay = Context.replay
            if skips:
                replay = partial(replay_skipping, after=reached, start=self.start, end=self.end)
            for record in self.records(archive, context, 0, replay):
                if record.time <= overlap_until and not record.is_break:
                    earlier.update({run.who[:2]: run for run in record.runs or ()})
                    continue
                if earlier and record.runs is not None:
                    record.runs = list((earlier | {run.who[:2]: run for run in record.runs}).values())
                    earlier = {}
                if record.runs is not None or STARTED in record.numbers:
                    reached = max(reached, record.time)
                yield record
