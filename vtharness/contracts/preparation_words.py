"""Each preparation step in words."""

from collections.abc import Sequence

from vtharness.contracts.preparation import (
    AnyStep,
    Conversion,
    DropDuplicates,
    Infer,
    Limits,
    MapNames,
    MapUnits,
    MergeSameDay,
    RemoveImpossible,
    SameDayRule,
)

RULES: dict[SameDayRule, str] = {
    "first": "keep the first",
    "last": "keep the last",
    "longest": "keep the longest",
    "highest class": "keep the one of the highest class",
    "span": "keep the first, until the latest end",
}


def step(one: AnyStep, most: int = 5) -> str:
    """Of each list, only the first `most`."""

    def listed(items: Sequence[str], between: str = ", ") -> str:
        return between.join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)

    match one:
        case MapNames():
            pairs = [f'"{local}" to "{term}"' for local, term in one.names.items()]
            return f"in {one.table}, map {one.column}: {listed(pairs)}"
        case MapUnits():
            converted = f", converting {', '.join((*one.values, *one.results))}" * bool(one.values or one.results)
            return f"in {one.table}, map {one.column}{converted}: {listed([*map(_conversion, one.conversions)], '; ')}"
        case Infer():
            rules = f"{len(one.rules):,} rule{'s' * (len(one.rules) > 1)}"
            return f"in {one.table}, infer an empty {one.column} by {rules}, and mark the row as inferred"
        case DropDuplicates():
            by = f" by {one.time or one.ties[0]}" if one.time or one.ties else ""
            kept = f"the {one.keep}{by}" if by else "one"
            return f"in {one.table}, keep {kept} of the rows that are alike in {', '.join(one.key)}"
        case MergeSameDay():
            when = "start by the day on which another ends" if one.touching else "start on the same day"
            ranks = f" ({one.label}: {' > '.join(one.classes)})" * (one.rule == "highest class")
            among = f" where {one.where}" if one.where else ""
            return f"in {one.table}{among}, of a patient's encounters that {when}, {RULES[one.rule]}{ranks}"
        case RemoveImpossible():
            tests = [f"is {' or '.join(one.sentinels)}"] * bool(one.sentinels) + [*map(_limits, one.limits)]
            tests += [f"is before {one.not_before}"] * bool(one.not_before) + [f"has {one.when}"] * bool(one.when)
            act = f"drop a row whose {one.column}" if one.step == "drop impossible" else f"blank each {one.column} that"
            return f"in {one.table}, {act} {listed(tests, '; or ')}"


def _conversion(one: Conversion) -> str:
    scale = f" x {one.factor:.6g}" * (one.factor != 1) + f" {one.offset:+.6g}" * bool(one.offset)
    return f'"{one.unit}"{scale} to "{one.to}"' + f" for {', '.join(one.of)}" * bool(one.of)


def _limits(one: Limits) -> str:
    sides = [f"{side} {limit:.6g}" for side, limit in (("below", one.low), ("above", one.high)) if limit is not None]
    unit = f" {' or '.join(one.units)}" * bool(one.units)
    return f"is {' or '.join(sides)}{unit}" + f" for {', '.join(one.of)}" * bool(one.of)
