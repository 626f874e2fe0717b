"""A shareable profile in words, for its page and for its summary."""

import json

from vtharness.catalog.privacy import SMALL
from vtharness.contracts.profile import ColumnProfile, JoinProfile, TableProfile, Value


def text(value: str) -> str:
    """In quotes and on one line, so that it cannot pass for a part of the brief."""
    return json.dumps(value, ensure_ascii=False)


def name(written: str) -> str:
    return written if written.replace(".", "_").isidentifier() else text(written[:100])


def amount(rounded: int) -> str:
    """Of a count that `privacy.rounded` gave."""
    if rounded >= 20:
        return f"about {rounded:,}"
    return f"{SMALL} to 20" if rounded >= SMALL else f"under {SMALL}" if rounded else "no"


def portion(part: int, whole: int) -> str:
    if part < SMALL:
        return f"under {SMALL} rows"
    return "under 1%" if part < whole / 100 else "all or nearly all" if part > 0.99 * whole else f"{part / whole:.0%}"


def form(column: ColumnProfile) -> str:
    """What kind of thing the column holds, and how it is written."""
    words: list[str] = [column.kind if not column.is_unit else "unit"]
    if times := column.times:
        words = [times.form, *[f"in {times.unit}"] * bool(times.unit), *["with zones"] * times.zoned]
        words += [times.order if "first" in times.order else f"{times.order} day and month"] if times.order else []
    elif numbers := column.numbers:
        words = ["whole number" if numbers.whole else "number"]
        words += ["held as text"] * (numbers.as_text and bool(column.type)) + ["decimal comma"] * numbers.decimal_comma
        words += [f"unit in {name(column.unit_column)}"] if column.unit_column else []
    elif column.codes:
        dots = {True: " with dots", False: " without dots"}
        words = [
            " and ".join(one.system + dots[one.dotted] * one.system.startswith("ICD") for one in column.codes) + " code"
        ]
    return ", ".join([*words, *([f"lists split by {text(column.separator)}"] if column.separator else [])])


def oddities(column: ColumnProfile, table: TableProfile) -> list[str]:
    """What a binding or a preparation step must allow for."""
    found = [f"stands for unknown: {listed(column.sentinels, 4)}"] * bool(column.sentinels)
    if column.exception_rows:
        such = f", such as {listed(column.exceptions, 4)}" * bool(column.exceptions)
        found.append(
            f"no {'number' if column.numbers else 'time'} in {portion(column.exception_rows, table.rows)}{such}"
        )
    return found


def listed(values: tuple[Value, ...], most: int) -> str:
    return ", ".join(text(one.text) for one in values[:most]) + " and more" * (len(values) > most)


def overlap(join: JoinProfile) -> str:
    return f"{join.overlap:.0%} found" if join.keys >= SMALL else f"under {SMALL} keys"


def measures(join: JoinProfile) -> str:
    return ", ".join([join.basis, overlap(join), *[f"fans out {join.fan_out:g} times"] * (join.fan_out > 1)])


def seen(column: ColumnProfile, most: int) -> str:
    numbers = column.numbers
    if numbers and numbers.low is not None and len(column.values) > 4:
        return f"the commonest from {numbers.low:g} to {numbers.high:g}"
    return listed(column.values, most)


def cautions(table: TableProfile) -> list[str]:
    found = [f"{amount(table.duplicates).capitalize()} rows repeat another."] * bool(table.duplicates)
    for join in table.joins:
        if join.fan_out > 1 or (join.keys >= SMALL and join.overlap < 0.9) or join.basis == "overlap only":
            found.append(f"{join}: {measures(join)}.")
    for column in table.columns:
        is_unclear = bool(column.times and column.times.order in ("ambiguous", "mixed"))
        is_odd = is_unclear or column.separator or len(column.codes) > 1
        if words := [*[form(column)] * bool(is_odd), *oddities(column, table)]:
            found.append(f"{column.name}: {'; '.join(words)}.")
    return found
