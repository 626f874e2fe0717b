"""Joins truths in one normal form, so that parses which mean the same compare equal."""

from collections.abc import Sequence
from typing import Any

from vtharness.contracts import rules
from vtharness.reasoners.builtin.drafts import (
    ALL,
    Misfit,
)


def some(needed: int | None, members: Sequence[rules.Truth]) -> rules.Truth:
    if needed == 0:
        return negation(some(1, members))
    if len(members) == 1 and needed in (1, ALL, None):
        return members[0]
    if needed is None:
        raise Misfit('Its parts are joined only by commas. Add "and" or "or".')
    if needed not in (1, ALL):
        return rules.AtLeast(count=needed, rules=tuple(members))
    kind = rules.AnyOf if needed == 1 else rules.AllOf
    flat = tuple(dict.fromkeys(part for rule in members for part in (rule.rules if isinstance(rule, kind) else [rule])))
    return kind(rules=flat) if len(flat) > 1 else flat[0]


def negation(rule: rules.Truth) -> rules.Truth:
    return rule.rule if isinstance(rule, rules.Not) else rules.Not(rule=rule)


def sex_named(name: str) -> Any:
    if name == "any":
        raise Misfit
    return name
