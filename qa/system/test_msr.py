"""A PMU other than the core's and the kernel's own, on the real kernel, against perf."""
import os
from pathlib import Path

import pytest

from harness import reference, run

pytestmark = pytest.mark.skipif(not Path("/sys/bus/event_source/devices/msr/events/tsc").exists(),
                                reason="only x86 has the msr PMU")


def test_the_time_stamp_counter_agrees_with_perf_stat(start):
    """Each side's counts are divided by its own time, so it does not matter when either began."""
    stack = start("enable = msr/tsc/ papi.clock.tsc")
    shown = run(reference.perf(), "stat", "-x,", "-a", "-e", "msr/tsc/", "sleep", 1).stderr
    count, _, _, nanoseconds, *_ = shown.splitlines()[-1].split(",")
    native, portable, per_cpu, times = stack.fetch("native.total", "clock.tsc", "percpu.clock.tsc", "event.time_running")
    ids = stack.instances("event.time_running")
    gigahertz = pytest.approx(int(count) / int(nanoseconds), rel=0.01)
    assert sum(native.values()) / times[ids["msr/tsc/"]] == gigahertz
    assert portable[-1] / times[ids["clock.tsc"]] == gigahertz
    assert len(per_cpu) == os.cpu_count() and times[ids["clock.tsc"]] > len(per_cpu) * 10**9
