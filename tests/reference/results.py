"""Measured numbers, some known only by a bound, and the tests on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from itertools import pairwise, product

from reference.moments import edge, precedes
from vtharness.contracts.rules import Change, Range

BELOW, EXACT, ABOVE = -1, 0, 1


def exact(number: float) -> Fraction:
    """The number as it was written."""
    return Fraction(str(number))


def rounded(number: Fraction) -> Fraction:
    return round(number, 9)


@dataclass(frozen=True)
class Result:
    """`value` itself, or any number on one `side` of it."""

    time: datetime
    value: Fraction
    side: int = EXACT
    strict: bool = False

    def may_be(self, number: Fraction) -> bool:
        if number == rounded(self.value):
            return not self.strict
        return self.side == (BELOW if number < rounded(self.value) else ABOVE)


class Threshold:
    """A test, with its limits in the unit of the results."""

    def __init__(self, ranges: Sequence[Range], factors: dict[str, float]) -> None:
        def end(limit):
            return limit and (rounded(exact(limit.value) * exact(factors.get(limit.unit, 1))), limit.inclusive)

        self._ranges = [(end(part.lower), end(part.upper)) for part in ranges]

    def holds(self, number: Fraction) -> bool:
        return any(
            (not lower or number > lower[0] or (lower[1] and number == lower[0]))
            and (not upper or number < upper[0] or (upper[1] and number == upper[0]))
            for lower, upper in self._ranges
        )

    def verdict(self, result: Result) -> bool | None:
        """What all the numbers that the result may be agree on. One number stands for each stretch between limits."""
        if result.side == EXACT:
            return self.holds(rounded(result.value))
        marks = sorted({rounded(result.value), *(end[0] for ends in self._ranges for end in ends if end)})
        probes = [marks[0] - 1, *marks, *((low + high) / 2 for low, high in pairwise(marks)), marks[-1] + 1]
        verdicts = {self.holds(probe) for probe in probes if result.may_be(probe)}
        return verdicts.pop() if len(verdicts) == 1 else None


def quantified(results: Sequence[Result], quantifier: str, test: Threshold) -> bool | None:
    verdicts = {test.verdict(result) for result in results} - {None}
    return {"any": any, "all": all}[quantifier](verdicts) if verdicts else None


def summarised(results: Sequence[Result], statistic: str, test: Threshold) -> bool | None:
    if statistic == "mean":
        return _mean_verdict(results, test)
    if statistic == "total":
        sides = {one.side for one in results} - {EXACT}
        if not results or len(sides) > 1:
            return None
        total = statistic_of(results, "total")
        return test.verdict(Result(results[0].time, total, sum(sides), any(one.strict for one in results)))
    deciding = [result for result in results if test.verdict(result) is not None]
    if not deciding:
        return None
    pick = {"first": min, "most_recent": max, "lowest": min, "highest": max}[statistic]
    if statistic in ("lowest", "highest"):
        return test.verdict(pick(deciding, key=lambda result: (rounded(result.value), result.side * result.strict)))
    moment = pick(result.time for result in deciding)
    return _mean_verdict([result for result in deciding if result.time == moment], test)


def statistic_of(results: Sequence[Result], statistic: str) -> Fraction | None:
    """A bounded result counts at its bound."""
    distinct = {(one.time, rounded(one.value), one.side, one.strict): one for one in results}.values()
    if not distinct:
        return None
    if statistic in ("lowest", "highest"):
        return (min if statistic == "lowest" else max)(one.value for one in distinct)
    if statistic == "total":
        return sum(one.value for one in distinct)
    times = sorted(one.time for one in distinct)
    counted = {"first": times[:1], "most_recent": times[-1:], "mean": times}[statistic]
    values = [one.value for one in distinct if one.time in counted]
    return sum(values) / len(values)


def _mean_verdict(results: Sequence[Result], test: Threshold) -> bool | None:
    distinct = list({(one.time, rounded(one.value), one.side, one.strict): one for one in results}.values())
    for group in (distinct, [one for one in distinct if one.side == EXACT]):
        sides = {one.side for one in group} - {EXACT}
        if group and len(sides) < 2:
            value = sum(one.value for one in group) / len(group)
            verdict = test.verdict(Result(group[0].time, value, sum(sides), any(one.strict for one in group)))
            if verdict is not None:
                return verdict
    return None


def changed(results: Sequence[Result], rule: Change, factors: dict[str, float]) -> bool | None:
    needed = rounded(exact(rule.by.value) * exact(factors.get(rule.by.unit, 1)))
    for earlier, later in product(results, results):
        in_reach = not rule.within or precedes(later.time, edge(earlier.time, rule.within))
        if earlier.time < later.time and in_reach and _proves(earlier, later, rule, needed):
            return True
    return False if len({result.time for result in results if result.side == EXACT}) > 1 else None


def _proves(earlier: Result, later: Result, rule: Change, needed: Fraction) -> bool:
    low, high = (earlier, later) if rule.direction == "rise" else (later, earlier)
    if low.side == ABOVE or high.side == BELOW or (rule.relative and earlier.value <= 0):
        return False
    least = high.value - low.value
    least = rounded(least * 100 / earlier.value if rule.relative else least)
    # From "<1.0" to 1.3 is more than 0.3.
    return least > needed or (least == needed and (rule.by.inclusive or low.strict or high.strict))


def ckd_epi_2021(creatinine: Fraction, age: int, sex: str) -> Fraction:
    kappa, alpha, weight = (0.7, -0.241, 1.012) if sex == "female" else (0.9, -0.302, 1.0)
    ratio = float(creatinine) / kappa
    return Fraction(142 * min(ratio, 1) ** alpha * max(ratio, 1) ** -1.2 * 0.9938**age * weight)


def cockcroft_gault(creatinine: Fraction, age: int, sex: str, kilograms: Fraction) -> Fraction:
    return (140 - age) * kilograms / (72 * creatinine) * (Fraction(85, 100) if sex == "female" else 1)
