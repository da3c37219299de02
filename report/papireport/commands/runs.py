"""Reports from papi.cgroup.runs: of named jobs or cgroups, and lists of jobs, users, containers and the like."""
from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from functools import partial

from papireport import Failure, times
from papireport.commands import machine
from papireport.commands.choice import Name, in_order, names_of
from papireport.context import site_file
from papireport.figures import without_impossible_shares
from papireport.metrics.formula import without_copies
from papireport.notes import History, Note, some_of
from papireport.options import Options
from papireport.places import Kind, Place
from papireport.render.page import Page, Row, Slice
from papireport.runs import thresholds
from papireport.runs.findings import findings_of
from papireport.runs.follow import HostRuns, Run, follow
from papireport.runs.host_state import METRICS
from papireport.runs.notes import notes_on
from papireport.runs.records import Identity
from papireport.runs.rows import Group, figures_of
from papireport.source import Source, for_each

# For each --by: the name of the row that a run belongs to, or "" if it belongs to none.
ROW_NAMES: dict[Kind, Callable[[Run], str]] = {
    Kind.CGROUP: lambda run: run.who.path,
    Kind.JOB: lambda run: run.who.job,
    Kind.STEP: lambda run: f"{run.who.job}.{run.who.step}" if run.who.kind == "step" else "",
    Kind.POD: lambda run: run.who.pod_uid,
    Kind.CONTAINER: lambda run: run.who.container if run.who.kind != "sandbox" else "",
    Kind.USER: lambda run: run.who.user,
    Kind.HOST: lambda run: run.host,
}
PATTERN_WORDS = {Kind.JOB: "jobs", Kind.STEP: "steps", Kind.POD: "pods", Kind.CONTAINER: "containers", Kind.USER: "jobs"}
WITH_FINDINGS = (Kind.MACHINE, Kind.CGROUP, Kind.JOB, Kind.STEP, Kind.POD, Kind.CONTAINER, Kind.RUN)
TIMELINE_SLICES, TIME_ROWS, MOST_TIME_ROWS = 120, 20, 100_000


def cuts_runs(options: Options) -> bool:
    """A job counts from its start, but a service or container only within the time that is asked about."""
    if options.names:
        return bool(options.start) or options.watches_for_a_while
    return options.by in (Kind.CGROUP, Kind.POD, Kind.CONTAINER)


def is_chosen(names: Sequence[Name], user: str | None, who: Identity) -> bool:
    return (not names or any(name.matches(who) for name in names)) and user in (None, who.user)


def read_host(options: Options, source: Source) -> HostRuns:
    needs_steps = options.by is Kind.TIME or options.output == "html" and options.by is Kind.MACHINE
    cuts = cuts_runs(options)
    records = source.run_records(METRICS.__contains__, waits=cuts or options.watches_for_a_while, skips=not needs_steps)
    return follow(source.host, records, source.start, cuts, options.formulas,
                  partial(is_chosen, names_of(options), options.user) if needs_steps else None)


def path_of(name: Name, runs: Sequence[Run]) -> str:
    """A pod that is known only by its containers has no path of its own."""
    return name.text if name.text in (runs[0].who.pod_name, runs[0].who.pod_uid) and all(
        run.who.kind != "pod" for run in runs) else min(run.who.path for run in runs)


def named_group(name: Name, runs: Sequence[Run], when: str) -> Group:
    if found := [run for run in runs if name.matches_id(run.who)]:
        is_job = found[0].who.job == name.text
        if len(pods := sorted({run.who.short_name for run in found if run.who.container_name == name.text})) > 1:
            raise Failure(f"\"{name.text}\" names containers of several pods; give one of {some_of(pods)}")
        place = Place(Kind.JOB, name.text) if is_job else Place(Kind.CGROUP, path_of(name, found))
        return Group(place, found)
    path = name.only_path((run.who.path for run in runs), when)
    found = [run for run in runs if run.who.path == path]
    return Group(Place(Kind.JOB, found[0].who.job) if name.is_job and found[0].who.job else Place(Kind.CGROUP, path), found)


def groups_by(kind: Kind, runs: Sequence[Run]) -> list[Group]:
    if kind is Kind.RUN:
        return [Group(Place(kind, run.who.path), [run]) for run in runs]
    members: dict[str, list[Run]] = {}
    for run in runs:
        if name := ROW_NAMES[kind](run):
            members.setdefault(name, []).append(run)
    return [Group(Place(kind, name), found) for name, found in members.items()]


def why_none(options: Options, hosts: Sequence[HostRuns], has_runs: bool) -> str:
    """A store replaces the patterns, so the advice repeats those that are there."""
    patterns = next((host.patterns for host in hosts if host.patterns), "")
    word = PATTERN_WORDS.get(options.by, "services")
    if options.user and has_runs:
        return f"nothing of user \"{options.user}\" was found; --by user lists the users"
    if word in patterns.split():
        return f"no {options.by.value} was found in that time, with the patterns \"{patterns}\""
    advice = f"sudo pmstore papi.control.cgroups {shlex.quote(f'{patterns} {word}'.strip())}"
    if not patterns:
        return f"no cgroup was watched. Watch some with: {advice}"
    return f"no {options.by.value} matched the patterns \"{patterns}\". Add to them with: {advice}"


def slices_of(group: Group, start: float, end: float, width: float) -> list[Slice]:
    slices = []
    for step in group.timeline(start, end, width):
        figures = without_impossible_shares(figures_of(step.usage, step.end - step.start))
        counts = without_copies(step.usage.counts)
        slices.append(Slice(step.start, step.end, Row(Place(Kind.TIME, times.local_time(step.start)), figures, counts)))
    return slices


def time_rows(group: Group, options: Options) -> list[Row]:
    seconds = group.end - group.start
    width = times.interval_of(options.interval) if options.interval else times.round_interval(seconds / TIME_ROWS)
    if seconds / width > MOST_TIME_ROWS:
        raise Failure(f"--interval {options.interval} would give over {MOST_TIME_ROWS} rows; choose a longer one")
    return [each.row for each in slices_of(group, group.start, group.end, width)]


def timelines_of(group: Group) -> dict[str, list[Slice]]:
    width = max(group.end - group.start, 1e-3) / TIMELINE_SLICES
    return {host: slices_of(Group(group.place, runs), group.start, group.end, width)
            for host, runs in sorted(group.by_host.items())}


def rows_of(groups: Sequence[Group], options: Options) -> list[Row]:
    limits = thresholds.load(options.thresholds or site_file("thresholds.conf"), must_exist=bool(options.thresholds))
    if options.command:
        limits |= thresholds.FOR_A_COMMAND
    rows = [group.row() for group in groups]
    for group, row in zip(groups, rows):
        if row.facts and options.by in WITH_FINDINGS:
            row.facts.findings = findings_of(group, limits)
    return rows


def history_of(hosts: Sequence[HostRuns], rows: Sequence[Row]) -> History:
    history, events = History(), set[str]().union(*(row.counts for row in rows))
    for host in hosts:
        history.merge(host.history)
    history.counted = {event: seconds for event, seconds in history.counted.items() if event in events}
    return history


def list_page(options: Options, hosts: Sequence[HostRuns], runs: Sequence[Run]) -> Page:
    by_time = options.by is Kind.TIME
    groups = [Group(Place(Kind.TIME, "all"), runs)] if by_time and runs else groups_by(options.by, runs)
    if not groups:
        raise Failure(why_none(options, hosts, any(host.runs for host in hosts)))
    all_rows = time_rows(groups[0], options) if by_time else rows_of(groups, options)
    rows, notes = in_order(all_rows, options)
    history, shown = history_of(hosts, rows), {row.place for row in rows}
    notes += [*notes_on([group for group in groups if by_time or group.place in shown], is_list=True), *history.on_agent()]
    start, end = min(host.start for host in hosts), max(host.end for host in hosts)
    if options.names:
        start, end = min(group.start for group in groups), max(group.end for group in groups)
    return Page(sorted({run.host for run in runs}), start, end, rows, options.by, history, notes, times.local_time,
                all_rows=all_rows)


def named_page(options: Options, sources: Sequence[Source], hosts: Sequence[HostRuns], groups: Sequence[Group]) -> Page:
    """The rows are the jobs in the order given, and then their hosts while they ran."""
    rows, notes = rows_of(groups, options), list(notes_on(groups, is_list=False))
    spans: dict[str, list[tuple[float, float]]] = {}
    for run in (run for group in groups for run in group.runs):
        spans.setdefault(run.host, []).append((run.start, run.end))
    history = history_of([host for host in hosts if host.host in spans], rows)
    start, end = min(group.start for group in groups), max(group.end for group in groups)
    if meanwhile := machine.during([source for source in sources if source.host in spans], spans):
        row, report = meanwhile
        rows, history, start, end = [*rows, row], report.history, min(start, report.start), max(end, report.end)
        history.metrics = {key: metric for host in hosts for key, metric in host.history.metrics.items()} | history.metrics
        notes += [note for note in report.notes() if note.kind != "part_time"]
    else:
        notes += history.on_agent()
    if sources[0].is_live and not meanwhile:
        notes += [Note("ended", f"{group.place.name} has ended. The machine's figures for its time need an archive.")
                  for group in groups if all(run.has_ended for run in group.runs)]
    timelines = {group.place: timelines_of(group) for group in groups} if options.output == "html" else {}
    return Page(sorted(spans), start, end, rows, Kind.MACHINE, history, notes, times.local_time, timelines)


def page_of_hosts(options: Options, sources: Sequence[Source], hosts: Sequence[HostRuns]) -> Page:
    names, when = names_of(options), "lately" if sources[0].is_live else "in that time"
    runs = [run for host in hosts for run in host.runs if options.user in (None, run.who.user)]
    groups = list({group.place: group for name in names if (group := named_group(name, runs, when))}.values())
    if options.by is Kind.MACHINE:
        return named_page(options, sources, hosts, groups)
    jobs = {run.who.job for group in groups for run in group.runs if run.who.kind == "job"}
    return list_page(options, hosts, [run for run in runs if run.who.job in jobs or is_chosen(names, None, run.who)])


def page_of(options: Options, sources: Sequence[Source]) -> Page:
    hosts = [host for host in for_each(sources, partial(read_host, options)) if host.start]
    if not hosts or cuts_runs(options) and max(host.samples for host in hosts) < 2:
        raise Failure("a report needs two samples of the agent, and that time holds fewer")
    return page_of_hosts(options, sources, hosts)
