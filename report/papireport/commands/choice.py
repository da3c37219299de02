"""Which cgroups and runs the options name, and which rows are shown in what order."""
from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from papireport import Failure
from papireport.notes import Note, some_of
from papireport.options import Options
from papireport.places import Kind, typed_path
from papireport.render.page import Row
from papireport.runs.records import SHORT_ID, Identity

OWN_ORDER = (Kind.CPU, Kind.SOCKET, Kind.HOST, Kind.STEP, Kind.TIME)


class Name:
    """What --job or --cgroup was given: a job's id, a path or the end of one, or a container's or pod's id or name."""

    def __init__(self, text: str, is_job: bool) -> None:
        self.text, self.is_job = typed_path(text), is_job
        end = self.text.strip("/")
        self.path = f"/{end}"
        self.ends = () if self.text.startswith("/") else (f"/{end}", f"/job_{end}")

    def matches_path(self, path: str) -> bool:
        return path == self.path or path.endswith(self.ends)

    def matches_id(self, who: Identity) -> bool:
        if who.job == self.text:
            return True
        is_container = who.container == self.text or len(self.text) >= SHORT_ID and who.container.startswith(self.text)
        return not self.is_job and (is_container or self.text in (who.pod_uid, who.pod_name, who.container_name, f"{who.pod_name}/{who.container_name}"))

    def matches(self, who: Identity) -> bool:
        return self.matches_id(who) or self.matches_path(who.path)

    def only_path(self, paths: Iterable[str], when: str) -> str:
        found = sorted(set(filter(self.matches_path, paths)))
        if not found:
            what = "job" if self.is_job else "cgroup"
            raise Failure(f"no {what} \"{self.text}\" ran {when}; --by cgroup lists those that papi.control.cgroups matched")
        if len(found) > 1:
            raise Failure(f"\"{self.text}\" names several cgroups; give one path: {some_of(found)}")
        return found[0]


def names_of(options: Options) -> list[Name]:
    return [Name(text, option == "job") for option, text in options.names]


def in_order(rows: Sequence[Row], options: Options) -> tuple[list[Row], list[Note]]:
    """Sorts a list's rows, and leaves out those beyond --top. A row without the figure comes last."""
    key = options.sort or ("wasted" if options.by is Kind.JOB else "cpu_time")
    if options.sort in options.metrics:
        key = next((each for row in rows for each in row.figures if each.lower().removeprefix("metric:") == key.lower()), key)
    if options.by in OWN_ORDER and not options.top and not options.sort:
        return list(rows) if options.by is Kind.TIME else sorted(rows, key=lambda row: (len(row.place.name), row.place.name)), []
    if options.sort and not any(key in row.figures for row in rows):
        raise Failure(f"cannot sort by {key}: no row has that figure")
    ordered = sorted(rows, key=lambda row: (-row.figures.get(key, -math.inf), -row.figures.get("cpu_time", 0),
                                            -row.counts.get("TOT_INS", 0), row.place.name))
    which = "busiest" if key == "cpu_time" else f"first by {key}:"
    if 0 < options.top < len(rows):
        return ordered[:options.top], [Note("top", f"These are the {which} {options.top} of {len(rows)}; --top 0 shows all.")]
    return ordered, []
