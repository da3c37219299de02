"""Who disturbs whom, after "CPI2: CPU performance isolation for shared compute clusters" (Zhang and others, 2013).

    series      turns one host's records into each workload's counts per interval
    victims     finds the workloads whose cycles per instruction stayed above their own baseline
    suspects    finds those whose activity rose and fell with that
"""
