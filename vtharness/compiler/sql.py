"""Small builders for sqlglot trees. Values enter a template as trees, so a user's text is never parsed as SQL."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache, reduce
from typing import TypeVar

import sqlglot
from sqlglot import exp

from vtharness.contracts.marks import SOURCE_TABLE
from vtharness.contracts.time import Clock, Duration

N = TypeVar("N", bound=exp.Expr)
Part = exp.Expr | str | int | float


def sql(template: str, **parts: Part) -> exp.Expr:
    """The template with each `$name` replaced. A str is a text value."""
    tree = _parsed(template).copy()
    for slot in list(tree.find_all(exp.Placeholder)):
        part = parts[slot.name]
        node = part.copy() if isinstance(part, exp.Expr) else exp.convert(part)
        if _needs_brackets(node, slot.parent):
            node = exp.Paren(this=node)
        slot.replace(node)
        tree = node if slot is tree else tree
    return tree


@cache
def _parsed(template: str) -> exp.Expr:
    return sqlglot.parse_one(template, dialect="duckdb")


def _needs_brackets(node: exp.Expr, parent: exp.Expr | None) -> bool:
    if isinstance(parent, exp.Connector | exp.Not):
        return isinstance(node, exp.Connector) or (isinstance(parent, exp.Not) and isinstance(node, exp.Predicate))
    is_operand = isinstance(parent, exp.Binary | exp.Predicate | exp.Neg)
    return is_operand and isinstance(node, exp.Binary | exp.Predicate | exp.Not)


def column(name: str, table: str | None = None) -> exp.Column:
    return exp.Column(this=identifier(name), table=identifier(table) if table else None)


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=_needs_quotes(name))


@lru_cache(maxsize=4096)
def _needs_quotes(name: str) -> bool:
    reserved = name.upper() in sqlglot.Dialect.get_or_raise("duckdb").generator_class.RESERVED_KEYWORDS
    return reserved or not re.fullmatch(r"[a-z_][a-z0-9_]*", name)


def named(node: exp.Expr, name: str) -> exp.Expr:
    return exp.Alias(this=node, alias=identifier(name))


def table(name: str, alias: str | None = None) -> exp.Table:
    return exp.Table(this=identifier(name), alias=exp.TableAlias(this=identifier(alias)) if alias else None)


def select(*columns: exp.Expr | str) -> exp.Select:
    return exp.Select(expressions=[column(part) if isinstance(part, str) else part for part in columns])


def every(conditions: Iterable[exp.Expr]) -> exp.Expr:
    kept = [condition for condition in conditions if condition != exp.true()]
    return exp.and_(*kept, copy=False) if kept else exp.true()


def some(conditions: Iterable[exp.Expr]) -> exp.Expr:
    kept = list(dict.fromkeys(condition for condition in conditions if condition != exp.false()))
    if exp.true() in kept:
        return exp.true()
    return exp.or_(*kept, copy=False) if kept else exp.false()


def sum_of(terms: Iterable[exp.Expr]) -> exp.Expr:
    return reduce(lambda left, right: exp.Add(this=left, expression=right), terms)


def count_true(conditions: Iterable[exp.Expr]) -> exp.Expr:
    return sum_of(sql("CASE WHEN $holds THEN 1 ELSE 0 END", holds=one) for one in conditions)


def one_of(subject: exp.Expr, values: Sequence[str]) -> exp.Expr:
    return exp.In(this=subject, expressions=[exp.Literal.string(value) for value in values]) if values else exp.false()


def union_all(selects: Sequence[exp.Select]) -> exp.Query:
    return selects[0] if len(selects) == 1 else exp.union(*selects, distinct=False, copy=False)


def shifted(moment: exp.Expr, by: Duration) -> exp.Expr:
    if not by.amount:
        return moment
    amount, unit = (7 * abs(by.amount), "days") if by.unit == "weeks" else (abs(by.amount), by.unit)
    step = exp.Interval(this=exp.Literal.string(amount), unit=exp.var(unit[:-1].upper()))
    return sql("$moment + $step" if by.amount > 0 else "$moment - $step", moment=moment, step=step)


def on_clock(moment: exp.Expr, clock: Clock) -> exp.Expr:
    return date_of(moment) if clock == "date" else moment


def over(rows: exp.Query, alias: str, *columns: exp.Expr | str) -> exp.Select:
    return select(*columns).from_(rows.subquery(alias, copy=False), copy=False)


def date_of(moment: exp.Expr) -> exp.Expr:
    return sql("CAST($moment AS DATE)", moment=moment)


def rounded(number: exp.Expr) -> exp.Expr:
    return sql("ROUND($number, 9)", number=number)


class Steps:
    """The named, commented steps of one statement."""

    def __init__(self) -> None:
        self._steps: dict[str, exp.CTE] = {}
        self._shared: dict[str, str] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._steps

    def add(self, name: str, query: exp.Expr, why: str, materialized: bool = False) -> str:
        step = exp.CTE(this=query, alias=exp.TableAlias(this=identifier(name)), materialized=materialized or None)
        self._steps[name] = commented(step, why)
        return name

    def shared(self, stem: str, query: exp.Expr, why: str) -> str:
        """A numbered step, added once however many rules need it."""
        text = query.sql()
        if text not in self._shared:
            self._shared[text] = self.add(f"{stem}_{len(self._shared) + 1}", query, why)
        return self._shared[text]

    def before(self, query: exp.Select, *later: "Steps") -> exp.Select:
        if steps := [step for group in (self, *later) for step in group._steps.values()]:
            query.set("with_", exp.With(expressions=steps))
        return query


def rename_steps(query: exp.Expr, names: Mapping[str, str]) -> None:
    """Where a step is read, its old name stays as an alias."""
    for node in list(query.find_all(exp.Table, exp.CTE)) if names else ():
        if isinstance(node, exp.CTE):
            node.args["alias"].set("this", identifier(names.get(node.alias, node.alias)))
        elif node.name in names and SOURCE_TABLE not in node.meta:
            node.set("alias", node.args.get("alias") or exp.TableAlias(this=identifier(node.name)))
            node.set("this", identifier(names[node.name]))


def commented(node: N, why: str) -> N:
    node.comments = [" ".join(why.split())]
    return node


def formatted(query: exp.Expr, dialect: str = "duckdb") -> str:
    return query.sql(dialect=dialect, pretty=True, max_text_width=100) + ";\n"
