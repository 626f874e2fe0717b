"""The rows that a request should give, in plain Python that shares no code with the product."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from functools import partial
from operator import itemgetter
from typing import Any

from vtharness.bench.preparation.clinic import CLASSES, NUMBERS, OPEN_END, SENTINEL, TESTS, Row, Rows

Rule = tuple[Any, ...]
"""A name in RULES, then its arguments."""

_RESULT = ("patient", "encounter", "taken", "entered", "test", "value", "unit", "low", "high", "note")
_STAYS: dict[str, Callable[[list[Row]], Row]] = {
    "first": itemgetter(0),
    "last": itemgetter(-1),
    "longest": partial(max, key=lambda row: row["end"] - row["start"] if row["end"] else timedelta.min),
    "highest class": partial(min, key=lambda row: list(CLASSES).index(row["true_class"])),
}


def expected(rows: Rows, rules: Iterable[Rule]) -> Rows:
    rows = {table: [dict(row) for row in own] for table, own in rows.items()}
    for name, *arguments in rules:
        RULES[name](rows, *arguments)
    return rows


def _one_each(table: str, key: Sequence[str], order: str, rows: Rows, keeps_last: bool = False) -> None:
    # Of rows with one key, a dict keeps the last that it is given.
    ordered = sorted(rows[table], key=itemgetter(order), reverse=not keeps_last)
    rows[table] = list({itemgetter(*key)(row): row for row in ordered}.values())


def _keep_latest_entry(rows: Rows) -> None:
    """Of entries at one time, the highest id."""
    rows["labs"].sort(key=itemgetter("lab"))
    _one_each("labs", ("patient", "test", "taken"), "entered", rows, keeps_last=True)


def _restore(table: str, role: str, rows: Rows) -> None:
    for row in rows[table]:
        row[role] = row[role] and row[f"true_{role}"]


def _fill_labels(rows: Rows) -> None:
    for row in rows["labs"]:
        row.update(test=row["test"] or row["true_test"], inferred=not row["test"])


def _convert(rows: Rows, name: str, unit: str) -> None:
    per = {TESTS[name].unit: 1.0} | TESTS[name].other_units
    for row in (row for row in rows["labs"] if row["true_test"] == name):
        row.update({one: row[one] and row[one] * per[unit] / per[row["unit"]] for one in NUMBERS}, unit=unit)


def _map_units(rows: Rows) -> None:
    for name, test in TESTS.items():
        _convert(rows, name, test.unit)


def _is_impossible(row: Row) -> bool:
    return bool(row["value"] == SENTINEL or row.get("true_impossible"))


def _blank(table: str, role: str, is_bad: Callable[[Row], bool], rows: Rows) -> None:
    for row in rows[table]:
        if row[role] is not None and is_bad(row):
            row[role] = None


def _drop_impossible(rows: Rows) -> None:
    rows["labs"] = [row for row in rows["labs"] if not _is_impossible(row)]


def _drop_outside(rows: Rows, name: str, low: float, high: float) -> None:
    judged = (row for row in rows["labs"] if row["true_test"] == name and row["value"] is not None)
    outside = [row for row in judged if not low <= row["value"] <= high]
    rows["labs"] = [row for row in rows["labs"] if row not in outside]


def _merge(rows: Rows, rule: str) -> None:
    """`transfers` is `span`, also over encounters that start by the day on which an earlier one ends."""
    episodes: dict[int, list[list[Row]]] = defaultdict(list)
    for row in sorted(rows["encounters"], key=itemgetter("start", "encounter")):
        own = episodes[row["patient"]]
        roles = ("start", "end") if rule == "transfers" else ("start",)
        days = [one[role].date() for episode in own[-1:] for one in episode for role in roles if one[role]]
        if days and row["start"].date() <= max(days):
            own[-1].append(row)
        else:
            own.append([row])
    rows["encounters"] = []
    moved: dict[int, int] = {}
    for episode in (episode for own in episodes.values() for episode in own):
        if rule in _STAYS:
            stays = _STAYS[rule](episode)
        else:
            stays = episode[0] | {"end": max((one["end"] for one in episode if one["end"]), default=None)}
        rows["encounters"].append(stays)
        moved |= {one["encounter"]: stays["encounter"] for one in episode}
    for row in rows["labs"]:
        row["encounter"] = moved[row["encounter"]]


RULES: dict[str, Callable[..., None]] = {
    "drop repeated labs": partial(_one_each, "labs", _RESULT, "lab"),
    "drop copied labs": partial(_one_each, "labs", ("lab", *_RESULT), "lab"),
    "keep latest entry": _keep_latest_entry,
    "map names": partial(_restore, "labs", "test"),
    "map classes": partial(_restore, "encounters", "class"),
    "fill labels": _fill_labels,
    "convert": _convert,
    "map units": _map_units,
    "blank sentinels": partial(_blank, "labs", "value", lambda row: row["value"] == SENTINEL),
    "blank impossible": partial(_blank, "labs", "value", _is_impossible),
    "blank reversed ends": partial(_blank, "encounters", "end", lambda row: row["end"] < row["start"]),
    "blank open ends": partial(_blank, "encounters", "end", lambda row: row["end"] == OPEN_END),
    "drop impossible": _drop_impossible,
    "drop outside": _drop_outside,
    "merge": _merge,
}
