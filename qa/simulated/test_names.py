"""perf's syntax in selections: terms, families of PMUs, modifiers and braces. perf is the oracle."""
import random
import re

import pytest

from harness import reference
from harness.names import code_of, perf_attributes, resolve
from harness.sim import ATOM, CYCLES, FAULTS, INSTRUCTIONS, PMU_DIR, RAW
from harness.units import BOX, Unit

FIELD_NAMES = "event umask edge thresh filter_tid chip mode opc".split()
WORDS = "config", "config1", "config2"


def random_fields(rng):
    """{name: (text in sysfs, width)}. No two overlap, and each has runs of bits in any order."""
    runs = [(word, start, start + rng.randrange(8)) for word in WORDS for start in range(0, 64, 8)]
    rng.shuffle(runs)
    fields = {}
    for name in FIELD_NAMES:
        word = runs[0][0]
        own = [run for run in runs if run[0] == word][:rng.randint(1, 3)]
        runs = [run for run in runs if run not in own]
        text = ",".join(f"{first}-{last}" if last > first else str(first) for _, first, last in own)
        fields[name] = f"{word}:{text}", sum(last - first + 1 for _, first, last in own)
    return fields


def random_term(rng, name, width, wrong=0.0):
    value = 1 << width if rng.random() < wrong else rng.choice([rng.getrandbits(width), (1 << width) - 1, 0])
    return name if width == 1 and value == 1 else f"{name}={value:{rng.choice(['d', '#x'])}}"


def random_items(rng, sim, number):
    """Lays out a family of PMUs, and yields items for it, some of them wrong."""
    fields, stem = random_fields(rng), f"box{'xyz'[number]}"
    aliases = {f"alias_{n}": rng.sample(FIELD_NAMES, rng.randint(1, 3)) for n in range(3)}
    events = {alias: ",".join(random_term(rng, name, fields[name][1]) for name in names)
              for alias, names in aliases.items()}
    units = [f"uncore_{stem}_{n}" for n in rng.sample(range(12), rng.randint(1, 3))]
    for kind, unit in enumerate([*units, f"uncore_{stem}_free_running_0"], 1000 + 10 * number):
        sim.write_tree(f"{PMU_DIR}/{unit}", {"type": kind, "cpumask": 0, "events": events,
                                             "format": {name: text for name, (text, _) in fields.items()}})
    for _ in range(16):
        alias = rng.choice([None, *aliases])
        free = [name for name in FIELD_NAMES if name not in aliases.get(alias, ())]
        terms = [random_term(rng, name, fields[name][1], 0.06) for name in rng.sample(free, rng.randint(not alias, 3))]
        terms += [alias] * bool(alias) + ["name=mine"] * (rng.random() < 0.2) + ["bogus=1"] * (rng.random() < 0.06)
        rng.shuffle(terms)
        yield f"{rng.choice([stem, f'uncore_{stem}', rng.choice(units)])}/{','.join(terms)}/"


@pytest.mark.parametrize("seed", range(4))
def test_terms_are_encoded_as_perf_encodes_them(machine, seed):
    rng, sim, perf = random.Random(seed), machine(), reference.perf() if seed % 2 else "perf"
    found = resolve(sim, [item for number in range(3) for item in random_items(rng, sim, number)])
    taken = {item: codes for item, codes in found.items() if isinstance(codes, list)}
    assert len(found) > len(taken) > len(found) // 2
    for item, codes in found.items():
        theirs = perf_attributes(sim, item, perf)
        if item in taken:
            assert {code[2:6] for code in codes} == set(map(code_of, theirs)), item
        else:
            assert theirs is None and re.search(r"the term \w+ is too large|has no term bogus", codes), item
    again = resolve(sim, [codes[0].name for codes in taken.values()] + [item.upper() for item in taken])
    assert all(again[codes[0].name] == again[item.upper()] == codes for item, codes in taken.items())


def test_generic_and_raw_spellings_are_encoded_as_perf_encodes_them(machine):
    sim = machine()
    items = """LLC-misses L1-dcache-misses l1d-loads l1-d-write-miss L1-data-speculative-read Data-TLB-miss-store
        i-tlb-refs bpu-misses L2-prefetch-miss node-access l1i-read-misses r1a8 cpu/r1a8/ cpu/r0x1a8/
        cpu/config=0x1b7,config1=0x10001/ cpu/event=0xa3,umask=4,cmask=4,inv/ cpu/mem-loads/ mem-stores
        topdown-fetch-bubbles cpu/event=mem-stores/ cpu/inst_retired.any,cmask=2/ software/config=2/""".split()
    for item, codes in resolve(sim, items).items():
        assert codes[0][2:6] == code_of(perf_attributes(sim, item, reference.perf())[0]), item


def test_modifiers_mean_what_they_mean_to_perf(machine):
    """perf and the agent differ in what they leave out unasked, so only what is asked is compared."""
    sim, rng = machine(), random.Random(1)
    letters = lambda: "".join(rng.sample("ukhGH", rng.randint(1, 3)))
    items = [form.format(letters(), letters()) for _ in range(8) for form in
             ("cycles:{}", "cpu/event=0x3c/{}", "l1d.replacement:{}", "{{r3c:{},instructions}}:{}")]
    for item, codes in resolve(sim, items).items():
        theirs, ours = perf_attributes(sim, item, reference.perf())[0], codes[0].modifiers
        for fields in ({"u": "user", "k": "kernel", "h": "hv"}, {"G": "guest", "H": "host"}):
            if set(fields) & set("".join(re.findall(r"[:/]([ukhGH]+)(?=,|$)", item))):
                assert all((letter in ours) != bool(theirs.get(f"exclude_{field}"))
                           for letter, field in fields.items()), item
            else:
                assert not set(fields) & set(ours), item


def test_host_and_guest_are_counted_as_named(simulate, prefer):
    sim, stack = simulate(prefer + "domain = kernel")
    stack.store(enable="r3c:H r3c:uG cpu/event=0x3c/ukGH page-faults:uH")
    sim.advance(1)
    cycles = {domain: sim.rate((RAW, 0x3C), domain=domain) for domain in ("user", "kernel", "all")}
    assert stack.get("native.total") == {
        "perf_raw::r3c:H": cycles["kernel"], "perf_raw::r3c:u:mg=1": 10 * cycles["user"],
        "cpu/event=0x3c/ukGH": 11 * cycles["all"], "perf::page-faults:u": sim.rate(FAULTS, domain="user")}


def test_every_spelling_of_a_code_is_one_instance(simulate):
    _, stack = simulate(shared=True)
    stack.store(enable="cpu/umask=8, event=209/ r8d1 r0x8D1 mem_load_retired.l1_miss CPU/config=0x8d1,name=x/"
                       " imc/cas_count_read/ uncore_imc/event=4,umask=3/ cas_count_read unc_m_cas_count.rd")
    assert stack.get("control.enable") == "cpu/event=0xd1,umask=0x8/ uncore_imc/cas_count_read/"


# In the style of the lists that Intel and AMD publish.
PASTED = """# Level 1, "misses" {and fills}
cpu/event=0x51,umask=0x01,period=100003,name='L1.FILLS'/,\r
cpu/event=0x80,umask=0x4,cmask=0x1,edge=0x1,name='FETCH.STALL:c1:e1'/, # edges
cpu-cycles:k;

{cpu/event=0xb7,umask=1,offcore_rsp=0x10001,name="READS:msr=0x10001, any/all @once"/u,instructions};
cha/event=0x35,umask=0x21,name='CHA.MISSES'/;
# the end"""


def test_a_published_list_can_be_pasted(simulate):
    sim, stack = simulate(shared=True)
    stack.store(enable=PASTED)
    selection = stack.get("control.enable")
    assert selection.split() == [
        "cpu/name=l1.fills,event=0x51,umask=0x1/", "cpu/name=fetch.stall:c1:e1,event=0x80,umask=0x4,edge=0x1,cmask=0x1/",
        "perf::cpu-cycles:k",
        "{cpu/name=reads:msr_0x10001__any_all__once,event=0xb7,umask=0x1,offcore_rsp=0x10001/u,perf::instructions}",
        "uncore_cha/name=cha.misses,event=0x35,umask=0x21/"]
    for item in re.findall(r"^(\w+/.*'/)", PASTED, re.M):
        assert {code[2:6] for code in resolve(sim, [item])[item]} == set(map(code_of, perf_attributes(sim, item))), item
    stack.store(disable=PASTED)
    assert not stack.get("control.enable")
    assert 'holds "#"' in stack.refused(enable=" ".join(PASTED.split()))
    stack.restart("enable = cpu/event=0x51,umask=0x01,period=100003,name='L1.FILLS'/;\nenable = cpu/event=1,name=\"A\"/\n")
    assert stack.get("control.enable") == "cpu/name=l1.fills,event=0x51,umask=0x1/ cpu/name=a,event=0x1/"


def test_every_metric_of_a_preset_selects_it(machine):
    told = resolve(machine(), [f"{prefix}TOT_INS" for prefix in ("", "PAPI_", "papi.", "papi.percpu.", "papi.percgroup.")])
    assert {codes[0].name for codes in told.values()} == {"TOT_INS"}


def test_a_family_is_the_sum_of_its_units(simulate):
    sim, stack = simulate(processor="icx", table="icx", shared=True)
    stack.store(enable="imc/cas_count_read/ uncore_imc_1/cas_count_read/ msr/tsc/@1")
    sim.advance(1)
    assert stack.get("native.total") == {
        "uncore_imc/cas_count_read/": sum(sim.shared.traffic("reads", socket) for socket in (0, 1)) // 64,
        "uncore_imc_1/cas_count_read/": sim.shared.rate("uncore_imc_1", 0xF04), "msr/tsc/": 2500 * 10**6}


def test_scale_and_unit_are_those_of_sysfs(simulate):
    _, stack = simulate(shared=True)
    stack.store(enable="power/event=2/ imc/cas_count_write,edge/ topdown-total-slots cpu/cpu-cycles/")
    shown = stack.tool("pminfo", "-f", "papi.event.scale", "papi.event.unit").stdout
    scales, units = ({name: value.strip('"') for name, value in re.findall(r'or "(.*?)"\] value (.*)', part)}
                     for part in shown.split("papi.event.unit"))
    assert {name: (pytest.approx(float(scales[name])), units[name]) for name in scales} == {
        "power/event=0x2/": (2**-32, "Joules"), "uncore_imc/cas_count_write,edge=0x1/": (64 / 2**20, "MiB"),
        "cpu/topdown-total-slots/": (4, ""), "cpu/cpu-cycles/": (1, "")}


REFUSALS = {
    "cpu/event=0x100/": "the term event is too large; the most is 0xff",
    "cpu/event=1,umaks=2/": "cpu has no term umaks (the nearest is umask); its terms are config, any, cmask",
    "cpu/event=1,freq=1000/": "the term freq is refused",
    "cpu/event=1,name='open/": "only the value of name= may be in quotes",
    "cpu/event=1,name=''/": "the term name takes one word",
    "cpu/event='1'/": "only the value of name= may be in quotes",
    "cpu/event=1,call-graph=fp/": "the term call-graph is refused",
    "cpu/event=d1/": "takes a number",
    "cpu/event=0x10000000000000000/": "takes a number",
    "cpu/event/": "the term event needs a value",
    "cpu/event=1,event=2/": "event=0x1 contradicts event=0x2",
    "cpu/event=0xb7,offcore_rsp=1,ldlat=2/": "contradicts",
    "cpu/event=1,config3=1/": "beyond config2",
    "cpu/mem-loads,mem-stores/": "are two events",
    "cpu//": "no event or code",
    "cpu/event=1/x": "x is no modifier",
    "cpu/event=1/pp": "the modifier p is refused",
    "imc/cas_count_read,umask=0xc/": "which cas_count_read stands for",
    "imc/cas_count_raed/": "(the nearest is cas_count_read)",
    "imc/cas_count_read/u": "takes no modifier",
    "imc/cas_count_read/@0": "leave the @ out",
    "{imc/cas_count_read/}@0": "leave the @ out",
    "uncore_imc_*/cas_count_read/": "is all of its units",
    "uncore_imc_9/cas_count_read/": "has no PMU",
    "amd_l3/event=4/": "it has software, cpu, cstate_core",
    "msr/tsc/:k": "takes no modifier",
    "msr/cpu_thermal_margin/": "a level and not a count",
    "msr/event=7/": "a level and not a count",
    "msr.tsc": "msr/tsc/",
    "c6-residency": "choose one of cstate_core/c6-residency/ cstate_pkg/c6-residency/",
    "ibs_op/cnt_ctl=1/": "samples or traces",
    "odd/ticks/": "name one unit, as in uncore_odd_0/ticks/",
    "odd_0/per_chip/": "the term thresh needs a value",
    "{cycles,msr/tsc/}": "different PMUs",
    "{imc/cas_count_read/,TOT_INS}": "different PMUs",
    "mem_load_retired.l1_mis": "(the nearest is L1_MISS)",
    "mem_load_retired.l1_miss:pp": "the modifier p is refused",
    "unc_m_cas_cuont.rd": "(the nearest is unc_m_cas_count.rd)",
    "unc_m_cas_count.rd:c=1": "terms as in uncore_imc/unc_m_cas_count.rd,cmask=1/",
    "tma_retiring": "write metric: before it"}


def test_every_refusal_leads_somewhere(machine):
    sim = machine(shared=True)
    sim.write_tree(f"{PMU_DIR}/ibs_op", {"type": 99, "format": {"cnt_ctl": "config:19"}})
    sim.shared.add(Unit("uncore_odd_0", "uncore", BOX, {"ticks": "event=0xff", "per_chip": "event=1,thresh=?"}))
    sim.shared.add(Unit("uncore_odd_1", "uncore", BOX))
    told = resolve(sim, [*REFUSALS, "odd_0/per_chip,thresh=2/"])
    assert {item: told[item] for item, says in REFUSALS.items() if says not in told[item]} == {}
    assert told["odd_0/per_chip,thresh=2/"][0].config == 0x2000001
    for item, cause in resolve(machine(counters=0, table=None), ["cpu/event=0xc0/", "inst_retired.any"]).items():
        assert "no hardware counters" in cause, item


def test_braces_are_all_or_nothing_and_read_back(simulate):
    sim, stack = simulate("enable = {cs, r77} faults\nenable = {minor-faults, major-faults")
    sim.set_rate((RAW, 0x78), -1)
    assert "{r76,r78}: perf_raw::r78: the PMU refuses" in stack.refused(enable="{r76,r78}")
    assert set(stack.get("native.total")) == {"perf::context-switches", "perf_raw::r77", "perf::page-faults"}
    stack.store(disable="all", enable="{ cycles:k, instructions }:u@0,2")
    assert stack.get("control.enable") == "{perf::cpu-cycles:u:k,perf::instructions:u}@0,2"
    sim.advance(1)
    totals = stack.get("native.total")
    assert (totals["perf::cpu-cycles:u:k"], totals["perf::instructions:u"]) == (
        2 * sim.rate(CYCLES, 0), 2 * sim.rate(INSTRUCTIONS, 0, "user"))


def test_perfs_syntax_names_one_kind_of_core(simulate):
    sim, stack = simulate(table=None, processor="adl", atoms=[2, 3])
    stack.store(enable="cpu_core/cycles/ cpu_atom/LLC-misses/ cpu_atom/r1c2/u {br_inst_retired.far_branch,instructions}")
    selection = stack.get("control.enable")
    stack.store(disable="all", enable=selection)
    assert stack.get("control.enable") == selection and sim.misplaced == 0
    assert stack.get("event.cpus") == {
        "cpu_core/cpu-cycles/": 2, "cpu_atom/llc-load-misses/": 2, "cpu_atom/config=0x1c2/u": 2, "perf::instructions": 4,
        "cpu_core/name=br_inst_retired.far_branch,event=0xc4,umask=0x40/": 2,
        "cpu_atom/name=br_inst_retired.far_branch,event=0xc4,umask=0xbf/": 2}
    assert f"config {ATOM << 32 | 0x10002:#x}" in stack.get("event.definition")["cpu_atom/llc-load-misses/"]


def test_a_portable_events_metric_selects_its_group(simulate):
    _, stack = simulate(processor="icx", table="icx", counters="own", shared=True)
    for metric, group in {"papi.topdown.slots": "topdown", "PAPI.percpu.clock.tsc": "clock",
                          "papi.persocket.memory.read_bytes": "bandwidth", "papi.energy.dram": "energy"}.items():
        stack.store(disable="all", enable=f"group:{group}")
        events = set(stack.instances("event.cpus"))
        stack.store(disable="all", enable=metric)
        assert set(stack.instances("event.cpus")) == events and len(events) > 1
    stack.store(disable="all", enable="all topdown.slots")
    assert [name for name in stack.instances("event.cpus") if not name.isupper()] == ["icx::topdown:slots"]
