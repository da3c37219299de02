"""perf's metrics, from the store through an archive to pcp papi. The right value is what `perf stat -M` prints.

perf runs on a second machine that counts the same, and has counters enough for everything. A seeded sample of the
metrics is compared. ALL_METRICS=1 compares all of them, and prints the numbers.
"""
import os
import random

import pytest

from harness.metrics import perf_metrics, perf_values, record_seconds
from harness.names import path_with
from harness.perf_machines import MACHINES, with_every_uncore_pmu
from harness.report import report
from harness.sim import GENERIC, HARDWARE, PMU_DIR, RAW

ALL_METRICS = bool(os.environ.get("ALL_METRICS"))
# In every sample: the top-down register, a formula too large for one group, SMT, the topology, uncore events and scales.
HARD_METRICS = """tma_memory_bound tma_fetch_latency tma_info_bottleneck_mispredictions Mispredictions tma_ports_utilized_0
    tma_info_core_coreipc CoreIPC uncore_frequency tma_info_system_cpu_utilization memory_bandwidth_total
    tma_info_system_mem_parallel_reads nps1_die_to_dram branch_misprediction_ratio backend_bound_memory
    umc_mem_bandwidth all_l2_cache_misses_pti tsx_aborted_cycles""".split()
AT_ONCE = 30
TSX = {"cycles-t": "event=0x3c,in_tx=1", "cycles-ct": "event=0x3c,in_tx=1,in_tx_cp=1", "tx-start": "event=0xc9,umask=0x1"}


def make(machine, model, smt, counters):
    """perf counts only on CPUs that this machine really has. It would also count inside guests for an event with :k."""
    sim = with_every_uncore_pmu(machine(cpus=2, sockets=2 - smt, shared=True, smt=smt, counters=counters, **MACHINES[model]))
    sim.set_guests(0)
    # A newer perf opens the code from sysfs in place of a generic event. To the kernel they are one event.
    for number, alias in enumerate(GENERIC):
        if alias in sim.processor.core.events:
            sim.set_rate((HARDWARE, number), sim.base_rate((RAW, sim.processor.core.code_of(alias))))
    for name, terms in TSX.items() if model == "spr" else ():
        sim.write(f"{PMU_DIR}/cpu/events/{name}", terms)
    return sim


def reported(sim, stack, names, scratch):
    """{name: its figure, or why the store was refused}. They are enabled as many at once as fit."""
    found, enabled = {}, []

    def take_figures():
        (row,) = report("-a", record_seconds(sim, stack, scratch()))["rows"].values()
        found.update({name: row["figures"].get(name, row["figures"].get(f"metric:{name}")) for name in enabled})
        stack.store(disable="all")
        enabled.clear()

    for name in names:
        stack.store(enable="cpu-clock")
        if stack.try_store(enable=f"metric:{name}"):
            found[name] = stack.get("control.error")
        else:
            enabled.append(name)
        if len(enabled) == AT_ONCE or len(stack.instances("native.total")) > 120:
            take_figures()
    if enabled:
        take_figures()
    return found


CASES = [(model, smt) for model in ("spr", "icx", "zen3", "zen4", "zen5") for smt in (False, True)]


@pytest.mark.parametrize("model, smt", CASES if ALL_METRICS else [("spr", True), ("icx", False), ("zen3", True), ("zen4", False), ("zen5", True)])
def test_a_metric_has_the_value_that_perf_stat_gives_or_is_refused(machine, start, scratch, perf, model, smt):
    sim, oracle = make(machine, model, smt, "own"), make(machine, model, smt, 31)
    names = perf_metrics(oracle, perf)
    if not names or model == "zen4" and "backend_bound" not in names:
        pytest.skip("this perf is older than the processor")
    if not ALL_METRICS:
        names = sorted({*random.Random(model).sample(names, 10), *set(HARD_METRICS) & set(names)})
    theirs = {name: value for at in range(0, len(names), AT_ONCE) for name, value in perf_values(oracle, names[at:at + AT_ONCE], perf).items()}
    ours = reported(sim, start(env=sim.env | path_with(perf), sanitized=not ALL_METRICS), names, scratch)
    for name in names:  # perf adds up the uncore events of metrics that it is given together, and groups some across PMUs
        if name not in theirs or isinstance(ours[name], float) and ours[name] != pytest.approx(theirs[name], rel=0.001):
            theirs |= perf_values(oracle, [name], perf, "--metric-no-group")
    refused = {name: ours[name] for name in theirs if isinstance(ours[name], str)}
    wrong = {name: (ours[name], value) for name, value in theirs.items()
             if name not in refused and ours[name] != pytest.approx(value, rel=0.001, abs=1e-6)}
    print(f"\n{model}, SMT {smt}, {perf}: {len(names)} listed, {len(theirs)} computed by perf, {len(theirs) - len(refused) - len(wrong)} agree",
          *(f"  {name}: {cause}" for name, cause in (refused | wrong).items()), sep="\n")
    assert not wrong and len(theirs) > (0.9 if ALL_METRICS else 0.75) * len(names)
    assert len(refused) <= (0.05 if ALL_METRICS else 0.15) * len(theirs)
