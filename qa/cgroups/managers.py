"""make check-managers: the agent beside systemd, Podman and Slurm, in an x86 guest.

Too slow for every change, and so not named as a test.
"""
import json
import re
import shutil
import subprocess
import textwrap

import pytest

from harness import BUILD, TOP, run
from harness.guest import Sections
from harness.x86 import EMULATOR

HOME = TOP / "build/managers"
UNIT = """[Unit]
After=multi-user.target
[Service]
Type=oneshot
ExecStart=sh -c '/managers.sh >/dev/ttyS1 2>/dev/console; echo ">>> end $$?" >/dev/ttyS1; sleep 1'
ExecStopPost=systemctl poweroff -ff
"""


def fill(root):
    for program in ("pmdapapi", "workload"):
        shutil.copy(BUILD / program, root / "usr/local/bin")
    names = re.sub(r"/\*.*?\*/", "", (TOP / "pmns").read_text(), flags=re.S).replace("PAPI:", "382:")
    (root / "pmns").write_text("root {\npapi\ncgroup_usage 3:67:2\n}\n" + names)
    shutil.copy(TOP / "qa/cgroups/managers.sh", root)
    shutil.copy(TOP / "qa/guest/helpers.sh", root)
    manual = (TOP / "docs/using.md").read_text()
    for name in ("Prolog", "Epilog"):
        script = re.search(rf"    #!/bin/sh\n    # {name} .*\n(    .*\n)+", manual)[0]
        (root / name.lower()).write_text(textwrap.dedent(script))
        (root / name.lower()).chmod(0o755)
    (root / "etc/systemd/system/managers.service").write_text(UNIT)
    (root / "etc/hostname").write_text("guest\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost guest\n")


@pytest.fixture(scope="module")
def seen():
    run(TOP / "qa/cgroups/prepare-managers", HOME, timeout=1800)
    root, disk, output = HOME / "root", HOME / "disk", HOME / "output"
    fill(root)
    disk.unlink(missing_ok=True)
    run("mke2fs", "-q", "-t", "ext4", "-d", root, disk, "2G", timeout=600)
    masked = " ".join(f"systemd.mask={unit}.service" for unit in ("pmcd", "pmlogger", "pmie", "pmproxy", "serial-getty@ttyS0"))
    run(*EMULATOR, "-cpu", "max", "-smp", 2, "-m", 2048,
        "-nic", "none", "-display", "none", "-monitor", "none", "-no-reboot",
        "-serial", f"file:{HOME}/console", "-serial", f"file:{output}",
        "-drive", f"file={disk},format=raw,if=none,id=disk,cache=unsafe", "-device", "nvme,serial=1,drive=disk",
        "-kernel", next(root.glob("boot/vmlinuz-*")), "-append",
        f"root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 systemd.wants=managers.service {masked}",
        stdin=subprocess.DEVNULL, timeout=600)
    disk.unlink()
    text = output.read_text()
    assert ">>> end 0" in text, f"the script failed: see {HOME}/console"
    return Sections(re.findall(r"^>>> section (\S+)\n(.*?)(?=^>>> )", text, re.M | re.S))


def find(seen, **labels):
    """The name and the page faults of the one cgroup that has these labels."""
    everything = map(json.loads, re.findall(r'inst .* labels (\{"agent.*)', seen["labels"]))
    (name,) = (each["cgroup"] for each in everything if labels.items() <= each.items())
    return name, seen.metrics("last")["native.percgroup"][f"perf::page-faults::{name}"]


def at_least(faults, overhead):
    """The manager's own processes in the cgroup add theirs."""
    return pytest.approx(faults + overhead / 2, abs=overhead / 2)


def test_services(seen):
    assert find(seen, unit="twice.service") == ("/system.slice/twice.service", at_least(50_000, 1000))
    assert find(seen, unit="my-work@40000.service") == (
        "/system.slice/system-my-work.slice/my-work@40000.service", at_least(40_000, 500))
    assert seen.metrics("last")["cgroup.ended"]["/system.slice/twice.service"] == 1


def test_names_are_those_of_pcps_own_metrics(seen):
    living = {name for name, ended in seen.metrics("last")["cgroup.ended"].items() if not ended}
    assert len(living) > 8 and living <= set(re.findall(r'or "(.*?)"\]', seen["linux"]))


def test_containers(seen):
    ids = dict(map(str.split, seen["containers"].splitlines()))
    for name, faults in (("root", 50_000), ("pod", 55_000), ("user", 60_000)):
        assert find(seen, container=ids[name])[1] == at_least(faults, 3000), name


def test_users_and_machines(seen):
    assert find(seen, unit="user-1500.slice")[1] > 60_000
    assert find(seen, cgroup="/machine.slice/machine-my-box.scope")[1] == at_least(70_000, 3000)


def test_a_slurm_job_has_all_its_steps(seen):
    assert find(seen, slurm_job="1") == ("/system.slice/guest_slurmstepd.scope/job_1", at_least(80_000, 10_000))


def test_the_prolog_pauses_for_a_profiled_job_only(seen):
    assert [seen.metrics(name)["control.state"] for name in ("plain", "profiled", "last")] == [1, 2, 1]
