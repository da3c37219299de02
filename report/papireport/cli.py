"""Runs pcp papi: from the options to a source, a report and its output."""
from __future__ import annotations

import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import TextIO

from papireport import Failure, options
from papireport.commands import instances, machine, runs
from papireport.context import pcp_version
from papireport.metrics.notes import keys_asked_for, missing_values
from papireport.notes import Note, some_of
from papireport.parallel import PROGRESS
from papireport.places import Kind
from papireport.render.page import Page
from papireport.render.units import printable
from papireport.source import Source, open_sources


def page_without_runs(chosen: options.Options, sources: Sequence[Source]) -> Page:
    """From the counters of each cgroup's instance, which is all that the releases up to 1.1 have."""
    if chosen.names and chosen.by is Kind.MACHINE and not chosen.user and len(sources) == 1:
        return instances.page_of(chosen, sources[0])
    if chosen.by is Kind.CGROUP and not chosen.names and not chosen.user:
        return machine.page_of(chosen, sources)
    raise Failure("this report needs papi.cgroup.runs, which the pmlogconf group hwpapi/runs records. Without it there is "
                  "only --by cgroup, and --job or --cgroup on one host")


def page_of(chosen: options.Options, sources: Sequence[Source]) -> Page:
    if chosen.neighbours:
        from papireport.commands import neighbours  # here, because other reports start quicker without it

        return neighbours.page_of(chosen, sources)
    if not chosen.needs_runs:
        return machine.page_of(chosen, sources)
    if not any(source.has_runs for source in sources):
        return page_without_runs(chosen, sources)
    lacking = [source.host for source in sources if not source.all_have_runs]
    try:
        page = runs.page_of(chosen, sources)
    except Failure:
        if lacking and chosen.names and len(sources) == 1:
            return page_without_runs(chosen, sources)
        raise
    if lacking:
        page.notes.append(Note("no_runs", f"Some archives of {some_of(lacking)} were recorded without papi.cgroup.runs, and "
                                          "what ended in their time is left out. Give them by themselves to report on it."))
    return page


def finish(page: Page, chosen: options.Options, notes: list[Note], stream: TextIO) -> None:
    page.asked, page.peaks = keys_asked_for(chosen.metrics, page.history), chosen.peaks
    shown = [metric for key, metric in page.history.metrics.items() if key in page.asked or not page.is_list or chosen.output in ("json", "csv")]
    page.notes = [*notes, *page.notes, *missing_values(shown, page.all_rows or page.rows, len(page.hosts))]
    PROGRESS.clear()
    importlib.import_module(f"papireport.render.{chosen.output}").write(page, stream)


def write_report(chosen: options.Options, stream: TextIO) -> None:
    sources, notes = open_sources(chosen)
    try:
        page = page_of(chosen, sources)
    except Failure as failure:
        notes += [note for source in sources for note in source.notes]
        host = sources[0].host if len(sources) == 1 else f"{len(sources)} hosts"
        raise Failure(" ".join([f"{host}: {failure}", *(f"({note.text})" for note in notes)])) from None
    finish(page, chosen, notes + [note for source in sources for note in source.notes], stream)


def complain(failure: Failure) -> None:
    PROGRESS.clear()
    print(f"pcp-papi: {printable(str(failure))}", file=sys.stderr)


def report_on_command(chosen: options.Options) -> int:
    """Once the command has run, its status is the program's, even if there is no report."""
    from papireport.commands import command  # here, because other reports start quicker without subprocess

    source = command.open_host(chosen)
    try:
        finish(command.page_of(chosen, source), chosen, [], sys.stderr)
    except Failure as failure:
        complain(failure)
    return 1 if source.status is None else source.status


def run(chosen: options.Options, stream: TextIO) -> int:
    if chosen.command:
        return report_on_command(chosen)
    if chosen.help or chosen.version:
        stream.write(options.usage() if chosen.help else f"pcp-papi version {pcp_version()}\n")
    elif chosen.rules:
        stream.write(importlib.import_module("papireport.commands.rules").text_of(chosen.rules, open_sources(chosen)[0]))
    elif chosen.watch:
        importlib.import_module("papireport.commands.watch").watch(chosen)
    else:
        write_report(chosen, stream)
    return 0


def main() -> int:
    gc.set_threshold(1_000_000)  # a report makes millions of objects, and hardly any cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the locale cannot show
    try:
        status = run(options.parse(sys.argv[1:], os.environ), sys.stdout)
        sys.stdout.flush()
    except Failure as failure:
        complain(failure)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's flush at exit fails again
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        print(f"pcp-papi: cannot write the report: {error.strerror}", file=sys.stderr)
        return 1
    return status
