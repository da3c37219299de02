"""Who may store, and with what privileges the agent runs."""
import pwd

import pytest

from harness import BUILD, PRESETS, parse_pminfo, run
from harness.client import PM_ERR_PERMISSION, Client
from harness.pipeline import get

DENIED = "No permission to perform requested operation"


def test_another_user_may_fetch_but_not_store(start):
    stack = start("enable = cs")
    stack.refused(enable="roots-mistake")
    done = stack.tool("pmstore", "papi.control.enable", "page-faults", user="nobody", check=False)
    assert DENIED in done.stdout + done.stderr
    assert "perf::context-switches" in stack.tool("pminfo", "-f", "papi.native", user="nobody").stdout
    assert stack.get("control.enable") == "perf::context-switches"
    assert stack.get("control.error").startswith("roots-mistake")


def test_root_may_not_store_over_tcp_even_in_the_context_of_an_earlier_root(start):
    stack = start()
    for _ in range(5):
        local = Client(stack.host)
        local.store(reset="")
        local.close()
        stack.get("control.state")
        remote = Client(f"127.0.0.1:{stack.port}")
        assert remote.get("control.state") == 0
        assert remote.try_store(enable="page-faults") == PM_ERR_PERMISSION
        remote.close()
    assert stack.get("control.enable") == ""


@pytest.mark.parametrize("transport", ["unix", "tcp"])
def test_pmproxy_may_not_store(start, transport):
    stack = start()
    host = stack.host if transport == "unix" else f"127.0.0.1:{stack.port}"
    url = stack.serve_pmproxy()
    fetched = get(f"{url}/pmapi/fetch", hostspec=host, names="papi.control.state")
    assert fetched["values"][0]["instances"][0]["value"] == 0
    with pytest.raises(OSError, match=DENIED):
        get(f"{url}/pmapi/store", hostspec=host, name="papi.control.enable", value="page-faults")
    assert stack.get("control.enable") == ""


def test_a_metric_that_is_no_control_cannot_be_stored_to(start):
    stack = start()
    assert stack.try_store(state=1) == PM_ERR_PERMISSION
    assert "cannot be stored to" in stack.get("control.error")


def test_it_runs_as_pcp_with_one_capability(start):
    stack = start()
    stack.store(enable="page-faults")
    pcp = pwd.getpwnam("pcp")
    assert stack.status("Uid").split() == [str(pcp.pw_uid)] * 4
    assert stack.status("Groups").split() == [str(pcp.pw_gid)]
    assert int(stack.status("CapPrm"), 16) in (1 << 38, 1 << 21)
    assert stack.status("CapEff") == stack.status("CapPrm")
    assert int(stack.status("CapBnd"), 16) == 0 and stack.status("NoNewPrivs") == "1"
    assert stack.state_path.stat().st_uid == pcp.pw_uid


def test_without_privileges_it_serves_names_and_keeps_the_selection(start):
    if int(open("/proc/sys/kernel/perf_event_paranoid").read()) < 1:
        pytest.skip("perf_event_paranoid lets anyone count here")
    stack = start(sanitized=False)
    stack.store(enable="page-faults")
    stack.stop()
    privileged, stack.binary = stack.binary, stack.dir / "pmdapapi"
    run("cp", privileged, stack.binary)
    stack.launch_with({}, "setpriv --reuid pcp --regid pcp --clear-groups")
    stack.start()
    shown = parse_pminfo(stack.tool("pminfo", "-f", "papi.percpu").stdout)
    assert len(shown) >= len(PRESETS) and set(shown.values()) == {None}
    assert "lacks the privilege" in stack.get("available.diagnosis")
    assert "lacks the privilege" in stack.refused(enable="cs")
    assert stack.get("control.state") == 3 and stack.get("available.num_counters") is None
    stack.store(domain="user")
    stack.launch_with({})
    stack.restart()
    assert stack.get("control.enable") == "perf::page-faults" and stack.get("control.state") == 1


def test_an_unknown_user_is_fatal(scratch):
    log = scratch() / "log"
    assert run(BUILD / "pmdapapi", "-U", "no-such", "-l", log, check=False).returncode == 1
    assert 'cannot run as user "no-such": no such user' in log.read_text()


def test_the_build_is_hardened():
    elf = run("readelf", "-W", "-dl", "--dyn-syms", BUILD / "pmdapapi").stdout
    for mark in ("BIND_NOW", "GNU_RELRO", "PIE", "__stack_chk_fail", "printf_chk"):
        assert mark in elf
