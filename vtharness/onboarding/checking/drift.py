"""What has changed in a source since a pack's baseline."""

from collections.abc import Iterator, Mapping, Sequence

from vtharness.catalog import wording
from vtharness.catalog.privacy import SMALL
from vtharness.onboarding.checking.baseline import Baseline, Bound, Joined, Watched
from vtharness.onboarding.checking.cells import Present, Values
from vtharness.onboarding.checking.findings import Finding
from vtharness.onboarding.checking.observing import Observed

_FALLEN, _RISEN, _EMPTIED, _SHRUNK = 0.05, 1.03, 0.2, 0.5


def drift(earlier: Baseline, seen: Observed) -> Iterator[Finding]:
    yield from _of_schema(earlier, seen.now)
    yield from _of_joins("skills", earlier.joins, seen.now.joins)
    for name, now in seen.now.bindings.items():
        before = earlier.bindings.get(name)
        if before and before.definition == now.definition:
            yield from _of_binding(name, before, now, seen.present[name])
        else:
            text = "It is new or edited since the baseline, so its rows are not compared until `--accept`."
            yield Finding("note", "rows", name, text)


def _listed(names: Sequence[str]) -> str:
    return ", ".join([*map(wording.name, names[:12]), *[f"and {len(names) - 12:,} more"] * (len(names) > 12)])


def _of_schema(earlier: Baseline, now: Baseline) -> Iterator[Finding]:
    if new := sorted({*now.tables} - {*earlier.tables}):
        yield Finding(
            "drift", "table", "source", f"New tables, which may hold rows that the pack misses: {_listed(new)}."
        )
    if gone := sorted({*earlier.tables} - {*now.tables}):
        is_read = any(name in earlier.columns for name in gone)
        yield Finding("drift" if is_read else "note", "table", "source", f"Tables that are gone: {_listed(gone)}.")
    for table in sorted(earlier.columns.keys() & now.columns.keys()):
        before, after = earlier.columns[table], now.columns[table]
        gone, new = ([name for name in one if name not in other] for one, other in ((before, after), (after, before)))
        if gone:
            text = f"Columns that are gone: {_listed(gone)}." + f" They may now be {_listed(new)}." * bool(new)
            yield Finding("drift", "column", table, text)
        elif new:
            yield Finding("note", "column", table, f"New columns: {_listed(new)}.")
        for name, kind in before.items():
            if after.get(name, kind) != kind:
                text = f"Its type was {kind or 'untyped'}, and is {after[name] or 'untyped'}."
                yield Finding("drift", "type", f"{table}.{name}", text)


def _of_joins(about: str, earlier: Mapping[str, Joined], now: Mapping[str, Joined]) -> Iterator[Finding]:
    for name in sorted(earlier.keys() & now.keys()):
        before, after = earlier[name], now[name]
        if after.overlap < before.overlap - _FALLEN:
            text = f"The overlap with {name} fell from {before.overlap:.0%} to {after.overlap:.0%}."
            yield Finding("drift", "overlap", about, text)
        if after.fan_out > before.fan_out * _RISEN:
            text = f"The fan-out of {name} rose from {before.fan_out:g} to {after.fan_out:g}."
            yield Finding("drift", "fan-out", about, text)


def _of_binding(name: str, before: Bound, now: Bound, present: Present) -> Iterator[Finding]:
    if before.rows >= SMALL and now.rows < _SHRUNK * before.rows:
        yield Finding(
            "drift",
            "rows",
            name,
            f"It had {wording.amount(before.rows)} rows, and has {wording.amount(now.rows)} rows.",
        )
    for field, share in before.filled.items():
        if (filled := now.filled.get(field, 0 if now.filled else share)) < share - _EMPTIED:
            yield Finding(
                "drift", "rows", name, f"The field {field} was filled in {share:.0%} of rows, and is in {filled:.0%}."
            )
    yield from _of_joins(name, before.joins, now.joins)
    if gone := [concept for concept in before.held if concept not in present.held]:
        yield Finding("drift", "codes", name, f"No row is left of {', '.join(gone)}.")
    for about, watched in before.watched.items():
        if about in present.watched:
            yield from _of_values(name, about, watched, present.watched[about])
        elif now.rows:
            yield Finding("drift", watched.topic, name, f"There are now no values, or very many, in {about}.")


def _of_values(name: str, about: str, before: Watched, now: Values) -> Iterator[Finding]:
    if gone := [value for value in before.common if value not in now.patients]:
        yield Finding("drift", now.topic, name, f"Gone from {about}: {', '.join(map(wording.text, gone[:12]))}.")
    # The baseline may not name its rare values. One is new if there are more of them, or if it is far from rare.
    unknown = [value for value in now.patients if value not in before.common]
    if new := unknown if len(unknown) > before.others else [one for one in unknown if now.patients[one] >= 2 * SMALL]:
        known = f" Up to {before.others} of them were there, but rare." * bool(before.others)
        yield Finding("drift", now.topic, name, f"New in {about}: {now.named(new)}.{known}")
