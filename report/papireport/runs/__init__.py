"""Runs: the lives of watched cgroups, as papi.cgroup.runs tells of them.

    records     decodes PCP's event records
    usage       what a run did between two records, and sums of that
    follow      goes through one host's records, and keeps a summary of each run
    rows        figures of one run or of many together
    findings    verdicts on a row, by the table in thresholds
"""
