"""Reads one host's archives as operators keep them: compressed, overlapping, damaged or still being written.

libpcp can open a directory as one context, but it then stops at the first overlap and fails altogether for one
bad record, and PCP 6.0 crashes on a directory of version 3 archives. So each archive gets a context of its own.
"""
from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from papireport import Failure, times
from papireport.context import Context, PcpError, cause_of
from papireport.notes import Note, some_of
from papireport.options import Options
from papireport.places import Place
from papireport.samples import Record, Sample, samples

ARCHIVE_FILE = re.compile(r"(.+)\.(meta|index|\d+)(\.(xz|lzma|zst|gz|bz2?|[zZ]))?")
PRECISION = 1e-6  # of a time in a float


@dataclass(frozen=True, order=True)
class Archive:
    first: float
    last: float
    path: str
    host: str


def paths_of(argument: str) -> list[str]:
    """The base names of the archives in a directory or a comma-separated list."""
    if os.path.isdir(argument):
        try:
            names = {found[1] for name in os.listdir(argument) if (found := ARCHIVE_FILE.fullmatch(name))}
        except OSError as error:
            raise Failure(f"cannot open {argument}: {error.strerror}") from None
        if not names:
            raise Failure(f"{argument} holds no archive; give one host's directory, such as /var/log/pcp/pmlogger/HOST")
        return [os.path.join(argument, name) for name in sorted(names)]
    if "," in argument and not os.path.exists(f"{argument}.meta"):
        return [path for part in argument.split(",") if part.strip() for path in paths_of(part.strip())]
    return [argument]


def span_of(context: Context) -> tuple[float, float]:
    """The times of the first record and of the last whole one."""
    records = context.replay(0)
    first = last = next(records, Record(0)).time
    try:
        return first, context.archive_end()
    except PcpError:
        with contextlib.suppress(PcpError):
            for record in context.replay(0):
                last = record.time
    return first, last


class Archives:
    is_live = False

    def __init__(self, options: Options) -> None:
        self.notes: list[Note] = []
        self.sockets: dict[Place, Place] = {}
        paths = dict.fromkeys(path for argument in options.archives for path in paths_of(argument))
        self.archives = sorted(archive for path in paths if (archive := self.describe(path, options)))
        if not self.archives:
            raise Failure(" ".join(note.text for note in self.notes) or f"{', '.join(paths)} holds no record yet")
        hosts = sorted({archive.host for archive in self.archives})
        if len(hosts) > 1:
            raise Failure(f"these archives are of several hosts ({some_of(hosts)}); give one host's at a time")
        self.host = hosts[0]
        self.start, self.end = times.window(options, self.archives[0].first, max(each.last for each in self.archives))

    def describe(self, path: str, options: Options) -> Archive | None:
        try:
            context = Context(path, is_archive=True)
            first, last = span_of(context)
        except PcpError as error:
            self.notes.append(Note("damaged", f"Cannot open {path}: {cause_of(error)}."))
            return None
        times.set_zone(options, context)
        return Archive(first, last, path, context.host) if first else None

    def whole_records(self, archive: Archive, context: Context, start: float) -> Iterator[Record]:
        """libpcp cannot step over a bad record, so those after it are read backward from the end."""
        reached, rest = start, []
        try:
            for record in context.replay(start):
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
        self.notes.append(Note("damaged", f"Cannot read {archive.path} after {times.local_time(reached)}{until}: {cause}."))
        yield Record(reached, is_break=True)
        yield from reversed(rest)

    def records(self, archive: Archive, context: Context, start: float) -> Iterator[Record]:
        yield Record(start, is_break=True)  # the agent may have restarted since the last archive
        for record in self.whole_records(archive, context, start):
            if record.time > self.end + PRECISION:
                return
            self.sockets.update(context.sockets)
            yield record

    def samples(self) -> Iterator[Sample]:
        """Where two archives overlap, the samples are those of the one that began first."""
        reached, lacking, found = 0.0, False, False
        for archive in self.archives:
            if archive.last < max(self.start - PRECISION, reached) or archive.first > self.end + PRECISION:
                continue
            try:
                context = Context(archive.path, is_archive=True)
                has_metrics = context.find_metrics()
            except PcpError as error:  # pmlogger_daily may have merged it meanwhile
                self.notes.append(Note("damaged", f"Cannot open {archive.path}: {cause_of(error)}."))
                continue
            lacking, found = lacking or not has_metrics, found or has_metrics
            if has_metrics:
                start = max(self.start - PRECISION, archive.first - PRECISION, reached + PRECISION)
                for sample in samples(self.records(archive, context, start), context.has_state):
                    reached = sample.time
                    yield sample
        if lacking and not found:
            raise Failure("there are no papi metrics: the archive was recorded without them")
