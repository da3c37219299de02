"""Every event of the perfevent.conf that Debian ships, on a machine of its section's model."""
import re
from collections import Counter
from pathlib import Path

from harness.processors import K10, authentic_amd
from harness.units import BOX, CORES, DRAM, PACKAGE, Unit, power

CONFIG = Path("/etc/pcp/perfevent/perfevent.conf")
# What the kernel's drivers register. The simulator has no trees of its own for these old models.
SANDY_BRIDGE_EP = [*(f"cbox_{n}" for n in range(8)), "ha", *(f"imc_{n}" for n in range(4)), "pcu", "r2pcie",
                   "r3qpi_0", "r3qpi_1"]
POWER_24X7 = Unit("hv_24x7", "uncore", {"domain": "config:0-3", "chip": "config:16-31", "offset": "config:32-63",
                                        "lpar": "config1:0-15"},
                  {name: f"domain=1,offset={offset},chip=?,lpar=0x0"
                   for name, offset in {"PM_PB_CYC": 0x18, "PM_MBA0_CLK_CYC": 0x48}.items()})

# By the cause that is given. The last two are unknown to libpfm4, and so to pmdaperfevent too.
NOT_TAKEN = {"northbridge": 4, "that is a limit": 3, "the nearest is RETIRED_SSE_OPS": 1,
             "no unit mask or modifier OTHER_LLC_MISS": 1}


def sections():
    """(the first table of its section, the line's words) for each event."""
    for line in CONFIG.read_text().splitlines():
        words = line.partition("#")[0].split()
        if words and words[0].startswith("["):
            table = words[0].strip("[]")
        elif words:
            yield table, words


def table_for(section, name):
    """libpfm4 can be made to have only one table at a time."""
    if "::" in name:
        return name.split("::")[0]
    if section in ("wsm_unc", "nhm_unc") and not name.startswith("UNC_"):
        return section[:3]
    return {"dynamic": "skx", "perf": "skx"}.get(section, section)


def make_machine(machine, table):
    processor = authentic_amd(0x15, 1, K10) if "fam15h" in table else "fam10h" if "fam10h" in table else "snb"
    sim = machine(table=table, processor=processor, cpus=2)
    sim.shared.add(*power((CORES, PACKAGE, DRAM)))
    for name in ["uncore", *(f"uncore_{unit}" for unit in SANDY_BRIDGE_EP)]:
        sim.shared.add(Unit(name, "uncore", BOX, counters=4))
        sim.write(f"sys/devices/{name}/type", sim.shared.types[name])
    sim.shared.add(POWER_24X7)
    return sim


def refusals(sim, items):
    (sim.dir / "papi.conf").write_text("".join(f"enable = {item}\n" for item in items))
    told = sim.run("--check", "-c", sim.dir / "papi.conf", check=False).stdout
    assert "Will count" in told, told
    return {items[int(line) - 1]: cause for line, cause in re.findall(r"line (\d+): \S+ (.*)", told)}


def test_each_is_taken_or_its_refusal_leads_on(machine):
    by_table, outcomes = {}, Counter()
    for section, (name, *options) in sections():
        by_table.setdefault(table_for(section, name), []).append((name, options))
    for table, lines in by_table.items():
        sim = make_machine(machine, table)
        refused = refusals(sim, [name for name, _ in lines])
        advised = {}
        for name, options in lines:
            advice = re.search(r"\w+/[\w-]+/", refused.get(name, ""))
            if advice:
                terms = "".join("," + option.replace(":", "=") for option in options if ":" in option)
                advised[name] = f"{advice[0][:-1]}{terms}/"
        still = refusals(sim, list(advised.values())) if advised else {}
        for name, _ in lines:
            cause = still.get(advised[name], "respelt") if name in advised else refused.get(name, "taken")
            outcomes[next((known for known in NOT_TAKEN if known in cause), cause)] += 1
    assert dict(outcomes) == {"taken": 154, "respelt": 9, **NOT_TAKEN}
