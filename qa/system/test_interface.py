"""What users' archives and scripts depend on: names, PMIDs, types, instances, selections."""
import re
from pathlib import Path

import pytest

from harness import BUILD, PRESETS, TOP, parse_pminfo, run, wait_for

FAULTS = "perf::page-faults"


def namespace():
    return dict(re.findall(r"(\S+) PMID: 382\.(\S+)", run("pminfo", "-m", "-n", "root", cwd=TOP).stdout))


def test_every_released_metric_is_unchanged(start):
    described = start().tool("pminfo", "-dm", "papi", env={"PCP_DERIVED_CONFIG": ""}).stdout
    now = {" ".join(block.split()) for block in described.split("\n\n")}
    released = (TOP / "qa/fixtures/metrics").read_text().splitlines()
    assert len(released) >= 2 * 108 + 20
    assert set(released) - now == set()


def test_the_namespace_has_the_presets_of_the_table():
    listed = namespace()
    for item, name in enumerate(PRESETS):
        assert (listed.pop(f"papi.{name}"), listed.pop(f"papi.percpu.{name}")) == (f"0.{item}", f"3.{item}")
    # The agent writes the help of presets and portable events, in clusters 6 to 10, by itself.
    assert {name for name, pmid in listed.items() if not 6 <= int(pmid.split(".")[0]) <= 10} == set(
        re.findall(r"^@ (papi\.\w+\.\S+)", (TOP / "help").read_text(), re.M))


def test_every_metric_has_help_and_none_gives_an_error(start):
    stack = start("enable = page-faults")
    shown = stack.tool("pminfo", "-ftT", "papi", env={"PCP_DERIVED_CONFIG": ""})
    assert not re.search("Error|not available", shown.stdout + shown.stderr)
    assert shown.stdout.count("\nHelp:\n") == len(namespace())
    assert "papi.L2_TCM [Level 2 cache misses, on all CPUs]" in shown.stdout
    assert "Online CPUs" in stack.tool("pminfo", "-t", "382.0").stdout


def test_a_fetch_of_everything_starts_nothing(start):
    stack = start()
    before = stack.descriptors
    seen = parse_pminfo(stack.tool("pminfo", "-f", "papi").stdout)
    assert all(seen[f"papi.{name}"] is None for name in PRESETS)
    assert stack.descriptors == before
    assert {name: seen[f"papi.control.{name}"] for name in
            "enable reset disable status multiplex domain pause error state".split()} == {
        "enable": "", "reset": "", "disable": "", "status": "stopped: nothing is selected",
        "multiplex": 1, "domain": "all", "pause": 0, "error": "", "state": 0}
    assert re.fullmatch(r"7\.\d+\.\d+\.\d+", seen["papi.available.version"])


def test_one_encoding_is_one_instance(start):
    stack = start()
    stack.store(enable="faults,PERF_COUNT_SW_PAGE_FAULTS Page-Faults\tperf::FAULTS faults:mh=1 cs")
    stack.store(enable="faults:H software/config=2/ Software/config=0x2,name=mine/ software/faults/")
    assert stack.get("control.enable") == f"{FAULTS} perf::context-switches"
    stack.store(enable="faults:u faults:U=1 faults:k=0 faults.u faults:uH software/config=2/u", disable="cs")
    assert set(stack.instances("native.total")) == {FAULTS, FAULTS + ":u"}


BAD_SELECTIONS = [
    ("TOT_INZ", "TOT_INZ: unknown event (the nearest is TOT_INS)"),
    ("papi.tot_cyk", "the nearest is TOT_CYC"),
    ("pagefaults", "the nearest is page-faults"),
    ("cache", "the nearest is group:cache"),
    ("group:cahce", "unknown group (the nearest is cache)"),
    ("TOT_INS:u", "a preset takes no modifiers"),
    ("faults@", "not a list of CPUs"),
    ("faults@0-", "not a list of CPUs"),
    ("faults@0@0", "not a list of CPUs"),
    ("faults@-1", "not a list of CPUs"),
    ("faults@1-0", "runs backwards"),
    ("faults@8000", "CPU 8000 cannot exist"),
    ("faults@4294967296", "cannot exist"),
    ("@0", "no event stands before the @"),
    ("faults:period=1", "the modifier period is refused"),
    ("faults.FREQ=100", "the modifier FREQ is refused"),
    ("cycles:precise=2", "precise is refused"),
    ("faults:cpu=1", "cpu is refused"),
    ("faults:pinned", "pinned is refused"),
    ("faults:excl=1", "excl is refused"),
    ("faults:u=0:k=0", "leave nothing to count"),
    ("faults:u=2", "takes 0 or 1"),
    ("faults:", "is empty"),
    ("tracepoint/config=1/", "samples or traces"),
    ("faults:G", "would ignore the modifier for guests only"),
    ("faults:mg=1", "would ignore the modifier for guests only"),
    ("cpu-clock:u", "would ignore the modifier"),
    ("faults:ppp", "the modifier p is refused: it is for sampling"),
    ("faults:uD", "the modifier D is refused"),
    ("faults:x", "x is no modifier of this event; use u, k, h, G or H"),
    ("software/config=9/", "none of the kernel's counting events"),
    ("software/config=2,freq=1/", "the term freq is refused"),
    ("software/config=2", "two slashes"),
    ("sofware/config=2/", 'no PMU "sofware" (the nearest is software)'),
    ("config=2", "a term belongs between the slashes"),
    ("{faults,cs", "each { needs its }"),
    ("{faults,{cs}}", "braces do not nest"),
    ("{faults,sc}", "{faults,sc}: sc: unknown event"),
    ("{}", "the braces are empty"),
    ("{faults@0}", "put the @ after the braces"),
    ("{group:kernel}", "braces hold single events"),
    ("{faults,TOT_INS}:u", "a preset takes no modifiers"),
    ("{faults}:S", "the modifier S is refused"),
    ("group:energy@0", "leave the @ out"),
    ("RAPL:PACKAGE_ENERGY", "use power/energy-pkg/"),
    ("memory.read_bytes", "the nearest is papi.memory.read_bytes"),
    ("x" * 256, "256 bytes long, and the limit is 255"),
    ("x" * 60000, "60000 bytes long"),
    ('a"b', 'no event\'s name holds """'),
    ("%n%s", '%n%s: no event\'s name holds "%"'),
    ("caf\u00e9\x1b[2J", "caf\\xc3\\xa9\\x1b[2J: no event's name holds"),
    ("faults\0cs", "NUL byte"),
]


def test_a_bad_selection_is_explained_and_changes_nothing(start):
    stack = start("enable = cs")
    for selection, cause in BAD_SELECTIONS:
        for control in ("enable", "disable", "reset"):
            assert cause in stack.refused(**{control: f"minor-faults cs {selection}"})
    assert list(stack.instances("event.cpus")) == ["perf::context-switches"]
    stack.store(enable="")
    assert stack.get("control.error") == ""


def test_bad_settings_are_refused(start):
    stack = start()
    assert 'domain cannot be "guest"; use all, user or kernel' in stack.refused(domain="guest")
    assert 'multiplex cannot be "2"; use 0 or 1' in stack.refused(multiplex=2)
    assert "not of the control's type" in stack.refused(enable=5)
    stack.refused(enable="page-faults", domain="user", multiplex=7)
    assert stack.get("control.domain") == "all"


def test_the_command_line():
    assert re.fullmatch(r"pmdapapi \d+\.\d+\.\d+\n", run(BUILD / "pmdapapi", "--version").stdout)
    assert "--list [TEXT]" in run(BUILD / "pmdapapi", "--help").stdout
    for wrong, cause in (("--bogus", "unrecognized option"), ("stray", 'unexpected argument "stray"')):
        done = run(BUILD / "pmdapapi", wrong, check=False)
        assert done.returncode == 2 and cause in done.stderr


def test_the_time_stamp_counter_agrees_with_perf(start):
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("this kernel has no msr/tsc")
    stack = start("enable = msr/tsc/")
    wait_for(lambda: stack.get("native.total"), "a value")
    before = stack.fetch("native.total", "event.time_enabled")
    count, _, _, time, *_ = run("perf", "stat", "-a", "-x,", "-e", "msr/tsc/", "sleep", 0.5).stderr.split(",")
    after = stack.fetch("native.total", "event.time_enabled")
    ticks, nanoseconds = (sum(last.values()) - sum(first.values()) for first, last in zip(before, after))
    assert ticks / nanoseconds == pytest.approx(int(count) / int(time), rel=0.01)
