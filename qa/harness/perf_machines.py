"""Simulated machines on which perf lists as many of its names as it can.

perf lists an uncore event only if its PMU exists. The formats are those of Linux 6.12's uncore_snbep.c.
"""
from harness.processors import PROCESSORS
from harness.sim import PMU_DIR
from harness.units import BOX, FREE_RUNNING, Unit

# Arguments of Sim. libpfm4 is asked before perf, so each machine has the table that it would really have.
MACHINES = {
    **{name: {"table": name} for name in ("skx", "clx", "icx", "spr")},
    **{f"zen{n}": {"table": f"amd64_fam{family}h_zen{n}"} for n, family in ((2, 17), (3, 19), (4, 19))},
    **{name: {"table": None, "processor": name} for name in ("emr", "gnr", "srf", "zen5")},
    **{name: {"table": None, "processor": name, "atoms": [1]} for name in ("adl", "lnl")}}

WIDE = BOX | {"umask": "config:8-15,32-57"}
SERVER_UNITS = {
    "upi_0": WIDE, "upi_1": WIDE, "m2m_0": WIDE, "m3upi_0": BOX, "m2pcie_0": BOX, "irp_0": BOX, "ubox": BOX,
    "iio_0": BOX | {"thresh": "config:24-35", "ch_mask": "config:36-47", "fc_mask": "config:48-50"},
    "iio_free_running_0": FREE_RUNNING}
SERVERS = {PROCESSORS[name].model for name in ("skx", "icx", "spr", "emr", "gnr", "srf")}


def with_every_uncore_pmu(sim):
    if sim.processor.vendor == "GenuineIntel" and sim.processor.model in SERVERS:
        units = SERVER_UNITS | ({} if "uncore_cha_0" in sim.shared.units else {"cha_0": WIDE})
        for name, formats in units.items():
            sim.shared.add(Unit(f"uncore_{name}", "uncore", formats, counters=4))
    for name in sim.cores if sim.processor.vendor == "GenuineIntel" else ():
        sim.write(f"{PMU_DIR}/{name}/format/snoop_rsp", "config1:0-63")
    if sim.processor is PROCESSORS["lnl"]:
        sim.write(f"{PMU_DIR}/cpu_core/format/umask", "config:8-15,40-47")
    return sim
