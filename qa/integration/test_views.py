"""The pmrep views of share/pmrep."""
import re

import pytest

from harness import TOP, run
from harness.archive import steady, write_archive
from harness.pipeline import make_topdown_add_up, ratios_file, running
from harness.sim import SKX

VIEWS = TOP / "share/pmrep/hwpapi.conf"
SERVER = {"processor": "spr", "table": None, "sockets": 2, "shared": True, "counters": "own"}
NEEDS = {"papi": "ipc", "papi-percpu": "ipc", "papi-coverage": "ipc", "papi-sockets": "bandwidth group:energy"}


def last_rows(output):
    """The words of each line of the last sample, without the time."""
    lines = [line.split() for line in output.splitlines()]
    return [line[1:] for line in lines if line[:1] == lines[-1][:1]]


def show(sim, stack, view):
    with running(sim):
        shown = stack.tool("pmrep", "-c", VIEWS, "-t", "0.2", "-s", 3, "-f", "%S.%f", f":{view}")
    assert shown.stderr == ""
    return last_rows(shown.stdout)


@pytest.mark.parametrize("view", sorted(set(re.findall(r"^\[(.*)\]", VIEWS.read_text(), re.M)) - {"papi-cgroups", "papi-cgroups-events"}))
def test_each_view_shows_values(simulate, view):
    group = NEEDS.get(view, view[5:])
    is_new = group.split()[0] in ("topdown", "clock", "bandwidth", "energy")
    sim, stack = simulate(f"enable = group:ipc group:{group}", **(SERVER if is_new else {"counters": 16}))
    make_topdown_add_up(sim)
    rows = show(sim, stack, view)
    numbers = [float(word) for word in rows[-1] if re.fullmatch(r"[\d.]+", word)]
    assert any(numbers), rows
    if view in ("papi", "papi-ipc", "papi-percpu"):
        assert numbers[0] == pytest.approx(sim.rate(SKX["TOT_INS"]) / sim.rate(SKX["TOT_CYC"]), abs=0.01)
    if view == "papi-topdown":
        assert numbers[:4] == [0.35, 0.05, 0.12, 0.48]
    if view in ("papi-percpu", "papi-clock", "papi-sockets"):
        assert [row[0] for row in rows] == (["socket0", "socket1"] if "socket" in view else [f"cpu{n}" for n in range(4)])


def test_the_overview_shows_kernel_events_without_a_pmu(simulate):
    sim, stack = simulate("enable = page-faults", counters=0)
    (row,) = show(sim, stack, "papi")
    assert row[0] == "N/A" and int(row[-1]) > 0


def test_the_overview_starts_with_nothing_enabled(simulate):
    (row,) = show(*simulate(), "papi")
    assert set(row) == {"N/A", "0"}


def test_the_names_of_natives_are_whole(simulate):
    sim, stack = simulate("enable = group:kernel mem_load_l3_hit_retired:xsnp_miss:c=2:u")
    assert {row[0] for row in show(sim, stack, "papi-kernel")} == set(stack.get("native.total"))


@pytest.mark.parametrize("has_pmu", [True, False])
def test_the_busiest_cgroups(scratch, has_pmu):
    busy = {f"/system.slice/unit{n}.service": n for n in range(1, 13)}
    rates = {"cgroup.time": {path: n * 10**8 for path, n in busy.items()},
             "native.percgroup": {"perf::page-faults::/a": 70, "perf::cpu-clock::/a": 10**9, "perf::page-faults::/b": 90}}
    for event, rate in {"TOT_INS": 2000, "TOT_CYC": 1000, "L1_DCM": 60, "L2_TCM": 20, "L3_TCM": 4}.items():
        rates |= {event: rate, f"percgroup.{event}": dict.fromkeys(busy if has_pmu else ["/gone"], rate)}
    samples = steady(rates, (0, 10, 20, 30))
    # As pmlogger leaves a metric that has no values: it is known, and no more.
    samples[1:] = [(time, {name: value for name, value in values.items() if has_pmu or "_" not in name})
                   for time, values in samples[1:]]
    archive = write_archive(scratch() / "a", samples)  # as from a release without the short names
    shown, events = (run("pmrep", "-c", VIEWS, "-a", archive, "-t", 10, "-s", 3, view, env={"PCP_DERIVED_CONFIG": ratios_file()}).stdout
                     for view in (":papi-cgroups", ":papi-cgroups-events"))
    ratios = ["2.00", "30.00", "10.00", "2.00"] if has_pmu else ["~"] * 4
    assert last_rows(shown) == [[f"/system.slice/unit{n}.service", f"{n / 10:.2f}", *ratios] for n in range(12, 2, -1)]
    assert last_rows(events) == [["perf::page-faults::/b", "90"], ["perf::page-faults::/a", "70"]]
