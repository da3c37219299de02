"""pcp papi. The data flows through these modules:

    options     the command line
    source      a live host or a set of archives (context and archives), as records
    samples     each event's counters at one moment, by place
    intervals   the deltas between two samples
    aggregate   rows of counts and figures (figures and measures), and notes on them
    commands    which intervals and rows a report has
    render      text, JSON or CSV

Only source, archives, context and times need PCP's Python module.
"""


class Failure(Exception):
    """Ends the program. Its text names the cause and the remedy."""
