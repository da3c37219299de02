"""Top-down on each processor: known counts go in, and the vendor's formula says what must come out."""
import re

import pytest

from harness.processors import PROCESSORS
from harness.sim import ATOM, RAW, SLOTS, TOPDOWN, raw_events
from harness.tables import PerfTable, perf_directory

SHARES = "retiring", "bad_speculation", "frontend_bound", "backend_bound"
# What the core does, by the names of perf's tables. The wider cores idle in more of their slots.
COUNTS = {name: count for count, names in {
    1000: "cpu_clk_unhalted.thread cpu_clk_unhalted.thread_p cpu_clk_unhalted.core cpu_clk_unhalted.core_p "
          "ls_not_halted_cyc cpu_cycles",
    5100: "topdown.slots topdown.slots_p",
    1300: "uops_retired.retire_slots uops_retired.slots topdown_retiring.all topdown_retiring.all_p ex_ret_ops",
    710: "idq_uops_not_delivered.core idq_bubbles.core topdown_fe_bound.all topdown_fe_bound.all_p "
         "de_no_dispatch_per_slot.no_ops_from_frontend",
    1130: "topdown.backend_bound_slots topdown_be_bound.all topdown_be_bound.all_p stall_slot_backend "
          "de_no_dispatch_per_slot.backend_stalls",
    1470: "uops_issued.any de_src_op_disp.all", 1900: "stall_slot_frontend",
    23: "int_misc.recovery_cycles br_mis_pred", 37: "int_misc.uop_dropping stall_frontend_flush",
    11: "int_misc.clears_count"}.items() for name in names.split()}
# Intel's TMA sheets take the general counters above for the parts of the metrics register.
REGISTER = {"topdown-retiring": 1300, "topdown-fe-bound": 710, "topdown-be-bound": 1130,
            "topdown-bad-spec": 5100 - 1300 - 710 - 1130}


def plain(slots, retiring, frontend, backend):
    return {"retiring": f"{retiring} / ({slots})", "frontend_bound": f"({frontend}) / ({slots})",
            "backend_bound": f"{backend} / ({slots})",
            "bad_speculation": "1 - (retiring + frontend_bound + backend_bound)"}


def atom(width):
    return plain(f"{width} * cpu_clk_unhalted.core", "topdown_retiring.all", "topdown_fe_bound.all",
                 "topdown_be_bound.all")


def flushing(width):
    return {"frontend_bound": f"100 * (stall_slot_frontend / ({width} * cpu_cycles) - stall_frontend_flush / cpu_cycles)",
            "backend_bound": f"100 * stall_slot_backend / ({width} * cpu_cycles)"}


# Where perf 6.12 has no formulas: from Intel's TMA and E-core sheets and Arm's telemetry specifications.
PUBLISHED = {
    ("graniterapids", "cpu_core"): plain("topdown.slots", "uops_retired.slots",
                                         "idq_bubbles.core - int_misc.uop_dropping", "topdown.backend_bound_slots"),
    ("lunarlake", "cpu_core"): plain("topdown.slots", "uops_retired.slots", "idq_bubbles.core",
                                     "topdown.backend_bound_slots"),
    ("lunarlake", "cpu_atom"): atom(8), ("snowridgex", "cpu_core"): atom(4), ("elkhartlake", "cpu_core"): atom(4),
    ("n3", "cpu_core"): flushing(5), ("v3", "cpu_core"): flushing(10)}


def evaluate(name, formulas, processor):
    """The value of one of perf's metrics, or of an event."""
    def value(name):
        return evaluate(name, formulas, processor)

    def at_least(midr):
        return int(midr >> 4 & 0xFFF == processor.model and processor.stepping >= (midr >> 20 & 0xF, midr & 0xF))

    formula = formulas.get(name) or formulas.get(f"tma_{name}")
    if not formula:
        # An Atom's event for bad speculation counts what the other three leave.
        rest = {"topdown_bad_speculation.all_p": 6 * 1000 - 1300 - 710 - 1130}
        constants = {"#smt_on": 0, "#core_wide": 1, "#slots": int(processor.core.caps.get("slots", "0"), 0)}
        return (COUNTS | REGISTER | rest | constants)[name]
    formula = re.sub(r"cpu_\w+@(.*?)@", r"\1", formula.lower())
    formula = re.sub(r"(?<![\w.])(?!if\b|else\b)[#a-z](?:[\w.]|\\-)*(?![\w(])",
                     lambda word: f"value({word[0].replace(chr(92), '')!r})", formula)
    return eval(formula, {"value": value, "d_ratio": lambda a, b: a / b, "strcmp_cpuid_str": at_least})


def feed(sim, kind, table):
    for name, (config, _) in table.events.items():
        if name in COUNTS and config & 0xFF:  # the others are pseudo-codes of fixed counters
            sim.set_rate((kind, config), COUNTS[name])


def shares_on(stack, cpu):
    slots, *shares = (values.get(cpu) for values in stack.fetch(
        *(f"percpu.topdown.{name}" for name in ("slots", *SHARES))))
    return {name: share / slots for name, share in zip(SHARES, shares) if share is not None}


MODELS = {key: PROCESSORS[key] for key in "snb ivb hsw hsx bdw bdx skl skx clx icl icx tgl rkl spr emr gnr tmt srf "
                                          "adl mtl lnl zen4 zen5 n2 n3 v1 v2 v3".split()}
MODELS |= {"adl-n": PROCESSORS["adl"].small.but(model=0xBE), "n2-r0p2": PROCESSORS["n2"].but(stepping=(0, 2))}
MODELS |= {f"{key}-{model:x}": PROCESSORS[key].but(model=model) for key, models in {
    "snb": [0x2D], "ivb": [0x3E], "hsw": [0x45], "bdw": [0x47, 0x56], "skl": [0x4E, 0x8E, 0x9E, 0xA5], "icx": [0x6C],
    "adl": [0x9A, 0xB7, 0xBA, 0xBF], "mtl": [0xAC], "tmt": [0x96, 0x9C], "srf": [0xB6], "zen4": [0x61, 0xA0],
    "zen5": [0x44, 0x60]}.items() for model in models}


@pytest.mark.parametrize("model", MODELS)
def test_the_shares_are_the_vendors(machine, start, model):
    processor = MODELS[model]
    # Without SMT, the cores before Ice Lake have eight general counters.
    old = processor.is_x86 and "any" in processor.core.formats
    sim = machine(table=None, processor=processor, cpus=2, atoms=[1] if processor.small else [],
                  counters=8 if old else "own", watchdog=True)
    directory = perf_directory(processor)
    cores = [(0, RAW, "cpu_core")] + [(1, ATOM, "cpu_atom")] * bool(processor.small)
    tables = {pmu: PerfTable(processor if directory else PROCESSORS["v2"], pmu) for _, _, pmu in cores}
    for _, kind, pmu in cores:
        feed(sim, kind, tables[pmu])
    if not directory:
        sim.set_rate((RAW, 0x8162), COUNTS["stall_frontend_flush"])
    stack = start("multiplex = 0\nenable = group:topdown", env=sim.env)
    sim.advance(1)
    assert stack.get("control.state") == 1, stack.get("available.diagnosis")
    assert stack.get("event.time_running") == stack.get("event.time_enabled")
    for cpu, _, pmu in cores:
        formulas = PUBLISHED.get((directory.name if directory else model, pmu), tables[pmu].metrics)
        names, whole = (SHARES, 1) if processor.is_x86 else (SHARES[2:], 100)
        shares = shares_on(stack, cpu)
        assert shares == pytest.approx({name: evaluate(name, formulas, processor) / whole for name in names})
        assert all(0 < share < 1 for share in shares.values())
        if processor.vendor == "GenuineIntel":
            assert sum(shares.values()) == pytest.approx(1)


@pytest.mark.parametrize("processor", ["spr", "zen4"])
def test_the_shares_take_their_turns_together(machine, start, processor):
    sim = machine(table=None, processor=processor, counters="own", watchdog=True, cpus=1)
    table = PerfTable(sim.processor)
    feed(sim, RAW, table)
    sim.set_load(0, level=0.01, busy=0.3, burst=0.003)
    stack = start(f"enable = group:branch group:cache group:tlb group:topdown {' '.join(raw_events(6))}", env=sim.env)
    sim.advance(5.001)
    assert stack.get("event.time_running")["topdown.slots"] < stack.get("event.time_enabled")["topdown.slots"]
    assert shares_on(stack, 0) == pytest.approx(
        {name: evaluate(name, table.metrics, sim.processor) for name in SHARES})


@pytest.mark.parametrize("options, control, reason", [
    ({"processor": "skx", "smt": True}, "on", "only without SMT"),
    ({"processor": "skx"}, "off", "nosmt=force"),
    ({"processor": "hsx", "hypervisor": True}, "notsupported", "only without SMT and a hypervisor"),
    ({"processor": "zen3"}, "off", "no top-down formulas are known for AMD family 25 model 0x1"),
    ({"processor": "n1"}, "notimplemented", "try group:stalls")])
def test_where_it_cannot_be_right_it_is_refused(machine, start, options, control, reason):
    sim = machine(table=None, counters=8, **options)
    sim.write("sys/devices/system/cpu/smt/control", control)
    assert reason in start(env=sim.env).refused(enable="group:topdown")


def test_the_metrics_register_gets_its_leader(simulate):
    sim, stack = simulate(table=None, processor="spr", counters="own", cpus=1)
    retiring, backend = (RAW, 0x8000), (RAW, 0x8300)
    assert retiring in TOPDOWN and backend in TOPDOWN
    stack.store(enable="TOT_INS topdown-retiring")
    sim.advance(1)
    assert list(stack.get("native.total").values()) == [sim.rate(retiring)]
    assert "config 0x8000; led by slots" in str(stack.get("event.definition"))
    stack.store(multiplex=0)
    stack.store(enable="r8300 slots", reset="")
    sim.advance(1)
    assert sorted(stack.get("native.total").values()) == sorted(map(sim.rate, (retiring, backend, SLOTS)))
