#!/usr/bin/env python3
"""Writes the files of share/ that repeat one pattern: ratios, pmlogconf groups, dashboards.

Run it after changing a table in generators/; a test checks that the files are current.
"""
import sys
from pathlib import Path

from generators import derived, logger


def main() -> None:
    share = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1] / "share"
    files = {"derived/hwpapi.conf": derived.current(), "derived/before-6.2.2.conf": derived.before_6_2_2(),
             "pmlogconf/counters": logger.counters(), "pmlogconf/cgroups": logger.cgroups()}
    for name, text in files.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text(text)


if __name__ == "__main__":
    main()
