"""The ratios as PCP derived metrics, in two dialects: PCP 6.2.2 changed what an expression may do."""
from generators import NOTICE
from generators.ratios import FREQUENCY, RATIOS, Ratio

CROSSED, ONLINE = "papi.available.crossed", "papi.available.cpus"


def is_frequency(ratio: Ratio) -> bool:
    return ratio.over == FREQUENCY.over


def operands(ratio: Ratio) -> list[str]:
    """The metrics without which the ratio cannot be had."""
    return [*ratio.metrics, *[ratio.metric("clock.tsc")] * is_frequency(ratio),
            *[ONLINE, *per_cpu(ratio.over)] * ratio.needs_every_cpu]


def per_cpu(events: tuple[str, ...]) -> list[str]:
    return [f"papi.percpu.{event}" for event in events]


def rate(metric: str) -> str:
    return f"rate({metric}) * (delta({metric}) > 0)"


def arithmetic(ratio: Ratio) -> str:
    """Comparisons are factors: they turn a step back into 0, and unlike ?: they pair instances by id."""
    over, under = ([ratio.metric(event) for event in events] for events in (ratio.over, ratio.under))
    if not under:
        return " + ".join(map(rate, over))
    (counted,) = over
    divisor = " + ".join(f"delta({metric})" for metric in under)
    factors = [f"{ratio.factor}delta({counted})", f"(delta({counted}) > 0)", f"({divisor} > 0)"]
    if len(under) > 1:
        factors += [f"(delta({metric}) >= 0)" for metric in under]
    if is_frequency(ratio):
        factors.append(rate(ratio.metric("clock.tsc")))
    cpus = f" / {ONLINE}" if ratio == FREQUENCY else ""
    return f"{' * '.join(factors)} / {f'({divisor})' if len(under) > 1 else divisor}{cpus}"


def conditions(ratio: Ratio) -> list[tuple[str, list[str]]]:
    """What must hold for the ratio to be right, each with the metrics that an archive may lack."""
    if ratio.needs_every_cpu:
        return [(f"count({per_cpu(ratio.over)[0]}) == {ONLINE}", [])]
    if not ratio.needs_same_cpus:
        return []
    over, under = per_cpu(ratio.over + ratio.under)
    return [(f"count({over}) == count({under})", [over, under]), (f"count({CROSSED}) == 0", [CROSSED])]


def defined(metrics: list[str]) -> str:
    return " && ".join(f"defined({metric})" for metric in metrics)


def with_novalue(ratio: Ratio) -> str:
    """From 6.2.2 a branch that is not taken may name unknown metrics, and PCP 7 complains of any other."""
    tests = [f"({defined(optional)} ? {test} : 1)" if optional else f"({test})"
             for test, optional in conditions(ratio)]
    value = f"({' && '.join(tests)} ? {arithmetic(ratio)} : novalue())" if tests else arithmetic(ratio)
    return f"{defined(operands(ratio))} ? {value} : novalue(type=double)"


def with_nan(ratio: Ratio) -> str:
    """Before 6.2.2 no expression can withhold a value. The nearest is 0 * (1 / 0), not a number."""
    tests = " && ".join(test for test, _ in conditions(ratio))
    return f"{arithmetic(ratio)} * (1 + 0 * (1 / ({tests})))" if tests else arithmetic(ratio)


def entry(ratio: Ratio, expression: str) -> str:
    name = f"papi.ratio.{ratio.name}"
    withheld = (" It is withheld while they count on different CPUs." if ratio.needs_same_cpus else
                " It is withheld unless every CPU counts." if ratio.needs_every_cpu else "")
    return (f"\n{name} = {expression}\n{name}(oneline) = {ratio.meaning}\n{name}(helptext) = '\\\n"
            f"{ratio.meaning}, since the last sample.\nIt needs {', '.join(ratio.metrics)}.{withheld}\n"
            "It is 0 where nothing was counted, and 0 or absent for the sample after a reset.'\n")


def stand_ins() -> str:
    """A real metric hides a derived one of its name, so these only show in archives that lack theirs."""
    optional = {metric for ratio in RATIOS.values() for _, metrics in conditions(ratio) for metric in metrics}
    totals = {metric: metric.replace("percpu.", "") for metric in sorted(optional - {CROSSED})}
    return f"{CROSSED} = anon(PM_TYPE_U32)\n" + "".join(
        f"{metric} = count({total}) * anon(PM_TYPE_U32)\n" for metric, total in totals.items())


def current() -> str:
    return NOTICE + "# For PCP 6.2.2 and later.\n" + "".join(
        entry(ratio, with_novalue(ratio)) for ratio in RATIOS.values())


def before_6_2_2() -> str:
    return (NOTICE + "# For PCP before 6.2.2, where a withheld ratio is NaN.\n\n"
            "# Stand-ins without values, so that an archive that lacks these still has its ratios.\n" +
            stand_ins() + "".join(entry(ratio, with_nan(ratio)) for ratio in RATIOS.values()))
