"""Bounded, read-only measurements of a source. Their results are exact, so only `boundary` may pass them on."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from vtharness.compiler.bindings import compile_binding, source_tables
from vtharness.compiler.sql import column, every, named, select, sql
from vtharness.contracts.base import digest
from vtharness.contracts.bindings import Binding, Join
from vtharness.contracts.memo import Memo
from vtharness.sources.engine import Engine

_SAMPLE = 200_000
_MOST_VALUES = 40


@dataclass(frozen=True)
class Overlap:
    keys: int
    found: int
    rows_per_key: float
    """In the target."""

    @property
    def share(self) -> float:
        return self.found / self.keys if self.keys else 0


@dataclass(frozen=True)
class Spread:
    """How a column's values lie among patients."""

    values: int
    patients: int
    pairs: int
    longest: int
    mean_words: float


def quoted(name: str, alias: str | None = None) -> str:
    """A column as a fragment."""
    return exp.column(name, alias, quoted=True).sql("duckdb")


def rows_of(table: str, fields: Mapping[str, str], joins: Sequence[Join] = ()) -> Binding:
    """Any columns as a binding, so that they are read as a study would read them. `encounter` is read as an id."""
    return Binding.model_construct(kind="death", table=table, steps=tuple(joins), fields=dict(fields))


class Probes:
    def __init__(self, engine: Engine, memo: Memo) -> None:
        self._engine, self._memo = engine, memo

    def _run(self, query: exp.Select) -> list[list[Any]]:
        states = [self._engine.fingerprint(table) for table in source_tables(query)]
        key = digest("probe", self._memo.generation, query.sql(), states)
        if not (known := self._memo.recall(key)):
            known = json.dumps([list(row.values()) for row in self._engine.query(query).to_pylist()], default=float)
            self._memo.remember(key, known)
        rows: list[list[Any]] = json.loads(known)
        return rows

    def totals(self, rows: Binding, *totals: str) -> list[Any]:
        return self._run(_over(rows, *totals))[0]

    def row_count(self, table: str) -> int:
        return int(self.totals(rows_of(table, {"name": "''"}), "COUNT(*)")[0])

    def overlap(self, rows: Binding, table: str, key: str) -> Overlap:
        """How many of the ids in the `encounter` of a sample of `rows` stand in that column."""
        target = rows_of(table, {"encounter": quoted(key)})
        return Overlap(*self.found_in(rows, target), self.rows_per_key(target))

    def found_in(self, rows: Binding, target: Binding) -> tuple[int, int]:
        """Of a sample of the distinct `rows`: their number, and that of those which `target` has too."""
        fields = list(rows.fields)
        own = compile_binding(rows, fields).subquery("r")
        sample = select(*fields).from_(own).where(sql("encounter IS NOT NULL")).limit(_SAMPLE)
        same = every(sql("$t = $s", t=column(field, "t"), s=column(field, "s")) for field in fields)
        query = (
            select(named(sql("COUNT(*)"), "a"), named(sql("COUNT(t.encounter)"), "b"))
            .from_(select(*fields).distinct().from_(sample.subquery("sampled")).subquery("s"))
            .join(compile_binding(target, fields).distinct().subquery("t"), on=same, join_type="left")
        )
        keys, found = self._run(query)[0]
        return keys, found

    def rows_per_key(self, rows: Binding) -> float:
        filled, distinct = self.totals(rows, "COUNT(encounter)", "COUNT(DISTINCT encounter)")
        return float(filled / max(distinct, 1))

    def shared_keys(self, rows: Binding) -> float:
        """The share of the values of `code` that stand with more than one patient."""
        each = _over(rows, "COUNT(DISTINCT patient)").where(sql("code IS NOT NULL")).group_by(column("code"))
        share = named(sql("COALESCE(AVG(CASE WHEN t0 > 1 THEN 1.0 ELSE 0.0 END), 0)"), "share")
        return float(self._run(select(share).from_(each.subquery("k")))[0][0])

    def spread(self, rows: Binding) -> Spread:
        """Of the field `name`."""
        pairs = compile_binding(rows, ["patient", "name"]).distinct().subquery("p")
        totals = (
            *("COUNT(DISTINCT name)", "COUNT(DISTINCT patient)", "COUNT(*)", "COALESCE(MAX(LENGTH(name)), 0)"),
            "COALESCE(AVG(LENGTH(name) - LENGTH(REPLACE(name, ' ', '')) + 1), 0)",
        )
        return Spread(*self._run(_totals(totals).from_(pairs).where(sql("name IS NOT NULL")))[0])

    def frequent(self, rows: Binding, containing: str, at_least: int) -> list[tuple[str, int]]:
        """The values of `name` that so many patients have, with their number."""
        query = _over(rows, "name", "COUNT(DISTINCT patient)").where(_holds(column("name"), containing))
        query = query.group_by(column("name")).having(sql("COUNT(DISTINCT patient) >= $least", least=at_least))
        return [(name, count) for name, count in self._run(query.order_by("t1 DESC", "t0").limit(_MOST_VALUES))]

    def entries(self, table: str, columns: Sequence[str], containing: str) -> list[str]:
        """Whole rows as text, the shortest first, since "Sodium" is likelier than "Sodium, Stool"."""
        cells = ", ' | ', ".join(f"CAST({quoted(name)} AS TEXT)" for name in columns)
        query = _over(rows_of(table, {"name": f"CONCAT({cells})"}), "name").where(_holds(column("name"), containing))
        return [row for (row,) in self._run(query.order_by("LENGTH(name)", "name").limit(_MOST_VALUES))]


def _totals(totals: Sequence[str]) -> exp.Select:
    return select(*(named(sql(total), f"t{place}") for place, total in enumerate(totals)))


def _over(rows: Binding, *totals: str) -> exp.Select:
    return _totals(totals).from_(compile_binding(rows, rows.fields).subquery("r"))


def _holds(text: exp.Expr, words: str) -> exp.Expr:
    found = (sql("STRPOS(LOWER($text), $word) > 0", text=text, word=word) for word in words.casefold().split()[:8])
    return every([sql("$text IS NOT NULL", text=text), *found])
