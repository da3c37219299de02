"""pcp papi --neighbours, on archives of made-up hosts."""
import csv
import json
import os
import random

import pytest

from harness.cluster import write_host
from harness.crowd import STEP, container
from harness.report import papi, refusal, report
from report.accusations import verdicts

HOURS, SLOW = 3, [range(200, 280), range(500, 560)]  # in steps of 15 s


def during(times, slow, usual, name):
    rng = random.Random(name)
    steps = [slow if any(i in each for each in times) else usual for i in range(HOURS * 3600 // STEP)]
    return container(name, 0, [(cpus, cpi * rng.gauss(1, 0.03), misses) for cpus, cpi, misses in steps])


def victim(name="web", times=SLOW):
    """It does the same work at half the speed."""
    return during(times, (2, 2, 0.003), (1, 1, 0.001), name)


def hog(times=SLOW, name="hog"):
    return during(times, (4, 4, 0.009), (0.01, 4, 0.009), name)


@pytest.fixture
def host(tmp_path):
    return lambda *containers: ("-a", write_host(tmp_path / "a", containers, HOURS * 3600), "--neighbours", "-Z", "UTC")


def suspects(source):
    return {row["short_name"]: [each["name"] for each in row["suspects"]] for row in report(*source)["rows"].values()}


def test_the_evidence_in_each_format(host):
    source = host(victim(), hog(), hog([range(20, 100), range(600, 680)], "bystander"))
    (row,) = report(*source)["rows"].values()
    assert (row["name"], row["usual_cpi"], row["slowdown"]) == ("/docker/web-0", pytest.approx(1, 0.02), pytest.approx(2, 0.02))
    assert [(each["start"][11:16], each["end"][11:16]) for each in row["episodes"]] == [("08:50", "09:10"), ("10:05", "10:20")]
    assert row["suspects"] == [{"name": "hog", "cgroup": "/docker/hog-0", "correlation": pytest.approx(1, abs=0.01),
                                "cpus": pytest.approx(4), "share_of_misses": pytest.approx(0.75, abs=0.01)}]
    words = papi(*source).stdout.splitlines()[3].split()
    assert (words[0], words[2], words[-3:]) == ("web", "08:50", ["hog", "1.00", "75%"])
    (line,) = csv.DictReader(papi(*source, "-o", "csv").stdout.splitlines())
    assert (line["name"], line["seconds"], line["suspect_name"]) == ("web", "2100.0", "hog")
    page = papi(*source, "-o", "html").stdout
    assert "<h2>web beside hog</h2>" in page and page.count("<svg") == 2


def test_a_fellow_victim_is_not_accused_for_its_cpu_time(host):
    assert suspects(host(victim(), victim("db"))) == {"web": [], "db": []}


def test_one_change_at_the_same_time_is_no_evidence(host):
    assert suspects(host(victim(times=[range(500, 9999)]), hog([range(500, 9999)]))) == {"web": []}


def test_two_that_follow_the_same_requests_do_not_accuse_each_other(host):
    """The larger burst slows it no more than the smaller, so a straight line through its load explains too little."""
    loads = [1.5 if i in SLOW[0] else 8 if i in SLOW[1] else 1 for i in range(HOURS * 3600 // STEP)]
    web = container("web", 0, [(load * 1.5, 1.5, 0.002) if load > 1 else (1, 1, 0.001) for load in loads])
    assert suspects(host(web, hog())) == {"web": []}


def test_a_cgroup_is_not_accused_by_one_inside_it(host):
    pod = hog(name="pod")
    pod.identity |= {"path": "/docker", "kind": "other"}
    assert suspects(host(victim(), pod)) == {"web": []}


def test_a_neighbour_without_counts_hides_nothing(host):
    uncounted = during([], None, (0.1, 1, 0), "uncounted")
    uncounted.rates = {}
    uncounted.count = lambda *_: 0
    assert suspects(host(victim(), hog(), uncounted)) == {"web": ["hog"]}


def test_a_victim_can_be_chosen(host):
    assert suspects((*host(victim(), victim("db"), hog()), "-c", "db")) == {"db": ["hog"]}


def test_a_quiet_host_and_one_that_cannot_be_judged(host):
    source = host(victim(times=[]), hog())
    assert json.loads(papi(*source, "-o", "json").stdout)["rows"] == [] and "None of 2 workloads" in papi(*source).stdout
    assert "in 20 samples" in refusal(*source, "-T", "+10min")
    assert "--by cannot be used with --neighbours" in refusal(*source, "--by", "pod")


def test_a_live_host_without_cycles_says_what_it_needs(start):
    if os.geteuid():
        pytest.skip("only root may start the agent")
    assert "with group:ipc counted" in refusal("-h", start("enable = page-faults").host, "--neighbors", "-t", 0.01)


def test_a_few_crowded_hosts(tmp_path):
    """make check-neighbours takes 200 of each."""
    named, accused = verdicts(tmp_path, 5000, 5)
    assert named >= 4 and accused == 0
