"""What it costs pmlogger to record jobs beside cgroups that do nothing. A test and the benchmark share it."""
import re
from pathlib import Path
from typing import NamedTuple

from harness import BUILD
from harness.pipeline import await_samples, serve_pmlogger


class Costs(NamedTuple):
    """In bytes."""

    metadata_per_job: float
    memory_per_job: float
    idle_sample: float
    job_record: float


def logging_costs(stack, tree, groups, live, jobs):
    """Each job is seen by one sample while it exists, and by the next after its end."""
    def run_jobs(prefix, count):
        for job in range(count):
            tree.make(f"{prefix}{job}")
            tree.run(f"{prefix}{job}", BUILD / "workload", "faults", 0, 1000)
            await_samples(archive, 1)
            tree.remove(f"{prefix}{job}")
            await_samples(archive, 1)

    def sizes():
        await_samples(archive)
        memory = re.search(r"^RssAnon:\s*(\d+)", Path(f"/proc/{logger.pid}/status").read_text(), re.M)[1]
        return archive.with_suffix(".meta").stat().st_size, 1024 * int(memory)

    archive = stack.dir / "log/costs"
    tree.make(*(f"{number:0100}" for number in range(live)))
    stack.store(cgroups=f"{tree.name}/*")
    logger = serve_pmlogger(stack, archive, "100 msec", groups=groups)
    run_jobs("first", 3)
    before = sizes()
    run_jobs("job", jobs)
    after = sizes()
    logger.terminate()
    logger.wait()
    samples = sample_sizes(archive)
    return Costs((after[0] - before[0]) / jobs, (after[1] - before[1]) / jobs, samples[-2], max(samples[-8:]) - samples[-2])


def sample_sizes(archive):
    """From pmlogger's data volume, whose records each start with their length."""
    data, records, at = archive.with_suffix(".0").read_bytes(), [], 0
    while at < len(data):
        records.append(int.from_bytes(data[at:at + 4], "big"))
        at += records[-1]
    # A sample may be several records. The last few are of idle samples, and repeat.
    period = next(n for n in range(1, 20) if records[-1 - n:-1] == records[-1 - 2 * n:-1 - n])
    return [sum(records[end - period:end]) for end in range(len(records) - 1, period, -period)][::-1]
