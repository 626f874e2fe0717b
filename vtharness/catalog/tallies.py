"""Counts the values of many columns in one scan of their table. The result is bounded, however many rows there are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import pyarrow as pa
from sqlglot import exp

from vtharness.catalog.links import Link
from vtharness.catalog.probes import Probes, cells_of, holds, quoted, rows_of
from vtharness.compiler.bindings import alias_of, compile_binding
from vtharness.compiler.sql import column, named, over, sql, table
from vtharness.contracts.bindings import Binding, Join

Grain = Literal["values", "numbers", "times", "ids"]
"""Which cells are counted as one: equal values, rare numbers that begin alike, times of one day, or all but odd ids."""

NUMBER = r"^[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?$"
_MOST_VALUES, _MOST_DAYS, _LONGEST = 5_000, 100_000, 250
_GRAINS: tuple[Grain, ...] = ("values", "numbers", "times", "ids")
# Of ids and times, only those that may be sentinels have their patients counted.
_TALLY = f"""
SELECT place, cell, n, patients, kinds, total, pairs, longest, words FROM (
    SELECT place, grain, cell, n, patients,
        ROW_NUMBER() OVER (PARTITION BY place ORDER BY n DESC, cell) AS turn,
        SUM(kinds) OVER (PARTITION BY place) AS kinds,
        SUM(n) OVER (PARTITION BY place) AS total,
        SUM(patients) OVER (PARTITION BY place) AS pairs,
        MAX(LENGTH(cell)) OVER (PARTITION BY place) AS longest,
        SUM(patients * (LENGTH(cell) - LENGTH(REPLACE(cell, ' ', '')) + 1)) OVER (PARTITION BY place) AS words
    FROM (
        SELECT place, grain, MIN(cell) AS cell, SUM(n) AS n, MAX(patients) AS patients, COUNT(*) AS kinds FROM (
            SELECT place, grain, cell, n, patients, CASE
                WHEN grain = 3 THEN CASE WHEN LENGTH(cell) > 9 OR n < 2 THEN ''
                    WHEN REGEXP_MATCHES(cell, '^(-[0-9]+|0|9999+|[^0-9]+)$') THEN cell ELSE '' END
                WHEN grain = 2 THEN LEFT(cell, 10) || CASE WHEN cell LIKE '%00:00:00%' THEN 'm' ELSE '' END
                WHEN grain = 1 AND n < 11 AND REGEXP_MATCHES(cell, '{NUMBER}')
                    THEN LEFT(cell, 4) || ' ' || CAST(STRPOS(cell || '.', '.') AS TEXT) || CAST(LENGTH(cell) AS TEXT)
                ELSE cell END AS bucket
            FROM (
                SELECT place, grain, cell, SUM(n) AS n, COUNT(patient) AS patients FROM (
                    SELECT place, grain, cell, patient, COUNT(*) AS n FROM (
                        SELECT place, grain, cell, CASE WHEN grain < 2 OR LENGTH(cell) < 3 OR cell LIKE '%-01-01%'
                            OR cell LIKE '%-12-3%' OR cell LIKE '%/1900%' OR cell LIKE '%9999%'
                            THEN patient END AS patient FROM cells
                    ) AS counted WHERE cell IS NOT NULL GROUP BY place, grain, cell, patient
                ) AS by_patient GROUP BY place, grain, cell
            ) AS by_cell
        ) AS bucketed GROUP BY place, grain, bucket
    ) AS by_bucket
) AS ranked WHERE turn <= CASE WHEN grain = 2 THEN {_MOST_DAYS} ELSE {_MOST_VALUES} END
"""


class Count(NamedTuple):
    text: str
    """Of several cells that are counted as one, the least."""
    rows: int
    patients: int | None = None
    """Never more than hold one of its cells."""


@dataclass(frozen=True)
class Tally:
    values: Sequence[Count] = ()
    """The most frequent first."""
    distinct: int = 0
    filled: int = 0
    pairs: int = 0
    """Of a value and a patient."""
    longest: int = 0
    mean_words: float = 0


@dataclass(frozen=True)
class Whose:
    """How a table's rows reach the patient, and the patient's column at the end of that path."""

    path: Sequence[Link]
    column: str


@dataclass(frozen=True)
class Scan:
    rows: int
    patients: int
    duplicates: int
    tallies: Mapping[str, Tally]


def scanned(
    probes: Probes,
    name: str,
    grains: Mapping[str, Grain],
    whose: Whose | None,
    alike_in: Sequence[str] = (),
    containing: str | None = None,
    most: int | None = None,
) -> Scan:
    """Duplicates are alike in those columns. With `containing`, only rows whose first column has those words count."""
    cells = cells_of(list(grains))
    cells |= {"encounter": quoted(whose.path[0].column if whose.path else whose.column)} if whose else {}
    read = compile_binding(rows_of(name, cells), cells)
    read = read.limit(most, copy=False) if most else read
    if containing is not None:
        read = over(read, "whole", *cells).where(holds(column("c0"), containing), copy=False)
    return _scan(probes, read, grains, whose, alike_in)


def tallied(probes: Probes, rows: Binding, cells: Mapping[str, str], patient: str) -> Mapping[str, Tally]:
    """The values of some fragments, in the rows of a binding."""
    fields = {f"c{place}": cell for place, cell in enumerate(cells.values())} | {"encounter": patient}
    grains: dict[str, Grain] = dict.fromkeys(cells, "values")
    read = compile_binding(rows.model_copy(update={"fields": fields}), fields)
    return _scan(probes, read, grains, Whose((), ""), ()).tallies


def _scan(
    probes: Probes, read: exp.Select, grains: Mapping[str, Grain], whose: Whose | None, alike_in: Sequence[str]
) -> Scan:
    """What is read has a field for each grain, and then `encounter`, the id that leads to the patient."""
    own = dict(zip(grains, read.named_selects, strict=False))
    patient = sql("CAST(NULL AS TEXT)") if not whose else column("patient", "p") if whose.path else sql("r.encounter")
    bars = [part for one in alike_in for part in (column(own[one], "r"), exp.Literal.string("|"))]
    counted = [
        *(column(cell, "r") for cell in own.values()),
        *(exp.Literal.string("row"), patient, _joined(bars) if bars else sql("'row'")),
    ]
    cell = exp.Case(ifs=[exp.If(this=sql(f"place = {place}"), true=one) for place, one in enumerate(counted)])
    rows = over(read, "r", "place", "grain", named(cell, "cell"), named(patient.copy(), "patient"))
    if whose and whose.path:
        rows.join(_patients(whose).subquery("p", copy=False), "p.encounter = r.encounter", join_type="left", copy=False)
    rows.join(table("places"), join_type="cross", copy=False)
    query = sql(_TALLY)
    assert isinstance(query, exp.Select)
    next(query.find_all(exp.Table)).replace(rows.subquery("cells", copy=False))
    found = probes.run(query, {"places": _places((*grains.values(), "ids", "ids", "ids"))})
    *tallies, all_rows, patients, alike = _tallies(found, len(counted), bool(whose))
    duplicates = all_rows.filled - alike.distinct if alike_in else 0
    return Scan(all_rows.filled, patients.distinct, duplicates, dict(zip(grains, tallies, strict=True)))


def _joined(parts: Sequence[exp.Expr]) -> exp.Expr:
    """PostgreSQL takes at most 100 arguments."""
    if len(parts) > 100:
        parts = [_joined(parts[start : start + 100]) for start in range(0, len(parts), 100)]
    return exp.Concat(expressions=list(parts), coalesce=True)


def _patients(whose: Whose) -> exp.Select:
    """One patient for each id that the path starts with, so that no row is counted twice."""
    first, *rest = whose.path
    aliases = [alias_of(first.target, None), *(f"hop_{place}" for place in range(len(rest)))]
    joins = [
        Join(join=link.target, alias=to, match=f"{quoted(link.key, to)} = {quoted(link.column, at)}", required=True)
        for link, at, to in zip(rest, aliases, aliases[1:], strict=False)
    ]
    fields = {"encounter": quoted(first.key), "source_row": quoted(whose.column, aliases[-1])}
    rows = compile_binding(rows_of(first.target, fields, joins), fields)
    return over(rows, "k", "encounter", named(sql("MIN(source_row)"), "patient")).group_by("encounter", copy=False)


@cache
def _places(grains: tuple[Grain, ...]) -> pa.Table:
    return pa.table({"place": list(range(len(grains))), "grain": [_GRAINS.index(grain) for grain in grains]})


def _tallies(found: list[list[Any]], places: int, has_patients: bool) -> list[Tally]:
    by_place = defaultdict(list)
    for place, *row in found:
        by_place[place].append(row)
    tallies = []
    for rows in (by_place[place] for place in range(places)):
        values = [Count(text[:_LONGEST], int(n), int(people) if has_patients else None) for text, n, people, *_ in rows]
        values.sort(key=lambda one: (-one.rows, one.text))
        distinct, filled, pairs, longest, words = map(int, rows[0][3:]) if rows else (0,) * 5
        tallies.append(Tally(values, distinct, filled, pairs, longest, words / max(pairs, 1)))
    return tallies
