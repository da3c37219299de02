"""Metrics as items of a selection: a site's own and perf's, saved, refused, and on a machine that changes."""
import json
import shutil

import pytest

from harness import TOP
from harness.metrics import record_seconds
from harness.report import papi, refusal, report
from harness.sim import RAW, SKX, raw_events

CPI = "metric = cpi = TOT_CYC / TOT_INS\n"


def listing(*metrics):
    """What a perf prints that has these metrics, and no events."""
    rows = [dict(zip(("MetricName", "MetricExpr", "ScaleUnit", "MetricThreshold", "MetricGroup"), metric, strict=False)) for metric in metrics]
    return f"case $* in *metric*) cat <<'END'\n{json.dumps(rows)}\nEND\n;; *) echo '[]';; esac"


def figures(sim, stack, scratch, *options):
    (row,) = report("-a", record_seconds(sim, stack, scratch()), *options)["rows"].values()
    return row["figures"]


def test_a_formula_has_one_value_in_papi_conf_and_on_the_command_line(simulate, scratch):
    formula = "1e3 * (papi.L1_DCM + r1001) / max(PAPI_TOT_INS, 1) if #num_cpus_online > 2 else 0"
    sim, stack = simulate(f"enable = metric:Mine\n{CPI}metric=mine={formula}\nmetric = twice = 2 * MINE + cpi - cpi")
    stack.store(enable="metric:twice")
    assert stack.get("control.enable") == "metric:mine metric:twice"
    assert "#" not in stack.get("metric.formula")["mine"]
    found = figures(sim, stack, scratch, "--metric", f"typed = {formula}", "-m", "mine", "-m", "twice")
    right = 1000 * (sim.rate(SKX["L1_DCM"]) + sim.rate((RAW, 0x1001))) / sim.rate(SKX["TOT_INS"])
    assert [found[name] for name in ("mine", "typed", "twice")] == pytest.approx([right, right, 2 * right], rel=0.001)


def test_the_agent_and_the_report_read_the_grammar_alike(simulate, scratch):
    """The agent folds constants, and the report evaluates the same text. The values are worked out by hand."""
    cases = {"2 + 3 * 4": 14, "(2 + 3) * 4": 20, "7 - 2 - 1": 4, "12 / 2 / 3": 2, "-2 * -3": 6, "7.9 % 4": 3, "1e-3 * 1e6": 1000,
             ".5 + 1.": 1.5, "1 if 0 else 2 if 0 else 3": 3, "1 + 1 if 2 > 3 else 5 + 5": 10, "1 < 2 & 3 > 2": 1, "1 | 1 ^ 1": 1,
             "2 & 1": 1, "min(2, 3) + max(2, 3)": 5, "d_ratio(1, 0) + d_ratio(6, 4)": 1.5}
    sim, stack = simulate("".join(f"metric = m{n} = TOT_INS / TOT_INS * ({text})\nenable = metric:m{n}\n" for n, text in enumerate(cases)))
    found = figures(sim, stack, scratch, *(f"--metric=t{n}=TOT_INS / TOT_INS * ({text})" for n, text in enumerate(cases)),
                    *(f"--metric=m{n}" for n in range(len(cases))))
    for side in "mt":
        assert {text: found[f"{side}{n}"] for n, text in enumerate(cases)} == pytest.approx(cases)


def test_a_bad_formula_is_pointed_at_by_both(simulate, scratch):
    cases = {"TOT_CYC / / TOT_INS": "character 11", "TOT_CYC / (TOT_INS": "at the end", "TOT_CYC TOT_INS": "character 9",
             "TOT_CYC == 1": "character 9", "sqrt(TOT_CYC)": "the functions are", "TOT_CYC if 1": "else is expected",
             "__import__('os').system('id')": "character 11", "(" * 999 + "TOT_CYC" + ")" * 999: "over 100",
             "TOT_CYC" + " + 1" * 101: "over 100", "TOT_CYC" + " + 1" * 5000: "16384"}
    sim, stack = simulate("enable = TOT_CYC TOT_INS")
    archives = record_seconds(sim, stack, scratch())
    for text, place in cases.items():
        stack.config_path.write_text(f"\nmetric = bad = {text}\n")
        checked = sim.run("--check", "-c", stack.config_path, check=False)
        assert checked.returncode and "line 2: " in (told := checked.stdout + checked.stderr) and place in told, told
        done = papi("-a", archives, "--metric", f"bad = {text}", check=False)
        assert done.returncode and place in done.stderr and "Traceback" not in done.stderr, done.stderr
    assert "TOT_INX" in refusal("-a", archives, "--metric", "bad = TOT_CYC / TOT_INX")
    assert "pmstore papi.control.enable metric:cpi" in refusal("-a", archives, "--metric", "cpi")


def test_what_cannot_be_counted_is_refused_with_its_cause(simulate):
    _, stack = simulate(f"{CPI}metric = a = b\nmetric = b = a + 1\nmetric = typo = TOT_INX\nmetric = late = r1001:R\nmetric = odd = cs * #moons")
    for name, cause in {"cpj": "nearest", "a": "itself", "typo": "TOT_INS", "late": "sampl", "odd": "#moons"}.items():
        assert cause in stack.refused(enable=f"metric:{name}")


def test_a_metric_comes_and_goes_with_its_events(simulate):
    sim, stack = simulate(f"{CPI}enable = TOT_INS metric:cpi")
    sim.advance(1)
    stack.store(disable="metric:cpi")
    assert (stack.get("control.enable"), stack.get("TOT_CYC"), stack.get("metric.formula")) == ("TOT_INS", None, {})
    assert stack.get("TOT_INS") == sim.rate(SKX["TOT_INS"])
    stack.store(enable="metric:cpi")
    stack.store(disable="TOT_CYC")
    assert (stack.get("control.enable"), stack.get("metric.formula")) == ("TOT_INS", {})


def test_a_reload_takes_a_changed_formula_and_keeps_the_old_one_for_a_bad_one(simulate):
    _, stack = simulate(f"{CPI}enable = metric:cpi")
    first = stack.get("metric.checksum")
    stack.config_path.write_text("metric = cpi = TOT_CYC / BR_MSP\nenable = metric:cpi")
    stack.store(reload=1)
    assert set(stack.get("event.cpus")) == {"TOT_CYC", "BR_MSP"} and stack.get("metric.checksum") != first
    stack.config_path.write_text("metric = cpi = TOT_CYC /\nenable = metric:cpi")
    stack.try_store(reload=1)
    assert stack.get("metric.formula") == {"cpi": "TOT_CYC / BR_MSP"}


def test_perf_is_needed_only_for_the_store(machine, start, scratch, fake_perf):
    sim = machine()
    env, runs = fake_perf(listing(("share", "r1001 / whole", "100%", "share > 0.1", "Mine"), ("whole", "r1001 + r1002"), ("other", "r1003", "1", "", "Mine")))
    stack = start(env=sim.env | env)
    stack.store(enable="metric:mine")
    before, count = [stack.get(name) for name in ("control.enable", "metric.formula", "metric.unit", "metric.threshold")], len(runs())
    stack.restart()
    assert [stack.get(name) for name in ("control.enable", "metric.formula", "metric.unit", "metric.threshold")] == before
    assert len(runs()) == count and before[2] == {"share": "100%", "other": "1"}
    one, two = (sim.rate(event) for event in list(raw_events(3).values())[1:])
    assert figures(sim, stack, scratch)["share"] == pytest.approx(100 * one / (one + two), rel=0.001)


def test_a_formula_of_perfs_that_depends_on_the_interval_is_refused(machine, start, fake_perf):
    env, _ = fake_perf(listing(("latency", "1e9 * (r1001 / r1002) / r1003"), ("right", "1e9 * (r1001 / r1002) / (r1003 / duration_time)"),
                               ("share", "r1001 / r1002 + 0 * r1003"), ("inverse", "1 / share")))
    stack = start(env=machine().env | env)
    stack.store(enable="metric:right metric:inverse")
    assert "lacks duration_time" in stack.refused(enable="metric:latency")


def test_a_formula_of_perfs_that_gives_0_for_what_cannot_be_counted_is_refused(machine, start, fake_perf):
    """A processor without transactions, though, really has none."""
    env, _ = fake_perf(listing(("idle", r"(stalled\-cycles\-backend / cycles if has_event(stalled\-cycles\-backend) else 0)"),
                               ("aborted", r"(cycles\-t / cycles if has_event(cycles\-t) else 0)")))
    stack = start(env=machine(counters="own").env | env)
    assert "cannot count perf::stalled-cycles-backend" in stack.refused(enable="metric:idle")
    stack.store(enable="metric:aborted")
    assert stack.get("metric.formula") == {"aborted": "0"}


def test_a_formula_of_perfs_with_tsc_names_the_pmu_that_is_missing(machine, start, fake_perf):
    env, _ = fake_perf(listing(("busy", "r1001 / TSC")))
    cause = start(env=machine().env | env).refused(enable="metric:busy")
    assert "msr" in cause and "unknown" not in cause


def test_a_state_file_of_format_4_opens_without_perf(machine, start):
    sim = machine(table="amd64_fam19h_zen4", counters=6)
    stack = start(env=sim.env | {"PATH": "/nonexistent"})
    stack.stop()
    shutil.copy(TOP / "qa/fixtures/format-4/papi.state", stack.state_path)
    stack.start()
    assert stack.get("control.enable") == "{TOT_INS,TOT_CYC} {BR_MSP,TOT_CYC} metric:branch_misprediction_ratio"
    assert stack.get("metric.unit") == {"branch_misprediction_ratio": "100%"}


def test_a_formula_follows_the_machine(simulate):
    sim, stack = simulate("metric = each = TOT_INS / #num_cpus_online\nenable = metric:each")
    assert stack.get("metric.formula") == {"each": "TOT_INS / 4"}
    sim.plug(3, False)
    sim.idle(2)
    assert stack.get("metric.formula") == {"each": "TOT_INS / 3"}


def test_a_metric_has_no_value_in_a_place_where_it_cannot_be_right(simulate, scratch):
    sim, stack = simulate(f"{CPI}metric = per_byte = TOT_INS / memory.read_bytes\nenable = metric:cpi metric:per_byte", shared=True)
    assert stack.get("metric.granularity") == {"cpi": "thread", "per_byte": "socket"}
    archives = record_seconds(sim, stack, scratch())
    by_cpu, by_socket = (report("-a", archives, "--by", place) for place in ("cpu", "socket"))
    assert "cpi" in by_cpu["rows"]["cpu1"]["figures"] and "per_byte" not in by_cpu["rows"]["cpu1"]["figures"]
    assert by_cpu["notes"]["no_value"] == "No value of per_byte: it needs uncore events, which belong to a whole socket."
    socket = by_socket["rows"]["socket1"]
    assert socket["figures"]["per_byte"] == pytest.approx(socket["figures"]["instructions"] / socket["counts"]["memory.read_bytes"])


@pytest.mark.parametrize("smt", [False, True])
def test_a_metric_of_a_whole_core_has_no_value_for_one_of_its_threads(simulate, scratch, smt):
    sim, stack = simulate("metric = core_ipc = TOT_INS / (TOT_CYC / 2 if #smt_on else TOT_CYC)\nenable = metric:core_ipc", smt=smt)
    assert stack.get("metric.granularity") == {"core_ipc": "core" if smt else "thread"}
    archives = record_seconds(sim, stack, scratch())
    whole, one = report("-a", archives)["rows"]["machine"]["figures"], report("-a", archives, "--by", "cpu")["rows"]["cpu1"]["figures"]
    assert whole["core_ipc"] == pytest.approx(whole["ipc"] * (1 + smt))
    assert one.get("core_ipc") == (None if smt else pytest.approx(one["ipc"]))


def test_the_list_shows_metrics_with_their_descriptions(machine):
    listed = machine(table="amd64_fam19h_zen3").run("--list").stdout
    assert "Branch Misprediction Ratio" in listed.partition("metric:branch_misprediction_ratio")[2][:300]
    assert "metric:l2_cache" in listed
