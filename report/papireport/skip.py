"""Replays an archive without its routine samples. The library that skips them is built from report/skip."""
from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Iterator
from functools import lru_cache

from papireport import Failure
from papireport.context import Context, PcpError, cpmapi, pmapi  # type: ignore
from papireport.runs.follow import IDLE_CPUS
from papireport.runs.records import RunRecord, Skipped
from papireport.runs.usage import THROUGHOUT
from papireport.samples import SAME_MOMENT, Record

PLACES = ("libskip.so", "../../build/libskip.so")  # once installed, and in the source tree
SKIPPED = struct.Struct("3d")


class Rules(ctypes.Structure):
    """This and the next are the structs of those names in report/skip/skip.c."""

    _fields_ = [(name, ctypes.c_double) for name in ("after", "start", "end", "same_moment", "idle_cpus", "throughout")]


class Step(ctypes.Structure):
    _fields_ = [("record", ctypes.c_void_p), ("runs", ctypes.c_void_p), ("skipped", ctypes.c_void_p),
                ("runs_size", ctypes.c_size_t), ("skipped_size", ctypes.c_size_t)]


@lru_cache(maxsize=None)
def library() -> ctypes.CDLL:
    paths = [os.path.join(os.path.dirname(__file__), place) for place in PLACES]
    try:
        loaded = ctypes.CDLL(next((path for path in paths if os.path.exists(path)), paths[0]))
    except OSError as error:
        raise Failure(f"{error}. Build it with make, or install the package again") from None
    loaded.skipper_create.restype = ctypes.c_void_p
    return loaded


def skipped_runs(context: Context, step: Step) -> list[RunRecord]:
    skipped = map(Skipped._make, SKIPPED.iter_unpack(ctypes.string_at(step.skipped, step.skipped_size)))
    return context.runs_in(ctypes.string_at(step.runs, step.runs_size), skipped)


def replay_skipping(context: Context, first: float, after: float, start: float, end: float) -> Iterator[Record]:
    """Like context.replay(first). No sample is skipped up to `after`, nor the first from `start` on."""
    count, step = len(context.wanted), Step()
    names = (ctypes.c_char_p * count)(*(wanted.metric.encode() for wanted in context.wanted.values()))
    context.seek(first)
    skipper = ctypes.c_void_p(library().skipper_create(
        context.pcp.ctx, count, names, (ctypes.c_uint * count)(*context.wanted),
        ctypes.byref(Rules(after, start, end, SAME_MOMENT, IDLE_CPUS, THROUGHOUT))))
    try:
        while not (error := library().skipper_next(skipper, ctypes.byref(step))):
            result = ctypes.cast(step.record, ctypes.POINTER(pmapi.pmResult))
            yield context.record_of(result, skipped_runs(context, step) if step.runs else None)
    finally:
        library().skipper_destroy(skipper)
    if error != cpmapi.PM_ERR_EOL:
        raise PcpError(error)
