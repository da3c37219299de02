"""The HTML page, as Debian's Chromium shows it."""
import html
import json
import os
import re

import pytest

from harness import run
from harness.cluster import HEALTHY, G, Job, write_host
from harness.report import papi

HOUR = 3600
MARKUP = r"</title><script>document.title='run'</script><img\x20src=x>&amp;\xc3\xa9"
SLOW = HEALTHY | {"TOT_INS": 2 * G, "L3_TCM": 24e6, "FP_OPS": 1.5 * G, "FP_INS": 0.4 * G, "topdown.retiring": 3.2 * G,
                  "topdown.backend_bound": 12.1 * G}
# Runs in a page of the test's own, which has the report in a frame.
PROBE = """<iframe src="report.html" width=1100 height=900></iframe><pre></pre><script>onload = () => {
    const page = frames[0].document, all = (query, read) => [...page.querySelectorAll(query)].map(read);
    const first = () => all(".list tbody td:first-child", cell => cell.textContent), orders = [first()];
    for (const click of %s) { all(".list th button", each => each).find(each => each.textContent == click).click(); orders.push(first()); }
    document.querySelector("pre").textContent = JSON.stringify({
        title: page.title, text: page.body.innerText, sections: all("h2", each => each.textContent), orders,
        charts: all("h3", each => each.textContent), lines: all("path", each => each.getBBox().width), images: page.images.length,
        overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth}); };</script>"""


def chromium(directory, *arguments):
    """In a network namespace of its own, where that is allowed, so that it can reach nothing."""
    return run(*["unshare", "-n"] * (os.geteuid() == 0), "chromium", "--headless", "--no-sandbox", "--disable-gpu",
               "--disable-background-networking", "--allow-file-access-from-files", "--hide-scrollbars",
               f"--user-data-dir={directory}/profile", *arguments).stdout


@pytest.fixture
def shown(tmp_path):
    def open_page(*arguments, clicks=()):
        page = papi("-a", tmp_path / "archives", "-Z", "UTC", *arguments, "-o", "html").stdout
        assert not re.search(r"https?:|<link|<img|url\(", page)
        (tmp_path / "report.html").write_text(page)
        (tmp_path / "probe.html").write_text(PROBE % json.dumps(clicks))
        dom = chromium(tmp_path, "--dump-dom", f"file://{tmp_path}/probe.html")
        if keep := os.environ.get("SCREENSHOTS"):
            name = f"{keep}/{os.environ['PYTEST_CURRENT_TEST'].split('::')[1].split()[0]}"
            chromium(tmp_path, f"--screenshot={name}.png", "--window-size=1100,1560", f"--print-to-pdf={name}.pdf", f"file://{tmp_path}/report.html")
        return json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", dom, re.S)[1]))

    return open_page


def test_a_jobs_page(shown, tmp_path):
    for host, cpus, until in (("node1", 62, 1e9), ("node2", 58, 1e9), ("node3", 60, 1.4 * HOUR)):
        job = Job("4242", 600, 600 + 4 * HOUR, cpus, 64, rates=SLOW, works_until=until, identity={"name": "ocean-model", "account": "climate"})
        write_host(tmp_path / "archives" / host / "a", [job], 5 * HOUR, host, bandwidth=210 * G)
    page = shown("--job", 4242, "--peak", "flops=3.2T, bandwidth=300 GB/s")
    assert page["title"] == 'Job 4242 "ocean-model" of alice, account climate' and not page["overflows"]
    assert page["sections"] == ["Findings", "Figures", "Timelines", "Pipeline slots", "Roofline", "All figures", "Notes"]
    assert "but 29% on node3" in page["text"] and "Waited for memory: 67%" in page["text"]
    assert page["charts"][:2] == ["CPUs kept busy", "Instructions per cycle"]
    assert page["lines"][5] == pytest.approx(page["lines"][3] * 74 / 240, rel=0.05)  # an idle host has no IPC


def test_level_2_is_drawn_below_level_1(shown, tmp_path):
    halves = {"retiring": ("light_operations", "heavy_operations"), "bad_speculation": ("branch_mispredicts", "machine_clears"),
              "frontend_bound": ("fetch_latency", "fetch_bandwidth"), "backend_bound": ("memory_bound", "core_bound")}
    formulas = {f"topdown.{half}": (f"{part} * topdown.{parent} / topdown.slots", "1", "", "thread", "")
                for parent, both in halves.items() for half, part in zip(both, (0.8, 0.2), strict=True)}
    write_host(tmp_path / "archives/a", [Job("7", 60, HOUR, rates=SLOW)], HOUR + 60,
               formulas=formulas | {"cpi": ("TOT_CYC / TOT_INS", "1", "cpi > 1", "thread", MARKUP)})
    page = shown("--job", 7)
    assert re.search(r"back-end bound\W+67.*?memory bound\W+53\.8.*?core bound\W+13\.4", page["text"].partition("Pipeline slots")[2], re.S | re.I)
    assert "cpi is 1.50" in page["text"] and page["images"] == 0 and not page["overflows"]


def test_without_a_pmu_and_with_markup_for_a_name(shown, tmp_path):
    job = Job("7", 60, HOUR, 1, 64, user=MARKUP, rates={"perf::page-faults": 900}, identity={"name": MARKUP})
    write_host(tmp_path / "archives/a", [job], HOUR)
    page, as_text = shown("--job", 7), "</title><script>document.title='run'</script><img src=x>&amp;é"
    assert page["title"] == f'Job 7 "{as_text}" of {as_text}' and page["images"] == 0
    assert page["sections"] == ["Findings", "Figures", "Timelines", "All figures"] and "Used 1.00 of 64 CPUs" in page["text"]
    assert page["charts"] == ["CPUs kept busy", "perf::page-faults per second"]


def test_a_list_sorts_by_the_heading_that_is_clicked(shown, tmp_path):
    jobs = [Job("9", 0, HOUR, 2, 16, "bob"), Job("10", 0, 2 * HOUR, 15, 16, "alice", SLOW), Job("11", 0, 1000, 0, 8, MARKUP),
            Job("12", 0, 600, 8, 8, "carol")]
    write_host(tmp_path / "archives/a", jobs, 2 * HOUR)
    page = shown("--by", "job", clicks=["CPUs", "CPUs", "job", "elapsed"])
    assert [" ".join(order) for order in page["orders"]] == ["9 11 10 12", "10 12 9 11", "11 9 12 10", "9 10 11 12", "10 9 11 12"]
    assert page["sections"][0] == "Where the CPU time went" and "2 h 0 min used, 14 h 0 min not" in page["text"]
    assert page["images"] == 0 and not page["overflows"]
