"""Decodes the event records of papi.cgroup.runs.

A record is a list of parameters, each with a header. Going through them one by one would take most of a report's
time, but nearly every record has the same shape as an earlier one. So a shape is walked once and compiled into a
struct, and a later record is unpacked with that and checked against it. The part that says who a run is has one
shape for each run, and the part with the numbers has one for each set of events.
"""
from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from papireport.places import readable_path

# The parameters, in the order of their PMIDs' items.
PARAMETERS = ("boot", "id", "path", "kind", "job", "step", "user", "uid", "name", "account", "container", "pod_uid",
              "start", "end", "cpus_allowed", "time", "missed", "event", "count", "counted", "pod", "namespace", "container_name")
BOOT, ID, PATH, START = map(PARAMETERS.index, ("boot", "id", "path", "start"))
SCALARS = ("start", "end", "cpus_allowed", "time", "missed")
ARRAY = struct.Struct("=Ii")  # its type and length, and the number of records
RECORD = struct.Struct("=12xi")  # a time and flags, and the number of parameters
PARAMETER = struct.Struct("=II")  # the PMID, and the value's type and length
ITEM_MASK, LENGTH_MASK = 0x3FF, 0xFFFFFF
U64 = struct.Struct("=Q")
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


DETAILS = [PARAMETERS.index(name) for name in Identity._fields[3:]]


class Skipped(NamedTuple):
    """What a run's last record does not tell of the samples that were skipped before it, its own included."""

    busy_until: float  # the end of the last interval in which it was busy, or 0
    energy: float  # its share, in joules
    time_with_energy: float  # the CPU time in the intervals whose energy is known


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
    skipped: Skipped | None


def parameters(data: bytes, at: int, count: int) -> Iterator[tuple[str, int, int]]:
    """Each one's name, the size of its value and the offset of that. A name that is not known is ""."""
    for _ in range(count):
        pmid, header = PARAMETER.unpack_from(data, at)
        size, item = (header & LENGTH_MASK) - 4, pmid & ITEM_MASK
        if size < 0:
            raise ValueError("a parameter has no length")
        yield PARAMETERS[item] if item < len(PARAMETERS) else "", size, at + PARAMETER.size
        at += PARAMETER.size + size + -size % 4


def text_of(value: bytes) -> str:
    return value.rstrip(b"\0").decode(errors="backslashreplace")


@lru_cache(maxsize=1024)
def readable_text(value: bytes) -> str:
    text = text_of(value)
    return readable_path(text).replace("\\x20", " ").replace("\\x5c", "\\") if "\\" in text else text


class IdentityShape:
    """The parameters before `start`. Every run has its own, so they are walked here: parameters() is slower."""

    def __init__(self, data: bytes, at: int, count: int) -> None:
        values, self.parts, end = {}, [], at
        for _ in range(count):
            pmid, header = PARAMETER.unpack_from(data, end)
            item, size = pmid & ITEM_MASK, (header & LENGTH_MASK) + 4
            if item == START or not header:
                break
            values[item] = data[end + PARAMETER.size:end + size]
            self.parts.append(size)
            end += size + -size % 4
        self.bytes = data[at:end]
        self.who = Identity(readable_text(values[BOOT]), U64.unpack(values[ID])[0], readable_path(text_of(values[PATH])),
                            *[readable_text(values[item]) if item in values else "" for item in DETAILS])

    @cached_property
    def without_padding(self) -> Callable[[bytes, int], tuple[bytes, ...]]:
        return struct.Struct("=" + "".join(f"{size}s{-size % 4}x" for size in self.parts)).unpack_from

    def fits(self, data: bytes, at: int) -> bool:
        """The padding may differ."""
        return data.startswith(self.bytes, at) or at + len(self.bytes) <= len(data) and (
            self.without_padding(data, at) == self.without_padding(self.bytes, 0))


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
        if not {"start", "time"} <= {*names} or names[self.first_count:] != ["count", "counted"] * len(events):
            raise ValueError("a record lacks a parameter")

    def fits(self, data: bytes, at: int) -> bool:
        return at + self.headers.size <= len(data) and self.headers.unpack_from(data, at) == self.expected

    def record(self, who: Identity, data: bytes, at: int, skipped: Skipped | None) -> RunRecord:
        values, first = self.numbers.unpack_from(data, at) + (None,), self.first_count
        start, end, cpus_allowed, time, missed = self.scalars
        return RunRecord._make((who, values[start], values[end], values[cpus_allowed], values[time], values[missed],
                                self.events, values[first:-1:2], values[first + 1:-1:2], skipped))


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

    def decode(self, data: bytes, skipped: Iterator[Skipped]) -> list[RunRecord]:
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
                at += len(identity.bytes)
                shape = self.numbers_shape(data, at, count - len(identity.parts))
                records.append(shape.record(identity.who, data, at, next(skipped, None)))
                at += shape.numbers.size
                if records[-1].end:
                    del self.identities[key]
        except (struct.error, KeyError) as error:
            raise ValueError("a record of papi.cgroup.runs is damaged") from error
        return records
