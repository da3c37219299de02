"""pcp papi. The data goes source -> samples -> intervals -> report (figures and notes) -> output."""


class Failure(Exception):
    """Ends the program. Its text names the cause and the remedy."""
