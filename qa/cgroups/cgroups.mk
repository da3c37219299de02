# Programs for the tests and the benchmark of cgroups, and the slow test with real managers.

.PHONY: bench-cgroups check-managers

bench-programs: $(BUILD)/bench-switches

$(BUILD)/bench-switches: $(BUILD)/obj/qa/bench/switches.o
	$(LINK) -o $@ $^

bench: bench-cgroups

bench-cgroups: all bench-programs $(BUILD)/workload
	BUILD=$(BUILD) PYTHONPATH=qa /usr/bin/python3 -B qa/bench/cgroup_costs.py

check-managers:
	qa/check cgroups/managers.py
	qa/kubernetes/run
