"""Notes on rows of runs: which totals are not whole, and why."""
from __future__ import annotations

from collections.abc import Iterator, Sequence

from papireport.notes import Note, impossible_shares, some_of
from papireport.render import units
from papireport.runs.rows import Group
from papireport.runs.usage import THROUGHOUT


def percent(share: float) -> str:
    """A sentence has no space before the sign."""
    return units.percent(share).replace(" ", "")


def partial_events(group: Group) -> str:
    usage = group.usage
    if min(usage.counted.values(), default=usage.time) >= THROUGHOUT * usage.time:
        return ""
    events = [f"{event} {percent(time / usage.time)}" for event, time in sorted(usage.counted.items())
              if time < THROUGHOUT * usage.time]
    return f"{group.place.name} ({some_of(events, 4)})"


def notes_on(groups: Sequence[Group], is_list: bool) -> Iterator[Note]:
    if unknown := [group.place.name for group in groups if not group.usage.knows_missed]:
        yield Note("incomplete", "An unknown part is missing from these, which found no room within cgroup_limit or ended "
                                 f"while the agent was down: {some_of(unknown)}.")
    if short := [f"{group.place.name} ({percent(share)})" for group in groups if (share := group.figures.get("counted", 1)) < 1]:
        yield Note("missed", f"Counts cover only this share of the CPU time: {some_of(short)}. The rest ran before the "
                             "cgroup was watched, in a pause, on CPUs that do not count, or while the agent was down.")
    if partial := list(filter(None, map(partial_events, groups))):
        yield Note("part_time", f"These events were counted for only part of the CPU time: {some_of(partial, 5)}. "
                                "A ratio is over the time in which both of its events were.")
    yield from impossible_shares({group.place.name: group.all_figures for group in groups})
    if any("energy_share" in group.figures for group in groups):
        yield Note("energy_share", "Energy is an estimate: each host's joules, divided among its work by cycles or CPU time.")
    for group in groups if not is_list else ():
        if any(run.is_cut for run in group.runs):
            yield Note("started_earlier", f"{group.place.name} was already running at the first sample.")
        if not all(run.has_ended for run in group.runs):
            yield Note("still_running", f"{group.place.name} had not ended by the last sample.")
