"""The one table of the thresholds behind findings, and a site's changes to it."""
from __future__ import annotations

import configparser
import difflib
import math
from typing import NamedTuple

from papireport import Failure


class Threshold(NamedTuple):
    value: float
    meaning: str
    source: str


OWN = "This project's choice"
TABLE = {
    "min_seconds": Threshold(300, "A shorter job gets no finding", "Princeton's jobstats"),
    "min_cpu_seconds": Threshold(60, "Less CPU time gives no finding from hardware counts", OWN),
    "min_counted": Threshold(0.9, "The share of the CPU time over which a figure's events must have been counted", OWN),
    "idle": Threshold(0.05, "CPUs kept busy on each host, below which a job is idle", OWN),
    "underused": Threshold(0.45, "The share of its allowed CPUs below which a job underuses them",
                           "jobstats has 0.65, but a job with one thread on each two-thread core uses 0.5"),
    "went_idle": Threshold(0.25, "The share of a job's time, at its end, for which it was idle", OWN),
    "imbalanced": Threshold(0.5, "The least busy host's CPU use, as a share of the busiest host's", OWN),
    "backend_bound": Threshold(0.5, "The share of pipeline slots that wait in the back end",
                               "Intel's top-down method has 0.2; this is above the usual range of HPC codes"),
    "low_ipc": Threshold(0.5, "Instructions per cycle, used where top-down was not counted",
                         "ClusterCockpit's sample alert level"),
    "l3_misses": Threshold(5, "Level 3 misses per thousand instructions that make either of those memory bound", OWN),
    "l2_misses": Threshold(15, "The same for level 2, where level 3 was not counted", OWN),
    "frontend_bound": Threshold(0.3, "The share of pipeline slots that wait for instructions",
                                "Twice the threshold of Intel's top-down method"),
    "bad_speculation": Threshold(0.15, "The share of pipeline slots lost to bad speculation", "Intel's top-down method"),
    "scalar": Threshold(1.2, "Operations per floating-point instruction; scalar code has 1", OWN),
    "floating_point": Threshold(0.1, "The share of instructions that must be floating-point for that to matter", OWN),
    "tlb": Threshold(3, "Data TLB misses per thousand instructions", OWN),
}

Thresholds = dict[str, float]
DEFAULTS = {name: threshold.value for name, threshold in TABLE.items()}
# Whoever runs one command under pcp papi wants it judged, and a second is long enough for counts to mean something.
FOR_A_COMMAND = {"min_seconds": 0.0, "min_cpu_seconds": 1.0}


def parse(text: str, path: str) -> Thresholds:
    parser = configparser.ConfigParser(inline_comment_prefixes="#", interpolation=None)
    try:
        parser.read_string("\n".join(["[thresholds]", *map(str.strip, text.splitlines())]))
    except configparser.Error:
        raise Failure(f"{path} must have lines such as underused = 0.3, each name once") from None
    values = dict(DEFAULTS)
    for name, typed in (item for section in parser.sections() for item in parser.items(section)):
        if name not in TABLE:
            nearest = difflib.get_close_matches(name, TABLE, 1, 0)
            raise Failure(f"{path}: there is no threshold \"{name}\"; the nearest is {nearest[0]}")
        try:
            values[name] = float(typed.strip("\"'").removesuffix("%")) / (100 if "%" in typed else 1)
        except ValueError:
            values[name] = math.nan
        if not 0 <= values[name] < math.inf:
            raise Failure(f"{path}: {name} takes a number such as {TABLE[name].value}, not \"{typed}\"")
    return values


def load(path: str, must_exist: bool) -> Thresholds:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return parse(file.read(), path)
    except OSError as error:
        if must_exist or not isinstance(error, FileNotFoundError):
            raise Failure(f"cannot read {path}: {error.strerror}") from None
    return dict(DEFAULTS)
