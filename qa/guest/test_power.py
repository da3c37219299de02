"""The cross-built agent under pmcd, on a real kernel's driver for an emulated POWER PMU."""
import os
import re

import pytest

from harness import TOP
from harness.guest import boot

LOOP = 100_000_000
SPIN = f"workload spin 2 {LOOP}"
WATCHED = "papi.percpu.TOT_INS papi.TOT_INS papi.event papi.available papi.control.state"
TWELVE = ("TOT_INS TOT_CYC PM_DATA_FROM_L2 PM_DATA_FROM_L3 PM_DATA_FROM_LMEM PM_DATA_FROM_RMEM "
          "PM_DATA_FROM_DMEM PM_INST_FROM_L2 PM_INST_FROM_L3 PM_LD_MISS_L1 PM_ST_MISS_L1 PM_BR_MPRED_CMPL")
CAP_SYS_ADMIN, CAP_PERFMON = 1 << 21, 1 << 38


@pytest.mark.parametrize("paranoid, config, engine, capability", [
    (2, "", "papi", CAP_PERFMON), (2, "engine = perf", "perf", CAP_PERFMON), (None, "", "perf", CAP_SYS_ADMIN),
], ids=["papi", "perf", "debian-default"])
def test_a_known_loop_is_counted_with_the_least_privilege(paranoid, config, engine, capability):
    seen = boot(f"""
        start_pmcd '{config}'
        store enable 'TOT_INS TOT_CYC'
        {SPIN}
        snapshot loop {WATCHED}
        store reset ''
        taskset 4 dd if=/dev/zero of=/dev/null bs=1M count=200 2>/dev/null
        snapshot kernel papi.percpu.TOT_INS
        store enable 'cs faults:k'
        taskset 4 sh -c 'for i in 1 2 3 4 5 6 7 8 9 10; do sleep 0.01; done'
        snapshot later papi.native.percpu
        section process
        grep -E '^(Uid|Cap)' /proc/$agent/status
        cat /proc/sys/kernel/perf_event_paranoid
        section maps
        grep -c perf_event /proc/$agent/maps || true
    """, paranoid)
    loop = seen.metrics("loop")
    assert loop["percpu.TOT_INS"]["cpu2"] == pytest.approx(LOOP, rel=0.01)
    assert loop["percpu.TOT_INS"]["cpu3"] < 0.05 * LOOP
    assert loop["TOT_INS"] == sum(loop["percpu.TOT_INS"].values())
    assert loop["event.engine"]["TOT_INS"] == engine and loop["available.num_counters"] == 6
    assert "PAPI's table" in loop["event.definition"]["TOT_INS"] and loop["available.diagnosis"] == ""
    # Clearing 200 MB takes the kernel millions of instructions, and switches happen only there.
    assert seen.metrics("kernel")["percpu.TOT_INS"]["cpu2"] > 2_000_000
    assert seen.metrics("later")["native.percpu"]["perf::context-switches::cpu2"] >= 20
    assert seen["process"].split() == [
        "Uid:", *["900"] * 4, "CapInh:", "0" * 16, "CapPrm:", f"{capability:016x}", "CapEff:",
        f"{capability:016x}", "CapBnd:", "0" * 16, "CapAmb:", "0" * 16, str(paranoid or 3)]
    assert seen.numbers("maps") == [0]


def test_twice_as_many_events_as_counters():
    seen = boot(f"""
        start_pmcd
        store enable '{TWELVE}'
        workload spin 2 {10 * LOOP}
        snapshot long {WATCHED}
        # The short loop lasts for only six of the kernel's usual rounds, which is too few for 3%.
        echo 1 >/sys/bus/event_source/devices/cpu/perf_event_mux_interval_ms
        for round in 0 1 2 3 4 5 6 7; do
            store reset ''
            {SPIN}
            snapshot short-$round papi.percpu.TOT_INS
        done
    """)
    # One loop's estimate moves by a few per cent with the turns in which it starts and ends.
    short = [seen.metrics(f"short-{round}")["percpu.TOT_INS"]["cpu2"] for round in range(8)]
    assert short == pytest.approx([LOOP] * 8, rel=0.1) and sum(short) == pytest.approx(8 * LOOP, rel=0.03)
    long = seen.metrics("long")
    assert long["percpu.TOT_INS"]["cpu2"] == pytest.approx(10 * LOOP, rel=0.03)
    assert len(long["event.engine"]) == 12 and set(long["event.engine"].values()) == {"perf"}
    assert 0.2 < long["event.time_running"]["TOT_INS"] / long["event.time_enabled"]["TOT_INS"] < 0.7


def test_estimates_beside_a_pinned_counter_however_often_clients_fetch():
    """CPU 0 runs pmcd and the clients, 1 is idle, 2 has bursts, and 3 runs the test. Clients add up."""
    periods = os.environ.get("FETCH_PERIODS", "0.011").split()  # 0.002 takes minutes to emulate
    seen = boot(f"""
        start_pmcd 'cpus = 0-2' 'enable = {TWELVE}'
        taskset -p 8 $$ >/dev/null
        for period in {" ".join(periods)}; do
            taskset 1 pmval -t $period papi.percpu.TOT_INS >/dev/null &
            sleep 0.5
            kill -0 $!
            pinned=
            for cpu in 0 1 2; do pinned $cpu 10 500fa >/tmp/pinned$cpu & pinned="$pinned $!"; done
            sleep 0.02
            store reset ''
            workload bursts 2 4500 &
            wait $pinned
            snapshot estimated-$period papi.percpu.TOT_INS papi.control.state
            section pinned-$period
            cat /tmp/pinned?
        done
    """)
    for period in periods:
        estimated = seen.metrics(f"estimated-{period}")
        print(period, [a / b for a, b in zip(estimated["percpu.TOT_INS"].values(), seen.numbers(f"pinned-{period}"))])
    for period in periods:
        estimated = seen.metrics(f"estimated-{period}")
        assert list(estimated["percpu.TOT_INS"].values()) == pytest.approx(seen.numbers(f"pinned-{period}"), rel=0.1)
        assert estimated["control.state"] == 1


def test_time_that_a_pinned_user_held_never_comes_back_as_counts():
    seen = boot(f"""
        start_pmcd 'enable = {TWELVE}'
        sleep 1
        pinned 2 9 1001e 2001e 3001e 4001e 500fa 600f4 >/dev/null &
        sleep 2
        snapshot held papi.control.state papi.percpu.TOT_INS papi.available.diagnosis
        wait $!
        sleep 1
        snapshot free papi.control.state papi.percpu.TOT_INS
        store disable all
        store enable TOT_INS
        workload spin 2 20000000
        snapshot after papi.percpu.TOT_INS
    """)
    held, free, after = map(seen.metrics, ("held", "free", "after"))
    assert held["control.state"] == 3 and "cpu2" not in held["percpu.TOT_INS"]
    assert "on CPU 2 some events are starved of counters" in held["available.diagnosis"]
    assert free["control.state"] == 1
    assert after["percpu.TOT_INS"]["cpu2"] - free["percpu.TOT_INS"]["cpu2"] == pytest.approx(20_000_000, rel=0.05)


def test_changing_other_events_under_load():
    seen = boot(f"""
        start_pmcd 'cpus = 2' 'enable = page-faults'
        under_changes() {{
            workload $1 2 $2 &
            changes=0
            while kill -0 $! 2>/dev/null; do
                store enable "$3"
                store disable "$3"
                changes=$((changes + 2))
            done
            section $1-changes
            echo $changes
        }}
        under_changes faults 100000 'cs cpu-clock'
        store enable cpu-clock
        sleep 0.1
        snapshot kernel papi.native papi.event.time_enabled
        store disable all
        read -r began _ </proc/uptime
        store enable TOT_INS
        under_changes spin {10 * LOOP} TOT_CYC
        snapshot hardware papi.percpu.TOT_INS papi.event.time_enabled
        read -r ended _ </proc/uptime
        section centiseconds
        echo $began $ended | tr -d .
    """)
    kernel, clock = seen.metrics("kernel"), "perf::cpu-clock"
    assert seen.numbers("faults-changes")[0] >= 10
    assert 100_000 <= kernel["native.percpu"]["perf::page-faults::cpu2"] < 100_100
    assert kernel["native.total"][clock] == pytest.approx(kernel["event.time_enabled"][clock], rel=0.01)
    assert seen.numbers("spin-changes")[0] >= 2
    # The emulator runs one CPU at a time, so a rebuild can last for milliseconds of the loop, at an
    # instruction a nanosecond. No more may be missing than time_enabled leaves out.
    hardware, (began, ended) = seen.metrics("hardware"), seen.numbers("centiseconds")
    left_out = max(0, (ended - began) * 10**7 - hardware["event.time_enabled"]["TOT_INS"])
    assert left_out < LOOP
    assert 9.9 * LOOP - left_out < hardware["percpu.TOT_INS"]["cpu2"] < 10.1 * LOOP


def test_hotplug(prefer, engine):
    seen = boot(f"""
        start_pmcd '{prefer}' 'enable = TOT_CYC TOT_INS'
        {SPIN}
        set_online 2 0
        snapshot offline {WATCHED}
        set_online 2 1
        sleep 0.1
        {SPIN}
        set_online 2 0
        set_online 2 1
        sleep 0.1
        {SPIN}
        snapshot back {WATCHED}
        cycles() {{
            for i in $(seq $1); do set_online 2 0; set_online 2 1; done
            sleep 0.1
        }}
        cycles 10
        footprint before
        cycles 200
        footprint after
        snapshot cycled {WATCHED}
        {SPIN}
        snapshot last {WATCHED}
    """)
    offline, back, cycled, last = map(seen.metrics, ("offline", "back", "cycled", "last"))
    assert "cpu2" not in offline["percpu.TOT_INS"]
    assert offline["TOT_INS"] - sum(offline["percpu.TOT_INS"].values()) == pytest.approx(LOOP, rel=0.02)
    assert back["percpu.TOT_INS"]["cpu2"] == pytest.approx(3 * LOOP, rel=0.02)
    assert 'inst [2 or "cpu2"]' in seen["last"]
    assert offline["TOT_INS"] < back["TOT_INS"] < cycled["TOT_INS"] < last["TOT_INS"]
    assert last["percpu.TOT_INS"]["cpu2"] - cycled["percpu.TOT_INS"]["cpu2"] == pytest.approx(LOOP, rel=0.01)
    assert last["event.engine"]["TOT_INS"] == engine and last["control.state"] == 1
    (descriptors, memory), after = seen.numbers("before"), seen.numbers("after")
    assert after == [descriptors, pytest.approx(memory, abs=256)]


def test_kernel_events_alone_outlast_hotplug():
    seen = boot("""
        start_pmcd 'enable = cs page-faults'
        for change in 'disable cs' 'enable cs' 'enable cpu-clock'; do
            store $change
            workload faults 2 10000
            set_online 2 0
            set_online 2 1
            sleep 0.1
        done
        snapshot back papi.native.percpu papi.control.state
    """).metrics("back")
    assert 30_000 <= seen["native.percpu"]["perf::page-faults::cpu2"] < 30_100
    assert seen["control.state"] == 1


def test_a_pause_gives_a_starved_profiler_the_whole_pmu(prefer):
    seen = boot(f"""
        start_pmcd '{prefer}' 'enable = TOT_INS PM_LD_MISS_L1 PM_ST_MISS_L1'
        section shares
        profiler 2 5
        store pause 3
        profiler 2 5
        sleep 4
        profiler 2 5
    """)
    assert seen.numbers("shares") == [0, 100, 0]


def test_natives_and_raw_codes_count_on_the_guests_own_table():
    seen = boot(f"""
        start_pmcd 'enable = PM_CYC PM_INST_CMPL r500fa'
        {SPIN}
        snapshot loop papi.native papi.event.time_enabled
    """).metrics("loop")
    for name in ("power8::pm_inst_cmpl", "perf_raw::r500fa"):
        assert seen["native.percpu"][f"{name}::cpu2"] == pytest.approx(LOOP, rel=0.01)
    # The emulated clock runs at 1 GHz, also while a CPU is idle.
    cycles = "power8::pm_cyc"
    assert seen["native.total"][cycles] == pytest.approx(seen["event.time_enabled"][cycles], rel=0.01)


@pytest.mark.parametrize("table, known, unknown", [("ppc970", 215, 0), ("power5", 453, 13)])
def test_the_names_of_older_chips(table, known, unknown):
    """No emulator counts these, so the simulated PMU takes the kernel's place inside the guest."""
    path = TOP / f"qa/fixtures/{table}-events.txt"
    seen = boot(f"""
        export LIBPFM_FORCE_PMU={table}
        section list
        pmdapapi --list 2>&1 | grep -o '{table}::[^ ]*' | tee /tmp/listed
        mkdir -m 777 /tmp/sim
        truncate -s 17M /tmp/sim/board
        agent_prefix='/applets/env LD_PRELOAD=/sim.so SIM_DIR=/tmp/sim' start_pmcd 'cpus = 0'
        sed 's/.*:://' /tmp/listed >/tmp/known
        grep -Fx -f /tmp/known /{path.name} | xargs -n 40 >/tmp/batches
        section definitions
        while read -r batch; do
            store enable "$batch"
            pminfo -f papi.event.definition
            store disable all
        done </tmp/batches
        section refusals
        for name in $(grep -Fxv -f /tmp/known /{path.name}); do
            pmstore papi.control.enable $name >/dev/null 2>&1 || pminfo -f papi.control.error
        done
        store enable all
        snapshot presets papi.event.definition
    """, files=[path])
    names = path.read_text().split()
    listed = set(names) & set(re.findall(r"::(\S+)", seen["list"]))
    assert (len(listed), len(names)) == (known, known + unknown)
    encoded = dict(re.findall(r'or "(.*?)"\] value ".*config (0x\w+)', seen["definitions"]))
    assert set(encoded) == {f"{table}::{name.lower()}" for name in listed}
    assert len(set(encoded.values())) == known
    refused = re.findall(r'"(\w+): unknown event \(the nearest is PM_\w+\)', seen["refusals"])
    assert set(refused) == set(names) - listed
    if table == "power5":
        assert {"PM_0INST_CLB_CYC", "PM_FAB_HOLDtoNN_EMPTY"} < listed
        assert seen.metrics("presets")["event.definition"]["TOT_INS"] == (
            "power5::pm_inst_cmpl (from PAPI's table)")
