"""The only module that knows PCP's API: the command line's context, and the records fetched from it."""
from __future__ import annotations

import ctypes
import os
import struct
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

# The report divides for itself, and the stand-ins among the derived metrics would pass for counters.
os.environ["PCP_DERIVED_CONFIG"] = ""

import cpmapi  # type: ignore
from pcp import pmapi  # type: ignore

from papireport import Failure

LIVE_SECONDS = 5
VALUE_SET = struct.Struct("Iii0P")  # the PMID, the number of values and their form
VALUE = struct.Struct("iP")  # an instance, and a 32-bit value or the address of a block with a longer one
BLOCK_HEADER = 4
PCP_OPTIONS = ("Archive", "Host", "Start", "Finish", "Interval", "Samples", "TimeZone", "HostZone", "Version", "Help")


@dataclass
class Record:
    """The metrics that had values, each by its instances' names. The one instance of the others is ""."""

    time: float
    numbers: dict[str, dict[str, int]] = field(default_factory=dict)
    strings: dict[str, str] = field(default_factory=dict)
    is_break: bool = False  # the recording or the connection was interrupted here


@dataclass(frozen=True)
class Option:
    """A command line option of this program, beside PCP's usual ones. Each takes an argument."""

    letter: str
    name: str
    argument: str
    meaning: str


def seconds_of(stamp: Any) -> float:
    """Of a timeval, or in PCP 7 a timespec."""
    return float(stamp.tv_sec + (stamp.tv_nsec / 1e9 if hasattr(stamp, "tv_nsec") else stamp.tv_usec / 1e6))


def declare(own: list[Option], take: Callable[[str, str], None]) -> Any:
    options = pmapi.pmOptions("a:h:S:T:t:s:Z:zV?" + "".join(f"{each.letter}:" for each in own))
    options.pmSetOptionFlags(cpmapi.PM_OPTFLAG_BOUNDARIES)
    options.pmSetLongOptionHeader("Report options")
    for each in own:
        options.pmSetLongOption(each.name, 1, each.letter, each.argument, each.meaning)
    options.pmSetLongOptionHeader("General options")
    for name in PCP_OPTIONS:
        getattr(options, f"pmSetLongOption{name}")()
    names = {each.letter: each.name for each in own}
    options.pmSetOptionCallback(lambda letter, text, _: take(names[letter], text))
    return options


class Source:
    """A live host or an archive, as the command line or pcp(1) names it."""

    def __init__(self, argv: list[str], own: list[Option]) -> None:
        self.given: dict[str, str] = {}  # the program's own options, by name
        self.options = declare(own, self.given.__setitem__)
        try:
            self.context = pmapi.pmContext.fromOptions(self.options, argv)
        except pmapi.pmUsageErr as usage:
            usage.message()
            raise SystemExit(0 if {"-?", "--help"} & set(argv) else 1) from None
        except pmapi.pmErr as error:
            place = self.options.pmGetOptionArchives() or self.options.pmGetOptionHosts() or ["the local pmcd"]
            raise Failure(f"cannot open {place[0]}: {error.message()}") from None
        self.operands: list[str] = self.options.pmGetOperands() or []
        self.is_live: bool = self.context.type != cpmapi.PM_CONTEXT_ARCHIVE
        self.host: str = self.context.pmGetContextHostName()
        self.wanted: dict[int, tuple[str, Any]] = {}  # by PMID, the name and the descriptor
        self.names: dict[tuple[int, int], str] = {}
        self.sockets: dict[str, str] = {}

    def metrics_below(self, name: str) -> list[str]:
        found: list[str] = []
        try:
            self.context.pmTraversePMNS(name, found.append)
        except pmapi.pmErr as error:
            if error.args[0] != cpmapi.PM_ERR_NAME:
                raise Failure(f"cannot list {name}: {error.message()}") from None
        return found

    def local_time(self, seconds: float) -> str:
        at = self.context.pmLocaltime(int(seconds))
        return f"{at.tm_year + 1900}-{at.tm_mon + 1:02}-{at.tm_mday:02} {at.tm_hour:02}:{at.tm_min:02}:{at.tm_sec:02}"

    def instance_name(self, indom: int, instance: int) -> str:
        """Asks libpcp itself, because the Python method drops whatever is not ASCII."""
        name = ctypes.c_char_p()
        if pmapi.LIBPCP.pmNameInDom(indom, instance, ctypes.byref(name)) < 0:
            return ""
        text = (name.value or b"").decode(errors="backslashreplace")
        pmapi.LIBC.free(name)
        self.names[indom, instance] = text
        if text == f"cpu{instance}" and text not in self.sockets:
            self.learn_sockets(indom)
        return text

    def learn_sockets(self, indom: int) -> None:
        try:
            labels = self.context.pmGetInstancesLabels(indom)
        except pmapi.pmErr:
            return
        self.sockets |= {f"cpu{cpu}": f"socket{each['socket']}" for cpu, each in labels.items() if "socket" in each}

    def decode(self, address: int, metric: str, desc: Any, record: Record) -> None:
        """Unpacks a pmValueSet at once: a day of a large machine has millions of values."""
        _, count, form = VALUE_SET.unpack(ctypes.string_at(address, VALUE_SET.size))
        if count <= 0:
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

    def record_of(self, result: Any) -> Record:
        """Takes the wanted metrics from a pmResult, and frees it."""
        contents = result.contents
        record = Record(seconds_of(contents.timestamp), is_break=not contents.numpmid)
        for address in (ctypes.c_void_p * contents.numpmid).from_address(ctypes.addressof(contents.vset)):
            if wanted := self.wanted.get(ctypes.c_uint.from_address(address).value):
                self.decode(address, *wanted, record)
        self.context.pmFreeResult(result)
        return record

    def records(self, metrics: list[str]) -> Iterator[Record]:
        """An archive's as they were written, never interpolated; or a live host's, until Ctrl-C at most."""
        try:
            pmids = self.context.pmLookupName(metrics)
            self.wanted = {pmid: (name, self.context.pmLookupDesc(pmid).contents) for name, pmid in zip(metrics, pmids)}
            for record in self.watch(pmids) if self.is_live else self.replay():
                if record.is_break:
                    self.names.clear()
                yield record
        except pmapi.pmErr as error:
            if error.args[0] != cpmapi.PM_ERR_EOL:
                raise Failure(f"cannot read the counts of {self.host}: {error.message()}") from None

    def replay(self) -> Iterator[Record]:
        """Not with pmFetch, which skips the marks that pmlogger leaves at a break."""
        self.context.pmSetMode(cpmapi.PM_MODE_FORW, self.options.pmGetOptionOrigin(), 0)
        finish = seconds_of(self.options.pmGetOptionFinish())
        while (record := self.record_of(self.context.pmFetchArchive())).time <= finish + 1e-6:
            yield record

    def watch(self, pmids: Any) -> Iterator[Record]:
        given = self.options.pmGetOptionInterval()
        interval = seconds_of(given) if given else 1
        seconds = (self.options.pmGetOptionSamples() or 0) * interval or max(LIVE_SECONDS, interval)
        if self.options.pmGetOptionFinishOptarg():
            seconds = seconds_of(self.options.pmGetOptionFinish()) - seconds_of(self.options.pmGetOptionOrigin())
        began = time.monotonic()
        yield self.record_of(self.context.pmFetch(pmids))
        for step in range(1, max(1, round(seconds / interval)) + 1):
            try:
                time.sleep(max(0, began + step * interval - time.monotonic()))
            except KeyboardInterrupt:
                yield self.fetch_again(pmids)
                return
            yield self.fetch_again(pmids)

    def fetch_again(self, pmids: Any) -> Record:
        """A pmcd that restarts meanwhile leaves a break."""
        try:
            return self.record_of(self.context.pmFetch(pmids))
        except pmapi.pmErr:
            pmapi.LIBPCP.pmReconnectContext(self.context.ctx)
            return Record(time.time(), is_break=True)
