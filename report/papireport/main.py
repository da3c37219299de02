"""The command line of pcp papi."""
from __future__ import annotations

import itertools
import signal
import sys
from collections.abc import Collection, Iterator

from papireport import Failure, job
from papireport.intervals import intervals
from papireport.notes import Note
from papireport.output import WRITERS, Page
from papireport.report import MACHINE, Report, Row, splits
from papireport.samples import BUSY, STATE, Sample, is_wanted, samples
from papireport.source import Option, Source

OPTIONS = [
    Option("b", "by", "KIND", "a line for each socket, cpu or cgroup"),
    Option("c", "cgroup", "PATH", "one cgroup, beside the machine while it ran"),
    Option("j", "job", "ID", "the same for a Slurm job"),
    Option("k", "top", "N", "only the N lines with the most CPU time"),
    Option("o", "output", "FORMAT", "text (default), json or csv"),
]
TOP_CGROUPS = 20  # in text, unless --top says otherwise
NOTHING = {MACHINE: "enable events with: sudo pmstore papi.control.enable group:ipc",
           "socket": "it needs papi.percpu or papi.persocket", "cpu": "it needs papi.percpu",
           "cgroup": "name the cgroups to watch with: sudo pmstore papi.control.cgroups services"}


def choice(source: Source, option: str, choices: Collection[str]) -> str:
    """The first is the default. Letter case and a plural make no difference."""
    text = source.given.get(option, next(iter(choices)))
    for word in choices:
        if text.strip().lower() in (word, f"{word}s"):
            return word
    raise Failure(f"--{option} takes one of {', '.join(choices)}, not \"{text}\"")


def samples_of(source: Source) -> Iterator[Sample]:
    metrics = list(filter(is_wanted, source.metrics_below("papi")))
    if not metrics:
        raise Failure(f"{source.host} has no papi metrics: " + (
            "install pmdapapi there" if source.is_live else "this archive was recorded without them"))
    for names in BUSY.values():
        metrics += filter(is_wanted, source.metrics_below(names[0].rpartition(".")[0]))
    return samples(source.records(metrics), STATE in metrics)


def job_report(source: Source, wanted: str) -> Report:
    stream = samples_of(source)
    first = list(itertools.islice(stream, 1))
    path = source.is_live and first and job.the_one(wanted, first[0].cgroups, f"lately on {source.host}")
    report = (job.afterwards(path, first[0]) if path and first[0].cgroups[path] else
              job.follow(wanted, intervals(itertools.chain(first, stream))))
    if report.rows.keys() <= {MACHINE}:
        raise Failure(f"nothing was counted for \"{wanted}\": the agent was paused, or no event was enabled")
    return report


def plain_report(source: Source, kind: str) -> Report:
    report = Report(splits(source.sockets)[kind])
    for interval in intervals(samples_of(source)):
        report.add(interval)
    if not report.end:
        raise Failure("a report needs two samples of the agent, and that time holds fewer")
    if not any(row.counts for row in report.rows.values()):
        why = " ".join(note.text for note in report.history.interruptions()) or NOTHING[kind]
        raise Failure(f"nothing was counted{f' by {kind}' * (kind != MACHINE)} on {source.host}: {why}")
    return report


def busiest_first(rows: Collection[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-row.figures.get("cpu_time", 0), -row.counts.get("TOT_INS", 0), row.name))


def chosen_rows(report: Report, kind: str, top: int) -> list[Row]:
    """CPUs and sockets stand in their own order, and a job before the machine."""
    if kind == "cgroup" or kind != MACHINE and top:
        return busiest_first(report.rows.values())[:top or None]
    return sorted(report.rows.values(), key=lambda row: (row.name == MACHINE, len(row.name), row.name))


def check(source: Source) -> None:
    if source.operands:
        raise Failure(f"\"{source.operands[0]}\" is no option; an archive follows -a, and a job --job")
    if len({"by", "cgroup", "job"} & source.given.keys()) > 1:
        raise Failure("give only one of --by, --cgroup and --job")
    if not source.given.get("top", "0").strip().isdecimal():
        raise Failure(f"--top takes a number of lines, or 0 for all, not \"{source.given['top']}\"")


def run(source: Source) -> None:
    check(source)
    kind, output = choice(source, "by", splits({})), choice(source, "output", WRITERS)
    wanted = source.given.get("cgroup", source.given.get("job"))
    report = plain_report(source, kind) if wanted is None else job_report(source, wanted)
    top = int(source.given.get("top", TOP_CGROUPS if (kind, output) == ("cgroup", "text") else 0))
    rows, notes = chosen_rows(report, kind, top), report.notes()
    if len(rows) < len(report.rows):
        notes.insert(0, Note("top", f"These are the busiest {len(rows)} of {len(report.rows)}; --top 0 shows all."))
    times = source.local_time(report.start), source.local_time(report.end)
    WRITERS[output](Page(report, source.host, times, rows, kind != MACHINE, notes))


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        run(Source(sys.argv, OPTIONS))
    except Failure as failure:
        print(f"pcp-papi: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
