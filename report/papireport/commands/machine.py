"""Reports from the counters of whole hosts: of the machine, or lists of its sockets, CPUs, hosts or times."""
from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from papireport import Failure, times
from papireport.aggregate import Report, across_hosts, machine_row, rows_of_kind
from papireport.commands.choice import in_order
from papireport.intervals import Deltas, Interval, intervals
from papireport.options import Options
from papireport.places import MACHINE, Kind, Place
from papireport.render.page import Page, Row
from papireport.samples import Sample
from papireport.source import Source, for_each

ENABLE = "no event was enabled. Enable some with: sudo pmstore papi.control.enable group:ipc (without a PMU, group:kernel)"
NEEDS = {Kind.CPU: "it needs the metrics papi.percpu", Kind.SOCKET: "it needs the metrics papi.percpu or papi.persocket",
         Kind.CGROUP: "no watched cgroup was recorded; see papi.control.cgroups, and the pmlogconf group hwpapi/runs"}
TIME_ROWS = 20

Spans = Mapping[str, Sequence[tuple[float, float]]]  # by host


def report_from(samples: Iterable[Sample], rows_of: Callable[[Interval], Mapping[Place, Deltas]]) -> Report:
    report = Report()
    for interval in intervals(samples):
        if rows := rows_of(interval):
            report.add(interval, rows)
        elif not report.rows:
            report.history.add(interval)
    return report


def read_host(kind: Kind, width: float, source: Source) -> Report:
    start = source.start  # of the first row by time; 0 for a live host

    def rows_of(interval: Interval) -> Mapping[Place, Deltas]:
        nonlocal start
        if kind is Kind.HOST:
            return {Place(kind, source.host): machine_row(interval)[MACHINE]}
        if kind is Kind.TIME:
            start = start or interval.before.time
            middle = (interval.before.time + interval.after.time) / 2
            return {Place(kind, repr(start + (middle - start) // width * width)): machine_row(interval)[MACHINE]}
        return rows_of_kind(interval, kind, source.sockets)

    return report_from(source.samples(), rows_of)


def read_spans(spans: Spans, source: Source) -> Report:
    def rows_of(interval: Interval) -> Mapping[Place, Deltas]:
        overlaps = any(start < interval.after.time and end > interval.before.time for start, end in spans[source.host])
        return machine_row(interval) if overlaps else {}

    first, last = min(start for start, _ in spans[source.host]), max(end for _, end in spans[source.host])
    return report_from(source.samples_around(first, last), rows_of)


def during(sources: Sequence[Source], spans: Spans) -> tuple[Row, Report] | None:
    """The hosts together, over the intervals that overlap the spans."""
    reports = [report for report in for_each(sources, partial(read_spans, spans)) if report.has_counts]
    if not reports:
        return None
    merged, (row,) = across_hosts(reports)
    return row, merged


def check_counts(reports: Sequence[Report], kind: Kind) -> None:
    if not any(report.history.seconds for report in reports):
        raise Failure("a report needs two samples of the agent, and that time holds fewer; the archive may have been "
                      "recorded without them")
    if any(report.has_counts for report in reports):
        return
    history = reports[0].history
    cause = NEEDS.get(kind, "no event had a value in two samples")
    if not any(history.counted.values()):
        cause = " ".join(note.text for note in history.interruptions()) or ENABLE
    raise Failure(f"nothing was counted{'' if kind is Kind.MACHINE else f' by {kind.value}'}: {cause}")


def page_of(options: Options, sources: Sequence[Source]) -> Page:
    if len(sources) > 1 and options.by in (Kind.CPU, Kind.SOCKET):
        raise Failure(f"--by {options.by.value} takes one host's archives; --by host compares hosts")
    width = times.interval_of(options.interval) if options.interval else times.round_interval(sources[0].seconds / TIME_ROWS)
    reports = for_each(sources, partial(read_host, options.by, width))
    check_counts(reports, options.by)
    merged, rows = across_hosts([report for report in reports if report.rows])
    if options.by is Kind.TIME:
        rows = [Row(Place(Kind.TIME, times.local_time(float(row.place.name) + 1e-3)), row.figures, row.counts)
                for row in sorted(rows, key=lambda row: float(row.place.name))]
    shown, notes = in_order(rows, options)
    return Page([source.host for source, report in zip(sources, reports) if report.rows], merged.start, merged.end, shown,
                options.by, merged.history, notes + merged.notes(), times.local_time, all_rows=rows)
