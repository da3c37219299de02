"""Where a count was taken, and what a row is of: the whole machine, a socket, a CPU, a cgroup, a job and so on."""
from __future__ import annotations

import os
import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple


class Kind(str, Enum):
    """The values are the words that --by takes."""

    MACHINE = "machine"
    SOCKET = "socket"
    CPU = "cpu"
    CGROUP = "cgroup"
    JOB = "job"
    STEP = "step"
    POD = "pod"
    CONTAINER = "container"
    USER = "user"
    HOST = "host"
    TIME = "time"
    RUN = "run"


class Place(NamedTuple):
    kind: Kind
    name: str  # machine, socket1, cpu3, a cgroup's path, a job's id and so on


MACHINE = Place(Kind.MACHINE, "machine")
UNKNOWN_SOCKET = Place(Kind.SOCKET, "unknown")


def escaped(text: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in text.encode(errors="surrogateescape"))


def readable_path(path: str) -> str:
    r"""The agent writes each byte that is not ASCII as \xNN. This decodes those that are printable UTF-8."""
    def decode(match: re.Match[str]) -> str:
        text = bytes.fromhex(match[0].replace("\\x", "")).decode(errors="surrogateescape")
        return "".join(char if char.isprintable() else escaped(char) for char in text)

    return re.sub(r"(\\x[89a-f][0-9a-f])+", decode, path) if "\\" in path else path


def typed_path(text: str) -> str:
    """From a cgroup's path, or the end of one, as a user gives it to the spelling of a place's name."""
    path = re.sub(r"^(0::|/sys/fs/cgroup(/unified)?(?=/|$))", "", text.strip()).replace("\\x2d", "-")
    return readable_path("".join(chr(byte) if 0x20 < byte < 0x7F else f"\\x{byte:02x}" for byte in os.fsencode(path)))


@lru_cache(maxsize=1 << 16)
def place_of(instance: str) -> Place:
    """From an instance's name, which is "" for a metric that has no instances."""
    if instance.startswith("/"):
        return Place(Kind.CGROUP, readable_path(instance))
    return Place(Kind.CPU if instance.startswith("cpu") else Kind.SOCKET, instance) if instance else MACHINE
