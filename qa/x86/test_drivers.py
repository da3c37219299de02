"""The simulated drivers of shared units against Debian's real ones: each test must hold on both."""
import pytest

from harness import BUILD
from harness.puppet import Puppet
from harness.sim import FAULTS, PMU_DIR, SOFTWARE
from harness.x86 import Guest


class Emulated:
    def __init__(self, guest):
        self.guest = guest
        guest.sh("mkfifo /tmp/in /tmp/out; puppet </tmp/in >/tmp/out & puppet=$!; exec 8>/tmp/in 9</tmp/out")
        self.calls = Puppet(lambda line: guest.sh(f'echo "{line}" >&8; read -r reply <&9; echo "$reply"'))

    def close(self):
        """The first CPU of each socket is then its reader again."""
        self.guest.sh("""exec 8>&- 9<&-; wait $puppet; rm /tmp/in /tmp/out
                         set_online 2 1; set_online 3 0; set_online 3 1""")

    def sysfs(self, path):
        return self.guest.sh(f"cat /{PMU_DIR}/{path}").strip()

    def advance(self, seconds):
        self.guest.sh(f"sleep {seconds}")

    def plug(self, cpu, online):
        self.guest.sh(f"set_online {cpu} {int(online)}")


class Simulated:
    def __init__(self, sim, calls):
        self.dir, self.calls, self.advance, self.plug = sim.dir, calls, sim.advance, sim.plug

    def sysfs(self, path):
        return (self.dir / PMU_DIR / path).read_text().strip()


@pytest.fixture(scope="module")
def guest():
    with Guest([BUILD / "puppet"]) as running:
        running.sh("insmod /intel-uncore.ko && insmod /intel-cstate.ko")
        yield running


@pytest.fixture(params=["emulated", "simulated"])
def bed(request, guest, kernel):
    if request.param == "emulated":
        yield (emulated := Emulated(guest))
        emulated.close()
    else:
        old = tuple(map(int, guest.sh("uname -r").split(".")[:2])) < (6, 12)
        yield Simulated(*kernel(shared=True, kernel="6.1" if old else "6.12"))


def event(bed, pmu, config):
    return int(bed.sysfs(f"{pmu}/type")), config


def times_over(bed, seconds, *groups):
    """What each group adds to its times, as (enabled, running)."""
    before = [bed.calls.read(group) for group in groups]
    bed.advance(seconds)
    after = [bed.calls.read(group) for group in groups]
    return [(now.enabled - then.enabled, now.running - then.running) for then, now in zip(before, after)]


def runs(bed, group):
    (enabled, running), = times_over(bed, 0.02, group)
    return running == enabled > 0


@pytest.mark.parametrize("pmu, config", [("uncore_pcu", 1), ("cstate_core", 2), ("cstate_pkg", 2), ("msr", 0)])
def test_every_exclusion_is_refused(bed, pmu, config):
    assert [bed.calls.open(event(bed, pmu, config), flags=flag) for flag in "ukhGH"] == ["EINVAL"] * 5
    assert runs(bed, bed.calls.group([event(bed, pmu, config)], flags="p"))


def test_a_code_is_checked_only_by_drivers_that_have_a_list(bed):
    assert runs(bed, bed.calls.open(event(bed, "uncore_pcu", 0x77)))
    assert [bed.calls.open(event(bed, pmu, 0x77)) for pmu in ("cstate_pkg", "msr")] == ["EINVAL"] * 2
    assert bed.calls.open(event(bed, "cstate_core", 0)) == "EINVAL" and bed.calls.open((200, 0)) == "ENOENT"


def test_a_group_has_one_pmu_and_must_fit(bed):
    events = [event(bed, "uncore_pcu", n) for n in range(1, 6)]
    assert runs(bed, bed.calls.group([*events[:4], FAULTS, event(bed, "msr", 0)], 2))
    assert bed.calls.group(events) == bed.calls.group([events[0], event(bed, "cstate_pkg", 2)]) == "EINVAL"


def test_a_fifth_pinned_event_opens_and_cannot_be_read(bed):
    groups = [bed.calls.group([event(bed, "uncore_pcu", n)], flags="p") for n in range(1, 6)]
    assert [bool(bed.calls.read(group)) for group in groups] == [True] * 4 + [False]


def test_eight_events_on_four_counters_rotate(bed):
    groups = [bed.calls.group([event(bed, "uncore_pcu", n)]) for n in range(1, 9)]
    assert [running / enabled for enabled, running in times_over(bed, 1, *groups)] == pytest.approx([0.5] * 8, abs=0.2)


def test_a_cpu_outside_the_cpumask_leads_to_the_same_unit(bed):
    events = [event(bed, "uncore_pcu", n) for n in range(1, 5)]
    assert bed.sysfs("uncore_pcu/cpumask") == "0,2" and runs(bed, bed.calls.group(events, 3, "p"))
    assert bed.calls.read(bed.calls.group(events, 2, "p")) is None


@pytest.mark.parametrize("pmu", ["uncore_pcu", "cstate_pkg"])
def test_a_reader_that_goes_hands_its_groups_on_and_starts_them(bed, pmu):
    events = [event(bed, pmu, n) for n in (1, 2)]
    group, stopped = bed.calls.group(events, 2), bed.calls.open(events[0], 2, flags="d")
    bed.plug(2, False)
    assert runs(bed, group) and runs(bed, stopped) and len(bed.calls.read(group).counts) == 2
    bed.plug(2, True)
    assert bed.sysfs(f"{pmu}/cpumask") == "0,3"


def test_the_last_cpu_of_a_unit_takes_its_groups_with_it(bed):
    """Until lately, the leader of one that had migrated kept its size, with 0 for each member."""
    events = [event(bed, "uncore_pcu", 1), (SOFTWARE, 0)]
    moved, tsc = bed.calls.group(events, 2), bed.calls.group([event(bed, "msr", 0)], 2)
    bed.plug(2, False)
    native = bed.calls.group(events, 3)
    bed.advance(0.02)
    assert bed.calls.read(moved).counts[1] > 0
    bed.plug(3, False)
    assert bed.sysfs("uncore_pcu/cpumask") == "0"
    bed.plug(3, True)
    bed.plug(2, True)
    assert times_over(bed, 0.02, moved, native, tsc) == [(0, 0)] * 3
    assert bed.calls.read(native).counts[1:] == [] and bed.calls.read(moved).counts[1:] in ([], [0])
    assert bed.sysfs("uncore_pcu/cpumask") == "0,3" and runs(bed, bed.calls.group(events, 3))
