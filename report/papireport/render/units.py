"""Numbers, times and names as people read them."""
import bisect
from collections.abc import Callable
from datetime import datetime, timezone

PREFIXES = ("", "k", "M", "G", "T", "P", "E")
PREFIX_STEPS = [999.5 * 1000**step for step in range(6)]


def printable(text: str) -> str:
    """Users choose the names of their cgroups, which must not control a terminal."""
    return text if text.isprintable() else "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def in_utc(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def significant(value: float) -> str:
    """Three digits, and no exponent."""
    return ("%.0f" if value >= 99.95 else "%.1f" if value >= 9.995 else "%.2f" if value >= 0.9995 or not value else "%.3f") % value


def prefixed(value: float, unit: str = "") -> str:
    """With one of SI's prefixes, so a GB is 10^9 bytes."""
    steps = bisect.bisect_right(PREFIX_STEPS, value)
    number = significant(value / 1000**steps) if steps or value % 1 else str(int(value))
    return f"{number} {PREFIXES[steps]}{unit}".rstrip()


def duration(seconds: float) -> str:
    if seconds < 99.95:
        return f"{significant(seconds)} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 6000:
        return f"{round(minutes / 60)} h"
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def some_cpus(value: float) -> str:
    return str(int(value)) if value == int(value) else significant(value)


def with_unit(value: float, unit: str) -> str:
    """A metric's value may be of any size or sign, and its unit has a prefix already."""
    if value < 0:
        return f"-{with_unit(-value, unit)}"
    number = prefixed(value) if value >= 1e5 and not unit else f"{value:.3g}" if 0 < value < 0.1 else significant(value)
    return f"{number} {unit}".rstrip()


def percent(share: float) -> str:
    """Only a whole is 100%."""
    return "99.9 %" if 0.999 < share < 1 else "%.1f %%" % (100 * share)


def form_of(unit: str) -> Callable[[float], str]:
    forms: dict[str, Callable[[float], str]] = {"s": duration, "%": percent, "CPUs": some_cpus, "": significant, "count": prefixed}
    return forms.get(unit) or (lambda value: prefixed(value, unit))


def show(value: float, unit: str) -> str:
    return form_of(unit)(value)
