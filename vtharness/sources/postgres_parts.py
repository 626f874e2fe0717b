"""Builds PostgreSQL expressions from templates."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

import sqlglot
from sqlglot import exp

from vtharness.contracts.base import digest

_LONGEST_NAME = 63
_ATOMS = (exp.Column, exp.Literal, exp.Null, exp.Boolean, exp.Paren, exp.Cast, exp.Case, exp.Anonymous, exp.Coalesce)
_OPERATORS = (exp.Binary, exp.Predicate, exp.Neg, exp.Not, exp.AtTimeZone, exp.Bracket)


@dataclass(frozen=True)
class Letters:
    """What a database can say about text that is not ASCII."""

    collation: str = "und-x-icu"
    """One that knows the case of every letter, and no language's own rules."""
    spaces: str = " \xa0"
    """Those that DuckDB trims, as far as the encoding has them."""


def pg(template: str, **parts: exp.Expr | str | int) -> exp.Expr:
    """The template with each `:name` replaced. A str is a text value, and a tree is moved, not copied."""
    tree = _parsed(template).copy()
    slots = list(tree.find_all(exp.Placeholder))
    uses = Counter(slot.name for slot in slots)
    for slot in slots:
        uses[slot.name] -= 1
        node = exp.convert(parts[slot.name], copy=uses[slot.name] > 0)
        slot.replace(bracketed(node) if isinstance(slot.parent, _OPERATORS) else node)
    return tree


@cache
def _parsed(template: str) -> exp.Expr:
    return sqlglot.parse_one(template, dialect="postgres")


def shortened(name: str) -> str:
    """The server would cut a long name short, and so make one of two."""
    if len(name.encode()) <= _LONGEST_NAME:
        return name
    return f"{name.encode()[: _LONGEST_NAME - 13].decode(errors='ignore')}_{digest(name)[:12]}"


def bracketed(node: exp.Expr) -> exp.Expr:
    return node if isinstance(node, _ATOMS) else exp.Paren(this=node)


def call(name: str, *arguments: exp.Expr | str) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=[exp.convert(one) for one in arguments])


def collated(text: exp.Expr, collation: str = "C") -> exp.Expr:
    """By default in the order of code points, as DuckDB has it."""
    while isinstance(text, exp.Paren | exp.Collate):
        text = text.this
    return exp.Paren(this=exp.Collate(this=bracketed(text), expression=exp.to_identifier(collation, quoted=True)))
