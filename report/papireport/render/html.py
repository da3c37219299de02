"""A report as one HTML page that needs no network. Its policy allows only its own script to run."""
from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TextIO

from papireport.figures import LEVEL_2, SHOWN, TOPDOWN
from papireport.notes import some_of
from papireport.places import MACHINE, Kind
from papireport.render import charts, tables
from papireport.render.charts import COLOURS, GREY, text
from papireport.render.page import Page, Row, Slice
from papireport.render.units import duration, prefixed, show, significant, with_unit

HERE = Path(__file__).parent
DISPLAYS = {figure.name: figure.display for figure in SHOWN}
TILES = ("seconds", "cpus", "cpus_allowed", "wasted", "ipc", "flops", "flops_dp", "bandwidth", "power", "energy_share")
TIMELINES = ("cpus", "ipc", "flops", "flops_dp", "flops_sp", "mpki.l3", "mpki.l2", "bandwidth", "power")
TOPDOWN_COLOURS = (COLOURS[2], COLOURS[3], COLOURS[4], COLOURS[0])
MOST_TILES, MOST_TIMELINES, MOST_BARS = 6, 4, 12


def section(title: str, content: str) -> str:
    return f"<section><h2>{text(title)}</h2>{content}</section>\n" if content else ""


def tiles(pairs: Sequence[tuple[str, str]]) -> str:
    return '<div class="tiles">' + "".join(f'<div class="tile"><b>{text(value)}</b>{text(name)}</div>' for name, value in pairs) + "</div>"


def findings(rows: Sequence[Row]) -> str:
    found = [f'<p class="finding">{text(f"{row.place.name}: " if len(rows) > 1 else "")}{text(finding.text)}</p>'
             for row in rows if row.facts for finding in row.facts.findings]
    return "".join(found) or '<p class="finding none">None. A job is judged only if it ran for long enough, and only by what was counted.</p>'


def side_by_side(page: Page) -> str:
    headings = "".join(f"<th>{text(heading)}</th>" for heading in tables.side_by_side_headings(page))
    lines = "".join(f"<tr><th>{text(line.heading)}</th>{''.join(f'<td>{text(line.text(row))}</td>' for row in page.rows)}</tr>\n"
                    for line in tables.side_by_side_lines(page))
    return f"<table>{f'<thead><tr><th></th>{headings}</tr></thead>' if len(page.rows) > 1 else ''}<tbody>{lines}</tbody></table>"


def clock(page: Page, time: float) -> str:
    return page.local_time(time)[5:16] if page.end - page.start > 43200 else page.local_time(time)[11:]


def timeline_charts(page: Page, lines: Mapping[str, Sequence[Slice]], limit: float | None) -> str:
    """The first few figures that were counted, or without a PMU the rates of kernel events."""
    def points(value: Callable[[Slice], float | None]) -> dict[str, charts.Points]:
        return {host: [(each.start, each.end, value(each)) for each in line] for host, line in lines.items()}

    def figure_of(key: str, each: Slice) -> float | None:
        is_idle = each.row.figures.get("cpu_time") == 0
        return each.row.figures.get(key, 0 if is_idle and key.startswith("flops") else None)

    def rate_of(event: str, each: Slice) -> float | None:
        is_counted = each.end > each.start and each.row.figures.get("counted", 1) > 0.9
        return each.row.counts.get(event, 0) / (each.end - each.start) if is_counted else None

    rows = [each.row for line in lines.values() for each in line]
    drawn = [charts.timeline(metric.key, points(partial(figure_of, metric.key)), partial(with_unit, unit=metric.unit), partial(clock, page))
             for metric in page.metrics if metric.key in page.asked and any(metric.key in row.figures for row in rows)]
    drawn += [charts.timeline(DISPLAYS[key].label, points(partial(figure_of, key)), partial(show, unit=DISPLAYS[key].unit),
                              partial(clock, page), limit if key == "cpus" else None) for key in TIMELINES if any(key in row.figures for row in rows)]
    drawn += [charts.timeline(f"{event} per second", points(partial(rate_of, event)), prefixed, partial(clock, page))
              for event in tables.unexplained_events(page) if not event.endswith("-clock")]
    names = charts.legend(list(zip(lines, COLOURS))) if 1 < len(lines) <= len(COLOURS) else ""
    return f'{names}<div class="charts">{"".join(drawn[:MOST_TIMELINES])}</div>' if drawn else ""


def topdown(row: Row) -> str:
    """A tree that lies on its side: each share's halves stand below it, the second in a lighter colour."""
    shares = [(row.figures[share.name], colour, share.display.label.partition(": ")[2], share.name)
              for share, colour in zip(TOPDOWN, TOPDOWN_COLOURS) if share.name in row.figures]
    if not shares:
        return ""
    first = charts.bar([(size, colour, f"{size:.0%}") for size, colour, _, _ in shares], 1)
    if not all(half.name in row.figures for half in LEVEL_2):
        return first + charts.legend([(f"{name} {size:.1%}", colour) for size, colour, name, _ in shares])
    halves = {parent: [(row.figures[half.name], colour + opacity, half.display.label)
                       for half, opacity in zip((half for half in LEVEL_2 if half.parent == parent), ("d0", "90"))]
              for _, colour, _, parent in shares}

    def item(size: float, colour: str, name: str, below: str = "") -> str:
        return f'<li><i style="background:{colour}"></i>{text(name)} <b>{size:.1%}</b>{below and f"<ul>{below}</ul>"}</li>'

    second = charts.bar([(size, colour, f"{size:.0%}") for pair in halves.values() for size, colour, _ in pair], 1)
    tree = "".join(item(size, colour, name, "".join(item(*half) for half in halves[key])) for size, colour, name, key in shares)
    return f'{first}{second}<ul class="tree">{tree}</ul>'


def roofline(page: Page) -> str:
    """Memory traffic is counted by socket, so the point is that of the whole hosts."""
    figures: dict[str, float] = next((row.figures for row in page.rows if row.place == MACHINE), {})
    for suffix in ("", "_dp", "_sp"):
        if figures.get(f"intensity{suffix}") and figures.get(f"flops{suffix}"):
            caption = ("" if len(page.rows) == 1 else "It includes whatever else ran on the hosts. ") + (
                "" if page.peaks else "--peak flops=N,bandwidth=N adds the roofs.")
            return charts.roofline(figures[f"intensity{suffix}"], figures[f"flops{suffix}"] / len(page.hosts), page.peaks, caption)
    return ""


def single_sections(page: Page) -> Iterator[str]:
    own = [row for row in page.rows if row.place != MACHINE]
    keys = [key for key in TILES if key in page.rows[0].figures][:MOST_TILES] if len(own) <= 1 else []
    yield section("Findings", findings(own) if any(row.facts for row in own) else "")
    yield section("Figures", tiles([(DISPLAYS[key].label, show(page.rows[0].figures[key], DISPLAYS[key].unit)) for key in keys])
                  if keys else side_by_side(page))
    for row in own or page.rows:
        of_row = f" of {row.place.name}" if len(own) > 1 else ""
        lines, allowed = page.timelines.get(row.place, {}), row.figures.get("cpus_allowed")
        yield section(f"Timelines{of_row}", timeline_charts(page, lines, allowed and allowed / len(lines)) if lines else "")
        yield section(f"Pipeline slots{of_row}", topdown(row))
    yield section("Roofline", roofline(page))
    yield section("All figures", side_by_side(page) if keys else "")


def cpu_time_bars(page: Page) -> str:
    """By user where the rows have several, and otherwise by row."""
    rows = [row for row in page.all_rows if "cpu_time" in row.figures]
    by_user = page.by is Kind.JOB and len({row.facts.user for row in rows if row.facts}) > 1
    has_waste = page.by in (Kind.JOB, Kind.USER, Kind.STEP, Kind.HOST)
    sums: dict[str, list[float]] = {}
    for row in rows:
        pair = sums.setdefault((row.facts.user or "unknown") if by_user and row.facts else tables.name_of(row), [0, 0])
        pair[0] += row.figures["cpu_time"]
        pair[1] += row.figures.get("wasted", 0) * has_waste
    ordered = sorted(sums.items(), key=lambda item: -sum(item[1]))
    if len(ordered) > MOST_BARS + 1:
        ordered[MOST_BARS:] = [(f"{len(ordered) - MOST_BARS} others", [sum(pair[i] for _, pair in ordered[MOST_BARS:]) for i in (0, 1)])]
    if not (widest := max((sum(pair) for _, pair in ordered), default=0)):
        return ""
    bars = "".join(f"<span>{text(name)}</span>{charts.bar([(used, COLOURS[0], ''), (unused, GREY, '')], widest)}"
                   f"<span>{duration(used)} used{f', {duration(unused)} not' if unused else ''}</span>" for name, (used, unused) in ordered)
    names = charts.legend([("used", COLOURS[0]), ("allowed but not used", GREY)]) if any(pair[1] for _, pair in ordered) else ""
    return f'<div class="bars">{bars}</div>{names}'


def cell(column: tables.Column, row: Row) -> str:
    if column.heading == "findings" and row.facts:
        return "<td>" + " ".join(f'<span class="tag" title="{text(each.text)}">{each.kind}</span>' for each in row.facts.findings) + "</td>"
    if not column.value:
        return f"<td>{text(column.text(row))}</td>"
    value = column.value(row)
    return f'<td class="number"{"" if value is None else f" data-value={value!r}"}>{text(column.text(row))}</td>'


def list_table(page: Page) -> str:
    columns = tables.list_columns(page)
    headings = "".join(f'<th class="{"number" if column.value else ""}"><button>{text(column.heading or page.by.value)}</button></th>'
                       for column in columns)
    lines = "".join(f"<tr>{''.join(cell(column, row) for column in columns)}</tr>\n" for row in page.rows)
    return f'<div class="wide"><table class="list"><thead><tr>{headings}</tr></thead><tbody>\n{lines}</tbody></table></div>'


def victim_sections(page: Page) -> Iterator[str]:
    yield section("Victims", list_table(page))
    for found in [row.interference for row in page.rows if row.interference and row.interference.suspects][:MOST_BARS]:
        drawn = (charts.timeline("The victim's cycles per instruction", {found.host: found.cpi}, significant, partial(clock, page)) +
                 charts.timeline("The suspect's instructions per second", {found.host: found.activity}, prefixed, partial(clock, page)))
        yield section(f"{found.name} beside {found.suspects[0].name}", f'<div class="charts">{drawn}</div>')


def list_sections(page: Page) -> Iterator[str]:
    rows = page.all_rows
    totals = [(f"{page.by.value}s", str(len(rows))),
              *((DISPLAYS[key].label, duration(sum(row.figures.get(key, 0) for row in rows)))
                for key in ("cpu_time", "wasted") if any(key in row.figures for row in rows)),
              ("with findings", str(sum(bool(row.facts and row.facts.findings) for row in rows)))]
    if page.by in (Kind.JOB, Kind.USER):
        yield f"<p></p>{tiles(totals[:-1] if page.by is Kind.USER else totals)}"
    if page.by not in (Kind.TIME, Kind.RUN):
        yield section("Where the CPU time went", cpu_time_bars(page))
    yield section(f"By {page.by.value}", list_table(page))


def write(page: Page, stream: TextIO) -> None:
    names = [tables.title_of(row) for row in page.rows if row.place != MACHINE]
    title = f"{page.host} by {page.by.value}" if page.is_list else "; ".join(names) or page.host
    title = f"Neighbours on {page.host}" if page.is_of_victims else title
    sections = victim_sections if page.is_of_victims else list_sections if page.is_list else single_sections
    script = (HERE / "sort.js").read_text() if page.is_list else ""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    notes = "".join(f"<li>{text(note.text)}</li>" for note in page.notes)
    document = (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>{text(title)}</title>\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n<meta http-equiv="Content-Security-Policy" '
        f'''content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'">\n'''
        f"<style>\n{(HERE / 'page.css').read_text()}</style></head><body>\n"
        f"<header><h1>{text(title)}</h1><p>{text(some_of(page.hosts, 8))} &middot; {text(tables.span_of(page))}</p></header>\n"
        f"{''.join(sections(page))}"
        f"""{section('Notes', notes and f'<ul class="notes">{notes}</ul>')}<script>{script}</script></body></html>\n""")
    stream.write(document.encode("ascii", "xmlcharrefreplace").decode())
