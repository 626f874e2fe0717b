"""Turns a draft into a rule, or refuses it. Every modifier must be used, so no word is silently dropped."""

from collections.abc import Callable

from vtharness.contracts import rules
from vtharness.reasoners.builtin import states
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import (
    ALL,
    NOW,
    QUANTIFIERS,
    RECORDS,
    STATES,
    STATISTICS,
    TESTABLE,
    WEAK_PAST,
    Clause,
    Codes,
    Draft,
    Mark,
    Misfit,
    Tested,
    Times,
    When,
    clauses,
)
from vtharness.reasoners.builtin.events import event_rule
from vtharness.reasoners.builtin.truths import negation, some
from vtharness.reasoners.builtin.values import lab_rule
from vtharness.reasoners.builtin.windows import check_zero, is_dated

_ALWAYS = frozenset(
    """plain with ever recent countable zero_pronoun people pause not never zero_start zero_landmark
    zero_visit""".split()
)


_COUNTING = frozenset(("any", "days", "moments")) | WEAK_PAST | NOW


_ALLOWED = {
    "drug": _COUNTING | RECORDS | {"drug"},
    "coded": _COUNTING | {"diagnosis", "procedure", "drug", "received", "current", "still", "on"},
    "encounter": _COUNTING | {"still"},
    "death": WEAK_PAST | NOW,
    "lab": _COUNTING | STATISTICS | QUANTIFIERS | {"result", "rise", "fall", "current"},
    "place": NOW - {"by_zero"} | {"still", "any", "drug"},
    "age": NOW,
    "adult": NOW,
    "sex": NOW,
    "alive": NOW | {"still"},
    "observation": NOW | WEAK_PAST | {"new"},
    "follow_up": NOW,
}


def rule_of(context: Context, draft: Draft) -> rules.Truth:
    dated = [clause for clause in clauses(draft) if clause.subjects.family not in STATES]
    if any(
        "zero_pronoun" in one.marks or any("pronoun" in when.zero_words for when in one.of(When)) for one in dated[1:]
    ):
        raise Misfit('"That date" could be time zero or the other event\'s. Write "time zero" if that is meant.')
    rule = _rule(context, draft)
    if rule is None:
        raise Misfit("It restricts nobody. Remove it.")
    return rule


def _rule(context: Context, draft: Draft) -> rules.Truth | None:
    """None stands for "men or women", which is true of everyone."""
    if isinstance(draft, Clause):
        return _clause(context, draft)
    if draft.operator == "not":
        return negation(rule_of(context, draft.members[0]))
    if draft.operator == "if":
        return rules.IfThen(condition=rule_of(context, draft.members[0]), then=rule_of(context, draft.members[1]))
    if draft.needed != ALL:
        return some(draft.needed, [rule_of(context, member) for member in draft.members])
    members = [rule for member in draft.members if (rule := _rule(context, member))]
    # "Adults aged 16 or over" defines the word; "adults under 65" does not.
    if any(rule != states.ADULT and states.has_lowest_age(rule) for rule in members) and _says_adult(draft):
        members = [rule for rule in members if rule != states.ADULT]
    return some(ALL, members) if members else None


def _clause(context: Context, clause: Clause) -> rules.Truth | None:
    family, marks = clause.subjects.family, {mark for mark in clause.marks if not mark.startswith("class:")}
    if family not in _ALLOWED:
        raise Misfit("It announces a list, but none follows.")
    if ("on" in marks and family == "drug") or (
        marks & {"still", "at_zero", "current"} and family == "drug" and not is_dated(clause)
    ):
        raise Misfit('Current use is not defined. Give a window, such as "in the 30 days before time zero".')
    if marks - _ALWAYS - _ALLOWED[family] or [mark.kind for mark in clause.of(Mark)].count("not") > 1:
        raise Misfit
    if marks & {"current", "still"} and family in ("coded", "lab") and is_dated(clause):
        raise Misfit('No record shows that something is "active" or "current". Keep only the window.')
    if clause.of(Codes) and family != "coded":
        raise Misfit
    if clause.of(Tested) and family not in TESTABLE:
        raise Misfit
    check_zero(context, {mark.removeprefix("zero_") for mark in marks if mark.startswith("zero_")})
    denied = "not" in marks
    if denied and clause.subjects.needed != 1:
        raise Misfit('"No A and B" could deny each or the pair. Write "no A and no B", or "no A or B".')
    rule: rules.Truth | None = _STATES[family](clause) if family in _STATES else _OF_RECORDS[family](context, clause)
    if (denied and family == "lab" and "all" in marks) or (denied and rule is None):
        raise Misfit
    if (
        denied
        and family == "lab"
        and Mark("not") in clause.after
        and clause.of(Tested)
        and not marks & (STATISTICS | {"never"})
    ):
        raise Misfit('Say "no value ..." or "all values ...".')
    return negation(rule) if denied and rule else rule


def _encounter(context: Context, clause: Clause) -> rules.Truth:
    if clause.marks & {"at_zero", "on_the_day", "still"} and not is_dated(clause):
        if clause.of(Times) or clause.marks & {"days", "moments"}:
            raise Misfit
        return states.place(clause)
    return event_rule(context, clause)


def _says_adult(draft: Draft) -> bool:
    return any(clause.subjects.family == "adult" for clause in clauses(draft))


_OF_RECORDS = {"drug": event_rule, "coded": event_rule, "death": event_rule, "encounter": _encounter, "lab": lab_rule}
_STATES: dict[str, Callable[[Clause], rules.Truth | None]] = {
    "age": states.age,
    "adult": states.adult,
    "sex": states.sex,
    "alive": states.alive,
    "place": states.place,
    "observation": states.observation,
    "follow_up": states.observation,
}
