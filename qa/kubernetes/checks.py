"""The DaemonSet on a real node, and the names of real Docker's and Podman's containers. Too slow for every change."""
import json
import re
import shutil

import pytest

from cgroups.watcher import FAULTS
from harness import TOP, run, wait_for
from kubernetes import cluster
from kubernetes.cluster import kubectl

MANIFESTS = TOP / "deploy/kubernetes"
RUNTIME = 3000  # page faults that runc and the shell may add
GET = """import http.client, sys
server = http.client.HTTPConnection("127.0.0.1:44322")
server.request("GET", sys.argv[1])
print(server.getresponse().read().decode())"""


def container_id(name):
    pods = json.loads(kubectl("get", "pods", "-n", "pmdapapi", "-o", "json").stdout)["items"]
    return next((status["containerID"].split("//")[1] for pod in pods for status in pod["status"].get("containerStatuses", [])
                 if status["name"] == name and "running" in status["state"]), None)


def inside(name, *command, **options):
    return run("runc", "--root", "/run/containerd/runc/k8s.io", "exec", container_id(name), *command, **options)


def request(path):
    return inside("pmproxy", "python3", "-c", GET, path, check=False).stdout


def series(metric):
    """Each one's labels and value."""
    return [(dict(re.findall(r'(\w+)="(.*?)"', labels)), float(value))
            for labels, value in re.findall(rf"^{metric}{{(.*)}} (\S+)$", request("/metrics?names=papi"), re.M)]


@pytest.fixture(scope="module")
def deployed():
    cluster.start()
    kubectl("apply", "-k", MANIFESTS)
    wait_for(lambda: container_id("pmcd") and container_id("pmproxy") and series("papi_control_state"), "the DaemonSet", 120, pause=1)


def test_the_manifests_pass_a_dry_run_that_refuses_a_misspelt_field(deployed, tmp_path):
    assert not kubectl("apply", "--dry-run=server", "-k", MANIFESTS).stderr
    copy = shutil.copytree(MANIFESTS, tmp_path / "copy")
    (copy / "daemonset.yaml").write_text((copy / "daemonset.yaml").read_text().replace("nodeSelector", "nodeSelecter"))
    assert "nodeSelecter" in kubectl("apply", "--dry-run=server", "-k", copy, check=False).stderr


def test_a_neighbours_page_faults_are_scraped_by_its_name(deployed):
    kubectl("create", "namespace", "shop")
    wait_for(lambda: kubectl("get", "-n", "shop", "serviceaccount/default", check=False).returncode == 0, "its account")
    kubectl("run", "-n", "shop", "web", "--image=localhost/box:1", '--overrides={"spec": {"automountServiceAccountToken": false}}',
            "--", "busybox", "sh", "-c", "workload faults 0 200000; exec busybox sleep 999")

    def of_web():
        found = {(labels["kind"], labels.get("container_name"), labels["hostname"]): value for labels, value in
                 series("papi_native_percgroup") if (labels.get("namespace"), labels.get("pod")) == ("shop", "web")}
        return max(found.values(), default=0) >= 200_000 and found

    assert wait_for(of_web, "the pod's page faults", 120, pause=1) == {
        ("container", "web", "node1"): pytest.approx(200_000, abs=RUNTIME), ("sandbox", None, "node1"): pytest.approx(0, abs=RUNTIME)}
    shown = json.loads(inside("pmcd", "pcp", "papi", "-c", "shop/web/web", "-o", "json").stdout)
    assert shown["rows"][0]["counts"][FAULTS] == pytest.approx(200_000, abs=RUNTIME)


def test_the_agents_own_pod_is_named_though_it_was_there_first(deployed):
    wait_for(lambda: {(labels["kind"], labels.get("container_name")) for labels, _ in series("papi_cgroup_time")
                      if labels.get("namespace") == "pmdapapi"} == {("sandbox", None), ("container", "pmcd"), ("container", "pmproxy")},
             "its names")


@pytest.mark.parametrize("host", ["", "&hostspec=localhost", "&hostspec=unix:"])
@pytest.mark.parametrize("metric", ["papi.control.pause", "pmcd.control.timeout"])
def test_nothing_can_be_stored_through_pmproxy(deployed, metric, host):
    before = inside("pmcd", "pminfo", "-f", metric).stdout
    assert re.search("permission|cannot connect" if "unix" in host else "permission", request(f"/pmapi/store?name={metric}&value=77{host}"))
    assert inside("pmcd", "pminfo", "-f", metric).stdout == before


def test_root_in_the_pod_can_store_and_the_state_is_kept(deployed):
    inside("pmcd", "pmstore", "papi.control.enable", "context-switches")
    assert "context-switches" in inside("pmcd", "cat", "/var/lib/pcp/config/pmda/papi.state").stdout


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_an_engines_containers_get_their_names(start, engine):
    command, options = [engine], ["--network=none"]
    if engine == "docker":
        cluster.serve("dockerd", "--iptables=false", "--ip-forward=false", "--ip-masq=false", "--bridge=none",
                      "--exec-opt", "native.cgroupdriver=cgroupfs")
        wait_for(lambda: cluster.works("docker", "info"), "Docker", 120)
    else:
        command += ["--cgroup-manager=cgroupfs", "--events-backend=file", "--runtime=runc"]
        options += ["--pids-limit=0", "--ulimit=host"]
    run(*command, "import", cluster.make_box(), "localhost/plain")
    agent = start("enable = page-faults\ncgroups = containers")

    def faults_of(name):
        names, counts = agent.get("native.cgroup_name"), agent.get("native.percgroup")
        return next((counts.get(instance) for instance, each in names.items() if each == name), None)

    run(*command, "run", "-d", f"--name={engine}-early", *options, "localhost/plain", "/bin/busybox", "sleep", 999)
    agent.serve(TOP / "share/containers/name-containers", *command)
    wait_for(lambda: faults_of(f"{engine}-early"), "the name of one that was running")
    run(*command, "run", "--rm", f"--name={engine}-late", *options, "localhost/plain", "/bin/workload", "faults", 0, 50_000)
    assert wait_for(lambda: faults_of(f"{engine}-late"), "the name of a short one") == pytest.approx(50_000, abs=RUNTIME)
    run(*command, "rename", f"{engine}-early", f"{engine}-renamed")
    wait_for(lambda: faults_of(f"{engine}-renamed"), "its new name")
