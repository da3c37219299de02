"""A PMU that runs and counts nothing, as under a hypervisor's event filter."""
import pytest

from harness.sim import SKX

CEASELESS = "TOT_INS TOT_CYC cycles r00c0"


def test_cycles_and_instructions_that_stay_at_zero_have_no_value(simulate, prefer):
    sim, stack = simulate(f"{prefer}enable = {CEASELESS} BR_MSP cycles:u", counters=6)
    sim.mute()
    sim.advance(0.9)
    assert stack.get("TOT_INS") == 0 and stack.get("control.state") == 1
    sim.advance(0.1)
    assert stack.fetch("TOT_INS", "percpu.TOT_CYC", "BR_MSP", "control.state") == [{}, {}, {-1: 0}, {-1: 3}]
    assert stack.get("native.total") == {"perf::cpu-cycles:u": 0} and stack.get("event.cpus")["TOT_INS"] == 0
    assert "TOT_CYC: the PMU runs and counts nothing" in stack.get("available.diagnosis")
    sim.mute(on=False)
    sim.advance(1)
    assert stack.get("control.state") == 1 and stack.get("TOT_INS") == sim.rate(SKX["TOT_INS"])


def test_a_zero_is_believed_in_user_mode_and_beside_a_cpu_that_counts(simulate):
    sim, stack = simulate("domain = user\nenable = TOT_INS")
    sim.mute()
    sim.advance(5)
    assert stack.get("TOT_INS") == 0 and stack.get("control.state") == 1
    sim, stack = simulate("enable = TOT_INS")
    sim.mute(2)
    stack.tool("pmval", "-r", "-s1", "-i", "cpu2", "papi.percpu.TOT_INS")
    sim.advance(5)
    assert stack.tool("pmval", "-r", "-s1", "-i", "cpu2", "papi.percpu.TOT_INS").stdout.split()[-1] == "0"


@pytest.mark.parametrize("hypervisor", [True, False])
def test_any_other_zero_keeps_its_value_and_is_named_under_a_hypervisor(simulate, hypervisor):
    sim, stack = simulate(hypervisor=hypervisor)
    sim.set_rate(SKX["L1_DCM"], 0)
    sim.set_rate((1, 6), 0)
    stack.store(enable="TOT_INS L1_DCM major-faults")
    sim.advance(9)
    assert stack.get("available.diagnosis") == ""
    sim.advance(1)
    assert stack.get("available.diagnosis").startswith("L1_DCM: still 0 everywhere") == hypervisor
    assert stack.get("L1_DCM") == 0 and stack.get("control.state") == 1
