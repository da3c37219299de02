"""Metrics in perf's grammar: those that the agent publishes in papi.metric, and those of --metric.

    grammar      from text to a tree
    formula      a metric with all that it refers to, ready to be evaluated, and the counts that it is evaluated on
    definitions  one host's metrics and groups at one time, from its records
    aliases      the names that people give to events
    notes        why a metric has no value
    rules        the metrics for Prometheus, and as PCP's derived metrics
"""
