"""The derived metrics papi.ratio.*, replayed from archives of known counts and on a live agent."""
import csv
import math
import re

import pytest

from harness import run
from harness.archive import steady, with_totals, write_archive
from harness.pipeline import ratios_file, running
from harness.sim import SKX

BIG, ALL = [f"cpu{n}" for n in range(4)], [f"cpu{n}" for n in range(8)]
SECONDS = range(0, 50, 10)


def table(output):
    """The last row of pmrep's CSV, as {column: number}, without what is withheld."""
    header, *_, row = csv.reader(output.splitlines())
    header = [re.sub(r"\[(.*)\]$", r"-\1", name) for name in header]  # PCP 7 writes name[instance]
    found = {name.removeprefix("papi.ratio."): float(cell) for name, cell in zip(header[1:], row[1:]) if cell}
    return {name: value for name, value in found.items() if not math.isnan(value)}


def replay(archive, *names, options=("-t", 10, "-s", 3)):
    shown = run("pmrep", "-a", archive, "-o", "csv", "-P", 9, *options, *(f"papi.ratio.{name}" for name in names),
                env={"PCP_DERIVED_CONFIG": ratios_file()})
    assert shown.stderr == ""
    return table(shown.stdout)


def on(cpus, rate):
    return dict.fromkeys(cpus, rate)


HYBRID = {"percpu.TOT_INS": on(ALL, 2000), "percpu.TOT_CYC": on(ALL, 1000), "percpu.L2_TCM": on(BIG, 20)}


@pytest.mark.parametrize("options", [("-t", 10, "-s", 3), ("-u",)], ids=["interpolated", "as recorded"])
def test_a_ratio_of_events_on_different_cpus_is_withheld(scratch, options):
    """Only the big cores count the misses: 10 per thousand instructions, not 5."""
    rates = with_totals(HYBRID) | {"percgroup.TOT_INS": {"/a": 4000}, "percgroup.L2_TCM": {"/a": 20}}
    archive = write_archive(scratch() / "a", steady(rates, SECONDS))
    assert replay(archive, "ipc", "mpki.l2", "percpu.mpki.l2", options=options) == {
        "ipc": 2, **{f"percpu.mpki.l2-{cpu}": 10 for cpu in BIG}}
    assert replay(archive, "ipc", "percgroup.mpki.l2", options=options) == {"ipc": 2}


@pytest.mark.parametrize("options", [("-t", 10, "-s", 3), ("-u",)], ids=["interpolated", "as recorded"])
def test_an_archive_of_totals_alone_replays_its_ratios(scratch, options):
    archive = write_archive(scratch() / "a", steady({"TOT_INS": 4000, "TOT_CYC": 1000, "L2_TCM": 8}, SECONDS))
    assert replay(archive, "ipc", "mpki.l2", options=options) == {"ipc": 4, "mpki.l2": 2}


@pytest.mark.parametrize("selection, withheld", [
    ("TOT_INS TOT_CYC", False), ("TOT_INS@0-1 TOT_CYC@0-1", False), ("TOT_INS@0-1 TOT_CYC", True),
    ("TOT_INS TOT_CYC@3", True), ("TOT_INS@0-1 TOT_CYC@2-3", True)])
def test_a_live_ratio_needs_the_same_cpus(simulate, selection, withheld):
    sim, stack = simulate(f"enable = {selection}")
    with running(sim):
        shown = stack.tool("pmrep", "-o", "csv", "-P", 6, "-t", "0.2", "-s", 3, "papi.ratio.ipc").stdout
    ipc = sim.rate(SKX["TOT_INS"]) / sim.rate(SKX["TOT_CYC"])
    assert table(shown) == ({} if withheld else {"ipc": pytest.approx(ipc, rel=0.01)})


def test_no_name_is_listed_twice(simulate):
    _, stack = simulate()
    listed = stack.tool("pminfo", "-m", "papi")
    names = [line.split()[0] for line in listed.stdout.splitlines()]
    assert listed.stderr == "" and len(names) == len(set(names))
    assert "papi.percpu.TOT_INS PMID: 382.3.0" in listed.stdout.splitlines()


NODE = with_totals({
    "percpu.TOT_INS": on(BIG, 6e9), "percpu.TOT_CYC": on(BIG, 3e9), "percpu.FP_OPS": on(BIG, 1e9),
    "percpu.topdown.slots": on(BIG, 1000), "percpu.topdown.retiring": on(BIG, 400) | {"cpu1": 200},
    "percpu.topdown.bad_speculation": on(BIG, 100), "percpu.topdown.frontend_bound": on(BIG, 200),
    "percpu.topdown.backend_bound": on(BIG, 300) | {"cpu1": 500},
    # A nominal 2 GHz. cpu0 is always busy at 3 GHz, cpu1 half the time at 1.5 GHz, the others never.
    "percpu.clock.tsc": on(BIG, 2e9), "percpu.clock.nominal": on(BIG, 0) | {"cpu0": 2e9, "cpu1": 1e9},
    "percpu.clock.actual": on(BIG, 0) | {"cpu0": 3e9, "cpu1": 0.75e9},
    "persocket.memory.read_bytes": {"socket0": 9e9, "socket1": 3e9},
    "persocket.memory.write_bytes": {"socket0": 3e9, "socket1": 1e9},
    "persocket.energy.package": {"socket0": 150, "socket1": 90}, "persocket.energy.dram": {"socket0": 20, "socket1": 5},
}) | {"cgroup.time": {"/a": 1.5e9}, "percgroup.TOT_INS": {"/a": 5e9}, "percgroup.TOT_CYC": {"/a": 4e9},
      "percgroup.FP_OPS": {"/a": 7e8}, "percgroup.topdown.slots": {"/a": 800},
      "percgroup.topdown.retiring": {"/a": 80}, "percgroup.topdown.bad_speculation": {"/a": 20},
      "percgroup.topdown.frontend_bound": {"/a": 300}, "percgroup.topdown.backend_bound": {"/a": 400}}
KNOWN = {
    "topdown.retiring": 0.35, "topdown.bad_speculation": 0.1, "topdown.frontend_bound": 0.2,
    "topdown.backend_bound": 0.35, "percpu.topdown.retiring-cpu0": 0.4, "percpu.topdown.retiring-cpu1": 0.2,
    "frequency": 2.5e9, "percpu.frequency-cpu0": 3e9, "percpu.frequency-cpu1": 1.5e9,
    "busy": 0.375, "percpu.busy-cpu0": 1, "percpu.busy-cpu1": 0.5,
    "bandwidth": 16e9, "persocket.bandwidth-socket0": 12e9, "persocket.bandwidth-socket1": 4e9,
    "power": 240, "persocket.power-socket1": 90, "power_dram": 25, "persocket.power_dram-socket0": 20,
    "intensity": 0.25, "percgroup.ipc-/a": 1.25, "percgroup.flops-/a": 7e8, "percgroup.cpus-/a": 1.5,
    "percgroup.topdown.retiring-/a": 0.1}


def test_the_ratios_of_portable_events_and_cgroups(scratch):
    archive = write_archive(scratch() / "a", steady(NODE, SECONDS, available_cpus=4))
    seen = replay(archive, *{name.split("-")[0] for name in KNOWN})
    assert {name: seen.get(name) for name in KNOWN} == pytest.approx(KNOWN)


def test_intensity_needs_the_operations_of_every_cpu(scratch):
    archive = write_archive(scratch() / "a", steady(NODE, SECONDS, available_cpus=8))
    assert replay(archive, "intensity", "bandwidth") == {"bandwidth": 16e9}


def test_equally_many_but_different_cpus_withhold_a_ratio(scratch):
    archive = write_archive(scratch() / "a", steady(NODE, SECONDS, available_crossed=1))
    assert replay(archive, "ipc", "flops") == {"flops": 4e9}


def replayed(scratch, samples, *names):
    """The ratios of the last two samples, as they were recorded."""
    return replay(write_archive(scratch() / "a", samples), *names, options=("-u",))


def test_a_ratio_with_nothing_to_divide_by_is_withheld(scratch):
    """The idle cgroup comes first, because PCP's ?: would spoil the instances after it."""
    rates = with_totals({"percpu.BR_MSP": on(BIG, 0), "percpu.BR_INS": on(BIG, 0), "percpu.L2_TCM": on(BIG, 0),
                         "percpu.TOT_INS": on(BIG, 9), "percpu.TOT_CYC": on(BIG, 3)}) | {
        "percgroup.TOT_INS": {"/a": 0, "/b": 6, "/c": 0, "/d": 8}, "percgroup.TOT_CYC": {"/a": 0, "/b": 3, "/c": 0, "/d": 2},
        "cgroup.time": {"/a": 0}}
    assert replayed(scratch, steady(rates, SECONDS), "percgroup.ipc", "percgroup.cpus", "branch_miss", "mpki.l2") == {
        "percgroup.ipc-/b": 2, "percgroup.ipc-/d": 4, "percgroup.cpus-/a": 0, "mpki.l2": 0}


def test_a_counter_that_falls_gives_no_ratio(scratch):
    samples = [(10 * n, {"TOT_INS": value, "FP_OPS": value, "TOT_CYC": 100 * n, "SP_OPS": 100 * n})
               for n, value in enumerate((100, 200, 300, 50))]
    assert replayed(scratch, samples, "ipc", "flops", "flops_sp") == {"flops_sp": 10}


@pytest.mark.parametrize("shares, shown", [
    ({"retiring": 30, "bad_speculation": 5, "frontend_bound": 10, "backend_bound": 35}, True),  # Zen with SMT
    ({"frontend_bound": 10, "backend_bound": 35}, True),  # Neoverse
    ({"retiring": 60, "bad_speculation": 0, "frontend_bound": 43, "backend_bound": 90}, False)])
def test_topdown_shares_cannot_exceed_the_slots(scratch, shares, shown):
    rates = {f"topdown.{name}": rate for name, rate in (shares | {"slots": 100}).items()}
    rates |= {f"percgroup.{name}": {"/a": rate} for name, rate in rates.items()}
    known = {form.format(name): rate / 100 for name, rate in shares.items() for form in ("topdown.{}", "percgroup.topdown.{}-/a")}
    assert replayed(scratch, steady(rates, SECONDS), *{name.split("-")[0] for name in known}) == (known if shown else {})


COUNTS = {"TOT_INS": 400, "TOT_CYC": 100, "FP_OPS": 50, "cgroup.time": {"/a": 2e9}}
UNDISTURBED = {"ipc": 4, "flops": 50, "percgroup.cpus-/a": 2}
QUIET_AGENT = {"agent.started": 1_700_000_000 * 10**9, "agent.resets": 3, "agent.paused": 10**9}


@pytest.mark.skipif("6.2.2" in ratios_file(), reason="before PCP 6.3 a ratio cannot use a metric that an archive may lack")
@pytest.mark.parametrize("change, kept", [
    ({}, UNDISTURBED), ({"agent.paused": 6 * 10**9}, ["ipc"]), ({"agent.resets": 4}, ["percgroup.cpus-/a"]),
    ({"agent.started": 1_800_000_000 * 10**9}, [])])
def test_what_a_pause_a_reset_or_a_restart_between_two_samples_would_distort_is_withheld(scratch, change, kept):
    samples = [(time, values | QUIET_AGENT | (change if time == SECONDS[-1] else {})) for time, values in steady(COUNTS, SECONDS)]
    assert replayed(scratch, samples, "ipc", "flops", "percgroup.cpus") == {name: UNDISTURBED[name] for name in kept}


@pytest.mark.parametrize("options", [("-t", 10, "-s", 3), ("-u", "-T", 25)], ids=["interpolated", "as recorded"])
def test_samples_from_before_an_upgrade_keep_their_ratios(scratch, options):
    samples = [(time, values | (QUIET_AGENT if time > 30 else {})) for time, values in steady(COUNTS, range(0, 70, 10))]
    assert replay(write_archive(scratch() / "a", samples), "ipc", "flops", "percgroup.cpus", options=options) == UNDISTURBED
