"""Where the records come from: a live host, or the archives of one or many."""
from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar, Union

from papireport import Failure, archives, times
from papireport.context import Context, PcpError, cause_of
from papireport.notes import Note
from papireport.options import Options
from papireport.parallel import in_parallel
from papireport.samples import RUNS, Record, Sample, is_wanted, samples

LIVE_SECONDS = 5
NEIGHBOURS_SAMPLES = 120

Result = TypeVar("Result")


class Host:
    is_live = True
    start = 0.0

    def __init__(self, options: Options) -> None:
        try:
            self.context = Context(options.host or "local:", is_archive=False)
            self.has_runs = self.all_have_runs = bool(self.context.metrics_below(RUNS))
        except PcpError as error:
            raise Failure(f"cannot connect to pmcd on {options.host or 'this host'}: {cause_of(error)}") from None
        self.host, self.sockets = self.context.host, self.context.sockets
        self.notes: list[Note] = []
        self.asked = options.formulas
        self.kept: list[Record] | None = [] if options.names and not options.neighbours else None  # for the machine's row beside a job's
        times.set_zone(options, self.context)
        self.interval = times.interval_of(options.interval) if options.interval else 1
        seconds = (options.samples or options.neighbours * NEIGHBOURS_SAMPLES) * self.interval or max(LIVE_SECONDS, self.interval)
        if options.finish:
            start, end = times.window(options, time.time(), times.FAR_FUTURE)
            seconds = min(end - start, seconds) if options.samples else end - start
        self.seconds, self.steps = seconds, max(1, round(seconds / self.interval))

    def first_record(self, wants: Callable[[str], bool]) -> Record:
        try:
            if not self.context.find_metrics(wants):
                raise Failure("there are no papi metrics: install pmdapapi there")
            return self.context.fetch()
        except PcpError as error:
            raise Failure(f"cannot fetch the agent's metrics: {cause_of(error)}") from None

    def next_record(self) -> Record:
        """A pmcd that restarts meanwhile leaves a break."""
        try:
            return self.context.fetch()
        except PcpError:
            self.context.reconnect()
            return Record(time.time(), is_break=True)

    def records(self, wants: Callable[[str], bool], steps: int) -> Iterator[Record]:
        """Ctrl-C takes a last sample and ends them."""
        first, began = self.first_record(wants), time.monotonic()
        yield first
        for step in range(1, steps + 1):
            try:
                time.sleep(max(0, began + step * self.interval - time.monotonic()))
            except KeyboardInterrupt:
                yield self.next_record()
                return
            yield self.next_record()

    def run_records(self, wants: Callable[[str], bool], waits: bool, skips: bool = False) -> Iterator[Record]:
        """Only an archive has samples to skip."""
        keeps = waits and self.kept is not None
        for record in self.records(lambda metric: wants(metric) or keeps and is_wanted(metric), self.steps * waits):
            if keeps and self.kept is not None:
                self.kept.append(record)
            yield record

    def samples(self) -> Iterator[Sample]:
        return samples(self.records(is_wanted, self.steps), True, self.asked)

    def samples_around(self, first: float, last: float) -> Iterator[Sample]:
        """Those that were taken while the runs were followed."""
        return samples(self.kept or [], True, self.asked)


Source = Union[Host, archives.Archives]


def open_sources(options: Options) -> tuple[Sequence[Source], list[Note]]:
    """One for each host, and notes on the archives that cannot be opened."""
    if options.archives:
        return archives.open_hosts(options)
    return [Host(options)], []


def with_notes(read: Callable[[Source], Result], source: Source) -> tuple[Result, list[Note]]:
    return read(source), source.notes


def for_each(sources: Sequence[Source], read: Callable[[Source], Result]) -> list[Result]:
    """Reads the hosts in parallel. What a source notes in another process is brought back."""
    results = in_parallel(partial(with_notes, read), sources, "hosts", lambda source: source.host)
    for source, (_, notes) in zip(sources, results):
        source.notes = notes
    return [result for result, _ in results]
