"""Usage: accusations.py FIRST_SEED HOSTS

Runs pcp papi --neighbours on that many made-up hosts with an antagonist and as many without, and counts its verdicts.
"""
import json
import sys
import tempfile
from pathlib import Path

from harness.cluster import write_host
from harness.crowd import Crowd
from harness.report import papi


def write_crowds(directory, seeds, has_antagonist):
    for seed in seeds:
        crowd = Crowd(seed, has_antagonist)
        write_host(directory / f"host{seed}/day", crowd.containers, crowd.seconds, host=f"host{seed}", cpus=1)
    return directory


def first_accused(directory):
    """By host: the first suspect of its first victim."""
    rows = json.loads(papi("-a", directory, "--neighbours", "-o", "json", timeout=1800).stdout)["rows"]
    return {row["host"]: row["suspects"][0]["name"] for row in reversed(rows) if row["suspects"]}


def verdicts(directory, first_seed, hosts):
    """How many antagonists were named first, and on how many of the other hosts anyone was accused."""
    guilty = first_accused(write_crowds(directory / "with", range(first_seed, first_seed + hosts), True))
    innocent = first_accused(write_crowds(directory / "without", range(first_seed + hosts, first_seed + 2 * hosts), False))
    return list(guilty.values()).count("antagonist"), len(innocent)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        named, accused = verdicts(Path(scratch), int(sys.argv[1]), int(sys.argv[2]))
    print(f"Of {sys.argv[2]} hosts each: the antagonist named first on {named}; someone accused without one on {accused}")
