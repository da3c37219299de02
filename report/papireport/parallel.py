"""Work on many archives or hosts at once, and a line of progress on a terminal."""
from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from papireport import Failure

Item = TypeVar("Item")
Result = TypeVar("Result")
QUIET_SECONDS, REDRAW_SECONDS = 1.0, 0.2


class Progress:
    """Says nothing unless standard error is a terminal and the work takes a while."""

    def __init__(self) -> None:
        self.pid, self.next_at, self.is_shown = os.getpid(), time.monotonic() + QUIET_SECONDS, False

    def show(self, text: Callable[[], str]) -> None:
        if time.monotonic() >= self.next_at and os.getpid() == self.pid and sys.stderr.isatty():
            print(f"\r\033[K{text()}", end="", file=sys.stderr, flush=True)
            self.next_at, self.is_shown = time.monotonic() + REDRAW_SECONDS, True

    def clear(self) -> None:
        if self.is_shown:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        self.is_shown = False


PROGRESS = Progress()


def in_workers(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """The results end early if a worker dies. Workers are forked, so they have libpcp's time zone. Ctrl-C is left to this process."""
    import multiprocessing  # here, because a report of one host starts quicker without these two
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(min(len(items), len(os.sched_getaffinity(0))), multiprocessing.get_context("fork"),
                               signal.signal, (signal.SIGINT, signal.SIG_DFL))
    try:
        with contextlib.suppress(BrokenProcessPool):
            yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], what: str, name_of: Callable[[Item], str]) -> list[Result]:
    if len(items) < 2:
        return [work(item) for item in items]
    results: list[Result] = []
    for result in in_workers(work, items):
        results.append(result)
        PROGRESS.show(lambda: f"Read {len(results)} of {len(items)} {what}")
    for item in items[len(results):]:  # one at a time, to tell which of them a worker died of
        if not (alone := list(in_workers(work, [item]))):
            raise Failure(f"a process died while it read {name_of(item)}; libpcp crashes on some damaged archives. Find the one "
                          "with pmlogcheck, and leave it out")
        results += alone
    return results
