"""A libpapi with other components than Debian's."""
import os
from pathlib import Path

from harness import TOP, reference, run


def test_a_libpapi_with_the_pcp_component(start, tmp_path):
    """That component would call the stack's pmcd, which is waiting for the agent."""
    prefix = reference.papi_prefix_with_pcp()
    run("make", "-s", "-C", TOP, f"-j{os.cpu_count()}", f"BUILD={tmp_path}", f"PAPI_PREFIX={prefix}", "CFLAGS=-O0",
        env={"MAKEFLAGS": ""}, timeout=600)
    stack = start("enable = page-faults", sanitized=False)
    stack.binary = tmp_path / "pmdapapi"
    stack.launch_with({})
    stack.restart()
    assert f"{prefix}/lib/libpapi" in Path(f"/proc/{stack.pid}/maps").read_text()
    assert stack.get("control.state") == 1 and "perf::page-faults" in stack.get("native.total")
    assert "cannot be used" not in stack.get("available.diagnosis")
    # The PAPI engine tells its descriptors by their numbers, which another thread could take.
    assert os.listdir(f"/proc/{stack.pid}/task") == [str(stack.pid)]
