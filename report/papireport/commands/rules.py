"""--rules: the metrics that a live host has now, or that an archive had last."""
from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from papireport import Failure
from papireport.context import pcp_version
from papireport.metrics import derived, prometheus
from papireport.samples import is_wanted, samples
from papireport.source import Host, Source


def text_of(kind: str, sources: Sequence[Source]) -> str:
    source = sources[0]
    if len(sources) > 1:
        raise Failure("--rules takes one host's archives, since the formulas are those of one processor")
    stream = samples([source.first_record(is_wanted)], True, ()) if isinstance(source, Host) else source.samples()
    last = deque((sample for sample in stream if sample.definitions.metrics and sample.definitions.checksums), maxlen=1)
    if not last:
        raise Failure(f"{source.host}: no metric was enabled. Enable one with: sudo pmstore papi.control.enable metric:NAME")
    return prometheus.text_of(last[0]) if kind == "prometheus" else derived.text_of(last[0], pcp_version())
