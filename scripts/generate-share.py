#!/usr/bin/env python3
"""Writes the files of share/ that repeat one pattern: ratios, pmlogconf groups, dashboards.

Run it after changing a table in generators/; a test checks that the files are current.
"""
import sys
from pathlib import Path

from generators import derived, logger, sources
from generators.dashboards import dashboard

DASHBOARDS = {"vector": sources.Vector(), "valkey": sources.Valkey(), "prometheus": sources.Prometheus(),
              "valkey-hosts": sources.ValkeyHosts(), "prometheus-hosts": sources.PrometheusHosts()}


def main() -> None:
    share = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1] / "share"
    files = {"derived/hwpapi.conf": derived.current(), "derived/before-6.2.2.conf": derived.before_6_2_2(),
             "pmlogconf/counters": logger.counters(), "pmlogconf/cgroups": logger.cgroups(),
             **{f"grafana/{name}.json": dashboard(source, name) for name, source in DASHBOARDS.items()}}
    for name, text in files.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text(text)


if __name__ == "__main__":
    main()
