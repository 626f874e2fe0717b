"""Grammar actions for numbers: amounts, tests and counts."""

from dataclasses import replace

from vtharness.contracts.rules import ULN
from vtharness.reasoners.builtin.drafts import Amount, Edge, Mark, Misfit, Tested, Times, only
from vtharness.reasoners.builtin.parser import Parts, values, word

_LEVEL_WORDS = ("above", "over", "below", "under", "reach")


def on_amount(parts: Parts) -> Amount:
    number = next(iter(values(parts, "NUMBER")), 1.0)
    unit = word(parts, "UNIT", "TIME_UNIT")
    return Amount(number, ULN if word(parts, "ULN") else str(unit.value) if unit else None)


def on_limit(parts: Parts) -> Tested:
    amount = next(iter(only(parts, Amount)), None) or on_amount(parts)
    sign = word(parts, "CMP", "AGE_CMP", "POST_CMP", "AGE_POST_CMP", "PLUS")
    assert sign
    operator = str(sign.value or ">=")
    edge = Edge(amount, "=" in operator)
    return Tested(
        ((edge, None) if ">" in operator else (None, edge),),
        of_age=sign.type.startswith("AGE"),
        of_level=any(level in sign.text.lower() for level in _LEVEL_WORDS) and sign.type == "CMP",
    )


def on_between(parts: Parts) -> Tested:
    lower, upper = only(parts, Amount)
    return Tested(((Edge(lower, True), Edge(upper, True)),))


def on_range(parts: Parts) -> Tested:
    first, *others = only(parts, Tested)
    if not others:
        return first
    (low, high), (other_low, other_high) = first.ranges[0], others[0].ranges[0]
    if bool(low) == bool(other_low):
        raise Misfit
    return Tested(((low or other_low, high or other_high),), of_age=first.of_age or others[0].of_age)


def on_neither(parts: Parts) -> Tested:
    below, above = on_range(parts).ranges[0][::-1]
    assert below and above
    return Tested(
        ((Edge(below.amount, not below.inclusive), Edge(above.amount, not above.inclusive)),), of_summary=True
    )


def on_up_to_limit(parts: Parts) -> Tested:
    (limit,) = only(parts, Tested)
    if limit.ranges[0][0]:
        raise Misfit
    return replace(limit, ranges=((Edge(only(parts, Amount)[0], True), limit.ranges[0][1]),))


def on_test(parts: Parts) -> Tested:
    tests = only(parts, Tested)
    ranges = tuple(part for test in tests for part in test.ranges)
    return replace(tests[0], ranges=ranges, of_age=any(test.of_age for test in tests))


def on_outside(parts: Parts) -> Tested:
    lower, upper = only(parts, Tested)[0].ranges[0]
    assert lower and upper
    return Tested(((None, Edge(lower.amount, False)), (Edge(upper.amount, False), None)))


def on_tested(parts: Parts) -> tuple[Tested, ...]:
    glue = word(parts, "OF", "BY", "FOR", "AT")
    tests = only(parts, Tested) or [Tested(((Edge(only(parts, Amount)[0], True), None),), bare=True)]
    return tuple(replace(test, glue=glue.type if glue else None) for test in tests)


on_pre_test = on_tested


def on_by_sex(parts: Parts) -> tuple[Tested, ...]:
    sexes = values(parts, "SEX")
    if sorted(sexes) != ["female", "male"]:
        raise Misfit
    return tuple(replace(test, sex=sex) for test, sex in zip(only(parts, Tested), sexes, strict=True))


def on_count(parts: Parts) -> Times:
    sign = word(parts, "CMP", "POST_CMP", "EXACTLY")
    return Times(str(sign.value) if sign else ">=", whole(values(parts, "NUMBER")[0]))


def on_times(parts: Parts) -> tuple[Times | Mark, ...]:
    by_days = bool(word(parts, "DISTINCT_DAYS")) or values(parts, "TIME_UNIT") == ["days"]
    if word(parts, "TIME_UNIT") and not by_days:
        raise Misfit
    if counts := only(parts, Times):
        times = counts[0]
    elif by_days or word(parts, "POST_CMP", "OCCASIONS"):
        times = on_count(parts)
    else:
        raise Misfit('A bare count could mean "exactly" or "at least". Say which.')
    marks = [*values(parts, "MARK"), *(["days"] * by_days), *(["moments"] * bool(word(parts, "DISTINCT_MOMENTS")))]
    return times, *map(Mark, marks)


def on_spread(parts: Parts) -> Mark:
    return Mark("days" if word(parts, "DISTINCT_DAYS") else "moments")


def whole(number: float) -> int:
    if number != int(number):
        raise Misfit(f"{number:g} is not a whole number.")
    return int(number)
