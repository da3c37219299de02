"""The perf programs that the agent is tested with. OTHER_PERFS adds further ones, as paths separated by colons."""
import os
from pathlib import Path

import pytest

from harness import reference


@pytest.fixture(params=["installed", "6.12", *filter(None, os.environ.get("OTHER_PERFS", "").split(":"))])
def perf(request, scratch):
    if request.param == "6.12":
        return reference.perf(scratch())
    return Path("/usr/bin/perf" if request.param == "installed" else request.param)


@pytest.fixture
def fake_perf(scratch):
    """Makes a perf that notes each run and then does something. Gives its environment and the notes."""
    def make(commands):
        directory = scratch()
        directory.chmod(0o777)
        (directory / "perf").write_text(
            f"#!/bin/sh\nPATH=/usr/bin\n"
            f"echo $$ $(id -u) $(grep CapEff /proc/self/status) $(ls /proc/self/fd) $2 >>{directory}/runs\n{commands}\n")
        (directory / "perf").chmod(0o755)
        (directory / "runs").touch()
        (directory / "runs").chmod(0o666)
        return {"PATH": str(directory)}, lambda: [line.split() for line in (directory / "runs").read_text().splitlines()]

    return make
