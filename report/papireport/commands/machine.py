"""The report of the whole machine, or a list of its sockets, CPUs or cgroups."""
from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping

from papireport import Failure
from papireport.aggregate import Report, Row, rows_of_kind
from papireport.intervals import Interval
from papireport.notes import Note
from papireport.places import Kind, Place
from papireport.samples import Sample

ENABLE = "no event was enabled. Enable some with: sudo pmstore papi.control.enable group:ipc (without a PMU, group:kernel)"


def why_no_cgroups(last: Sample) -> str:
    """A store replaces the patterns, so the advice repeats those that are there."""
    if last.patterns is None:
        return "the archive has no metrics of cgroups; the pmlogconf group hwpapi/cgroups records them"
    if not last.patterns:
        return "no cgroup was watched. Watch some with: sudo pmstore papi.control.cgroups services"
    if last.cgroups:
        return "no event that can be counted per cgroup was enabled"
    more = "services" if "services" not in last.patterns.split() else "/PATH"
    return (f"no cgroup matched the patterns \"{last.patterns}\". "
            f"Add to them with: sudo pmstore papi.control.cgroups {shlex.quote(f'{last.patterns} {more}')}")


def why_nothing(report: Report, kind: Kind, last: Sample) -> str:
    if not any(report.history.counted.values()):
        return " ".join(note.text for note in report.history.interruptions()) or ENABLE
    if kind is Kind.CGROUP:
        return why_no_cgroups(last)
    return {Kind.MACHINE: "no event had a value in two samples", Kind.CPU: "it needs the metrics papi.percpu",
            Kind.SOCKET: "it needs the metrics papi.percpu or papi.persocket"}[kind]


def report_by(kind: Kind, intervals: Iterable[Interval], sockets: Mapping[Place, Place]) -> Report:
    report, last = Report(), None
    for last in intervals:
        report.add(last, rows_of_kind(last, kind, sockets))
    if last is None:
        raise Failure("a report needs two samples of the agent, and that time holds fewer")
    if not any(row.counts for row in report.rows.values()):
        where = "" if kind is Kind.MACHINE else f" by {kind.value}"
        raise Failure(f"nothing was counted{where}: {why_nothing(report, kind, last.after)}")
    return report


def chosen_rows(report: Report, kind: Kind, top: int) -> list[Row]:
    """CPUs and sockets are in their own order unless only the busiest are wanted. A `top` of 0 gives all."""
    if kind is not Kind.CGROUP and not top:
        return sorted(report.rows.values(), key=lambda row: (len(row.place.name), row.place.name))
    rows = sorted(report.rows.values(),
                  key=lambda row: (-row.figures.get("cpu_time", 0), -row.counts.get("TOT_INS", 0), row.place.name))
    if 0 < top < len(rows):
        report.remarks.append(Note("top", f"These are the busiest {top} of {len(rows)}; --top 0 shows all."))
    return rows[:top or None]
