"""pcp papi. The data flows through these modules:

    options     the command line
    source      a live host, or each host's archives (context, archives, skip and parallel), as records

A report of hosts, sockets or CPUs goes on through:

    samples     each event's counters at one moment, by place
    intervals   the deltas between two samples
    aggregate   sums of those, and their figures (figures and measures) and notes

A report of jobs or other cgroups goes through runs/ instead, and --neighbours through neighbours/. The first two
evaluate formulas with metrics/. All end in:

    commands    which rows a report has
    render      text, JSON, CSV or HTML

Only source, archives, skip, context, times and commands need PCP's Python module.
"""


class Failure(Exception):
    """Ends the program. Its text names the cause and the remedy."""
