"""What the workloads of --verify claim to do, against what QEMU and valgrind see them do."""
import functools
import os
import re
from collections import Counter

import pytest

from harness import BUILD, TOP, run

QUANTITIES = [name.lower() for name in re.findall(r"^ +WORK_(\w+)", (TOP / "src/verify/workloads/work.h").read_text(), re.M)]
EVERYWHERE = ["mixed", "chain", "scalar", "128-bit", "fused"]
EMULATORS = {"x86_64": "qemu-x86_64", "aarch64": "qemu-aarch64", "powerpc64le": "qemu-ppc64le"}

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="the cross-compilers are those for x86-64")


@functools.cache
def driver(architecture):
    path = BUILD / f"drive-{architecture}"
    run(f"{architecture}-linux-gnu-gcc", "-std=c11", "-O2", "-static", "-Wall", "-Wextra", "-Wconversion", "-Werror",
        "-D_GNU_SOURCE", "-Isrc", "-o", path, "qa/verify/drive.c", "src/verify/workloads/memory.c", "src/verify/workloads/workloads.c",
        "src/base/clock.c", cwd=TOP)
    return path


@functools.cache
def listing(architecture):
    """{address: (mnemonic, operands, function)}, in the order of the addresses."""
    text = run(f"{architecture}-linux-gnu-objdump", "-d", "--no-show-raw-insn", driver(architecture)).stdout
    code = {}
    for name, address, mnemonic, operands in re.findall(r"^\w+ <(.*)>:$|^ +(\w+):\t(\S+)[ \t]*(.*)", text, re.M):
        if name:
            function = name
        else:
            code[int(address, 16)] = mnemonic, operands, function
    return code


def claims(output):
    return [(name, +Counter(dict(zip(QUANTITIES, map(int, numbers), strict=True))))
            for name, *numbers in map(str.split, output.splitlines())]


def floating(operation, precision, bits):
    """`bits` is the width of a vector, and 0 for a scalar."""
    elements = bits // {"double": 64, "single": 32}[precision] or 1
    kind = {"add": "additions", "mul": "multiplications"}.get(operation, "fused")
    return {kind: 1, f"{precision}_flops": elements * (2 if kind == "fused" else 1), f"{precision}_vectors": bits > 0}


def on_x86_64(mnemonic, operands, _):
    if match := re.fullmatch(r"v?(add|mul|fmadd231)([sp])([sd])", mnemonic):
        bits = {"x": 128, "y": 256, "z": 512}[operands[1]] if match[2] == "p" else 0
        return floating(match[1], {"s": "single", "d": "double"}[match[3]], bits)
    if mnemonic == "mov" and "(" in operands:
        return {"stores" if operands.endswith(")") else "loads": 1}
    return {"jmp": {"jumps": 1}, "je": "conditional", "jne": "conditional", "add": {}, "dec": {}}[mnemonic]


def on_aarch64(mnemonic, operands, sve_bits):
    if match := re.fullmatch(r"f(add|mul|madd|mla)", mnemonic):
        register = operands.split(",")[0]
        return floating(match[1], "double" if "d" in register else "single", {"v": 128, "z": sve_bits}.get(register[0], 0))
    return {"ldr": {"loads": 1}, "str": {"stores": 1}, "b": {"jumps": 1}, "b.eq": "conditional", "b.ne": "conditional",
            "add": {}, "subs": {}}[mnemonic]


def on_powerpc64le(mnemonic, *_):
    if match := re.fullmatch(r"f(add|mul|madd)(s?)|xv(add|mul|madda)([sd])p", mnemonic):
        return floating(match[1] or match[3], "single" if "s" in (match[2], match[4]) else "double", 128 if match[3] else 0)
    return {"ld": {"loads": 1}, "std": {"stores": 1}, "b": {"jumps": 1}, "beq": "conditional", "bne": "conditional",
            "add": {}, "addic.": {}}[mnemonic]


def work_of(architecture, steps, sve_bits=0):
    """Adds up {(address, the address executed next): times}. An instruction that is not expected is an error."""
    code, work = listing(architecture), Counter()
    following = dict(zip(code, list(code)[1:]))
    for (address, after), times in steps.items():
        effect = globals()[f"on_{architecture}"](*code[address][:2], sve_bits)
        if effect == "conditional":
            effect = {"not_taken" if after == following[address] else "taken": 1}
        work.update({name: amount * times for name, amount in {"instructions": 1, **effect}.items()})
    return +work


def longest_chain(architecture, addresses):
    """How many additions in a row each need the result of the one before."""
    depth = Counter()
    for mnemonic, operands, _ in map(listing(architecture).get, addresses):
        if mnemonic == "add":
            registers = re.findall(r"\w+", operands)
            result, sources = (registers[-1], registers) if architecture == "x86_64" else (registers[0], registers[1:])
            depth[result] = 1 + max(depth[source] for source in sources)
    return max(depth.values(), default=0)


@pytest.mark.parametrize("architecture, cpu, sve_bits, extra", [
    ("x86_64", "max", 0, ["256-bit"]), ("aarch64", "neoverse-n1", 0, []), ("powerpc64le", "power9", 0, []),
    ("aarch64", "max,sve-default-vector-length=16", 128, ["sve"]),
    ("aarch64", "max,sve-default-vector-length=32", 256, ["sve"]),
])
def test_loops_execute_what_they_claim(architecture, cpu, sve_bits, extra, tmp_path):
    output = run(EMULATORS[architecture], "-cpu", cpu, "-d", "exec,nochain", "-D", tmp_path / "trace",
                 driver(architecture), "loops", 7, env={"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}).stdout
    code, runs = listing(architecture), [[]]
    for address in re.findall(r"^Trace .*?\[\w+/(\w+)/", (tmp_path / "trace").read_text(), re.M):
        if code.get(int(address, 16), "   ")[2] != "boundary":
            runs[-1].append(int(address, 16))
        elif runs[-1]:
            runs.append([])
    claimed, runs = claims(output), runs[1::2]
    assert [name for name, _ in claimed[::2]] == EVERYWHERE + extra and len(runs) == len(claimed)
    # What is around a loop is the same in both of its runs.
    for (name, few), (_, many), short, long in zip(claimed[::2], claimed[1::2], runs[::2], runs[1::2]):
        seen = work_of(architecture, Counter(zip(long, long[1:])) - Counter(zip(short, short[1:])), sve_bits)
        if name == "chain":
            seen["cycles"] = longest_chain(architecture, long) - longest_chain(architecture, short)
        assert seen == many - few and seen["taken"] >= 7, name


def test_the_loop_that_no_emulator_runs_by_its_disassembly():
    code = listing("x86_64")
    addresses = list(code)
    first = next(i for i, address in enumerate(addresses) if code[address][:2] == ("vaddpd", "%zmm0,%zmm0,%zmm0"))
    last = next(i for i in range(first, len(addresses)) if code[addresses[i]][0].startswith("j"))
    body = addresses[first:last + 1]
    assert int(code[body[-1]][1].split()[0], 16) == body[0]
    seen = work_of("x86_64", Counter(zip(body, body[1:] + body[:1])))
    assert seen == dict(claims(run(driver("x86_64"), "claims").stdout))["512-bit"]


def test_an_old_processor_is_given_no_loop_that_it_cannot_run():
    output = run("qemu-x86_64", "-cpu", "Nehalem", driver("x86_64"), "loops", 1).stdout
    assert [name for name, _ in claims(output)[::2]] == EVERYWHERE[:4]


@pytest.mark.parametrize("architecture", ["aarch64", "powerpc64le"])
def test_every_workload_runs_to_its_end(architecture):
    done = dict(claims(run("nice", EMULATORS[architecture], driver(architecture), "all").stdout))
    assert done["write-stream"] == {"bytes_written": 128 << 20} and "time" in done and "ticks" not in done


@pytest.mark.parametrize("name, quantity, line, seen_as, each", [
    ("cold-loads", "misses", 4096, "DLmr", 1), ("cold-stores", "misses", 4096, "DLmw", 1),
    ("read-stream", "bytes_read", 64, "DLmr", 64), ("write-stream", "bytes_written", 64, "DLmw", 64),
    ("pages", "tlb_misses", 4096, "D1mr", 1), ("coin", "mispredictions", 64, "Bcm", 1),
])
def test_misses_against_a_model_of_the_caches(name, quantity, line, seen_as, each, tmp_path):
    """The last cache holds all of the memory, so only a first touch misses. With lines of a page, the first is a TLB."""
    output = run("valgrind", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes", f"--D1={4096 * line},8,{line}",
                 f"--LL={256 << 20},16,{line}", f"--cachegrind-out-file={tmp_path}/out", driver("x86_64"), "cold", name).stdout
    events, totals = re.search(r"^events: (.*?)$.*^summary: (.*?)$", (tmp_path / "out").read_text(), re.M | re.S).groups()
    seen = dict(zip(events.split(), map(int, totals.split())))
    assert claims(output) == [(name, {quantity: pytest.approx(seen[seen_as] * each, rel=0.01)})]
