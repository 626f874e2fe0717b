"""A binding as one SELECT that reads only the fields that are needed."""

from collections.abc import Callable, Collection, Iterable
from typing import get_args

from sqlglot import exp

from vtharness.compiler.fragments import parse_fragment
from vtharness.compiler.prepared import changes, prepared, source_table
from vtharness.compiler.sql import column, identifier, named, select, sql
from vtharness.contracts.bindings import PREPARED, Binding, Filter, Join, Latest, Unnest
from vtharness.contracts.concepts import IdCell
from vtharness.contracts.marks import IDENTIFIER, LISTED, SORTED, SOURCE_COLUMN, SOURCE_TABLE, SourceColumn

Columns = Callable[[str], frozenset[str] | None]

_TYPES = {
    **dict.fromkeys(("value", "upper_limit", "dose", "doses_per_day", "days_supply", "occurrences"), "DOUBLE"),
    **dict.fromkeys(("birth_year", "birth_month", "birth_day"), "INT"),
    **dict.fromkeys(("birth_date", "earliest", "latest"), "DATE"),
}
_IDS = ("encounter", "source_row", "concept", "ancestor", "descendant", "source", "target", *get_args(IdCell))
_NUMBER = r"(-?[0-9]*\.?[0-9]+)\s*$"


def has_field(binding: Binding, field: str) -> bool:
    if field == PREPARED:
        return bool(binding.prepared)
    return field in binding.fields or (field in ("value", "comparator", "finding") and "result" in binding.fields)


def compile_binding(binding: Binding, fields: Iterable[str], listed: Collection[str] = ()) -> exp.Select:
    """Fields that the binding lacks are null. The ids in `listed` may come as integers: see the mark LISTED."""
    parts = _Parts(binding)
    fields = list(dict.fromkeys(fields))
    query = select(*(named(parts.field(name), name) for name in fields))
    for cell in query.selects:
        if cell.alias in listed and isinstance(cell.this, exp.Cast):
            cell.this.meta[LISTED] = True
    query.from_(source_table(binding.table, None), copy=False)
    current: list[exp.Expr] = []

    def hidden(tree: exp.Expr) -> exp.Expr:
        name = f"step_{len(query.selects) - len(fields) + 1}"
        query.select(named(tree, name), copy=False)
        return column(name)

    for step in binding.steps:
        match step:
            case Join():
                kind = None if step.required else "left"
                query.join(
                    source_table(step.join, step.alias),
                    on=_with_ids_marked(parts.tree(step.match)),
                    join_type=kind,
                    copy=False,
                )
            case Unnest():
                items = sql(
                    "UNNEST(STRING_SPLIT($cell, $by))", cell=parts.typed(step.unnest, "TEXT"), by=step.separator
                )
                unnest = exp.Unnest(expressions=[items.this])
                unnest.set("alias", exp.TableAlias(this=identifier(step.into), columns=[identifier(step.into)]))
                query.join(unnest, join_type="cross", copy=False)
            case Latest():
                keys = [hidden(parts.tree(key)) for key in step.per]
                version = parts.tree(step.latest)
                version.meta[SORTED] = SOURCE_COLUMN in version.meta
                rank = sql("RANK() OVER (ORDER BY $version DESC NULLS LAST)", version=hidden(version))
                rank.set("partition_by", keys)
                current.append(sql("$rank = 1", rank=rank))
            case Filter():
                # A filter after `latest` must see the latest version, or a voided row would revive an older one.
                if current:
                    current.append(hidden(parts.tree(step.where)))
                else:
                    query.where(parts.tree(step.where), copy=False)
    _drop_unread_joins(query)
    prepared(query, binding.prepared, binding.dates, of_events=binding.kind != "encounter")
    if not current:
        return query
    ranked = select(exp.Star(), named(exp.and_(*current), "is_current")).from_(query.subquery("versions", copy=False))
    return select(*fields).from_(ranked.subquery("ranked", copy=False), copy=False).where(column("is_current"))


def missing_from(query: exp.Expr, columns: Columns, whereabouts: Callable[[str], str] = lambda _: "") -> str | None:
    """The first table or column that the query reads and the source lacks."""
    for table in source_tables(query):
        if columns(table) is None:
            return f"the table {table} ({where})" if (where := whereabouts(table)) else f"the table {table}"
    for found in query.find_all(exp.Column):
        source = found.meta_get(SOURCE_COLUMN)
        if isinstance(source, SourceColumn) and source.column not in (columns(source.table) or ()):
            return f"the column {source.column} in the table {source.table}"
    return None


def source_tables(query: exp.Expr) -> list[str]:
    return sorted({name for table in query.find_all(exp.Table) if (name := table.meta_get(SOURCE_TABLE))})


def source_columns(query: exp.Expr) -> set[tuple[str, str]]:
    """Each with its table."""
    found = (one.meta_get(SOURCE_COLUMN) for one in query.find_all(exp.Column))
    return {(one.table, one.column) for one in found if one}


def without_absent_options(binding: Binding, columns: Columns) -> Binding:
    bare = binding.model_copy(update={"optional": ()})
    absent = set()
    for field in binding.optional:
        alone = bare.model_copy(update={"fields": {key: text for key, text in bare.fields.items() if key == field}})
        if missing_from(compile_binding(alone, ["comparator" if field == "result" else field]), columns):
            absent.add(field)
    return bare.model_copy(update={"fields": {key: text for key, text in bare.fields.items() if key not in absent}})


class _Parts:
    def __init__(self, binding: Binding) -> None:
        self._binding = binding
        joins = [step for step in binding.steps if isinstance(step, Join)]
        self._tables = {alias_of(binding.table, None): binding.table.casefold()}
        self._tables |= {alias_of(join.join, join.alias): join.join.casefold() for join in joins}
        self._own = frozenset(step.into for step in binding.steps if isinstance(step, Unnest))

    def tree(self, fragment: str) -> exp.Expr:
        tree = parse_fragment(fragment, self._tables, self._own, self._binding.dates)
        for item in list(tree.find_all(exp.Column)):
            if not item.meta_get(SOURCE_COLUMN):
                trimmed = item.replace(sql("TRIM($item)", item=item))
                tree = trimmed if item is tree else tree
        return tree

    def typed(self, fragment: str, kind: str) -> exp.Expr:
        return exp.cast(self.tree(fragment), _type(kind), copy=False)

    def field(self, name: str) -> exp.Expr:
        binding = self._binding
        if name == PREPARED and binding.prepared:
            return changes(binding.prepared, self._tables)
        fragment = binding.fields.get(name) or (binding.fields.get("result") if name == "finding" else None)
        kind = binding.clock.upper() if name in ("time", "end", "assumed_end") else _TYPES.get(name, "TEXT")
        if "result" in binding.fields and (name == "value" or (name == "comparator" and not fragment)):
            return self._from_result(name, fragment)
        if name == "system" and not fragment and len(binding.systems) == 1:
            return exp.Literal.string(binding.systems[0])
        if not fragment:
            return exp.cast(exp.null(), _type(kind), copy=False)
        if name == "patient":
            patient = self.tree(fragment)
            patient.meta[IDENTIFIER] = SOURCE_COLUMN in patient.meta
            return patient
        typed = self.typed(fragment, kind)
        if name in _IDS or (name in ("code", "source_code") and binding.lookup):
            typed.meta[IDENTIFIER] = True
        return typed

    def _from_result(self, name: str, number: str | None) -> exp.Expr:
        """`result` is the result as written, such as "<10". Beside a number, it adds only such bounded results."""
        text = self.typed(self._binding.fields["result"], "TEXT")
        if name == "comparator":
            return sql("NULLIF(REGEXP_EXTRACT($text, '^([<>]=?)', 1), '')", text=text)
        pattern = (r"^[<>]=?\s*" if number else r"^[<>]?=?\s*") + _NUMBER
        written = sql("CAST(NULLIF(REGEXP_EXTRACT($text, $pattern, 1), '') AS DOUBLE)", text=text, pattern=pattern)
        return sql("COALESCE($a, $b)", a=self.typed(number, "DOUBLE"), b=written) if number else written


def _type(name: str) -> exp.DataType:
    return exp.DataType(this=exp.DType[name], nested=False)


def _with_ids_marked(match: exp.Expr) -> exp.Expr:
    for equality in match.find_all(exp.EQ):
        sides = (equality.left, equality.right)
        # The code 250.0 is not the code 250.
        if all(SOURCE_COLUMN in side.meta and "code" not in side.name for side in sides):
            for side in sides:
                side.meta[IDENTIFIER] = True
    return match


def alias_of(table: str, alias: str | None) -> str:
    return (alias or table.rpartition(".")[2]).casefold()


def _drop_unread_joins(query: exp.Select) -> None:
    """So that a table which only supplies an unneeded field may be absent."""
    for join in reversed(list(query.args.get("joins") or [])):
        if join.side:
            inside = {id(found) for found in join.find_all(exp.Column)}
            read = {found.table for found in query.find_all(exp.Column) if id(found) not in inside}
            if join.this.alias_or_name not in read:
                join.pop()
