"""papi.conf on a simulated machine: limits that fail closed, and items that are skipped."""
import pytest

from harness.sim import SKX


@pytest.mark.parametrize("line", ["cpus = 0-6:2", "cpus = [0-3]", "cpus = 1-2;", "cpu = 1"])
def test_a_bad_limit_touches_no_cpu(simulate, line):
    sim, stack = simulate(f"enable = TOT_INS cs\n{line}\ncpus = 1\n")
    assert stack.get("control.state") == 3 and stack.get("TOT_INS") is None
    assert "line 2" in stack.get("available.diagnosis")
    assert "no CPU is touched" in stack.get("available.diagnosis")
    stack.get("available.presets"), stack.get("available.num_counters")
    assert "cpus" in stack.refused(enable="faults")
    assert sim.opens == [0] * 4


@pytest.mark.parametrize("spoil", [
    lambda path: path.write_bytes("cpus = 1\n".encode("utf-16")),
    lambda path: (path.unlink(), path.mkdir()),
    lambda path: (path.unlink(), path.symlink_to("nowhere")),
], ids=["utf-16", "directory", "dangling"])
def test_an_unreadable_config_touches_no_cpu_and_loses_nothing(simulate, spoil):
    sim, stack = simulate("cpus = 1\n")
    stack.store(enable="TOT_INS")
    stack.stop()
    opens = sim.opens
    spoil(stack.config_path)
    stack.start()
    assert stack.get("control.state") == 3 and sim.opens == opens
    stack.stop()
    stack.config_path.rename(stack.dir / "spoilt")
    stack.restart("cpus = 1\n")
    sim.advance(1)
    assert stack.get("percpu.TOT_INS") == {"cpu1": sim.rate(SKX["TOT_INS"], 1)}
