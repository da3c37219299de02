"""papi.agent.*, by which clients know of restarts, resets and pauses; and how often clients may read."""
import time

import pytest

from harness.client import Client


def test_a_restart_changes_the_start_time(start):
    before = time.time_ns()
    stack = start()
    first = stack.get("agent.started")
    assert before < first < time.time_ns()
    stack.store(enable="page-faults", reset="")
    assert stack.get("agent.started") == first
    before = time.time_ns()
    stack.restart()
    assert stack.get("agent.started") > before and stack.get("agent.resets") == 0


def test_resets_are_counted_unless_refused(start):
    stack = start("enable = page-faults cs")
    stack.store(reset="")
    stack.store(reset="page-faults cs")
    stack.refused(reset="no-such-event")
    stack.store(disable="cs")
    assert stack.get("agent.resets") == 2


def test_paused_time_includes_a_pause_in_progress(simulate):
    sim, stack = simulate("enable = TOT_INS")
    sim.advance(5)
    assert stack.get("agent.paused") == 0
    stack.store(pause=60)
    sim.advance(2)
    assert stack.get("agent.paused") == pytest.approx(2e9, rel=0.01)
    stack.store(pause=60)
    sim.advance(1)
    stack.store(pause=0)
    sim.advance(5)
    assert stack.get("agent.paused") == pytest.approx(3e9, rel=0.01)


@pytest.mark.parametrize("config, reads", [("", 10), ("min_interval = 0", 100), ("min_interval = 50", 2)])
def test_clients_other_than_root_share_one_read_in_10_ms(simulate, config, reads):
    sim, stack = simulate(f"engine = perf\nenable = TOT_INS\n{config}")
    others = [Client(f"127.0.0.1:{stack.port}") for _ in range(2)]

    def reads_for(clients):
        sim.advance(1)
        before = sim.reads[0]
        for step in range(100):
            clients[step % len(clients)].get("TOT_INS")
            sim.advance(0.001)
        return sim.reads[0] - before

    assert reads_for(others) == reads
    assert reads_for([stack]) == (reads if config else 100)
    for client in others:
        client.close()
