"""Each preparation step in words."""

from collections.abc import Mapping, Sequence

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
    """Of its list, only the first `most`."""
    head, items = parts(one, {})
    between = "; or " if isinstance(one, RemoveImpossible) else "; " if isinstance(one, MapUnits) else ", "
    return f"{head} {between.join(items[:most])}".rstrip() + f" and {len(items) - most:,} more" * (len(items) > most)


def parts(one: AnyStep, meanings: Mapping[str, str]) -> tuple[str, list[str]]:
    """What it does, and the list that this leads up to. `meanings` are of labels that are only codes."""

    def of(labels: Sequence[str]) -> str:
        said = (f"{meanings[label]} [{label}]" if label in meanings else label for label in labels)
        return f" for {', '.join(said)}" * bool(labels)

    match one:
        case MapNames():
            pairs = [f'"{entry.name}" [{entry.id}] to "{entry.term}"' for entry in one.entries]
            pairs += [f'"{local}" to "{term}"' for local, term in one.names.items()]
            return f"in {one.table}, map {one.column}:", pairs
        case MapUnits():
            converted = f", converting {', '.join((*one.values, *one.results))}" * bool(one.values or one.results)
            return f"in {one.table}, map {one.column}{converted}:", [_conversion(c) + of(c.of) for c in one.conversions]
        case Infer():
            rules = f"{len(one.rules):,} rule{'s' * (len(one.rules) > 1)}"
            return f"in {one.table}, infer an empty {one.column} by {rules}, and mark the row as inferred", []
        case DropDuplicates():
            by = f" by {one.time or one.ties[0]}" if one.time or one.ties else ""
            kept = f"the {one.keep}{by}" if by else "one"
            return f"in {one.table}, keep {kept} of the rows that are alike in {', '.join(one.key)}", []
        case MergeSameDay():
            when = "start by the day on which another ends" if one.touching else "start on the same day"
            ranks = f" ({one.label}: {' > '.join(one.classes)})" * (one.rule == "highest class")
            among = f" where {one.where}" if one.where else ""
            return f"in {one.table}{among}, of a patient's encounters that {when}, {RULES[one.rule]}{ranks}", []
        case RemoveImpossible():
            tests = [f"is {' or '.join(one.sentinels)}"] * bool(one.sentinels)
            tests += [_limits(limits) + of(limits.of) for limits in one.limits]
            tests += [f"is before {one.not_before}"] * bool(one.not_before) + [f"has {one.when}"] * bool(one.when)
            act = f"drop a row whose {one.column}" if one.step == "drop impossible" else f"blank each {one.column} that"
            return f"in {one.table}, {act}", tests


def _conversion(one: Conversion) -> str:
    scale = f" x {one.factor:.6g}" * (one.factor != 1) + f" {one.offset:+.6g}" * bool(one.offset)
    return f'"{one.unit}"{scale} to "{one.to}"'


def _limits(one: Limits) -> str:
    ends = (("below", one.low), ("above", one.high))
    sides = [f"{side} {float(f'{limit:.6g}'):.12g}" for side, limit in ends if limit is not None]
    return f"is {' or '.join(sides)}" + f" {' or '.join(one.units)}" * bool(one.units)
