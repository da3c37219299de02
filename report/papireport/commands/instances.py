"""The report of named cgroups from their instances' counters, for hosts and archives that have no runs."""
from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable
from dataclasses import replace

from papireport import Failure, times
from papireport.aggregate import Report, machine_row, rows_by
from papireport.commands.choice import Name, names_of
from papireport.intervals import FROM_ZERO, Delta, Interval, intervals
from papireport.notes import Note
from papireport.options import Options
from papireport.places import MACHINE, Kind, Place
from papireport.render.page import Page
from papireport.samples import Sample
from papireport.source import Source


def among(name: Name, cgroups: Iterable[Place], when: str) -> Place:
    return Place(Kind.CGROUP, name.only_path((cgroup.name for cgroup in cgroups), when))


def has_run(cgroup: Place, interval: Interval) -> bool:
    """False for one that had ended before, and only keeps its values."""
    return (not (interval.before.cgroups.get(cgroup) and interval.after.cgroups.get(cgroup, True)) or
            any(deltas[cgroup].amount for deltas in interval.deltas.values() if cgroup in deltas))


def beginning(cgroup: Place, interval: Interval) -> list[Note]:
    if cgroup not in interval.new_cgroups:
        return [Note("started_earlier", f"{cgroup.name} was already running at the first sample.")]
    if interval.before.patterns != interval.after.patterns:
        return [Note("started_earlier", f"{cgroup.name} may have run before papi.control.cgroups was changed to watch it.")]
    return []


def follow(report: Report, notes: list[Note], names: Collection[Name], samples: Iterable[Sample]) -> set[Place]:
    """Adds each cgroup's intervals, from the last sample without it to the first in which it has ended."""
    seen: set[Place] = set()
    alive: set[Place] = set()
    for interval in intervals(samples):
        alive |= {cgroup for cgroup in interval.before.cgroups | interval.after.cgroups
                  if any(name.matches_path(cgroup.name) for name in names) and has_run(cgroup, interval)}
        for cgroup in sorted(alive - seen):
            notes += beginning(cgroup, interval)
        seen |= alive
        if alive:
            report.add(interval, rows_by(interval, lambda place: place if place in alive else None) | machine_row(interval))
        if interval.after.lists_cgroups:
            alive = {cgroup for cgroup in alive if interval.after.cgroups.get(cgroup) is False}
    notes += [Note("still_running", f"{cgroup.name} had not ended by the last sample.") for cgroup in sorted(alive)]
    return seen


def report_of_ended(notes: list[Note], cgroups: Collection[Place], sample: Sample) -> Report:
    """From the values that ended cgroups keep for a while, which hold their whole lives but not when those were."""
    nothing = replace(sample, enabled=dict.fromkeys(sample.enabled, 0), running=dict.fromkeys(sample.running, 0),
                      cgroups={})
    lives = Interval(nothing, sample, counted=dict.fromkeys([*sample.counters, *sample.enabled], 0), deltas={
        event: {cgroup: Delta(counters[cgroup], FROM_ZERO) for cgroup in cgroups if cgroup in counters}
        for event, counters in sample.counters.items()})
    report = Report()
    report.add(lives, rows_by(lives, lambda place: place))
    notes += [Note("ended", f"{cgroup.name} has ended. These are its counts since it was first watched or last "
                            "reset; its rates, and the machine's figures for its time, need an archive.")
              for cgroup in cgroups]
    return report


def live_report(notes: list[Note], names: list[Name], samples: Iterable[Sample]) -> tuple[Report, list[Place]]:
    """Cgroups that have ended are reported from the first sample. Only running ones are waited for."""
    stream = iter(samples)
    first = list(itertools.islice(stream, 1))
    cgroups = {name: among(name, first[0].cgroups if first else (), "lately") for name in names}
    running = [name for name, cgroup in cgroups.items() if not first[0].cgroups[cgroup]]
    ended = report_of_ended(notes, sorted({cgroups[name] for name in names if name not in running}), first[0])
    if not running:
        return ended, list(cgroups.values())
    report = Report()
    follow(report, notes, running, itertools.chain(first, stream))
    report.rows |= ended.rows
    return report, list(cgroups.values())


def page_of(options: Options, source: Source) -> Page:
    """The rows are the cgroups in the order given, and then the machine."""
    names, report = names_of(options), Report()
    notes: list[Note] = []
    if source.is_live:
        report, cgroups = live_report(notes, names, source.samples())
    else:
        seen = follow(report, notes, names, source.samples())
        cgroups = [among(name, seen, "in that time") for name in names]
    for cgroup in cgroups:
        if cgroup not in report.rows:
            raise Failure(f"nothing was counted for {cgroup.name}: the agent was paused, or no event was enabled")
    rows = [report.rows[place].row() for place in dict.fromkeys([*cgroups, MACHINE]) if place in report.rows]
    return Page([source.host], report.start, report.end, rows, Kind.MACHINE, report.history, notes + report.notes(),
                times.local_time)
