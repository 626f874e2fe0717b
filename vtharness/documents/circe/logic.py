"""Truths put together, where a part may be plainly true or false."""

from collections.abc import Sequence

from vtharness.contracts import rules
from vtharness.contracts.concepts import Operator

Known = rules.Truth | bool


def at_least(count: int, parts: Sequence[Known]) -> Known:
    count -= sum(one is True for one in parts)
    open_ = tuple(one for one in parts if not isinstance(one, bool))
    if count <= 0 or count > len(open_):
        return count <= 0
    if len(open_) == 1:
        return open_[0]
    if count == len(open_):
        flat = (each for one in open_ for each in (one.rules if isinstance(one, rules.AllOf) else (one,)))
        return rules.AllOf(rules=tuple(flat))
    return rules.AnyOf(rules=open_) if count == 1 else rules.AtLeast(count=count, rules=open_)


def all_of(parts: Sequence[Known]) -> Known:
    return at_least(len(parts), parts)


def any_of(parts: Sequence[Known]) -> Known:
    return at_least(1, parts)


def negated(part: Known) -> Known:
    if isinstance(part, bool):
        return not part
    return part.rule if isinstance(part, rules.Not) else rules.Not(rule=part)


def compared(value: rules.Number, operator: Operator, numbers: Sequence[float]) -> Known:
    first, last = (rules.Limit(value=number, inclusive=True) for number in (numbers[0], numbers[-1]))
    under, over = (limit.model_copy(update={"inclusive": False}) for limit in (first, last))
    if operator in ("<>", "not between"):
        return rules.Compare(value=value, test=(rules.Range(upper=under), rules.Range(lower=over)))
    ends = {"<": (None, under), "<=": (None, first), ">": (over, None), ">=": (first, None)}
    lower, upper = ends.get(operator, (first, last))
    return rules.Compare(value=value, test=(rules.Range(lower=lower, upper=upper),))
