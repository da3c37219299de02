"""One PCP context, of a host or of a single archive, and the records that are fetched from it."""
from __future__ import annotations

import ctypes
import os
import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

# The report divides for itself, and the stand-ins among the derived metrics would pass for counters.
os.environ["PCP_DERIVED_CONFIG"] = ""

import cpmapi  # type: ignore
from pcp import pmapi  # type: ignore

from papireport.places import Kind, Place
from papireport.runs.records import LENGTH_MASK, Decoder, RunRecord, Skipped
from papireport.samples import ROOTS, STATE, Record

VALUE_SET = struct.Struct("Iii0P")  # the PMID, the number of values and their form
VALUE = struct.Struct("iP")  # an instance, and a 32-bit value or the address of a block with a longer one
FIRST_VALUE = struct.Struct("Iii0PiP").unpack_from  # both of those
U32 = struct.Struct("I")
BLOCK_HEADER, U64_BLOCK = 4, 12
IN_BLOCK = struct.Struct(f"={BLOCK_HEADER}xQ").unpack_from
# The address space as a buffer, so that libpcp's results are unpacked where they lie. ctypes is five times slower.
MEMORY = memoryview((ctypes.c_char * (sys.maxsize - 1)).from_address(0))
NAMELESS = "?"  # for an instance that is not in its domain
FREE = ctypes.CDLL(None).free  # the one that goes with libpcp's malloc, even where another is preloaded
PcpError = pmapi.pmErr
Stamp = type(pmapi.pmContext.pmParseInterval("1")[0])  # a timeval, or in PCP 7 a timespec
TICKS = 10**9 if hasattr(Stamp, "tv_nsec") else 10**6


class Wanted(NamedTuple):
    metric: str
    type: int
    indom: int


def pcp_version() -> str:
    return str(pmapi.pmContext.pmGetConfig("PCP_VERSION"))


def site_file(name: str) -> str:
    return f"{pmapi.pmContext.pmGetConfig('PCP_SYSCONF_DIR')}/hwpapi/{name}"


def seconds_of(stamp: Any) -> float:
    return float(stamp.tv_sec + (stamp.tv_nsec / 1e9 if hasattr(stamp, "tv_nsec") else stamp.tv_usec / 1e6))


def stamp_of(seconds: float) -> Any:
    """A float holds the time to a microsecond, and no better."""
    whole, micro = divmod(round(seconds * 10**6), 10**6)
    return Stamp(whole, micro * TICKS // 10**6)


def cause_of(error: Any) -> str:
    return str(pmapi.pmContext.pmErrStr(error.args[0]))


def in_blocks(blocks: tuple[int, ...]) -> Sequence[int]:
    """The 64-bit numbers at those addresses. They mostly lie one after another."""
    if blocks == tuple(range(blocks[0], blocks[0] + U64_BLOCK * len(blocks), U64_BLOCK)):
        return struct.unpack_from("=" + f"{BLOCK_HEADER}xQ" * len(blocks), MEMORY, blocks[0])
    return [IN_BLOCK(MEMORY, block)[0] for block in blocks]


class Context:
    """Its methods raise PcpError."""

    def __init__(self, name: str, is_archive: bool) -> None:
        self.pcp = pmapi.pmContext(cpmapi.PM_CONTEXT_ARCHIVE if is_archive else cpmapi.PM_CONTEXT_HOST, os.fsencode(name))
        self.host: str = self.pcp.pmGetContextHostName()
        self.pmids: Any = None
        self.wanted: dict[int, Wanted] = {}  # by PMID
        self.single_u64s: dict[int, str] = {}  # of those, the names of most: 64-bit numbers without instances
        self.names: dict[tuple[int, int], str] = {}  # by instance domain and instance
        self.last_names: dict[int, tuple[tuple[int, ...], list[str]]] = {}  # by instance domain
        self.sockets: dict[Place, Place] = {}  # of each CPU seen so far
        self.positions: dict[tuple[int, int, int], list[int]] = {}  # of the wanted metrics in each shape of result
        self.decoder = Decoder()

    def metrics_below(self, name: str) -> list[str]:
        found: list[str] = []
        try:
            self.pcp.pmTraversePMNS(name, found.append)
        except PcpError as error:
            if error.args[0] != cpmapi.PM_ERR_NAME:
                raise
        return found

    def find_metrics(self, is_wanted: Callable[[str], bool]) -> bool:
        """Chooses what the records will hold. False if the context has none of the agent's metrics."""
        metrics = [metric for root in ROOTS for metric in self.metrics_below(root) if is_wanted(metric)]
        if not any(metric.startswith("papi.") for metric in metrics):
            return False
        self.pmids = self.pcp.pmLookupName(metrics)
        descs = [self.pcp.pmLookupDesc(pmid).contents for pmid in self.pmids]
        self.wanted = {desc.pmid: Wanted(name, desc.type, desc.indom) for name, desc in zip(metrics, descs)}
        self.single_u64s = {desc.pmid: name for name, desc in zip(metrics, descs)
                            if desc.type == cpmapi.PM_TYPE_U64 and desc.indom == cpmapi.PM_INDOM_NULL}
        return True

    @property
    def has_state(self) -> bool:
        return any(wanted.metric == STATE for wanted in self.wanted.values())

    def instance_name(self, indom: int, instance: int) -> str:
        """Asks libpcp itself, because the Python method drops whatever is not ASCII."""
        name = ctypes.c_char_p()
        if pmapi.LIBPCP.pmNameInDom(indom, instance, ctypes.byref(name)) < 0:
            return NAMELESS
        text = (name.value or b"").decode(errors="backslashreplace")
        FREE(name)
        self.names[indom, instance] = text
        if text == f"cpu{instance}" and Place(Kind.CPU, text) not in self.sockets:
            self.learn_sockets(indom)
        return text

    def learn_sockets(self, indom: int) -> None:
        try:
            labels = self.pcp.pmGetInstancesLabels(indom)
        except PcpError:
            return
        self.sockets |= {Place(Kind.CPU, f"cpu{cpu}"): Place(Kind.SOCKET, f"socket{each['socket']}")
                         for cpu, each in labels.items() if "socket" in each}

    def runs_in(self, data: bytes, skipped: Iterable[Skipped] = ()) -> list[RunRecord]:
        try:
            return self.decoder.decode(data, iter(skipped))
        except ValueError:
            raise PcpError(cpmapi.PM_ERR_LOGREC) from None

    def runs_at(self, address: int) -> list[RunRecord]:
        block = VALUE.unpack_from(MEMORY, address)[1]
        return self.runs_in(ctypes.string_at(block, U32.unpack_from(MEMORY, block)[0] & LENGTH_MASK))

    def decode(self, address: int, count: int, form: int, wanted: Wanted, record: Record) -> None:
        """Unpacks a pmValueSet's values at once: a day of a large machine has millions."""
        metric, kind, indom = wanted
        if kind == cpmapi.PM_TYPE_EVENT:
            if count >= 0 and record.runs is None:
                record.runs = self.runs_at(address) if count else []
        elif count > 0 and kind == cpmapi.PM_TYPE_STRING:
            fields = struct.unpack_from("iP" * count, MEMORY, address)
            texts = [ctypes.string_at(block + BLOCK_HEADER).decode(errors="backslashreplace") for block in fields[1::2]]
            if fields[0] == -1:
                record.strings[metric] = texts[0]
            else:
                record.texts[metric] = dict(zip(self.names_of(indom, fields[::2]), texts))
        elif count > 0:
            fields = struct.unpack_from(("i0PI0P" if form == cpmapi.PM_VAL_INSITU else "iP") * count, MEMORY, address)
            numbers = fields[1::2] if form == cpmapi.PM_VAL_INSITU else in_blocks(fields[1::2])
            found = record.numbers[metric] = dict(zip(self.names_of(indom, fields[::2]), numbers))
            found.pop(NAMELESS, None)

    def names_of(self, indom: int, instances: tuple[int, ...]) -> list[str]:
        """Most metrics have the same instances from one sample to the next."""
        last = self.last_names.get(indom)
        if not last or last[0] != instances:
            names = ["" if each == -1 else self.names.get((indom, each)) or self.instance_name(indom, each) for each in instances]
            last = self.last_names[indom] = (instances if NAMELESS not in names else ()), names
        return last[1]

    def record_of(self, result: Any, runs: list[RunRecord] | None = None) -> Record:
        """Takes the wanted metrics from a pmResult, and frees it. `runs` replace its own.

        pmlogger writes the same few lists of hundreds of metrics again and again, so each is searched once.
        """
        contents = result.contents
        record, count = Record(seconds_of(contents.timestamp), is_break=not contents.numpmid, runs=runs), contents.numpmid
        if count and self.wanted:
            sets = (ctypes.c_void_p * count).from_address(ctypes.addressof(contents.vset))
            shape = count, U32.unpack_from(MEMORY, sets[0])[0], U32.unpack_from(MEMORY, sets[-1])[0]
            if shape not in self.positions:
                self.positions[shape] = [i for i in range(count) if U32.unpack_from(MEMORY, sets[i])[0] in self.wanted]
            for position in self.positions[shape]:
                pmid, values, form = VALUE_SET.unpack_from(MEMORY, address := sets[position])
                if values == 1 and form != cpmapi.PM_VAL_INSITU and (metric := self.single_u64s.get(pmid)):
                    record.numbers[metric] = {"": IN_BLOCK(MEMORY, FIRST_VALUE(MEMORY, address)[4])[0]}
                elif wanted := self.wanted.get(pmid):
                    self.decode(address + VALUE_SET.size, values, form, wanted, record)
        self.pcp.pmFreeResult(result)
        if record.is_break:
            self.forget_names()
        return record

    def forget_names(self) -> None:
        self.names.clear()
        self.last_names.clear()

    def fetch(self) -> Record:
        return self.record_of(self.pcp.pmFetch(self.pmids))

    def store(self, metric: str, text: str) -> None:
        """The Python module can store only a result that it has fetched, so the value in that is exchanged."""
        data = os.fsencode(text) + b"\0"
        block = ctypes.create_string_buffer(U32.pack(cpmapi.PM_TYPE_STRING << 24 | BLOCK_HEADER + len(data)) + data + bytes(8))
        result = self.pcp.pmFetch(self.pcp.pmLookupName([metric]))
        address = ctypes.c_void_p.from_address(ctypes.addressof(result.contents.vset)).value or 0
        if (count := VALUE_SET.unpack_from(MEMORY, address)[1]) != 1:
            raise PcpError(count or cpmapi.PM_ERR_VALUE)
        pointer = ctypes.c_void_p.from_address(address + VALUE_SET.size + VALUE.size - ctypes.sizeof(ctypes.c_void_p))
        fetched, pointer.value = pointer.value, ctypes.addressof(block)
        try:
            self.pcp.pmStore(result)
        finally:
            pointer.value = fetched
            self.pcp.pmFreeResult(result)

    def reconnect(self) -> None:
        self.forget_names()
        pmapi.LIBPCP.pmReconnectContext(self.pcp.ctx)

    def seek(self, start: float, backward: bool = False) -> None:
        self.pcp.pmSetMode(cpmapi.PM_MODE_BACK if backward else cpmapi.PM_MODE_FORW, stamp_of(start), 0)

    def replay(self, start: float, backward: bool = False) -> Iterator[Record]:
        """An archive's records as they were written. pmFetch would skip the marks that pmlogger leaves at a break."""
        self.seek(start, backward)
        try:
            while True:
                yield self.record_of(self.pcp.pmFetchArchive())
        except PcpError as error:
            if error.args[0] != cpmapi.PM_ERR_EOL:
                raise

    def archive_end(self) -> float:
        return seconds_of(self.pcp.pmGetArchiveEnd())
