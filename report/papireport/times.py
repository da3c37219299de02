"""PCP's syntax for times and intervals, and the reporting time zone."""
from __future__ import annotations

import ctypes
import math
import os

from papireport import Failure
from papireport.context import Context, PcpError, Stamp, cause_of, pmapi, seconds_of, stamp_of  # type: ignore
from papireport.options import Options

FAR_FUTURE = 2**31 - 1  # libpcp takes this end for that of a live host


def set_zone(options: Options, context: Context) -> None:
    try:
        if options.hostzone:
            context.pcp.pmNewContextZone()
        elif options.timezone:
            context.pcp.pmNewZone(os.fsencode(options.timezone))
    except PcpError as error:
        raise Failure(f"cannot set the time zone: {cause_of(error)}") from None


def local_time(seconds: float) -> str:
    at = pmapi.tm()
    pmapi.LIBPCP.pmLocaltime(ctypes.byref(ctypes.c_long(int(seconds))), ctypes.byref(at))
    return f"{at.tm_year + 1900}-{at.tm_mon + 1:02}-{at.tm_mday:02} {at.tm_hour:02}:{at.tm_min:02}:{at.tm_sec:02}"


def interval_of(text: str) -> float:
    try:
        seconds = seconds_of(pmapi.pmContext.pmParseInterval(text.encode("ascii", "replace").decode())[0])
    except (PcpError, ValueError):
        seconds = 0
    if seconds <= 0:
        raise Failure(f"--interval takes a time such as 0.5, 10s or 2min, not \"{text}\"")
    return seconds


def window(options: Options, first: float, last: float) -> tuple[float, float]:
    """The start and the end that -S and -T choose, of a source with records from `first` to `last`."""
    texts = (text and os.fsencode(text) for text in (options.start, options.finish, options.align, options.origin))
    start, end, origin, message = Stamp(), Stamp(), Stamp(), ctypes.c_char_p()
    results = (ctypes.byref(each) for each in (stamp_of(first), stamp_of(last), start, end, origin, message))
    if pmapi.LIBPCP.pmParseTimeWindow(*texts, *results) < 0:
        said = (message.value or b"").decode(errors="backslashreplace").replace("^ --", ":")
        raise Failure(f"cannot use that --start or --finish: {' '.join(said.split())}")
    return seconds_of(origin), seconds_of(end)


def round_interval(seconds: float) -> float:
    """The shortest interval that people would choose of at least that length."""
    usual = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200)
    return next((each for each in usual if each >= seconds), 86400 * math.ceil(seconds / 86400))
