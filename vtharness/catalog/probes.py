"""Read-only measurements of a source. Their results are exact, so only `boundary` and `sharing` pass them on."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from sqlglot import exp

from vtharness.compiler.bindings import compile_binding, source_tables
from vtharness.compiler.sql import column, every, named, over, select, sql, table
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
    rows: int
    target_keys: int
    target_rows: int

    @property
    def rows_per_key(self) -> float:
        """In the target."""
        return self.target_rows / max(self.target_keys, 1)

    @property
    def own_rows_per_key(self) -> float:
        return self.rows / max(self.keys, 1)

    @property
    def share(self) -> float:
        return self.found / self.keys if self.keys else 0


def quoted(name: str, alias: str | None = None) -> str:
    """A column as a fragment."""
    return exp.column(name, alias, quoted=True).sql("duckdb")


def rows_of(table: str, fields: Mapping[str, str], joins: Sequence[Join] = ()) -> Binding:
    """Any columns as a binding, so that they are read as a study would read them. `encounter` is read as an id."""
    return Binding.model_construct(kind="death", table=table, steps=tuple(joins), fields=dict(fields))


def cells_of(columns: Sequence[str]) -> dict[str, str]:
    return {f"c{place}": quoted(name) for place, name in enumerate(columns)}


class Probes:
    """With `sample`, an overlap is that of so many first rows."""

    def __init__(self, engine: Engine, memo: Memo | None = None, sample: int | None = _SAMPLE) -> None:
        self._engine, self._memo, self._sample = engine, memo, sample

    def run(self, query: exp.Query, inputs: Mapping[str, pa.Table] = {}) -> list[list[Any]]:
        def rows() -> list[list[Any]]:
            columns = self._engine.query(query, inputs).to_pydict().values()
            return [list(row) for row in zip(*columns, strict=True)]

        if not self._memo:
            return rows()
        states = [self._engine.fingerprint(table) for table in source_tables(query)]
        given = [one.to_pydict() for one in inputs.values()]
        key = digest("probe", self._memo.generation, query.sql(), states, *given)
        if not (known := self._memo.recall(key)):
            self._memo.remember(key, known := json.dumps(rows(), default=float))
        remembered: list[list[Any]] = json.loads(known)
        return remembered

    def first_rows(self, table: str, columns: Sequence[str], most: int) -> pa.Table:
        """As text, cut short. They are patients' rows, so they are never remembered."""
        cells = {field: f"LEFT(CAST({cell} AS TEXT), 250)" for field, cell in cells_of(columns).items()}
        found = self._engine.query(compile_binding(rows_of(table, cells), cells).limit(most, copy=False))
        return found.rename_columns(list(columns))

    def among(self, rows: Binding, ids: Sequence[str]) -> set[str]:
        """Those of the ids that stand in `encounter`."""
        query = over(compile_binding(rows, ["encounter"]), "r", "encounter").distinct(copy=False)
        query.join(table("wanted"), on=sql("wanted.id = r.encounter"), copy=False)
        return {found for (found,) in self.run(query, {"wanted": pa.table({"id": pa.array(ids, pa.string())})})}

    def totals(self, rows: Binding, *totals: str) -> list[Any]:
        return self.run(_over(rows, *totals))[0]

    def row_count(self, table: str) -> int:
        return int(self.totals(rows_of(table, {"name": "''"}), "COUNT(*)")[0])

    def overlap(self, rows: Binding, table: str, key: str) -> Overlap:
        """How many of the ids in the `encounter` of `rows` stand in that column."""
        return self.found_in(rows, rows_of(table, {"encounter": quoted(key)}))

    def found_in(self, rows: Binding, target: Binding) -> Overlap:
        """How many of the distinct `rows` the target has too."""
        fields = list(rows.fields)

        def counted(side: Binding, most: int | None) -> exp.Select:
            filled = over(compile_binding(side, fields), "r", *fields).where(sql("encounter IS NOT NULL"), copy=False)
            kept = filled.limit(most, copy=False) if most else filled
            return over(kept, "f", *fields, named(sql("COUNT(*)"), "n")).group_by(*map(column, fields), copy=False)

        same = every(sql("$t = $s", t=column(field, "t"), s=column(field, "s")) for field in fields)
        totals = ("COUNT(s.n)", "COUNT(s.n + t.n)", "COALESCE(SUM(s.n), 0)", "COUNT(t.n)", "COALESCE(SUM(t.n), 0)")
        query = _totals(totals).from_(counted(rows, self._sample).subquery("s", copy=False), copy=False)
        query.join(counted(target, None).subquery("t", copy=False), on=same, join_type="full", copy=False)
        return Overlap(*map(int, self.run(query)[0]))

    def rows_per_key(self, rows: Binding) -> float:
        filled, distinct = self.totals(rows, "COUNT(encounter)", "COUNT(DISTINCT encounter)")
        return float(filled / max(distinct, 1))

    def shared_keys(self, rows: Binding) -> float:
        """The share of the values of `code` that stand with more than one patient."""
        each = _over(rows, "COUNT(DISTINCT patient)").where(sql("code IS NOT NULL")).group_by(column("code"))
        share = named(sql("COALESCE(AVG(CASE WHEN t0 > 1 THEN 1.0 ELSE 0.0 END), 0)"), "share")
        return float(self.run(select(share).from_(each.subquery("k")))[0][0])

    def entries(self, table: str, columns: Sequence[str], containing: str) -> list[str]:
        """Whole rows as text, the shortest first, since "Sodium" is likelier than "Sodium, Stool"."""
        cells = ", ' | ', ".join(f"CAST({quoted(name)} AS TEXT)" for name in columns)
        query = _over(rows_of(table, {"name": f"CONCAT({cells})"}), "name").where(holds(column("name"), containing))
        return [row for (row,) in self.run(query.order_by("LENGTH(name)", "name").limit(_MOST_VALUES))]


def _totals(totals: Sequence[str]) -> exp.Select:
    return select(*(named(sql(total), f"t{place}") for place, total in enumerate(totals)))


def _over(rows: Binding, *totals: str) -> exp.Select:
    return _totals(totals).from_(compile_binding(rows, rows.fields).subquery("r"))


def holds(text: exp.Expr, words: str) -> exp.Expr:
    found = (sql("STRPOS(LOWER($text), $word) > 0", text=text, word=word) for word in words.casefold().split()[:8])
    return every([sql("$text IS NOT NULL", text=text), *found])
