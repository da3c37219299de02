"""The agent on Debian's real uncore, cstate and rapl drivers. No counter moves there, but their times do."""
import pytest

from harness.x86 import SAPPHIRE_RAPIDS, Guest

PCU, IRP, IDLE = "uncore_pcu/event=0x1/", "uncore_irp/event=0x1/", "cstate_pkg/c6-residency/"


@pytest.fixture(scope="module")
def machine():
    with Guest() as running:
        running.sh("insmod /intel-uncore.ko && insmod /intel-cstate.ko && insmod /rapl.ko && start_pmcd")
        yield running


@pytest.fixture
def guest(machine):
    yield machine
    machine.sh("store disable all; set_online 2 1; set_online 3 1")


def refusal(guest, selection):
    shown = guest.sh(f"store enable '{selection}'", check=False)
    assert "papi.control.error" in shown, f"{selection} was taken"
    return shown


def descriptors(guest):
    return int(guest.sh("ls -l /proc/$agent/fd | grep -c perf_event", check=False))


def growth(guest, seconds=0.5):
    """For each event, how many units ran and how many were enabled, by the kernel's clock on CPU 0."""
    def sample():
        return guest.metrics("event.time_running", "event.time_enabled")

    guest.sh("store enable cs@0")
    before = sample()
    guest.sh(f"sleep {seconds}")
    running, enabled = ({name: times[name] - before[metric][name] for name in times}
                        for metric, times in sample().items())
    elapsed = enabled.pop("perf::context-switches")
    return {name: (running[name] / elapsed, enabled[name] / elapsed) for name in enabled}


def units(count):
    """Half a unit either way allows for the time between the reads."""
    return pytest.approx((count, count), abs=0.45)


def test_each_unit_is_opened_once_whatever_the_domain(guest):
    guest.sh(f"store domain user; store enable '{PCU} {IRP} {IDLE} cstate_core/c6-residency/ msr/tsc/'")
    assert descriptors(guest) == 2 + 6 * 2 + 2 + 4 + 4
    seen = guest.metrics("native.persocket", "native.percpu", "control.state")
    assert {f"{name}::socket{n}" for name in (PCU, IRP, IDLE) for n in (0, 1)} < set(seen["native.persocket"])
    assert set(seen["native.percpu"]) == {f"msr/tsc/::cpu{cpu}" for cpu in range(4)}
    assert min(seen["native.percpu"].values()) > 0 and seen["control.state"] == 1
    guest.sh("store domain all")


@pytest.mark.parametrize("selection, cause", [
    (f"{PCU}u", "mode"), (f"{PCU}@0", "@"), ("cstate_pkg/event=0x77/", "refuses"), ("power/event=2/", "refuses"),
    (f"{{{PCU},{IDLE}}}", "PMU"), ("{" + ",".join(f"uncore_pcu/event={n}/" for n in range(1, 6)) + "}", "counters"),
    ("group:bandwidth", "no uncore_imc PMU"), ("group:energy", "no event energy-pkg")])
def test_what_the_drivers_refuse_is_refused_with_the_cause(guest, selection, cause):
    assert cause in refusal(guest, selection)
    assert descriptors(guest) == 0


def test_eight_events_rotate_on_four_counters(guest):
    guest.sh("store enable '" + " ".join(f"uncore_pcu/event={n}/" for n in range(1, 9)) + "'")
    shares = [running / enabled for running, enabled in growth(guest, 1).values()]
    assert shares == pytest.approx([0.5] * 8, abs=0.2) and guest.get("control.state") == 1


def test_a_reader_goes_then_its_whole_socket_and_both_return(guest):
    guest.sh(f"store enable '{PCU} uncore_pcu/event=0x2/ {IDLE}'")
    for change, sockets in (("2 0", 2), ("2 1", 2), ("3 0", 2), ("2 0", 1), ("3 1", 2)):
        guest.sh(f"set_online {change}")
        assert list(growth(guest).values()) == [units(sockets)] * 3, change
        seen = guest.metrics("native.persocket", "control.state")
        assert len(seen["native.persocket"]) == 3 * sockets and seen["control.state"] == 1
        assert descriptors(guest) == 3 * sockets + 2


def test_modules_that_are_loaded_after_the_start():
    with Guest(cpu=SAPPHIRE_RAPIDS) as guest:
        guest.sh(f"start_pmcd 'enable = {IDLE}'")
        assert guest.get("control.state") == 3 and "power" in refusal(guest, "power/energy-psys/")
        guest.sh("insmod /intel-cstate.ko && insmod /rapl.ko && store enable power/energy-psys/")
        seen = guest.metrics("event.unit", "native.persocket")
        assert seen["event.unit"]["power/energy-psys/"] == "Joules"
        assert "power/energy-psys/::socket1" in seen["native.persocket"]
        guest.sh("for i in $(seq 60); do pminfo -f papi.control.state | grep -q 'value 1' && break; sleep 1; done")
        assert growth(guest)[IDLE] == units(2)
