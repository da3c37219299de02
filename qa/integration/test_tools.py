"""The files of share/, each with the PCP tool that reads it, on the simulated PMU."""
import re
import shutil
import textwrap

import pytest

from harness import TOP, run, wait_for
from harness.pipeline import EVERYTHING, await_samples, get, running, serve_pmlogger
from harness.sim import FAULTS, SKX

INS, CYC = SKX["TOT_INS"], SKX["TOT_CYC"]
# What each ratio means, said again without looking at how it is derived.
MEANINGS = {"ipc": ("TOT_INS", "TOT_CYC", 1), "branch_miss": ("BR_MSP", "BR_INS", 1),
            "stall": ("RES_STL", "TOT_CYC", 1), "no_issue": ("STL_ICY", "TOT_CYC", 1),
            **{f"mpki.{name}": (preset, "TOT_INS", 1000) for name, preset in dict(
                l1d="L1_DCM", l1_load="L1_LDM", l1i="L1_ICM", l2d="L2_DCM", l2="L2_TCM", l3="L3_TCM",
                dtlb="TLB_DM", itlb="TLB_IM", branch="BR_MSP").items()}}


def sampler(stack, names):
    """Each call fetches the ratios in one lasting context: {name: [values by instance]}."""
    url = stack.serve_pmproxy()
    context = get(f"{url}/pmapi/context", hostspec=stack.host, polltimeout=600)["context"]

    def sample():
        reply = get(f"{url}/pmapi/{context}/fetch", allow_nan=True, names=",".join(f"papi.ratio.{name}" for name in names))
        return {each["name"].removeprefix("papi.ratio."): [one["value"] for one in each["instances"]
                                                           if one["value"] is not None]
                for each in reply["values"]}

    sample()
    return sample


@pytest.mark.parametrize("table", ["skx", "amd64_fam19h_zen3"])
def test_ratios_have_the_right_values(machine, simulate, table):
    oracle = {name: max(int(value), 0) for name, value in
              map(str.split, machine(table=table, counters=8).run(program="oracle").stdout.splitlines())}
    sim, stack = simulate(EVERYTHING, table=table)
    known = {name: scale * oracle[over] / oracle[under] for name, (over, under, scale) in MEANINGS.items()
             if over in oracle and under in oracle}
    sim.advance(100)
    sample = sampler(stack, [*known, *(f"percpu.{name}" for name in known), "coverage"])
    sim.advance(100)
    seen = sample()
    assert len(known) >= 7
    for name, value in known.items():
        assert seen[name] + seen[f"percpu.{name}"] == pytest.approx([value] * 5, rel=1e-5), name
    assert all(0.1 < share < 1 for share in seen["coverage"]) and len(seen["coverage"]) > 8


def test_no_ratio_is_negative_or_infinite(simulate):
    """The ratios are those with instances, because pmproxy 6.0 repeats the last value of the others."""
    sim, stack = simulate("enable = group:ipc DP_OPS", counters=8)
    sample = sampler(stack, ["percpu.ipc", "percpu.flops_dp", "coverage"])
    sim.advance(10)
    seen = sample()
    assert seen["percpu.ipc"] == [pytest.approx(sim.rate(INS) / sim.rate(CYC))] * 4 and seen["coverage"] == [1] * 3
    assert len(seen["percpu.flops_dp"]) == 4 and all(seen["percpu.flops_dp"])
    assert sample() == {"percpu.ipc": [], "percpu.flops_dp": [0] * 4, "coverage": []}  # nothing has moved
    for reset in ("TOT_INS", "TOT_CYC", ""):
        sim.advance(10)
        sample()
        stack.store(reset=reset)
        sim.advance(1)
        seen = sample()
        assert seen["percpu.ipc"] == []
    assert seen["percpu.flops_dp"] == []
    sim.set_rate(CYC, 0)
    sim.advance(1)
    assert sample()["percpu.ipc"] == []


@pytest.mark.parametrize("config, fires", [("enable = TOT_INS", False), ("enable = NO_SUCH", True)])
def test_the_pmie_rule(simulate, config, fires):
    _, stack = simulate(config)
    rules, rule_file = stack.dir / "rules", stack.dir / "pmie.conf"
    shutil.copytree("/var/lib/pcp/config/pmieconf/global", rules / "global")
    shutil.copytree(TOP / "share/pmieconf", rules / "hwpapi")
    for setting in ("syslog_action no", "user_action yes", "delta 0.2"):
        stack.tool("pmieconf", "-r", rules, "-f", rule_file, "modify", "global", *setting.split())
    shown = stack.tool("pmie", "-v", "-T", "1", "-h", stack.host, rule_file).stdout
    assert f"hwpapi.not_counting: {str(fires).lower()}" in shown
    assert ("A wanted performance counter is not counting" in shown) == fires


def test_the_pmchart_view_draws_an_archive(simulate):
    sim, stack = simulate("enable = group:ipc")
    archive = stack.dir / "log/chart"
    with running(sim):
        logger = serve_pmlogger(stack, archive, "100 msec")
        await_samples(archive, 20)
    logger.terminate()
    logger.wait()
    drawn = stack.tool("xvfb-run", "-a", "pmchart", "-a", archive, "-c", TOP / "share/pmchart/PAPI", "-t", "0.1",
                       "-s", 20, "-v", 20, "-o", stack.dir / "chart.png", timeout=60)
    assert [line for line in drawn.stderr.splitlines() if "XDG_RUNTIME_DIR" not in line] == []
    assert (stack.dir / "chart.png").stat().st_size > 5000
    for metric in re.findall(r"metric (\S+)", (TOP / "share/pmchart/PAPI").read_text()):
        last = stack.tool("pmval", "-a", archive, "-t", "0.5", "-s", 3, metric).stdout.splitlines()[-1]
        assert [float(word) > 0 for word in last.split()[1:]] == [True] * 4


def replay(stack, archive, metric, instance):
    """The different values that the archive holds, in order."""
    dump = stack.tool("pmdumplog", archive, metric).stdout
    values = [int(value) for value in re.findall(rf'{re.escape(instance)}"\] value (\d+)', dump)]
    return [value for i, value in enumerate(values) if values[i - 1:i] != [value]]


def test_the_lines_that_log_everything_without_a_flood(simulate):
    """pmlogger dumps each sample into its log if it records a derived metric with instances."""
    sim, stack = simulate("enable = group:ipc")
    config = textwrap.dedent(re.search(r"^    log mandatory .*?}\n", (TOP / "docs/fleets.md").read_text(), re.M | re.S)[0])
    archive = stack.dir / "log/all"
    with running(sim):
        logger = serve_pmlogger(stack, archive, config=config.replace("1 minute", "50 msec"))
        await_samples(archive, 6)
    logger.terminate()
    logger.wait()
    logged = stack.tool("pmdumplog", "-d", archive).stdout
    assert "papi.percpu.TOT_INS" in logged and "papi.control.status" in logged and "papi.ratio" not in logged
    assert archive.with_suffix(".log").stat().st_size < 20_000


def test_pmlogger_records_through_changes_and_a_restart(simulate):
    sim, stack = simulate()
    archives = [stack.dir / f"log/{name}" for name in ("first", "second", "merged")]

    def record(archive, *steps):
        logger = serve_pmlogger(stack, archive, "100 msec")
        for step in steps:
            step()
            await_samples(archive)
            sim.advance(1)
            await_samples(archive)
        assert logger.poll() is None
        logger.terminate()
        logger.wait()

    def restart():
        stack.kill()
        stack.revive()

    record(archives[0], lambda: stack.store(enable="TOT_INS faults"), lambda: stack.store(pause=100),
           lambda: stack.store(pause=0), lambda: stack.store(disable="all"),
           lambda: stack.store(enable="cs faults TOT_INS"), restart)
    record(archives[1], lambda: stack.store(enable="r1234"))
    stack.tool("pmlogextract", *archives)
    for archive in archives:
        assert stack.tool("pmlogcheck", "-w", archive).stderr == ""
    for metric, instance, event in (("papi.percpu.TOT_INS", "cpu1", INS),
                                    ("papi.native.percpu", "perf::page-faults::cpu1", FAULTS)):
        assert replay(stack, archives[2], metric, instance) == [
            seconds * sim.rate(event, 1) for seconds in (0, 1, 2, 3, 0, 1, 2)]


def test_the_access_rules_of_the_docs(start):
    rules = re.search(r"^    \[access\]\n(    .*\n)+", (TOP / "docs/fleets.md").read_text(), re.M)[0]
    stack = start("enable = page-faults")
    with open(stack.dir / "etc/pmcd/pmcd.conf", "a") as config:
        config.write(textwrap.dedent(rules))
    stack.restart()

    def may_fetch(user, host):
        shown = stack.tool("pminfo", "-h", host, "-f", "papi.native.total", user=user, group=65534, extra_groups=[],
                           check=False)
        return "value" in shown.stdout and "page-faults" in shown.stdout

    assert [may_fetch(user, stack.host) for user in ("root", "pcp", "nobody")] == [True, True, False]
    assert not may_fetch("nobody", f"127.0.0.1:{stack.port}")
    stack.store(enable="cs")
