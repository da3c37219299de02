"""The report of one job or other cgroup, beside the machine's while it ran."""
from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from papireport import Failure
from papireport.intervals import ITS_START, Gain, Interval
from papireport.notes import Note
from papireport.report import Gains, Report, by, machine
from papireport.samples import Sample


def matches(wanted: str, path: str) -> bool:
    """A cgroup is named by its path, by the end of it, or by Slurm's number for the job."""
    text = re.sub(r"^(0::|/sys/fs/cgroup(/unified)?(?=/|$))", "", wanted.strip())
    text = re.sub(r"\s", lambda space: f"\\x{ord(space[0]):02x}", text)
    end = text.strip("/")
    return path == f"/{end}" or not text.startswith("/") and path.endswith((f"/{end}", f"/job_{end}"))


def report_of(path: str) -> Report:
    own = by(lambda place: place if place == path else None)

    def split(interval: Interval) -> dict[str, Gains]:
        return own(interval) | machine(interval)

    return Report(split)


def the_one(wanted: str, paths: Iterable[str], where: str) -> str:
    found = sorted(path for path in paths if matches(wanted, path))
    if not found:
        raise Failure(f"no cgroup \"{wanted}\" ran {where}; --by cgroup lists those that papi.control.cgroups matched")
    if len(found) > 1:
        raise Failure(f"\"{wanted}\" names several cgroups; give one path: {' '.join(found[:10])}")
    return found[0]


def has_gained(interval: Interval, path: str) -> bool:
    return any(gains[path].amount for gains in interval.gains.values() if path in gains)


def beginning(path: str, interval: Interval) -> list[Note]:
    if path not in interval.born:
        return [Note("started_earlier", "It was already running at the first sample.")]
    if interval.before.watched != interval.after.watched:
        return [Note("started_earlier", "It may have run before papi.control.cgroups was changed to watch it.")]
    return []


def follow(wanted: str, intervals: Iterable[Interval]) -> Report:
    """Takes the intervals from the last sample without the cgroup to the first in which it has ended."""
    reports: dict[str, Report] = {}
    alive: set[str] = set()
    for interval in intervals:
        before, after = interval.before.cgroups, interval.after.cgroups
        alive |= {path for path, ended in (before | after).items()
                  if matches(wanted, path) and not (ended and before.get(path) and not has_gained(interval, path))}
        for path in alive:
            if path not in reports:
                reports[path] = report_of(path)
                reports[path].remarks += beginning(path, interval)
            reports[path].add(interval)
        if interval.after.lists_cgroups:
            alive = {path for path in alive if after.get(path) is False}
    path = the_one(wanted, reports, "in that time")
    if path in alive:
        reports[path].remarks.append(Note("still_running", "It had not ended by the last sample."))
    return reports[path]


def afterwards(path: str, sample: Sample) -> Report:
    """From the values that an ended cgroup keeps for a while, which hold its whole life but not when that was."""
    nothing = replace(sample, enabled=dict.fromkeys(sample.enabled, 0), running=dict.fromkeys(sample.running, 0),
                      cgroups={})
    gains = {event: {path: Gain(counters[path], ITS_START)}
             for event, counters in sample.counters.items() if path in counters}
    report = Report(by(lambda place: place))
    report.add(Interval(nothing, sample, restarted=False, broken=False, gains=gains))
    report.remarks.append(Note("ended", "It has ended. These are its counts since it was first watched or last reset; "
                                        "its rates and the machine's figures need an archive."))
    return report
