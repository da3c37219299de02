"""pcp papi, on archives of known counts, on archives that pmlogger wrote, and on a live agent."""
import contextlib
import csv
import json
import os
import random
import re

import pytest

from cgroups.tree import Tree, mount_point
from harness import BUILD, TOP, run, wait_for
from harness.archive import MARK, steady, with_totals, write_archive
from harness.pipeline import await_samples, running, serve_pmlogger
from harness.report import PROGRAM, papi, report
from harness.shared import PACKAGE, TSC
from harness.sim import FAULTS, SKX

CPUS = ["cpu0", "cpu1", "cpu2", "cpu3"]
JOB = "/system.slice/slurmstepd.scope/job_42"
G = 10**9


class Node:
    """A model of the agent's contract, second by second, that keeps the truth beside what it shows."""

    def __init__(self):
        self.now, self.paused, self.samples = 0, False, []
        self.rates = {"TOT_INS": dict.fromkeys(CPUS, 2 * G), "TOT_CYC": dict.fromkeys(CPUS, G),
                      "FP_OPS": dict.fromkeys(CPUS, G // 2),
                      "memory.read_bytes": {"socket0": 3 * G}, "memory.write_bytes": {"socket0": G},
                      "energy.package": {"socket0": 100}}
        self.jobs = {}  # whether each has ended
        self.restart()
        self.run(100)

    def restart(self):
        self.values = {event: {} for event in ("time", *self.rates)}
        self.seconds = 0

    def run(self, seconds):
        self.now += seconds
        self.seconds += seconds * (not self.paused)
        for event, rates in (self.rates | {"time": {}}).items():
            of_jobs = {path: {"time": 2 * G, "TOT_INS": 3 * G, "TOT_CYC": 2 * G, "FP_OPS": G}.get(event) for path, ended in
                       self.jobs.items() if not ended}
            for place, rate in (rates | of_jobs).items():
                if rate is not None:
                    self.values[event][place] = self.values[event].get(place, 0) + rate * seconds * (not self.paused)
        return self

    def sample(self):
        shown = {}
        for event, values in self.values.items() if not self.paused else ():
            for place, value in values.items():
                kind = "percgroup" if place[0] == "/" else "per" + place.rstrip("0123456789")
                shown.setdefault("cgroup.time" if event == "time" else f"{kind}.{event}", {})[place] = value
        # A socket's events are counted by eight units, which one CPU reads.
        enabled = {event: (4 if "cpu0" in rates else 8) * self.seconds * G for event, rates in self.rates.items()}
        self.samples.append((self.now, with_totals(shown) | {
            "control.state": 2 if self.paused else 1, "control.cgroups": "jobs", "available.cpus": 4,
            "cgroup.ended": dict(self.jobs), "event.time_enabled": enabled, "event.time_running": enabled,
            "event.cpus": {event: len(rates) * (not self.paused) for event, rates in self.rates.items()}}))
        return self

    def log(self, samples):
        for _ in range(samples):
            self.run(10).sample()
        return self

    def mark(self):
        self.samples.append((self.now, MARK))


STEADY = {"ipc": 2, "flops": 2 * G, "bandwidth": 4 * G, "intensity": 0.5, "power": 100}


def check_machine(found, seconds):
    """The figures of a Node that counted for that long."""
    assert found["rows"]["machine"]["figures"] == pytest.approx(
        STEADY | {"instructions": 8 * G * seconds, "energy": 100 * seconds})


@pytest.fixture
def archive(scratch):
    return lambda samples: ("-a", write_archive(scratch() / "a", samples))


def test_a_steady_machine_in_each_format(archive):
    source = archive(Node().sample().log(6).samples)
    found = report(*source)
    check_machine(found, 60)
    assert (found["host"], found["start"], found["seconds"]) == ("node1", "2027-01-15T08:01:40.000Z", 60)
    assert list(found["notes"]) == ["not_counted"] and "group:cache" in found["notes"]["not_counted"]
    (row,) = csv.DictReader(papi(*source, "-o", "CSV").stdout.splitlines())
    assert (row["name"], float(row["ipc"]), int(row["TOT_CYC"]), row["mpki.l2"]) == ("machine", 2, 240 * G, "")
    text = re.sub(" +", " ", papi(*source, "-Z", "EST+5").stdout).splitlines()
    assert text[0] == "node1, 2027-01-15 03:01:40 to 03:02:40 (60.0 s)"
    assert {"Instructions 480 G", "Instructions per cycle 2.00", "Floating point 2.00 GFLOP/s",
            "Memory bandwidth 4.00 GB/s", "FLOPs per byte 0.500", "Energy, processors 6.00 kJ"} < set(text)
    check_machine(report(*source, "-z", "-S", "@08:01:55", "-T", "@08:02:30"), 30)


def test_pcp_passes_its_options_on(archive, scratch):
    home = scratch()
    (home / ".pcp/bin").mkdir(parents=True)
    (home / ".pcp/bin/pcp-papi").symlink_to(PROGRAM)
    shown = run("pcp", *archive(Node().sample().log(6).samples), "-S", "+20", "papi", "-o", "json", env={"HOME": str(home)})
    assert json.loads(shown.stdout)["seconds"] == 40


def test_a_pause_is_left_out_of_counts_and_rates(archive):
    node = Node().sample().log(2).run(4)
    node.paused = True
    node.run(6).sample().log(2).run(3)
    node.paused = False
    node.run(7).sample().run(2)
    node.paused = True  # and this one lies between two samples
    node.run(5).paused = False
    found = report(*archive(node.run(3).sample().samples))
    check_machine(found, 20 + 4 + 7 + 5)
    assert found["notes"]["paused"].startswith("Paused for 29.0 s") and "(36.0 s)" in found["notes"]["part_time"]


@pytest.mark.parametrize("marked", [False, True])
def test_a_restart_loses_only_what_was_never_recorded(archive, marked):
    node = Node().sample().log(2).run(6)
    node.restart()
    if marked:
        node.mark()
    found = report(*archive(node.run(4).sample().log(2).samples))
    check_machine(found, 20 + 4 + 20)
    assert "once" in found["notes"]["restarted"] and "6.00 s" in found["notes"]["lost"]


def test_a_break_in_the_record_is_bridged_only_if_the_agent_ran_on(archive):
    node = Node().sample().log(1)
    node.mark()
    node.run(30).sample()
    node.mark()
    node.run(400).restart()
    node.run(500).sample().log(1)  # every counter is now higher than before
    found = report(*archive(node.samples))
    check_machine(found, 10 + 30 + 10)
    assert "15 min 0 s" in found["notes"]["lost"]


@pytest.mark.parametrize("places", [CPUS, CPUS[:1]])
def test_a_reset_spoils_no_ratio(archive, places):
    node = Node().sample().log(2).run(7)
    node.values["TOT_INS"] |= dict.fromkeys(places, 0)
    found = report(*archive(node.run(3).sample().log(1).samples))
    assert found["rows"]["machine"]["figures"] == pytest.approx(
        STEADY | {"instructions": 2 * G * (4 * 40 - 7 * len(places)), "energy": 4000})
    assert "once" in found["notes"]["reset"]


@pytest.mark.parametrize("seed", range(4))
def test_no_history_bends_a_ratio_or_invents_a_count(archive, seed):
    chance, node, counted, lost = random.Random(seed), Node().sample(), 0, 0
    for _ in range(60):
        action = chance.choice(["pause", "reset", "restart", "mark", None, None, None, None])
        before, after = chance.randint(1, 5), chance.randint(1, 5)
        counted += before * (not node.paused)
        node.run(before)
        if action == "pause":
            node.paused = not node.paused
        elif action == "mark":
            node.mark()
        elif action and not node.paused and min(node.values["TOT_INS"].values()) > 40 * G:
            lost += 10
            node.restart() if action == "restart" else node.values["TOT_INS"].update(dict.fromkeys(CPUS, 0))
        counted += after * (not node.paused)
        node.run(after).sample()
        lost += 20 * (action == "mark" and (node.paused or node.seconds <= 10))
    node.paused = False
    figures = report(*archive(node.run(1).sample().samples))["rows"]["machine"]["figures"]
    assert {key: figures[key] for key in STEADY} == pytest.approx(STEADY)
    assert counted + 1 - lost <= figures["instructions"] / 8 / G <= counted + 1


def test_a_total_that_falls_may_have_lost_only_some_cpus(archive):
    samples = [(10 * n, {"TOT_INS": value}) for n, value in enumerate((4000, 4400, 3700, 4100))]
    assert report(*archive(samples))["rows"]["machine"]["counts"] == {"TOT_INS": 800}


def test_an_event_that_was_off_between_two_samples_bends_no_ratio(archive):
    samples = [(time, {"TOT_INS": 200 * time, "TOT_CYC": 100 * on, "event.cpus": {"TOT_INS": 1, "TOT_CYC": 1},
                       "event.time_enabled": {"TOT_INS": time * G, "TOT_CYC": on * G}})
               for time, on in ((0, 0), (10, 10), (20, 14))]
    found = report(*archive(samples))
    assert found["rows"]["machine"]["figures"]["ipc"] == 2 and "TOT_CYC (14.0 s)" in found["notes"]["part_time"]


def test_flops_per_byte_need_every_cpu(archive):
    samples = [(time, values | {"available.cpus": 8}) for time, values in Node().sample().log(1).samples]
    figures = report(*archive(samples))["rows"]["machine"]["figures"]
    assert figures["flops"] == 2 * G and "intensity" not in figures


def test_a_path_that_is_used_again_after_it_has_lingered(archive):
    node = Node().sample()
    for seconds in (2, 5):
        node.jobs["/cron"] = False
        node.run(seconds).jobs["/cron"] = True
        node.log(2)
        for values in (node.jobs, *node.values.values()):
            values.pop("/cron", None)
        node.log(2)
    assert report(*archive(node.samples), "-c", "cron")["rows"]["/cron"]["figures"]["cpu_time"] == 2 * 7


def test_readings_that_min_interval_holds_back_and_a_failed_cpu(archive):
    def sample(second, read_at, cpus):
        return second, {"FP_OPS": 300 * read_at, "event.cpus": {"FP_OPS": cpus},
                        "event.time_enabled": {"FP_OPS": 4 * G * read_at}}

    for samples in ([sample(second, second // 3 * 3, 4) for second in range(10)],
                    [sample(second, second, 3) for second in range(10)]):
        assert report(*archive(samples))["rows"]["machine"]["figures"] == {"flops": 300}


def test_a_job_and_the_machine_while_it_ran(archive):
    node = Node().sample().log(2).run(6)
    node.jobs |= {JOB: False, JOB + "0": False}
    node.run(4).sample().log(3).run(1).jobs[JOB] = True
    node.run(9).sample().log(3)
    source = archive(node.samples)
    found = report(*source, "--job", 42)
    check_machine(found, 50)
    assert found["rows"][JOB]["figures"] == {"cpu_time": 70, "cpus": 2, "instructions": 105 * G, "ipc": 1.5, "flops": G}
    assert list(found["notes"]) == ["not_counted"] and found["start"] == "2027-01-15T08:02:00.000Z"
    for spelling in (JOB, f"/sys/fs/cgroup{JOB}/", f"0::{JOB}", " job_42 ", "slurmstepd.scope/job_42"):
        assert report(*source, "--cgroup", spelling) == found
    part = report(*source, "-j", 42, "-S", "+40", "-T", "+20")
    assert part["rows"][JOB]["counts"]["TOT_INS"] == 60 * G and {"started_earlier", "still_running"} < set(part["notes"])
    listed = report(*source, "--by", "cgroups")["rows"]
    assert list(listed) == [JOB + "0", JOB] and listed[JOB] == found["rows"][JOB]
    assert "1 of 2" in report(*source, "-b", "cgroup", "--top", 1)["notes"]["top"]


def test_a_job_between_two_samples_and_one_across_a_restart(archive):
    node = Node().sample().run(2)
    node.jobs |= {"/short": False, "/long": False}
    node.run(3).jobs["/short"] = True
    node.run(5).sample().log(1).run(5).restart()
    del node.jobs["/short"]
    source = archive(node.run(5).sample().log(1).samples)
    assert report(*source, "-c", "short")["rows"]["/short"]["figures"] == {"cpu_time": 6, "instructions": 9 * G, "ipc": 1.5}
    assert report(*source, "-c", "long")["rows"]["/long"]["figures"] == {
        "cpu_time": 2 * 33, "cpus": 2, "instructions": 3 * 33 * G, "ipc": 1.5, "flops": G}


def test_hybrid_cores_and_estimates(archive):
    rates = with_totals({
        "percpu.TOT_INS": dict.fromkeys(CPUS, 2000), "percpu.L2_TCM": {"cpu0": 20, "cpu1": 20},
        "percpu.clock.tsc": dict.fromkeys(CPUS, 2000), "percpu.clock.nominal": dict.fromkeys(CPUS, 1000),
        "percpu.clock.actual": dict.fromkeys(CPUS, 1500) | {"cpu3": 500},
        "persocket.energy.package": {"socket0": 70, "socket1": 50}}) | {
        "percgroup.TOT_INS": {"/a": 4000}, "percgroup.L2_TCM": {"/a": 20},
        "event.time_enabled": {"L2_TCM": 2 * G}, "event.time_running": {"L2_TCM": G},
        **{f"kernel.percpu.cpu.{mode}": dict.fromkeys(CPUS, ms)
           for mode, ms in (("user", 400), ("nice", 50), ("sys", 40), ("intr", 10))}}
    source = archive(steady(rates, range(0, 30, 10)))
    found = report(*source)
    assert found["rows"]["machine"]["figures"] == pytest.approx({
        "cpu_time": 40, "cpus": 2, "frequency": 2500, "instructions": 160_000, "mpki.l2": 10, "power": 120, "energy": 2400})
    assert "L2_TCM (50%)" in found["notes"]["estimated"] and "L2_TCM (2 of 4)" in found["notes"]["some_cpus"]
    assert [row["figures"]["frequency"] for row in report(*source, "-b", "cpu")["rows"].values()] == [3000] * 3 + [1000]
    assert report(*source, "-b", "cgroup")["rows"]["/a"]["figures"] == {"instructions": 80_000}


def test_an_archive_of_totals_alone_and_one_of_a_single_cpu(archive):
    totals = {"TOT_INS": 4000, "TOT_CYC": 1000}
    for rates in (totals, totals | {"percpu.TOT_INS": {"cpu0": 7}, "percpu.TOT_CYC": {"cpu0": 7}}):
        assert report(*archive(steady(rates, range(0, 30, 10))))["rows"]["machine"]["figures"] == {
            "instructions": 80_000, "ipc": 4}


def test_a_sample_may_be_several_records(archive):
    node = Node().sample().run(5)
    node.jobs[JOB] = False
    parts = [(time + delay, {name: value for name, value in values.items() if ("cgroup" in name) == (delay > 0)})
             for time, values in node.run(5).sample().log(2).samples for delay in (0, 0.01)]
    found = report(*archive(parts), "-j", 42)
    check_machine(found, 30)
    assert found["rows"][JOB]["counts"]["TOT_INS"] == 75 * G


def test_a_cgroups_name_stays_text(archive):
    name, instance = r'/é"\x20,\x1b[2J', r'/\xc3\xa9"\x20,\x1b[2J'
    source = archive(steady({"cgroup.time": {instance: G}, "native.percgroup": {f"perf::page-faults::{instance}": 5}}, (0, 10)))
    assert report(*source, "-c", '/é" ,\x1b[2J')["rows"][name]["counts"] == {"perf::page-faults": 50}
    assert [row["name"] for row in csv.DictReader(papi(*source, "-b", "cgroup", "-o", "csv").stdout.splitlines())] == [name]
    assert papi(*source, "-b", "cgroup").stdout.splitlines()[-1].split() == ['/é"\\x20,\\x1b[2J', "10.0", "s", "1.00", "50"]


def test_bad_input_gets_a_cause_and_a_remedy(archive):
    node = Node().sample()
    node.jobs |= {"/a/x": False, "/b/x": False}
    source = archive(node.log(2).samples)
    for arguments, said in [
            (("--by", "core"), "one of machine, socket, cpu, cgroup"), (("-o", "xml"), "text, json, csv"),
            (("-j", 7), "--by cgroup lists"), (("-c", "x"), "give one path: /a/x, /b/x"), (("--top", "-1"), "a number"),
            (("-j", 7, "-b", "cpu"), "not kept by cpu"), (("-S", "+15"), "two samples"), (("42",), "a job --job"),
            (("--nonsense",), "--help lists")]:
        refused = papi(*source, *arguments, check=False)
        assert (refused.returncode, refused.stdout) == (1, "") and said in refused.stderr, arguments
    assert "Cannot open /no/such" in papi("-a", "/no/such", check=False).stderr
    assert "recorded without them" in papi(*archive(steady({"kernel.all.cpu.user": 1}, (0, 1))), check=False).stderr


def test_the_man_page_names_every_option_and_figure(archive):
    page = run("man", "--warnings", "-l", TOP / "share/pcp-papi.1", env={"LC_ALL": "C.UTF-8"})
    usage = papi("--help")
    header = papi(*archive(Node().sample().log(1).samples), "-o", "csv").stdout.splitlines()[0].split(",")
    docs = (TOP / "docs/reports.md").read_text()
    assert page.stderr == "" and "--job" in usage.stdout + usage.stderr
    assert [word for word in re.findall(r"--\w+", usage.stdout + usage.stderr) if word not in page.stdout] == []
    assert [key for key in header[4:header.index("notes")] if f"`{key}`" not in docs] == []


def test_a_live_host(simulate):
    sim, stack = simulate()
    assert "pmstore papi.control.enable" in papi("-t", "0.1", "-s", 1, env=stack.env, check=False).stderr
    stack.store(enable="group:ipc page-faults")
    with running(sim):
        found = report("-t", "0.1", "-T", "0.5", "--by", "socket", env=stack.env)
    assert list(found["rows"]) == ["socket0", "socket1"] and found["seconds"] > 0.3
    for row in found["rows"].values():
        assert row["figures"]["ipc"] == pytest.approx(sim.rate(SKX["TOT_INS"]) / sim.rate(SKX["TOT_CYC"]), rel=0.01)
        assert row["counts"]["perf::page-faults"] / row["counts"]["TOT_INS"] == pytest.approx(
            sim.rate(FAULTS) / sim.rate(SKX["TOT_INS"]), rel=0.3)


def test_the_sockets_of_a_server_that_pmlogger_recorded(simulate):
    sim, stack = simulate("enable = group:ipc group:bandwidth group:energy group:clock", processor="spr", table=None,
                          cpus=4, sockets=2, shared=True, counters="own")
    logger = serve_pmlogger(stack, stack.dir / "log/a", "50 msec")
    for seconds in (1, 5, 5, 0):
        await_samples(stack.dir / "log/a")
        sim.advance(seconds)
    logger.terminate()
    logger.wait()
    rows = report("-a", stack.dir / "log/a", "--by", "socket")["rows"]
    assert list(rows) == ["socket0", "socket1"]
    for socket, row in enumerate(rows.values()):
        assert row["figures"]["energy"] == pytest.approx(11 * sim.shared.watts(PACKAGE, socket), abs=1)
        assert row["counts"]["memory.read_bytes"] == pytest.approx(11 * sim.shared.traffic("reads", socket))
        assert row["counts"]["clock.tsc"] == pytest.approx(11 * 2 * sim.shared.hertz(TSC, 0))


def test_what_pmlogger_recorded_through_a_pause_a_reset_and_a_restart(simulate):
    sim, stack = simulate("enable = group:ipc page-faults")
    logger = serve_pmlogger(stack, stack.dir / "log/a", "50 msec")

    def restart():
        stack.kill()
        stack.revive()

    for step in (lambda: None, lambda: stack.store(pause=1000), lambda: stack.store(pause=0),
                 lambda: stack.store(reset=""), restart):
        step()
        await_samples(stack.dir / "log/a")
        sim.advance(10)
        await_samples(stack.dir / "log/a")
    logger.terminate()
    logger.wait()
    found = report("-a", stack.dir / "log/a")
    assert found["rows"]["machine"]["counts"] == {name: 40 * sim.rate(event) for name, event in (
        ("TOT_CYC", SKX["TOT_CYC"]), ("TOT_INS", SKX["TOT_INS"]), ("perf::page-faults", FAULTS))}
    assert {"paused", "reset", "restarted"} < set(found["notes"])


def test_a_real_job_from_an_archive_and_just_after_its_end(start):
    if not mount_point():
        pytest.skip("cgroup v2 is not mounted writable here")
    with contextlib.closing(Tree(mount_point())) as tree:
        stack = start(f"enable = page-faults\ncgroups = {tree.name}/*")
        logger = serve_pmlogger(stack, stack.dir / "log/a", "50 msec")
        await_samples(stack.dir / "log/a")
        for job, faults in (("job_7", 20_000), ("job_8", 50_000)):
            tree.make(job)
            tree.run(job, BUILD / "workload", "faults", max(os.sched_getaffinity(0)), faults)
        used = tree.usage("job_7") / G
        tree.remove("job_7")
        wait_for(lambda: any(stack.get("cgroup.ended").values()), "the job's end")
        await_samples(stack.dir / "log/a")
    logger.terminate()
    logger.wait()
    recorded, live = report("-a", stack.dir / "log/a", "-j", 7), report("-j", 7, env=stack.env)
    job = recorded["rows"][f"{tree.name}/job_7"]
    assert 20_000 <= job["counts"]["perf::page-faults"] < 20_500
    assert recorded["rows"]["machine"]["counts"]["perf::page-faults"] >= 20_000
    assert job["figures"]["cpu_time"] == pytest.approx(used, rel=0.5, abs=0.02)
    assert {"started_earlier", "still_running"}.isdisjoint(recorded["notes"]) and "ended" in live["notes"]
    assert [row["counts"] for row in live["rows"].values()] == [job["counts"]]


def test_the_recipe_for_the_ratio_of_two_natives(simulate):
    """The commands of docs/reports.md, on the simulated Skylake."""
    recipe = re.search(r"## The ratio of two natives.*?```sh\n(.*?)```", (TOP / "docs/reports.md").read_text(), re.S)[1]
    sim, stack = simulate()
    with running(sim):
        shown = stack.tool("sh", "-ec", recipe.replace("sudo ", "").replace("-t 1 -T 3", "-t 0.3 -T 1"))
    assert float(re.findall(r"l1_miss: ([\d.]+)", shown.stdout)[-1]) == pytest.approx(sim.rate((4, 0x8D1)) / sim.rate((4, 0x81D0)), rel=0.01)
