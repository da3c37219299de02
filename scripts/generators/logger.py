"""The pmlogconf groups. They name the agent's metrics one by one: papi alone would take in the ratios."""
import re
from pathlib import Path

from generators import NOTICE

PRESETS = Path(__file__).resolve().parents[2] / "src/presets/presets.def"


def group(ident: str, names: list[str]) -> str:
    return (f"#pmlogconf-setup 2.0\n{NOTICE}ident\t{ident}\n"
            "probe\tpapi.control.state exists ? include : exclude\n\n" +
            "".join(f"\tpapi.{name}\n" for name in names))


def counters() -> str:
    return group("hardware and kernel event counts of pmdapapi(1), as far as they are enabled", [
        *re.findall(r"^PRESET\(\d+, (\w+)\)", PRESETS.read_text(), re.M),
        "topdown", "clock", "memory", "energy", "percpu", "persocket",
        "native.total", "native.percpu", "native.persocket", "event", "available", "agent",
        "control.enable", "control.domain", "control.multiplex", "control.guests", "control.state"])


def cgroups() -> str:
    return group("counts of pmdapapi(1) by cgroup, for the cgroups that it is told to watch",
                 ["percgroup", "native.percgroup", "cgroup", "control.cgroups"])
