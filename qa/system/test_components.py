"""A libpapi with other components than Debian's."""
import os
from pathlib import Path

from harness import reference


def test_a_libpapi_with_the_pcp_component(start):
    """That component would call the stack's pmcd, which is waiting for the agent."""
    library = reference.papi_with_pcp()
    stack = start("enable = page-faults", env={"LD_LIBRARY_PATH": str(library)})
    assert str(library) in Path(f"/proc/{stack.pid}/maps").read_text()
    assert stack.get("control.state") == 1 and "perf::page-faults" in stack.get("native.total")
    assert "cannot be used" not in stack.get("available.diagnosis")
    # The PAPI engine tells its descriptors by their numbers, which another thread could take.
    assert os.listdir(f"/proc/{stack.pid}/task") == [str(stack.pid)]
