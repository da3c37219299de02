"""Runs a shell script on the emulated POWER machine that qa/guest/prepare builds.

The machine is Debian 12's on every host. POWER_SUITE names another Debian, such as sid.
"""
import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import TOP, parse_pminfo, run
from harness.reference import DEBIAN_12, source_line

GUEST = TOP / "build/guest"


@functools.cache
def prepare():
    source = source_line("deb", os.environ.get("POWER_SUITE", DEBIAN_12))
    run(TOP / "qa/guest/prepare", GUEST, source, timeout=1200)


class Sections(dict):
    def metrics(self, name):
        return {key.removeprefix("papi."): value for key, value in parse_pminfo(self[name]).items()}

    def numbers(self, name):
        return [int(word) for word in self[name].split()]


def boot(script, paranoid=2, files=()):
    """Returns what the script printed, by section. `paranoid` None leaves the kernel's default."""
    prepare()
    with tempfile.TemporaryDirectory() as scratch:
        initrd = shutil.copy(GUEST / "initrd", scratch)
        Path(scratch, "test.sh").write_text(script)
        names = ["test.sh", *(Path(shutil.copy(path, scratch)).name for path in files)]
        with open(initrd, "ab") as archive:
            subprocess.run(["cpio", "--quiet", "-o", "-H", "newc"], input="\n".join(names).encode(),
                           stdout=archive, cwd=scratch, check=True)
        sysctl = "" if paranoid is None else f"sysctl.kernel.perf_event_paranoid={paranoid}"
        output = run(
            "qemu-system-ppc64", "-accel", "tcg", "-cpu", "power9", "-smp", 4, "-m", 2048,
            "-icount", "shift=0,sleep=off", "-M",
            "pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off",
            "-nic", "none", "-vga", "none", "-display", "none", "-monitor", "none", "-serial", "stdio",
            "-no-reboot", "-kernel", GUEST / "vmlinux", "-initrd", initrd, "-append",
            f"console=hvc0 quiet loglevel=1 panic=-1 cryptomgr.notests {sysctl}",
            stdin=subprocess.DEVNULL, timeout=900).stdout
    print(output[:1000], "...", output[-5000:], sep="\n")
    assert ">>> end 0" in output, "the script failed"
    return Sections(re.findall(r"^>>> section (\S+)\n(.*?)(?=^>>> )", output, re.M | re.S))
