"""Fixtures for every test, and the closing line."""
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD
from harness.puppet import Puppet
from harness.sim import Sim
from harness.stack import Stack

PERF = Path("/proc/sys/kernel/perf_event_paranoid")
PMCD_TIMEOUT = 5
POWER_TESTS = ("test_power.py", "test_guest.py")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests run side by side, but for those that share this machine's kernel or one x86 guest."""
    for item in items:
        directory = item.path.parent.name
        if directory == "x86":
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
        elif directory not in ("unit", "report", "simulated") and item.path.name not in POWER_TESTS:
            item.add_marker(pytest.mark.xdist_group("host"))


def pytest_runtest_setup(item):
    if os.geteuid() != 0 and item.path.parent.name not in ("unit", "report", "guest"):
        pytest.skip("only root may store to the agent")


@pytest.fixture
def scratch():
    """Makes directories that user pcp can enter, with paths short enough for sockets."""
    made = []

    def make():
        made.append(Path(tempfile.mkdtemp(prefix="pmdapapi-")))
        made[-1].chmod(0o755)
        return made[-1]

    yield make
    for path in made:
        shutil.rmtree(path)


@pytest.fixture
def start(scratch):
    """Starts private pmcds with the agent, and fails the test if a sanitizer had anything to say."""
    stacks = []

    def start_one(config="", **options):
        if not PERF.exists():
            pytest.skip("this kernel has no perf events")
        stacks.append(Stack(scratch(), config, **options))
        stacks[-1].start()
        return stacks[-1]

    yield start_one
    reports = [stack.finish() for stack in stacks]
    assert not any(reports), "\n".join(reports)


@pytest.fixture
def machine(scratch):
    """Makes simulated machines, and fails the test if an agent on one was too slow for pmcd."""
    made = []

    def make(**options):
        made.append(Sim(scratch(), **options))
        return made[-1]

    if os.uname().machine != "x86_64":
        pytest.skip("the simulated machines use libpfm4's x86 tables")
    yield make
    assert all(sim.longest_stall < PMCD_TIMEOUT for sim in made), "pmcd would have dropped the agent"
    assert not any(sim.trespasses for sim in made), "the agent used a descriptor that was not its own"


@pytest.fixture
def simulate(machine, start):
    """Gives a simulated machine and the agent on it."""

    def both(config="", stack=None, **options):
        sim = machine(**options)
        return sim, start(config, env=sim.env, **(stack or {}))

    return both


@pytest.fixture
def kernel(machine):
    """Gives a simulated machine, and a puppet that makes system calls on it."""
    processes = []

    def both(**options):
        sim = machine(**options)
        process = subprocess.Popen([BUILD / "puppet"], env=os.environ | sim.env, text=True, bufsize=1,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        processes.append(process)
        return sim, Puppet(lambda line: process.stdin.write(line + "\n") and process.stdout.readline())

    yield both
    for process in processes:
        process.communicate()


@pytest.fixture(params=["papi", "perf"])
def engine(request):
    return request.param


@pytest.fixture
def prefer(engine):
    """The papi.conf that leads to the engine, where the selection fits."""
    return "engine = perf\n" if engine == "perf" else ""


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
