"""The cells of a report's table, as text and HTML both show them."""
from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from papireport.figures import LEVEL_2, SHOWN
from papireport.metrics.formula import Metric, original_of
from papireport.places import MACHINE, Kind
from papireport.render.page import Accused, Interference, Page, Row
from papireport.render.units import duration, form_of, prefixed, printable, significant, with_unit

# The events whose counts are left out, because the figures say more.
EXPLAINED = re.compile(r"TOT_INS|TOT_CYC|[FSD]P_OPS|L1_(DC|LD|IC)M|L2_[DT]CM|L3_TCM|TLB_[DI]M|BR_INS|BR_MSP|RES_STL|"
                       r"(topdown|clock|memory|energy)\.\w+")
KERNEL_EVENT = re.compile(r"perf::|\w+:\w+$")  # or tracepoint
BRANCH = "  +- "  # before a share of level 2, which stands below its parent
LONGEST_JOB_NAME = 24
# What a list of that kind leaves out, because it says little there.
LEFT_OUT = {Kind.CGROUP: {"seconds", "cpus_allowed", "wasted"}, Kind.TIME: {"seconds"}, Kind.JOB: {"cpu_time", "instructions"},
            Kind.POD: {"wasted"}, Kind.CONTAINER: {"wasted"}}


class Column(NamedTuple):
    heading: str
    text: Callable[[Row], str]
    value: Callable[[Row], float | None] | None = None  # None for a column of words
    key: str = ""  # of its figure


def figure_column(key: str, heading: str, unit: str) -> Column:
    form = form_of(unit)
    return Column(heading, lambda row: form(row.figures[key]) if key in row.figures else "-",
                  lambda row: row.figures.get(key), key)


def metric_column(metric: Metric) -> Column:
    return Column(printable(metric.key), lambda row: printable(with_unit(row.figures[metric.key], metric.unit)) if metric.key in row.figures else "-",
                  lambda row: row.figures.get(metric.key), metric.key)


def count_column(event: str, heading: str) -> Column:
    return Column(printable(heading), lambda row: prefixed(row.counts[event]) if event in row.counts else "-",
                  lambda row: row.counts.get(event))


def fact_column(heading: str, text: Callable[[Row], str]) -> Column:
    return Column(heading, lambda row: printable(text(row)) or "-")


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[:width - 3] + "..."


def name_of(row: Row) -> str:
    return row.facts and row.facts.short_name or row.place.name


def fact_columns(page: Page) -> list[Column]:
    facts = [row.facts for row in page.rows if row.facts]
    columns = []
    if page.by in (Kind.JOB, Kind.RUN) and any(each.user for each in facts):
        columns.append(fact_column("user", lambda row: row.facts.user if row.facts else ""))
    if page.by is Kind.JOB and any(each.job_name for each in facts):
        columns.append(fact_column("name", lambda row: shortened(row.facts.job_name, LONGEST_JOB_NAME) if row.facts else ""))
    if page.by in (Kind.JOB, Kind.STEP, Kind.RUN):
        columns.append(fact_column("start", lambda row: page.local_time(row.facts.start)[5:16] if row.facts else ""))
    if page.by is Kind.RUN and len(page.hosts) > 1:
        columns.append(fact_column("host", lambda row: row.facts.hosts[0] if row.facts else ""))
    elif any(len(each.hosts) > 1 for each in facts):
        columns.append(Column("hosts", lambda row: str(len(row.facts.hosts) if row.facts else ""),
                              lambda row: len(row.facts.hosts) if row.facts else None))
    return columns


def victim_columns(page: Page) -> list[Column]:
    def words(heading: str, text: Callable[[Interference], str]) -> Column:
        return fact_column(heading, lambda row: text(row.interference) if row.interference else "")

    def number(heading: str, of_victim: Callable[[Interference], float | None], form: Callable[[float], str]) -> Column:
        def value(row: Row) -> float | None:
            return of_victim(row.interference) if row.interference else None

        return Column(heading, lambda row: "-" if (found := value(row)) is None else form(found), value)

    def of_suspect(heading: str, value: Callable[[Accused], float | None], form: Callable[[float], str]) -> Column:
        return number(heading, lambda each: value(each.suspects[0]) if each.suspects else None, form)

    return [words("victim", lambda each: each.name), *[words("host", lambda each: each.host)] * (len(page.hosts) > 1),
            words("first", lambda each: page.local_time(each.episodes[0][0])[5:16]),
            words("last", lambda each: page.local_time(each.episodes[-1][1])[5:16]),
            number("slow for", lambda each: each.seconds, duration), number("usual CPI", lambda each: each.usual_cpi, significant),
            number("slower", lambda each: each.slowdown - 1, "{:.0%}".format),
            words("suspect", lambda each: each.suspects[0].name if each.suspects else ""),
            of_suspect("correlation", lambda each: each.correlation, "{:.2f}".format),
            of_suspect("L3 misses", lambda each: each.share_of_misses, "{:.0%}".format)]


def unexplained_events(page: Page, by_figures: bool = True) -> list[str]:
    """Those that no enabled metric uses, and with `by_figures` no figure either. The kernel's events always say something."""
    used = {original_of(event) for metric in page.history.metrics.values() for formula in (metric.formula, metric.threshold)
            if formula for event in formula.events if not KERNEL_EVENT.match(event)}
    return [event for event in page.events if event not in used and not (by_figures and EXPLAINED.fullmatch(event))]


def list_columns(page: Page) -> list[Column]:
    """Native events have columns where there are no hardware figures to fill the width."""
    if page.is_of_victims:
        return victim_columns(page)
    keys = page.keys - LEFT_OUT.get(page.by, set())
    if all(row.figures.get("counted") == 1 for row in page.rows):
        keys.discard("counted")
    figures = [figure for figure in SHOWN if figure.display.heading and figure.name in keys or figure.name in page.asked]
    events = [] if any(figure.display.group for figure in figures) else unexplained_events(page, by_figures=False)
    columns = [fact_column("" if page.by in (Kind.CPU, Kind.SOCKET, Kind.CGROUP) else page.by.value, name_of), *fact_columns(page)]
    if any(row.facts and row.facts.findings for row in page.rows):
        columns.append(fact_column("findings", lambda row: ",".join(dict.fromkeys(each.kind for each in row.facts.findings)) if row.facts else ""))
    return [*columns, *(metric_column(metric) for metric in page.metrics if metric.key in page.asked),
            *(figure_column(figure.name, figure.display.heading or figure.name, figure.display.unit) for figure in figures),
            *(count_column(event, event.removeprefix("perf::")) for event in events)]


def side_by_side_lines(page: Page) -> list[Column]:
    """One for each figure, and for each event that no figure uses. The table is turned, so each is a line."""
    keys = page.keys
    return [*(figure_column(figure.name, BRANCH * (figure in LEVEL_2) + figure.display.label, figure.display.unit)
              for figure in SHOWN if figure.name in keys),
            *(metric_column(metric) for metric in page.metrics if metric.key in keys or metric.key in page.asked),
            *(count_column(event, event) for event in unexplained_events(page))]


def is_command(row: Row) -> bool:
    return bool(row.facts and row.facts.kind == "command")


def side_by_side_headings(page: Page) -> list[str]:
    """Several cgroups are headed by the ends of their paths, if those differ."""
    rows = [row for row in page.rows if row.place != MACHINE]
    paths = [printable(name_of(row)) for row in rows]
    ends = [path.rpartition("/")[2] for path in paths]
    names = [f"this {'command' if is_command(rows[0]) else rows[0].place.kind.value}"] if len(rows) == 1 else ends if len(set(ends)) == len(ends) else paths
    return names + ["the machine meanwhile" if len(page.hosts) == 1 else "its hosts meanwhile"] * (len(page.rows) - len(rows))


def title_of(row: Row) -> str:
    if row.facts and is_command(row):
        return printable(row.facts.job_name)
    title, facts = f"Job {row.place.name}" if row.place.kind is Kind.JOB else name_of(row), row.facts
    if facts:
        title += "".join(form.format(text) for form, text in (
            (' "{}"', facts.job_name != facts.container_name and facts.job_name), (" of {}", facts.user), (", account {}", facts.account)) if text)
    return printable(title)


def span_of(page: Page) -> str:
    start, end = page.local_time(page.start), page.local_time(page.end)
    seconds = page.end - page.start
    return f"{start} to {end.removeprefix(start[:11])} ({duration(seconds)})" if seconds else start
