"""Decodes the event records of papi.cgroup.runs.

A record is a list of parameters, each with a header. Going through them one by one would take most of a report's
time, but nearly every record has the same shape as an earlier one. So a shape is walked once and compiled into a
struct, and a later record is unpacked with that and checked against it. The part that says who a run is has one
shape for each run, and the part with the numbers has one for each set of events.
"""
from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from papireport.places import readable_path

# The parameters, in the order of their PMIDs' items.
PARAMETERS = ("boot", "id", "path", "kind", "job", "step", "user", "uid", "name", "account", "container", "pod_uid",
              "start", "end", "cpus_allowed", "time", "missed", "event", "count", "counted", "pod", "namespace", "container_name")
SCALARS = ("start", "end", "cpus_allowed", "time", "missed")
ARRAY = struct.Struct("=Ii")  # its type and length, and the number of records
RECORD = struct.Struct("=12xi")  # a time and flags, and the number of parameters
PARAMETER = struct.Struct("=II")  # the PMID, and the value's type and length
ID_AT = slice(0, 60)  # the first two parameters: the boot id and the cgroup's id
SHAPES_KEPT = 8
SHORT_ID = 12  # digits of a container's id


class Identity(NamedTuple):
    boot: str
    id: int
    path: str
    kind: str
    job: str = ""
    step: str = ""
    user: str = ""
    name: str = ""
    account: str = ""
    container: str = ""
    pod_uid: str = ""
    pod: str = ""
    namespace: str = ""
    container_name: str = ""

    @property
    def pod_name(self) -> str:
        return self.pod and f"{self.namespace}/{self.pod}"

    @property
    def short_name(self) -> str:
        """As papi.cgroup.name has it for a container or pod. Any other has its path."""
        if self.kind in ("container", "sandbox"):
            own = "POD" if self.kind == "sandbox" else self.container_name or self.container[:SHORT_ID]
            return f"{self.pod_name}/{own}" if self.pod else own
        return self.pod_name or self.pod_uid if self.kind == "pod" else self.path


class RunRecord(NamedTuple):
    """Times are in nanoseconds. None stands for what the record lacks."""

    who: Identity
    start: int
    end: int | None
    cpus_allowed: float | None
    time: int
    missed: int | None
    events: tuple[str, ...]
    counts: tuple[int, ...]  # these two in the order of `events`
    counted: tuple[int, ...]


def parameters(data: bytes, at: int, count: int) -> Iterator[tuple[str, int, int]]:
    """Each one's name, the size of its value and the offset of that. A name that is not known is ""."""
    for _ in range(count):
        pmid, header = PARAMETER.unpack_from(data, at)
        size, item = (header & 0xFFFFFF) - 4, pmid & 0x3FF
        yield PARAMETERS[item] if item < len(PARAMETERS) else "", size, at + PARAMETER.size
        at += PARAMETER.size + size + -size % 4


def text_of(value: bytes) -> str:
    return value.rstrip(b"\0").decode(errors="backslashreplace")


@lru_cache(maxsize=1024)
def readable_text(value: bytes) -> str:
    text = text_of(value)
    return readable_path(text).replace("\\x20", " ").replace("\\x5c", "\\") if "\\" in text else text


class IdentityShape:
    """The parameters before `start`."""

    def __init__(self, data: bytes, at: int, count: int) -> None:
        values: dict[str, Any] = {}
        parts = []
        for name, size, offset in parameters(data, at, count):
            if name == "start":
                break
            values[name] = data[offset:offset + size]
            parts.append(f"{PARAMETER.size + size}s{-size % 4}x")
        self.count, self.struct = len(parts), struct.Struct("=" + "".join(parts))
        self.expected, self.bytes = self.struct.unpack_from(data, at), data[at:at + self.struct.size]
        self.who = Identity(text_of(values["boot"]), struct.unpack("=Q", values["id"])[0], readable_path(text_of(values["path"])),
                            *[readable_text(values[name]) if name in values else "" for name in Identity._fields[3:]])

    def fits(self, data: bytes, at: int) -> bool:
        """The padding may differ."""
        return data.startswith(self.bytes, at) or at + self.struct.size <= len(data) and self.struct.unpack_from(data, at) == self.expected


class NumbersShape:
    """The parameters from `start` on. Its struct gives the numbers, and `headers` all that lies between them."""

    def __init__(self, data: bytes, at: int, count: int) -> None:
        numbers, headers, names, events = "=", "=", [], []
        for name, size, offset in parameters(data, at, count):
            if name in (*SCALARS, "count", "counted"):
                numbers += "8xd" if name == "cpus_allowed" else "8xQ"
                headers += "Q8x"
                names.append(name)
                continue
            numbers += f"{PARAMETER.size + size + -size % 4}x"
            headers += f"{PARAMETER.size + size}s{-size % 4}x"
            if name == "event":
                events.append(text_of(data[offset:offset + size]))
        self.numbers, self.headers, self.events = struct.Struct(numbers), struct.Struct(headers), tuple(events)
        self.expected = self.headers.unpack_from(data, at)
        self.scalars = [names.index(name) if name in names else -1 for name in SCALARS]
        self.first_count = len(names) - 2 * len(events)

    def fits(self, data: bytes, at: int) -> bool:
        return at + self.headers.size <= len(data) and self.headers.unpack_from(data, at) == self.expected

    def record(self, who: Identity, data: bytes, at: int) -> RunRecord:
        values, first = self.numbers.unpack_from(data, at) + (None,), self.first_count
        start, end, cpus_allowed, time, missed = self.scalars
        return RunRecord._make((who, values[start], values[end], values[cpus_allowed], values[time], values[missed],
                                self.events, values[first:-1:2], values[first + 1:-1:2]))


class Decoder:
    def __init__(self) -> None:
        self.identities: dict[bytes, IdentityShape] = {}  # of the runs that have not ended
        self.shapes: dict[int, list[NumbersShape]] = {}  # by their number of parameters

    def numbers_shape(self, data: bytes, at: int, count: int) -> NumbersShape:
        known = self.shapes.setdefault(count, [])
        for shape in known:
            if shape.fits(data, at):
                return shape
        known[:] = [NumbersShape(data, at, count), *known[:SHAPES_KEPT]]
        return known[0]

    def decode(self, data: bytes) -> list[RunRecord]:
        """`data` is a pmEventArray. One that is damaged raises ValueError."""
        records, at = [], ARRAY.size
        try:
            for _ in range(ARRAY.unpack_from(data)[1]):
                (count,) = RECORD.unpack_from(data, at)
                at += RECORD.size
                key = data[at + ID_AT.start:at + ID_AT.stop]
                identity = self.identities.get(key)
                if not identity or not identity.fits(data, at):
                    identity = self.identities[key] = IdentityShape(data, at, count)
                at += identity.struct.size
                shape = self.numbers_shape(data, at, count - identity.count)
                records.append(shape.record(identity.who, data, at))
                at += shape.numbers.size
                if records[-1].end:
                    del self.identities[key]
        except (struct.error, KeyError) as error:
            raise ValueError("a record of papi.cgroup.runs is damaged") from error
        return records
