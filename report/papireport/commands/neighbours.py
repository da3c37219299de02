"""--neighbours: a row for each victim of interference, with its suspects."""
from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from papireport import Failure, times
from papireport.commands.choice import names_of
from papireport.commands.runs import is_chosen
from papireport.neighbours.series import LAST_LEVEL, HostSeries, Workload, read_series
from papireport.neighbours.suspects import Suspect, activity_of, suspects_of
from papireport.neighbours.victims import MIN_CPUS, MIN_SAMPLES, Victim, as_victim, log_cpi_of
from papireport.notes import History, Note
from papireport.options import Options
from papireport.places import Kind, Place
from papireport.render.page import Accused, Interference, Page, Row
from papireport.runs.host_state import METRICS
from papireport.source import Source, for_each

WANTED = METRICS | {f"papi.{LAST_LEVEL}"}


class HostResult(NamedTuple):
    host: str
    spans: list[tuple[float, float]]  # the first and the last
    judged: int  # how many workloads had a baseline
    victims: list[Interference]


def name_of(workload: Workload) -> str:
    return f"job {workload.who.job}" if workload.who.kind == "job" else workload.who.short_name


def accused(suspect: Suspect) -> Accused:
    return Accused(name_of(suspect.workload), suspect.workload.who.path, suspect.correlation, suspect.cpus, suspect.share_of_misses)


def interference(victim: Victim, series: HostSeries, with_timelines: bool) -> Interference:
    workload, slow, suspects = victim.workload, victim.slow_intervals, suspects_of(victim, series)
    found = Interference(
        series.host, name_of(workload), workload.who.path, usual_cpi=math.exp(victim.baseline),
        slow_cpi=workload.sum_over(workload.cycles, slow) / workload.sum_over(workload.instructions, slow),
        episodes=[(series.spans[episode[0]][0], series.spans[episode[-1]][1]) for episode in victim.episodes],
        suspects=list(map(accused, suspects)))
    if with_timelines and suspects:
        found.cpi = [(*span, math.exp(victim.log_cpi[i]) if i in victim.log_cpi else None) for i, span in enumerate(series.spans)]
        found.activity = [(*span, rate) for span, rate in zip(series.spans, activity_of(suspects[0].workload, len(series.spans)))]
    return found


def read_host(options: Options, source: Source) -> HostResult:
    series = read_series(source.host, source.run_records(WANTED.__contains__, waits=True), source.start)
    chosen = [each for each in series.workloads if is_chosen(names_of(options), options.user, each.who)]
    judged = [(each, log_cpi) for each in chosen if len(log_cpi := log_cpi_of(each)) >= MIN_SAMPLES]
    victims = [interference(victim, series, options.output == "html") for pair in judged if (victim := as_victim(*pair))]
    return HostResult(source.host, series.spans[:1] + series.spans[-1:], len(judged), victims)


def row_of(found: Interference) -> Row:
    return Row(Place(Kind.CGROUP, found.cgroup), {"ipc": 1 / found.slow_cpi, "seconds": found.seconds}, {}, interference=found)


def notes_on(victims: list[Interference], judged: int) -> list[Note]:
    notes = [Note("judged", f"{len(victims) or 'None'} of {judged} workloads stayed well above their own usual cycles per instruction.")]
    if any(each.suspects for each in victims):
        notes.append(Note("suspects", "A suspect's instructions per second rose and fell with its victim's cycles per instruction. "
                                      "That is evidence, not proof: move or limit it, and see whether the victim recovers."))
    if not all(each.suspects for each in victims):
        notes.append(Note("no_suspect", "A workload without a suspect may have changed phase by itself, or its cause is not watched."))
    return notes


def page_of(options: Options, sources: Sequence[Source]) -> Page:
    if not any(source.has_runs for source in sources):
        raise Failure("--neighbours needs papi.cgroup.runs, which the pmlogconf group hwpapi/runs records")
    hosts = [host for host in for_each(sources, partial(read_host, options)) if host.spans]
    if not (judged := sum(host.judged for host in hosts)):
        raise Failure(f"--neighbours needs a watched cgroup{' of that name' * bool(options.names or options.user)} that kept "
                      f"{MIN_CPUS} CPUs busy in {MIN_SAMPLES} samples, with group:ipc counted on all CPUs")
    victims = sorted((each for host in hosts for each in host.victims),
                     key=lambda each: (not each.suspects, -each.seconds * (1 - 1 / each.slowdown)))
    rows = list(map(row_of, victims))
    return Page([host.host for host in hosts], min(host.spans[0][0] for host in hosts), max(host.spans[-1][1] for host in hosts),
                rows, Kind.CGROUP, History(), notes_on(victims, judged), times.local_time, all_rows=rows, is_of_victims=True)
