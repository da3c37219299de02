"""The HTML page's charts, as inline SVG and plain boxes. Every argument that is text is escaped here."""
from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape

from papireport.render.units import prefixed, printable

COLOURS = ("#2667a8", "#d9822b", "#3a8f5b", "#b8432b", "#7a5ba6", "#1f9aa5", "#a3871c", "#c2569a")
GREY = "#a9b3be"
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 480, 78, 12, 8, 22  # of a chart, and its margins

Points = Sequence[tuple[float, float, "float | None"]]  # from when, until when, and the value


def text(value: str) -> str:
    return escape(printable(value))


def legend(entries: Sequence[tuple[str, str]]) -> str:
    return '<p class="legend">' + "".join(f'<i style="background:{colour}"></i>{text(name)}' for name, colour in entries) + "</p>"


def bar(parts: Sequence[tuple[float, str, str]], whole: float) -> str:
    """Each part is a size, a colour and a label."""
    return '<div class="bar">' + "".join(
        f'<span style="width:{100 * size / whole:.2f}%;background:{colour}">{text(label) if size > 0.06 * whole else ""}</span>'
        for size, colour, label in parts) + "</div>"


def label(x: float, y: float, content: str, anchor: str = "end") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text(content)}</text>'


def rule(y: float, kind: str = "grid") -> str:
    return f'<line class="{kind}" x1="{LEFT}" x2="{WIDTH - RIGHT}" y1="{y:.1f}" y2="{y:.1f}"/>'


def figure(title: str, height: int, parts: Sequence[str], caption: str = "") -> str:
    return (f'<figure><h3>{text(title)}</h3><svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{text(title)}">'
            f'{"".join(parts)}</svg>{f"<figcaption>{text(caption)}</figcaption>" if caption else ""}</figure>')


def round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value or 1))
    return next(step * power for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * power >= value * 0.999)


def colour_of(position: int, count: int) -> str:
    """Too many lines to tell apart are all alike, and show their spread."""
    return COLOURS[position] if count <= len(COLOURS) else COLOURS[0] + "60"


def timeline(title: str, lines: Mapping[str, Points], show: Callable[[float], str], clock: Callable[[float], str],
             limit: float | None = None) -> str:
    """A step for each value, and a gap where there is none. `limit` is drawn as a dashed line."""
    points, height = [point for line in lines.values() for point in line], 150
    first, last = min(point[0] for point in points), max(point[1] for point in points)
    most = round_up(max(limit or 0, *(point[2] or 0 for point in points)))

    def x(time: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (time - first) / (last - first or 1)

    def y(value: float) -> float:
        return height - BOTTOM - (height - BOTTOM - TOP) * value / most

    parts = [rule(y(most * share)) + label(LEFT - 6, y(most * share) + 4, show(most * share)) for share in (0, 0.5, 1)]
    parts += [label(x(first + share * (last - first)), height - 5, clock(first + share * (last - first)), anchor)
              for share, anchor in ((0, "start"), (0.5, "middle"), (1, "end"))]
    parts += [rule(y(limit), "limit")] if limit else []
    for position, (name, line) in enumerate(lines.items()):
        path = "".join(f"{'L' if i and line[i - 1][2] is not None else 'M'}{x(start):.1f},{y(value):.1f}H{x(end):.1f}"
                       for i, (start, end, value) in enumerate(line) if value is not None)
        parts.append(f'<path d="{path}" fill="none" stroke-width="1.8" stroke="{colour_of(position, len(lines))}">'
                     f"<title>{text(name)}</title></path>")
    return figure(title, height, parts)


def decades(values: Sequence[float]) -> range:
    return range(math.floor(math.log10(min(values)) - 0.5), math.ceil(math.log10(max(values)) + 0.2) + 1)


def roofline(intensity: float, flops: float, peaks: Mapping[str, float], caption: str) -> str:
    """One node's point, under whichever roofs are known. Both axes are logarithmic."""
    top, slope, height = peaks.get("flops", math.inf), peaks.get("bandwidth", math.inf), 230
    ridge = [top / slope] if len(peaks) == 2 else []
    across = decades([intensity, *ridge])
    corners = [(each, min(top, slope * each)) for each in (10.0 ** across[0], *ridge, 10.0 ** across[-1])] if peaks else []
    up = decades([flops, *(corner[1] for corner in corners)])

    def x(value: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log10(value) - across[0]) / (len(across) - 1)

    def y(value: float) -> float:
        return height - BOTTOM - (height - BOTTOM - TOP) * (math.log10(value) - up[0]) / (len(up) - 1)

    parts = [rule(y(10.0**power)) + label(LEFT - 6, y(10.0**power) + 4, prefixed(10.0**power, "FLOP/s")) for power in up]
    parts += [label(x(10.0**power), height - 5, f"{10.0**power:g}", "middle") for power in across]
    parts.append(f'<polyline class="roof" points="{" ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in corners)}"/>')
    parts.append(f'<circle cx="{x(intensity):.1f}" cy="{y(flops):.1f}" r="5" fill="{COLOURS[3]}"/>')
    return figure("FLOP/s of one host, by FLOPs per byte", height, parts, caption)
