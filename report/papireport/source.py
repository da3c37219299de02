"""Where the samples come from: a live host, or the archives of one."""
from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Union

from papireport import Failure, times
from papireport.archives import Archives
from papireport.context import Context, PcpError, cause_of
from papireport.notes import Note
from papireport.options import Options
from papireport.samples import Record, Sample, samples

LIVE_SECONDS = 5


class Host:
    is_live = True

    def __init__(self, options: Options) -> None:
        try:
            self.context = Context(options.host or "local:", is_archive=False)
        except PcpError as error:
            raise Failure(f"cannot connect to pmcd on {options.host or 'this host'}: {cause_of(error)}") from None
        self.host, self.sockets = self.context.host, self.context.sockets
        self.notes: list[Note] = []
        times.set_zone(options, self.context)
        self.interval = times.interval_of(options.interval) if options.interval else 1
        seconds = options.samples * self.interval or max(LIVE_SECONDS, self.interval)
        if options.finish:
            start, end = times.window(options, time.time(), times.FAR_FUTURE)
            seconds = min(end - start, seconds) if options.samples else end - start
        self.steps = max(1, round(seconds / self.interval))

    def fetch_again(self) -> Record:
        """A pmcd that restarts meanwhile leaves a break."""
        try:
            return self.context.fetch()
        except PcpError:
            self.context.reconnect()
            return Record(time.time(), is_break=True)

    def records(self) -> Iterator[Record]:
        """Ctrl-C takes a last sample and ends them."""
        began = time.monotonic()
        yield self.context.fetch()
        for step in range(1, self.steps + 1):
            try:
                time.sleep(max(0, began + step * self.interval - time.monotonic()))
            except KeyboardInterrupt:
                yield self.fetch_again()
                return
            yield self.fetch_again()

    def samples(self) -> Iterator[Sample]:
        try:
            if not self.context.find_metrics():
                raise Failure("there are no papi metrics: install pmdapapi there")
            yield from samples(self.records(), self.context.has_state)
        except PcpError as error:
            raise Failure(f"cannot fetch the agent's metrics: {cause_of(error)}") from None


Source = Union[Host, Archives]


def open_source(options: Options) -> Source:
    return Archives(options) if options.archives else Host(options)
