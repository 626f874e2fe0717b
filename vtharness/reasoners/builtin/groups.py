"""Grammar actions for groups of clauses: brackets, counts, definitions, exceptions and narrowings."""

from collections.abc import Sequence
from dataclasses import replace

from vtharness.reasoners.builtin.drafts import (
    ALL,
    DEMOGRAPHIC,
    GROUPS,
    PICKING,
    STATES,
    WEAK_PAST,
    Clause,
    Draft,
    Logic,
    Mark,
    Misfit,
    Modifier,
    Span,
    Stretch,
    Tested,
    Things,
    Times,
    When,
    both,
    can_be_a_label,
    clauses,
    negated,
    only,
)
from vtharness.reasoners.builtin.logic import drafts, given, is_greedy
from vtharness.reasoners.builtin.modifiers import modifiers
from vtharness.reasoners.builtin.parser import Parts, word
from vtharness.reasoners.builtin.replacing import replacing
from vtharness.reasoners.builtin.subjects import Quantifier
from vtharness.reasoners.builtin.ties import is_tied_loosely

_IDLE = frozenset(("plain", "with", "people", "pause"))


def _greedy(draft: Draft) -> Draft:
    """What follows a colon or "at least 2 of" runs to the end of the sentence or bracket."""
    return Logic("needed", (draft,), ALL, enclosed=True, greedy=True)


def under(outer: tuple[Modifier, ...], draft: Draft) -> Draft:
    """A group under the modifiers that stand outside it."""
    marks = [mark.kind for mark in only(outer, Mark)]
    if (
        any(isinstance(one, Times | Span | Stretch) for one in outer)
        or marks.count("not") > 1
        or {"rise", "fall", "new", "on", *PICKING} & set(marks)
    ):
        raise Misfit
    inner = given(draft, tuple(modifier for modifier in outer if modifier != Mark("not")))
    if isinstance(inner, Logic):
        inner = replace(inner, enclosed=True)
    return negated(inner) if "not" in marks else inner


def on_bracketed(parts: Parts) -> Draft:
    (inner,) = drafts(parts)
    if isinstance(inner, Clause) and len(inner.subjects.things) < 2:
        raise Misfit
    return under(modifiers(parts), Logic("needed", (_closed(inner),), 1))


def _closed(draft: Draft) -> Draft:
    if isinstance(draft, Clause):
        return draft
    return replace(draft, members=tuple(map(_closed, draft.members)), greedy=False)


def on_correlated(parts: Parts) -> Draft:
    (inner,) = drafts(parts)
    if not isinstance(inner, Logic) or inner.needed != (ALL if word(parts, "BOTH") else 1):
        raise Misfit
    return under(modifiers(parts), inner)


def on_counted(parts: Parts) -> Draft:
    (inner,) = drafts(parts)
    if not isinstance(inner, Logic) or inner.operator != "needed":
        raise Misfit
    return _greedy(under(modifiers(parts), _of(only(parts, Quantifier)[0].needed, _members(inner))))


def _members(draft: Draft) -> list[Draft]:
    """What a count such as "at least 2 of" counts."""
    if isinstance(draft, Logic):
        is_list = draft.operator == "needed" and not draft.enclosed
        members: list[Draft] = list(draft.members) if is_list else [draft]
        if is_list and any(isinstance(m, Clause) and m.subjects.needed != 1 for m in members):
            raise Misfit
        return members
    return [replace(draft, subjects=Things((thing,))) for thing in draft.subjects.things]


def _of(needed: int | None, members: Sequence[Draft]) -> Draft:
    if needed == 0:
        return negated(Logic("needed", tuple(members), 1, enclosed=True))
    return Logic("needed", tuple(members), needed, enclosed=True)


def filled(header: Clause, members: Sequence[Draft], joined_by: int | None) -> Draft:
    """A header such as "any of the following, in the week before", over its members."""
    stated = header.subjects.things[0].needed
    needed = joined_by if stated is None else stated
    if needed is None and len(members) > 1:
        raise Misfit('It does not say how its sub-items combine. Add "any of" or "all of".')
    if stated in (1, ALL) and joined_by == 1 and stated != joined_by:
        raise Misfit('It asks for all of its sub-items, but joins them with "or".')
    outer = header.modifiers
    bare = [member for member in members if isinstance(member, Clause) and not member.modifiers]
    if len(bare) == len(members) and len({member.subjects.family for member in bare}) == 1 and needed == 1:
        things = tuple(thing for member in bare for thing in member.subjects.things)
        if all(member.subjects.needed == 1 for member in bare):
            return replace(header, subjects=Things(things, enclosed=True))
    return under(outer, _of(1 if needed is None else needed, members))


def on_defined(parts: Parts) -> Draft:
    return _closed(_defined(parts)) if word(parts, "LPAR") else _greedy(_defined(parts))


def _defined(parts: Parts) -> Draft:
    head, inner = drafts(parts)
    assert isinstance(head, Clause)
    head = replace(head, after=head.after + modifiers(parts))
    if head.subjects.family == "following":
        if isinstance(inner, Logic) and inner.operator == "needed" and not inner.enclosed:
            return filled(head, _members(inner), inner.needed)
        return filled(head, _members(inner), inner.subjects.needed if isinstance(inner, Clause) else None)
    (thing, *others) = head.subjects.things
    # "An inpatient, that is, in hospital at time zero" says one thing twice.
    if (
        thing.family in STATES
        and isinstance(inner, Clause)
        and inner.subjects.things == head.subjects.things
        and not head.of(Tested)
    ):
        return inner
    if others or thing.family != "coded" or thing.codes or not thing.name:
        raise Misfit
    if GROUPS.search(thing.name) and not any(one.codes for clause in clauses(inner) for one in clause.subjects.things):
        raise Misfit
    if not can_be_a_label(thing.name) or Mark("with") in clauses(inner)[0].before[:1]:
        raise Misfit
    if all(clause.subjects.family in DEMOGRAPHIC for clause in clauses(inner)) and word(parts, "LPAR"):
        raise Misfit
    if isinstance(inner, Clause) and inner.subjects.family in ("drug", "coded") and not inner.before:
        # "Name: A or B" and "name (codes)" are subjects, which the clause already covers.
        if (inner.subjects.family == "drug" and not inner.after) or not inner.subjects.things[0].name:
            raise Misfit
    uncoded = [one for clause in clauses(inner) for one in clause.subjects.things if one.is_bare_name]
    # Conditions in brackets or after a colon are as often examples, or kinds of the name, as its definition.
    if uncoded and not word(parts, "DEFINED"):
        raise Misfit("It is not clear whether the conditions after the name define it, or are examples.")
    if "not" in head.marks and any(clause.of(Tested) or "not" in clause.marks for clause in clauses(inner)):
        raise Misfit("It is not clear whether the definition describes the condition or its absence.")
    label = [replacing(thing.name, bool(word(parts, "LPAR")))] * (not word(parts, "DEFINED"))
    return under((*head.modifiers, *label), inner)


def on_exception(parts: Parts) -> Draft:
    rule, exception = drafts(parts)
    last, first = clauses(rule)[-1], clauses(exception)[0]
    if any("not" in clause.marks for clause in clauses(rule)) or (isinstance(rule, Logic) and rule.operator == "not"):
        raise Misfit('An exception to "no ..." could be allowed or required. Write it as an exclusion with "unless".')
    alike = last.subjects.family == first.subjects.family and last.subjects.family in ("drug", "coded")
    subtracts = not (one := word(parts, "EXCEPT")) or not one.text.lower().startswith(
        ("unless", "except i", "except wh")
    )
    if alike and (subtracts or not all(clause.of(When) or clause.marks & WEAK_PAST for clause in (last, first))):
        raise Misfit(
            "It could take drugs or codes off the list, or spare the patients who have them. List those that count."
        )
    return Logic("needed", (rule, negated(exception)), ALL)


def on_conditional(parts: Parts) -> Draft:
    return Logic("if", tuple(drafts(parts)))


def _narrowable(parts: Parts) -> tuple[Draft, Draft]:
    whole, part = drafts(parts)
    last = clauses(whole)[-1]
    if is_greedy(whole) or (last.subjects.family == "age" and any(test.ranges[1:] for test in last.of(Tested))):
        raise Misfit
    if "not" in last.marks and last.subjects.family not in DEMOGRAPHIC:
        raise Misfit
    if is_tied_loosely(last, clauses(part)[0]):
        raise Misfit
    # "Kidney disease with an eGFR below 30": the window at the end is then the test's alone.
    is_measured = [one.is_bare_name for one in last.subjects.things] == [True] and clauses(part)[0].of(Tested)
    if last.subjects.family not in STATES and not (last.of(When) or last.marks & WEAK_PAST or is_measured):
        raise Misfit
    return whole, part


def on_narrowed(parts: Parts) -> Draft:
    return both(*_narrowable(parts))


def on_narrowed_without(parts: Parts) -> Draft:
    whole, part = _narrowable(parts)
    if isinstance(part, Clause):
        return both(whole, replace(part, before=(Mark("not"), *part.before)))
    return both(whole, negated(part))


def on_adjoined(parts: Parts) -> Draft:
    """ "Women aged 60 or over", "adults given warfarin in the week before"."""
    whole, part = drafts(parts)
    last, first = clauses(whole)[-1], clauses(part)[0]
    if last.subjects.family not in DEMOGRAPHIC or any(
        mark.kind not in _IDLE | {"at_zero", "on_the_day"} for mark in only(last.after, Mark)
    ):
        raise Misfit
    if last.subjects.family == "age" and [len(test.ranges) for test in last.of(Tested)] != [1]:
        raise Misfit
    if first.subjects.family not in STATES and not only(first.before[:1], Mark):
        raise Misfit
    return both(whole, part)
