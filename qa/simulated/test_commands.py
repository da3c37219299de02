"""pmdapapi --list and --check."""
import re

import pytest

from harness import PRESETS


def rows(listing):
    return dict(re.findall(r"^  (\S+) +(yes|no) ", listing, re.M))


@pytest.mark.parametrize("table", ["skx", "icx", "amd64_fam19h_zen3"])
def test_all_that_is_listed_as_countable_can_be_enabled(machine, simulate, table):
    listed = rows(machine(table=table).run("--list").stdout)
    _, stack = simulate(table=table, cpus=1)
    assert list(listed)[:108] == PRESETS and sum("::" in item for item in listed) > 200
    assert [name for name in PRESETS if listed[name] == "yes"] == stack.get("available.presets").split()
    for item, countable in listed.items():
        if countable == "no":
            assert "unknown" not in stack.refused(enable=item)
            continue
        stack.store(disable="all", enable=item)
        selection = stack.get("control.enable")
        stack.store(disable="all", enable=selection)
        assert stack.get("control.enable") == selection


def test_the_list_is_filtered(machine):
    sim = machine()
    listing = sim.run("--list", "lst_ins").stdout
    assert re.search(r"LST_INS +yes +memory +Load/store instructions completed\n"
                     r" += skx::mem_inst_retired:all_loads \+", listing)
    assert list(rows(listing)) == ["LST_INS"]
    assert "skx::MEM_LOAD_RETIRED:L1_MISS" in rows(sim.run("--list", "l1_miss").stdout)
    assert len(rows(sim.run("--list", "group:").stdout)) == 8
    nothing = sim.run("--list", "zzz", check=False)
    assert nothing.returncode == 1 and 'nothing matches "zzz"' in nothing.stderr


@pytest.mark.parametrize("options, config, status, says", [
    ({}, "enable = group:ipc", 0, "Will count:        TOT_INS TOT_CYC"),
    ({}, "domain = user", 0, "Will count:        nothing by this file"),
    ({}, None, 0, "missing: the defaults apply"),
    ({"counters": 0}, "enable = cs", 0, "Limit:             this machine has no hardware counters"),
    ({"counters": 0}, "\nenable = cs TOT_INS", 1, "line 2: TOT_INS: this machine has no hardware"),
    ({"paranoid": 3}, "enable = TOT_INS", 0, "Engine:            perf: kernel.perf_event_paranoid = 3"),
    ({"paranoid": 3}, "enable = TOT_INS\nengine = papi", 1, "engine = papi, but"),
    ({"counters": 2}, "multiplex = 0\nenable = group:branch TOT_INS", 1, "needs 3 counters"),
    ({}, "cpus = 9\nenable = cs", 1, "names no CPU of this machine"),
    ({}, "engine = fast", 1, 'line 1: engine cannot be "fast"'),
])
def test_check(machine, options, config, status, says):
    sim = machine(**options)
    if config:
        (sim.dir / "papi.conf").write_text(config)
    done = sim.run("--check", "-c", sim.dir / "papi.conf", check=False)
    assert (done.returncode, says in done.stdout) == (status, True), done.stdout
    assert sim.reads == [0] * 4
