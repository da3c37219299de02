"""A cgroup for one command, made below the one that this process is in, so that the same limits hold in it."""
from __future__ import annotations

import contextlib
import os
import re
import time
from pathlib import Path

from papireport import Failure

PREFIX = "pcp-papi-"
REMOVAL_SECONDS = 5


def mount_point() -> Path:
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        if line.split()[2] == b"cgroup2":
            return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), line.split()[1])))
    raise Failure("a command needs cgroup v2, which is not mounted; boot with systemd.unified_cgroup_hierarchy=1")


def own_path() -> str:
    lines = os.fsdecode(Path("/proc/self/cgroup").read_bytes()).splitlines()
    return next((line.removeprefix("0::") for line in lines if line.startswith("0::")), "/")


def is_delegated() -> bool:
    """Whether this process may make a cgroup, and move a child into it."""
    directory = mount_point() / own_path().lstrip("/")
    return os.access(directory, os.W_OK) and os.access(directory / "cgroup.procs", os.W_OK)


class OwnCgroup:
    def __init__(self) -> None:
        self.path = f"{own_path().rstrip('/')}/{PREFIX}{os.getpid()}"
        self.directory = mount_point() / self.path.lstrip("/")
        self.had_leftovers = False

    def make(self) -> None:
        """Also removes the empty ones of reports that were killed."""
        for other in self.directory.parent.glob(f"{PREFIX}*"):
            if other == self.directory or not Path("/proc", other.name.removeprefix(PREFIX)).exists():
                with contextlib.suppress(OSError):
                    other.rmdir()
        try:
            self.directory.mkdir()
            self.directory.chmod(0o755)  # whatever the umask is, the agent must be able to look into it
        except OSError as error:
            raise Failure(f"cannot make the cgroup {self.directory}: {error.strerror}") from None

    def enter(self) -> None:
        (self.directory / "cgroup.procs").write_text("0")

    def remove(self) -> None:
        """Processes that the command has left running go on in this process's cgroup."""
        deadline = time.monotonic() + REMOVAL_SECONDS
        while self.directory.exists() and time.monotonic() < deadline:
            for directory, _, _ in os.walk(self.directory, topdown=False):
                with contextlib.suppress(OSError):
                    for pid in Path(directory, "cgroup.procs").read_text().split():
                        self.had_leftovers = True
                        (self.directory.parent / "cgroup.procs").write_text(pid)
                    os.rmdir(directory)
            if self.directory.exists():
                time.sleep(0.01)
