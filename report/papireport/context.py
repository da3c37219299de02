"""One PCP context, of a host or of a single archive, and the records that are fetched from it."""
from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Callable, Iterator
from typing import Any

# The report divides for itself, and the stand-ins among the derived metrics would pass for counters.
os.environ["PCP_DERIVED_CONFIG"] = ""

import cpmapi  # type: ignore
from pcp import pmapi  # type: ignore

from papireport.places import Kind, Place
from papireport.runs.records import Decoder, RunRecord
from papireport.samples import ROOTS, STATE, Record

VALUE_SET = struct.Struct("Iii0P")  # the PMID, the number of values and their form
VALUE = struct.Struct("iP")  # an instance, and a 32-bit value or the address of a block with a longer one
BLOCK_HEADER = 4
PcpError = pmapi.pmErr
Stamp = type(pmapi.pmContext.pmParseInterval("1")[0])  # a timeval, or in PCP 7 a timespec
TICKS = 10**9 if hasattr(Stamp, "tv_nsec") else 10**6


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


class Context:
    """Its methods raise PcpError."""

    def __init__(self, name: str, is_archive: bool) -> None:
        self.pcp = pmapi.pmContext(cpmapi.PM_CONTEXT_ARCHIVE if is_archive else cpmapi.PM_CONTEXT_HOST, os.fsencode(name))
        self.host: str = self.pcp.pmGetContextHostName()
        self.pmids: Any = None
        self.wanted: dict[int, tuple[str, Any]] = {}  # by PMID, the name and the descriptor
        self.names: dict[tuple[int, int], str] = {}  # by instance domain and instance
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
        self.wanted = {pmid: (name, self.pcp.pmLookupDesc(pmid).contents) for name, pmid in zip(metrics, self.pmids)}
        return True

    @property
    def has_state(self) -> bool:
        return any(name == STATE for name, _ in self.wanted.values())

    def instance_name(self, indom: int, instance: int) -> str:
        """Asks libpcp itself, because the Python method drops whatever is not ASCII."""
        name = ctypes.c_char_p()
        if pmapi.LIBPCP.pmNameInDom(indom, instance, ctypes.byref(name)) < 0:
            return ""
        text = (name.value or b"").decode(errors="backslashreplace")
        pmapi.LIBC.free(name)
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

    def runs_at(self, address: int) -> list[RunRecord]:
        block = VALUE.unpack(ctypes.string_at(address, VALUE.size))[1]
        try:
            return self.decoder.decode(ctypes.string_at(block, ctypes.c_uint.from_address(block).value & 0xFFFFFF))
        except ValueError:
            raise PcpError(cpmapi.PM_ERR_LOGREC) from None

    def decode(self, address: int, metric: str, desc: Any, record: Record) -> None:
        """Unpacks a pmValueSet at once: a day of a large machine has millions of values."""
        _, count, form = VALUE_SET.unpack(ctypes.string_at(address, VALUE_SET.size))
        if desc.type == cpmapi.PM_TYPE_EVENT and count >= 0:
            record.runs = self.runs_at(address + VALUE_SET.size) if count else []
        if count <= 0 or desc.type == cpmapi.PM_TYPE_EVENT:
            return
        pairs = VALUE.iter_unpack(ctypes.string_at(address + VALUE_SET.size, count * VALUE.size))
        if desc.type == cpmapi.PM_TYPE_STRING:
            record.strings[metric] = ctypes.string_at(next(pairs)[1] + BLOCK_HEADER).decode(errors="backslashreplace")
            return
        indom, found = desc.indom, record.numbers.setdefault(metric, {})
        for instance, word in pairs:
            name = "" if instance == -1 else self.names.get((indom, instance)) or self.instance_name(indom, instance)
            if name or instance == -1:
                found[name] = (struct.unpack_from("I", struct.pack("P", word))[0] if form == cpmapi.PM_VAL_INSITU
                               else ctypes.c_uint64.from_address(word + BLOCK_HEADER).value)

    def wanted_sets(self, addresses: Any) -> list[tuple[int, tuple[str, Any]]]:
        """pmlogger writes the same few lists of hundreds of metrics again and again, so each is searched once."""
        def pmid_at(position: int) -> int:
            return int(ctypes.c_uint.from_address(addresses[position]).value)

        shape = len(addresses), pmid_at(0), pmid_at(-1)
        if shape not in self.positions:
            self.positions[shape] = [position for position in range(len(addresses)) if pmid_at(position) in self.wanted]
        return [(addresses[position], wanted) for position in self.positions[shape]
                if (wanted := self.wanted.get(pmid_at(position)))]

    def record_of(self, result: Any) -> Record:
        """Takes the wanted metrics from a pmResult, and frees it."""
        contents = result.contents
        record = Record(seconds_of(contents.timestamp), is_break=not contents.numpmid)
        if contents.numpmid and self.wanted:
            addresses = (ctypes.c_void_p * contents.numpmid).from_address(ctypes.addressof(contents.vset))
            for address, (metric, desc) in self.wanted_sets(addresses):
                self.decode(address, metric, desc, record)
        self.pcp.pmFreeResult(result)
        if record.is_break:
            self.names.clear()
        return record

    def fetch(self) -> Record:
        return self.record_of(self.pcp.pmFetch(self.pmids))

    def reconnect(self) -> None:
        self.names.clear()
        pmapi.LIBPCP.pmReconnectContext(self.pcp.ctx)

    def replay(self, start: float, backward: bool = False) -> Iterator[Record]:
        """An archive's records as they were written. pmFetch would skip the marks that pmlogger leaves at a break."""
        self.pcp.pmSetMode(cpmapi.PM_MODE_BACK if backward else cpmapi.PM_MODE_FORW, stamp_of(start), 0)
        try:
            while True:
                yield self.record_of(self.pcp.pmFetchArchive())
        except PcpError as error:
            if error.args[0] != cpmapi.PM_ERR_EOL:
                raise

    def archive_end(self) -> float:
        return seconds_of(self.pcp.pmGetArchiveEnd())
