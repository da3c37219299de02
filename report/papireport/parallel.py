"""Work on many archives or hosts at once, and a line of progress on a terminal."""
from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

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


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], what: str) -> list[Result]:
    """The workers are forked, so they have libpcp's time zone. Ctrl-C is left to this process."""
    if len(items) < 2:
        return [work(item) for item in items]
    import multiprocessing  # here, because a report of one host starts quicker without these two
    from concurrent.futures import ProcessPoolExecutor

    results: list[Result] = []
    pool = ProcessPoolExecutor(min(len(items), len(os.sched_getaffinity(0))), multiprocessing.get_context("fork"),
                               signal.signal, (signal.SIGINT, signal.SIG_DFL))
    try:
        for result in pool.map(work, items):
            results.append(result)
            PROGRESS.show(lambda: f"Read {len(results)} of {len(items)} {what}")
    finally:
        pool.shutdown(cancel_futures=True)
    return results
