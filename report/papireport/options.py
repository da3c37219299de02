"""The command line. pcp(1) passes on the options that stand before "papi" in the environment."""
from __future__ import annotations

import getopt
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from papireport import Failure
from papireport.figures import SHOWN
from papireport.metrics import grammar
from papireport.places import Kind

FORMATS = ("text", "json", "csv", "html")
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
    Option("b", "by", "KIND", "a row for each job, step, user, pod, container, cgroup, run, host, socket, cpu or time"),
    Option("c", "cgroup", "NAME", "a cgroup, container or pod, beside the machine while it ran; may be repeated", repeats=True),
    Option("j", "job", "ID", "the same for a job", repeats=True),
    Option("u", "user", "NAME", "only that user's jobs"),
    Option("r", "sort", "KEY", "with --by, order the rows by that figure, the largest first"),
    Option("k", "top", "N", "with --by, only the first N rows"),
    Option("o", "output", "FORMAT", "text (default), json, csv or html"),
    Option("w", "watch", "", "redraw the table in place, as top does"),
    Option("N", "neighbours", "", "victims of interference, and suspects"),
    Option("m", "metric", "METRIC", "add an enabled metric by its NAME, or a figure NAME=FORMULA; may be repeated", repeats=True),
    Option("R", "rules", "KIND", "print the enabled metrics as rules: prometheus or derived"),
    Option("P", "peak", "ROOFS", "with -o html, a node's roofs, as in flops=3T,bandwidth=400G"),
    Option("F", "thresholds", "FILE", "the thresholds of findings, in place of the site's"),
    Option("a", "archive", "FILE", "read an archive, or a directory or list of them, of one host or many", "PCP_ARCHIVE", repeats=True),
    Option("h", "host", "HOST", "watch another host", "PCP_HOST"),
    Option("S", "start", "TIME", "where to begin in an archive", "PCP_START_TIME"),
    Option("T", "finish", "TIME", "when to end, or after how long", "PCP_FINISH_TIME"),
    Option("t", "interval", "DELTA", "how often to sample a live host (default 1 s); with --by time, a row's length", "PCP_INTERVAL"),
    Option("s", "samples", "N", "for how many intervals to watch a live host", "PCP_SAMPLES"),
    Option("Z", "timezone", "ZONE", "read and print times in this time zone", "PCP_TIMEZONE"),
    Option("z", "hostzone", "", "the same with the time zone of the measured host", "PCP_HOSTZONE"),
    Option("V", "version", "", "print PCP's version"),
    Option("?", "help", "", "print this"),
)
# The first of each pair cannot apply beside the second.
CONFLICTS = (("host", "archive"), ("samples", "archive"), ("hostzone", "timezone"), ("watch", "archive"), ("watch", "output"),
             ("watch", "finish"), ("watch", "samples"), ("by", "neighbours"), ("watch", "neighbours"),
             ("sort", "neighbours"), ("top", "neighbours"), ("peak", "neighbours"), ("thresholds", "neighbours"),
             ("metric", "neighbours"))
# The only options that apply beside --rules, and beside a command.
WITH_RULES = ("rules", "archive", "host", "start", "finish", "timezone", "hostzone")
WITH_A_COMMAND = ("metric", "output", "peak", "thresholds", "interval", "timezone", "hostzone")
RULES = ("prometheus", "derived")
# Holds the arguments when the program has started itself again, because systemd-run would expand a $ in them.
IN_SCOPE = "PCP_PAPI_ARGUMENTS"
OF_HOSTS = (Kind.MACHINE, Kind.SOCKET, Kind.CPU, Kind.HOST, Kind.TIME)  # without a job or user, these need no runs
PREFIXES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15}


@dataclass
class Options:
    """Times are still text, because their meaning depends on the archive and the time zone."""

    by: Kind = Kind.MACHINE
    names: list[tuple[str, str]] = field(default_factory=list)  # "cgroup" or "job", and its argument
    user: str | None = None
    sort: str | None = None
    watch: bool = False
    neighbours: bool = False
    metrics: list[str] = field(default_factory=list)  # the name of each --metric
    formulas: list[tuple[str, str]] = field(default_factory=list)  # the name and the formula of those that have one
    rules: str | None = None
    command: list[str] = field(default_factory=list)
    peaks: dict[str, float] = field(default_factory=dict)
    thresholds: str | None = None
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

    @property
    def needs_runs(self) -> bool:
        return bool(self.names or self.user or self.command) or self.by not in OF_HOSTS

    @property
    def watches_for_a_while(self) -> bool:
        """Whether the user has said for how long to sample a live host."""
        return not self.archives and not self.watch and bool(self.finish or self.samples or self.interval)


def usage() -> str:
    forms = [f"-{each.letter}, --{each.name} {each.argument}" for each in TABLE]
    return "Usage: pcp papi [options] [-- COMMAND...]\n\n" + "".join(f"  {form:<24}{each.meaning}\n" for form, each in zip(forms, TABLE))


def given_options(arguments: list[str], environment: Mapping[str, str]) -> list[tuple[Option, str]]:
    """With getopt, because argparse would take the -1day of -S -1day for an option."""
    try:
        pairs, operands = getopt.gnu_getopt(["--neighbours" if each == "--neighbors" else each for each in arguments],
                                            "".join(each.letter + ":" * bool(each.argument) for each in TABLE),
                                            [each.name + "=" * bool(each.argument) for each in TABLE])
    except getopt.GetoptError as error:
        raise Failure(f"{error}; pcp papi --help lists the options") from None
    if operands:
        raise Failure(f"\"{operands[0]}\" is not an option; an archive follows -a, a job --job, and a command --")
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
    if "start" in values and "archive" not in values:
        raise Failure("--start applies only with --archive")


def check_combination(options: Options, given: Collection[str]) -> None:
    by, narrows = options.by, next((name for name in ("job", "cgroup", "user") if name in given), "")
    for name, applies, needs in (("top", by is not Kind.MACHINE, "with --by"), ("sort", by is not Kind.MACHINE, "with --by"),
                                 ("interval", not options.archives or by is Kind.TIME, "to a live host, or with --by time"),
                                 ("peak", options.output == "html" and by is Kind.MACHINE, "with -o html, and without --by"),
                                 ("thresholds", options.needs_runs, "to jobs and cgroups")):
        if name in given and not applies:
            raise Failure(f"--{name} applies only {needs}")
    if narrows and by in (Kind.CPU, Kind.SOCKET):
        raise Failure(f"--by {by.value} cannot be used with --{narrows}: a cgroup's counts are not kept by {by.value}")
    if options.watch and by is Kind.TIME:
        raise Failure("--watch cannot be used with --by time")


def choice(name: str, text: str, choices: Collection[str]) -> str:
    """Letter case and a plural make no difference."""
    typed = text.strip().lower()
    for word in (typed, typed.removesuffix("s")):
        if word in choices:
            return word
    raise Failure(f"--{name} takes one of {', '.join(choices)}, not \"{text}\"")


def sort_key(text: str, metrics: Collection[str]) -> str:
    keys = {key.lower(): key for key in (*(figure.name for figure in SHOWN), *metrics)}
    return keys[choice("sort", text, keys)]


def number(name: str, text: str) -> int:
    if not text.strip().isdecimal():
        raise Failure(f"--{name} takes a number, not \"{text}\"")
    return int(text)


def peaks(text: str) -> dict[str, float]:
    found = {}
    for item in filter(None, re.split(r"[,;]", "".join(text.lower().split()))):
        match = re.fullmatch(r"(flops|bandwidth)=(\d+\.?\d*(?:e\+?\d{1,2})?)([kmgtp]?)(flops?(/s)?|b(/s)?)?", item)
        if not match or not float(match[2]):
            raise Failure(f"--peak takes flops=N,bandwidth=N, as in flops=3T,bandwidth=400G, not \"{item}\"")
        found[match[1]] = float(match[2]) * PREFIXES[match[3]]
    return found


def formula_of(text: str) -> tuple[str, str]:
    """The name and the formula of a --metric. The formula is empty if it has none."""
    name, equals, formula = (part.strip() for part in text.replace("\xa0", " ").partition("="))
    if not equals:
        return re.sub(r"(?i)^metric:", "", name), ""
    if not re.fullmatch(r"[A-Za-z]\w{0,99}", name, re.ASCII):
        raise Failure(f"--metric takes NAME or NAME=FORMULA, where NAME is a letter and up to 99 more letters, digits and _, not \"{name}\"")
    if any(name == figure.name for figure in SHOWN):
        raise Failure(f"--metric {name}: the report has a figure of that name; choose another")
    if len(formula) > grammar.LENGTH_MAX:
        raise Failure(f"--metric {name}: the formula is {len(formula)} characters long, and the limit is {grammar.LENGTH_MAX}")
    try:
        grammar.parse(formula)
    except Failure as failure:
        raise Failure(f"--metric {name}: {failure}") from None
    return name, formula


def metrics_of(given: list[tuple[Option, str]]) -> dict[str, str]:
    """Names without formulas may be separated by commas, as perf takes them."""
    found: dict[str, str] = {}
    for name, formula in (formula_of(part) for option, value in given if option.name == "metric"
                          for part in ([value] if "=" in value else value.split(",")) if part.strip()):
        if found.setdefault(name, formula) != formula:
            raise Failure(f"--metric {name} was given twice, with different formulas")
    return found


def check_mode(values: Collection[str], command: list[str] | None) -> None:
    if command == []:
        raise Failure("a command must follow --")
    for name in values:
        if command and name not in WITH_A_COMMAND or "rules" in values and name not in WITH_RULES:
            raise Failure(f"--{name} cannot be used with {'a command' if command else '--rules'}")


def parse(arguments: list[str], environment: Mapping[str, str]) -> Options:
    arguments = json.loads(environment[IN_SCOPE]) if IN_SCOPE in environment else arguments
    command = arguments[arguments.index("--") + 1:] if "--" in arguments else None
    arguments = arguments[:arguments.index("--")] if "--" in arguments else arguments
    given = given_options(arguments, environment)
    values = {option.name: value for option, value in given}
    if "help" in values or "version" in values:
        return Options(help="help" in values, version="version" in values)
    check_mode(values, command)
    check(given)
    metrics = metrics_of(given)
    names = [(option.name, part) for option, value in given if option.name in ("cgroup", "job")
             for part in (value.split(",") if option.name == "job" else [value]) if part.strip()]
    by = Kind(choice("by", values.get("by", "job" if "user" in values and not names else "machine"), [kind.value for kind in Kind]))
    output = choice("output", values.get("output", FORMATS[0]), FORMATS)
    usual_top = TOP_CGROUPS if (by, output) == (Kind.CGROUP, "text") and "watch" not in values else 0
    options = Options(
        by=by, names=names, user=values["user"].strip() if "user" in values else None,
        sort=sort_key(values["sort"], metrics) if "sort" in values else None,
        metrics=list(metrics), formulas=[(name, formula) for name, formula in metrics.items() if formula],
        rules=choice("rules", values["rules"], RULES) if "rules" in values else None, command=command or [],
        watch="watch" in values, neighbours="neighbours" in values,
        peaks=peaks(values.get("peak", "")), thresholds=values.get("thresholds"),
        top=number("top", values["top"]) if "top" in values else usual_top, output=output,
        archives=[value for option, value in given if option.name == "archive"], host=values.get("host"),
        start=values.get("start"), finish=values.get("finish"),
        origin=environment.get("PCP_ORIGIN_TIME"), align=environment.get("PCP_ALIGN_TIME"),
        interval=values.get("interval"), samples=number("samples", values.get("samples", "0")),
        timezone=values.get("timezone"), hostzone="hostzone" in values)
    check_combination(options, values)
    return options
