"""The command line. pcp(1) passes on the options that stand before "papi" in the environment."""
from __future__ import annotations

import getopt
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from papireport import Failure
from papireport.places import Kind

FORMATS = ("text", "json", "csv")
TOP_CGROUPS = 20  # in text, unless --top says otherwise


@dataclass(frozen=True)
class Option:
    letter: str
    name: str
    argument: str  # empty if it takes none
    meaning: str
    variable: str = ""  # where pcp(1) puts it
    repeats: bool = False


TABLE = (
    Option("b", "by", "KIND", "a line for each socket, cpu or cgroup"),
    Option("c", "cgroup", "PATH", "a cgroup, beside the machine while it ran; may be repeated", repeats=True),
    Option("j", "job", "ID", "the same for a Slurm job", repeats=True),
    Option("k", "top", "N", "with --by, only the N lines with the most CPU time"),
    Option("o", "output", "FORMAT", "text (default), json or csv"),
    Option("a", "archive", "FILE", "read an archive, or a directory or list of them", "PCP_ARCHIVE", repeats=True),
    Option("h", "host", "HOST", "watch another host", "PCP_HOST"),
    Option("S", "start", "TIME", "where to begin in an archive", "PCP_START_TIME"),
    Option("T", "finish", "TIME", "when to end, or after how long", "PCP_FINISH_TIME"),
    Option("t", "interval", "DELTA", "how often to sample a live host (default 1 s)", "PCP_INTERVAL"),
    Option("s", "samples", "N", "for how many intervals to watch a live host", "PCP_SAMPLES"),
    Option("Z", "timezone", "ZONE", "read and print times in this time zone", "PCP_TIMEZONE"),
    Option("z", "hostzone", "", "the same with the time zone of the measured host", "PCP_HOSTZONE"),
    Option("V", "version", "", "print PCP's version"),
    Option("?", "help", "", "print this"),
)
# The first of each pair cannot apply beside the second.
CONFLICTS = (("by", "cgroup"), ("by", "job"), ("host", "archive"), ("interval", "archive"), ("samples", "archive"),
             ("hostzone", "timezone"))


@dataclass
class Options:
    """Times are still text, because their meaning depends on the archive and the time zone."""

    by: Kind = Kind.MACHINE
    cgroups: list[str] = field(default_factory=list)  # from --cgroup and --job
    top: int = 0
    output: str = FORMATS[0]
    archives: list[str] = field(default_factory=list)
    host: str | None = None
    start: str | None = None
    finish: str | None = None
    origin: str | None = None  # pcp -O
    align: str | None = None  # pcp -A
    interval: str | None = None
    samples: int = 0
    timezone: str | None = None
    hostzone: bool = False
    version: bool = False
    help: bool = False


def usage() -> str:
    forms = [f"-{each.letter}, --{each.name} {each.argument}" for each in TABLE]
    return "Usage: pcp papi [options]\n\n" + "".join(f"  {form:<24}{each.meaning}\n" for form, each in zip(forms, TABLE))


def given_options(arguments: list[str], environment: Mapping[str, str]) -> list[tuple[Option, str]]:
    """With getopt, because argparse would take the -1day of -S -1day for an option."""
    try:
        pairs, operands = getopt.gnu_getopt(arguments, "".join(each.letter + ":" * bool(each.argument) for each in TABLE),
                                            [each.name + "=" * bool(each.argument) for each in TABLE])
    except getopt.GetoptError as error:
        raise Failure(f"{error}; pcp papi --help lists the options") from None
    if operands:
        raise Failure(f"\"{operands[0]}\" is not an option; an archive follows -a, and a job --job")
    by_flag = {flag: each for each in TABLE for flag in (f"-{each.letter}", f"--{each.name}")}
    typed = [(by_flag[flag], value) for flag, value in pairs]
    return [(each, environment[each.variable]) for each in TABLE
            if environment.get(each.variable) and each not in dict(typed)] + typed


def check(given: list[tuple[Option, str]]) -> None:
    """An option that cannot apply is refused, never ignored."""
    values: dict[str, str] = {}
    for option, value in given:
        if option.argument and not value.strip():
            raise Failure(f"--{option.name} needs a value, and was given an empty one")
        if values.setdefault(option.name, value) != value and not option.repeats:
            raise Failure(f"--{option.name} was given twice, as \"{values[option.name]}\" and as \"{value}\"")
    for one, other in CONFLICTS:
        if one in values and other in values:
            raise Failure(f"--{one} cannot be used with --{other}")
    for one, other in (("top", "by"), ("start", "archive")):
        if one in values and other not in values:
            raise Failure(f"--{one} applies only with --{other}")


def choice(name: str, text: str, choices: Collection[str]) -> str:
    """Letter case and a plural make no difference."""
    for word in choices:
        if text.strip().lower() in (word, f"{word}s"):
            return word
    raise Failure(f"--{name} takes one of {', '.join(choices)}, not \"{text}\"")


def number(name: str, text: str) -> int:
    if not text.strip().isdecimal():
        raise Failure(f"--{name} takes a number, not \"{text}\"")
    return int(text)


def parse(arguments: list[str], environment: Mapping[str, str]) -> Options:
    given = given_options(arguments, environment)
    values = {option.name: value for option, value in given}
    if "help" in values or "version" in values:
        return Options(help="help" in values, version="version" in values)
    check(given)
    by = Kind(choice("by", values.get("by", "machine"), [kind.value for kind in Kind]))
    output = choice("output", values.get("output", FORMATS[0]), FORMATS)
    usual_top = TOP_CGROUPS if (by, output) == (Kind.CGROUP, "text") else 0
    return Options(
        by=by, cgroups=[value for option, value in given if option.name in ("cgroup", "job")],
        top=number("top", values["top"]) if "top" in values else usual_top, output=output,
        archives=[value for option, value in given if option.name == "archive"], host=values.get("host"),
        start=values.get("start"), finish=values.get("finish"),
        origin=environment.get("PCP_ORIGIN_TIME"), align=environment.get("PCP_ALIGN_TIME"),
        interval=values.get("interval"), samples=number("samples", values.get("samples", "0")),
        timezone=values.get("timezone"), hostzone="hostzone" in values)
