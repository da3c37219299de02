"""Follows one host's runs twice: sample by sample in Python, and with the library that skips, under the sanitizers."""
import json
import os
import sys
from dataclasses import asdict

import pytest

from harness import BUILD, TOP, run


def leaves(tree, path=""):
    if isinstance(tree, (dict, list, tuple)):
        for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(branch, f"{path}/{key}")
    else:
        yield path, sorted(tree) if isinstance(tree, set) else tree


def followed(arguments, skips):
    from papireport import options
    from papireport.commands.runs import cuts_runs
    from papireport.runs.follow import follow
    from papireport.runs.host_state import METRICS
    from papireport.source import open_sources

    chosen = options.parse(arguments, os.environ)
    (source,), _ = open_sources(chosen)
    host = follow(source.host, source.run_records(METRICS.__contains__, True, skips), source.start, cuts_runs(chosen), ())
    history = {name: getattr(host.history, name) for name in ("paused", "restarts", "faulty", "enabled", "running", "domains")}
    runs = {each.who.path: asdict(each) for each in host.runs}
    return host.samples, dict(leaves({"span": (host.start, host.end), "patterns": host.patterns, "history": history, "runs": runs}))


def share_skipped(*arguments):
    """Takes the options of pcp papi. Both ways must give the same."""
    env = {"LD_PRELOAD": run("gcc", "-print-file-name=libasan.so").stdout.strip(), "ASAN_OPTIONS": "detect_leaks=0",
           "PYTHONPATH": f"{TOP}/qa:{TOP}/report"}
    output = run("env", *map("=".join, env.items()), "/usr/bin/python3", "-B", "-m", "harness.skipping", *arguments).stdout
    (every, expected), (some, found) = json.loads(output)
    differences = {path: (expected.get(path), found.get(path)) for path in expected | found
                   if found.get(path, "lacking") != pytest.approx(expected.get(path), rel=1e-12, abs=1e-6)}
    assert any(path.startswith("/runs/") for path in expected) and not differences, differences
    return 1 - some / every


if __name__ == "__main__":
    from papireport import skip

    skip.PLACES = (str(BUILD / "asan/libskip.so"),)
    json.dump([followed(sys.argv[1:], skips) for skips in (False, True)], sys.stdout)
