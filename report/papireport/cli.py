"""Runs pcp papi: from the options to a source, a report and its output."""
from __future__ import annotations

import io
import os
import signal
import sys
from typing import TextIO

from papireport import Failure, options, times
from papireport.commands import job, machine
from papireport.context import pcp_version
from papireport.intervals import intervals
from papireport.places import Kind
from papireport.render import csv, json, text
from papireport.render.page import Page
from papireport.render.units import printable
from papireport.source import Source, open_source

WRITERS = {"text": text.write, "json": json.write, "csv": csv.write}


def page_of(chosen: options.Options, source: Source) -> Page:
    if chosen.cgroups:
        report, rows = job.report_of(chosen.cgroups, source.samples(), source.is_live)
    else:
        report = machine.report_by(chosen.by, intervals(source.samples()), source.sockets)
        rows = machine.chosen_rows(report, chosen.by, chosen.top)
    return Page(report, source.host, rows, chosen.by is not Kind.MACHINE, [*source.notes, *report.notes()], times.local_time)


def run(chosen: options.Options, stream: TextIO) -> None:
    if chosen.help or chosen.version:
        stream.write(options.usage() if chosen.help else f"pcp-papi version {pcp_version()}\n")
        return
    source = open_source(chosen)
    try:
        page = page_of(chosen, source)
    except Failure as failure:
        raise Failure(" ".join([f"{source.host}: {failure}", *(f"({note.text})" for note in source.notes)])) from None
    WRITERS[chosen.output](page, stream)


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the locale cannot show
    try:
        run(options.parse(sys.argv[1:], os.environ), sys.stdout)
        sys.stdout.flush()
    except Failure as failure:
        print(f"pcp-papi: {printable(str(failure))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's flush at exit fails again
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        print(f"pcp-papi: cannot write the report: {error.strerror}", file=sys.stderr)
        return 1
    return 0
