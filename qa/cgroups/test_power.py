"""Instructions per cgroup, on Linux 6.1 without BTF and an emulated POWER PMU."""
import pytest

from harness.guest import boot

LOOP = 100_000_000
OTHERS = ("PM_DATA_FROM_L2 PM_DATA_FROM_L3 PM_DATA_FROM_LMEM PM_DATA_FROM_RMEM PM_DATA_FROM_DMEM "
          "PM_INST_FROM_L2 PM_INST_FROM_L3 PM_LD_MISS_L1 PM_ST_MISS_L1 PM_BR_MPRED_CMPL")
SETUP = f"""
    mount -t cgroup2 none /sys/fs/cgroup
    mkdir /sys/fs/cgroup/top /sys/fs/cgroup/top/a /sys/fs/cgroup/top/b
    inside() {{
        (echo 0 >/sys/fs/cgroup/top/$1/cgroup.procs; exec workload spin 2 $2)
    }}
    # Both at once on one CPU.
    pair() {{
        inside a $(($1 * {LOOP})) &
        inside b $(($1 * {LOOP // 2}))
        wait $!
    }}
    # The emulated CPUs share one clock, so a job that started on a busy CPU 0 would be stalled there.
    start_jobs_on_cpu_2() {{
        taskset -p 4 $$ >/dev/null
        # The machine's first move of a task takes long, and is not like the rest.
        inside a 2
    }}
    look() {{
        snapshot $1 papi.percgroup.TOT_INS papi.TOT_INS papi.event.engine papi.control.state \\
            papi.available.diagnosis $2
    }}
"""


def loops(seen, section, metric="percgroup.TOT_INS"):
    return {name: value / LOOP for name, value in seen.metrics(section)[metric].items()}


def pairs(count, rel=0.02):
    return pytest.approx({"/top": 1.5 * count, "/top/a": count, "/top/b": count / 2}, rel=rel)


def test_two_loops_on_one_cpu_through_every_change(prefer, engine):
    seen = boot(f"""{SETUP}
        start_pmcd '{prefer}' 'enable = TOT_INS PM_LD_MISS_L1 PM_ST_MISS_L1'
        store cgroups '/top /top/*'
        pair 1
        look first

        store enable 'TOT_CYC page-faults'
        pair 1
        store disable 'TOT_CYC page-faults'
        look changed

        section shares
        profiler 2 5
        store pause 60
        profiler 2 5
        look paused
        pair 1
        store pause 0
        pair 1
        look resumed

        pair 1
        set_online 2 0
        look offline
        set_online 2 1
        sleep 0.1
        pair 1
        look back

        store disable TOT_INS
        look disabled
        pair 1
        store enable TOT_INS
        look again
        section process
        grep CapEff /proc/$agent/status
    """)
    counted = {"first": 1, "changed": 2, "resumed": 3, "offline": 4, "back": 5, "again": 5}
    for section, count in counted.items():
        metrics = seen.metrics(section)
        assert loops(seen, section) == pairs(count), section
        assert metrics["percgroup.TOT_INS"]["/top"] <= metrics["TOT_INS"]
        assert metrics["event.engine"]["TOT_INS"] == engine and metrics["control.state"] == 1
    assert seen.metrics("paused")["percgroup.TOT_INS"] is seen.metrics("disabled")["percgroup.TOT_INS"] is None
    assert seen.numbers("shares") == [0, 100]
    assert seen["process"].split() == ["CapEff:", f"{1 << 38:016x}"]  # CAP_PERFMON


def test_two_short_loops_under_rotation():
    """So short a loop may keep step with the turns, miss nearly all of them, and rightly have no value."""
    seen = boot(f"""{SETUP}
        start_pmcd 'cpus = 2' 'enable = TOT_INS' 'cgroups = /top /top/*'
        start_jobs_on_cpu_2
        store reset ''
        inside a 2
        inside b 2
        look starts

        store enable 'TOT_CYC {OTHERS}'
        for round in 1 2 3; do
            store reset ''
            pair 1
            look $round
        done
    """)
    starts = loops(seen, "starts")
    rounds = [{name: value - starts[name] for name, value in loops(seen, section).items()} for section in "123"]
    assert pairs(1) in rounds
    for counted in rounds:
        assert {**pairs(1).expected, **counted} == pairs(1, rel=0.03)


def test_a_sliver_of_a_turn_does_not_stand_for_a_job():
    """Turns are made long enough to put a loop wholly inside or outside one, yet too short for starvation."""
    seen = boot(f"""{SETUP}
        has_its_turn() {{
            running() {{ pminfo -f papi.event.time_running | grep '"TOT_INS"'; }}
            [ "$(running)" != "$(running)" ]
        }}
        await_the_end() {{ while has_its_turn; do sleep 0.005; done; }}
        await_a_turn() {{ await_the_end; until has_its_turn; do sleep 0.005; done; }}

        start_pmcd 'cpus = 2' 'enable = TOT_INS TOT_CYC {OTHERS}' 'cgroups = /top /top/*'
        # Its time before a reset is no excuse after it.
        inside a {2 * LOOP}
        store reset ''
        echo 80 >/sys/bus/event_source/devices/cpu/perf_event_mux_interval_ms
        await_a_turn
        inside a 2
        inside b {LOOP // 4}
        await_the_end
        inside a {LOOP // 4}
        look sliver

        await_a_turn
        inside a {LOOP // 4}
        look whole
    """)
    assert loops(seen, "sliver") == pytest.approx({"/top": 0.5, "/top/b": 0.25}, rel=0.03)
    assert loops(seen, "whole") == pytest.approx({"/top": 0.75, "/top/a": 0.5, "/top/b": 0.25}, rel=0.03)


def test_rotation():
    """At first the two loops take turns by the tick, as the groups do, so that neither has even shares."""
    seen = boot(f"""{SETUP}
        start_pmcd 'enable = TOT_INS TOT_CYC {OTHERS}' 'cgroups = /top /top/*'
        start_jobs_on_cpu_2
        store reset ''
        pair 4
        look unobserved 'papi.event.time_running papi.event.time_enabled'

        echo 1 >/sys/bus/event_source/devices/cpu/perf_event_mux_interval_ms
        store reset ''
        pair 2 &
        job=$!
        while kill -0 $job 2>/dev/null; do
            taskset 1 pminfo -f papi.percgroup.TOT_INS >/dev/null
        done
        look observed

        store reset ''
        pinned 2 2 1001e 2001e 3001e 4001e 500fa 600f4 >/dev/null &
        rival=$!
        sleep 0.1
        inside a {7 * LOOP}
        look starved
        wait $rival
        sleep 1.1
        look freed
        pair 1
        look fed
    """)
    times = seen.metrics("unobserved")
    assert times["event.time_running"]["TOT_INS"] < 0.7 * times["event.time_enabled"]["TOT_INS"]
    assert loops(seen, "unobserved") == pairs(4)
    # The client on CPU 0 stalls the loops in fits and starts.
    assert loops(seen, "observed") == pairs(2, rel=0.1)
    assert loops(seen, "starved") == {"/top/b": 0} and seen.metrics("starved")["control.state"] == 3
    assert loops(seen, "fed") == pairs(1, rel=0.1)
