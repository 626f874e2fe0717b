"""Turns a draft into a rule, or refuses it. Every modifier must be used, so no word is silently dropped."""

from collections.abc import Callable

from vtharness.contracts import rules
from vtharness.contracts.time import BEFORE, ON_OR_BEFORE, Stay, Window
from vtharness.knowledge.scores import score
from vtharness.reasoners.builtin import states
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import (
    ALL,
    NOW,
    PICKING,
    QUANTIFIERS,
    RECORDS,
    SETTINGS,
    STATES,
    STATISTICS,
    TESTABLE,
    WEAK_PAST,
    Clause,
    Codes,
    Draft,
    Mark,
    Misfit,
    Stretch,
    Tested,
    Tie,
    Times,
    When,
    clauses,
)
from vtharness.reasoners.builtin.events import event_rule, events_of
from vtharness.reasoners.builtin.qualifiers import LABEL, is_current_use, plain_test
from vtharness.reasoners.builtin.replacing import REPLACES, check_replaced
from vtharness.reasoners.builtin.ties import TIED, tied
from vtharness.reasoners.builtin.truths import negation, some
from vtharness.reasoners.builtin.values import NO_COUNT, lab_rule
from vtharness.reasoners.builtin.windows import FOR_OR_AGO, check_zero, is_dated, window_of

_ALWAYS = frozenset(
    """plain with ever recent countable zero_pronoun people pause not never zero_start zero_landmark
    zero_visit borrowed lifelong unanchored""".split()
)


_COUNTING = frozenset(("any", "days", "moments")) | WEAK_PAST | NOW
_PICKED = _COUNTING | PICKING | {"new"}
_OF_THE_INDEX_STAY = frozenset(("still", "current", "index"))
_FORMULAS = frozenset(("cockcroft_gault", "ckd_epi_2021"))
_ALLOWED = {
    "drug": _PICKED | RECORDS | {"drug", "current", "still", "on", "per_day", "per_dose", "dosage", "route", "total"},
    "coded": _PICKED | {"diagnosis", "procedure", "drug", "received", "current", "still", "on", "primary"},
    "encounter": _PICKED | {"still", "current", "index", "length", "total", "so_far", "admission_type"},
    "death": WEAK_PAST | NOW,
    "lab": _COUNTING | STATISTICS | QUANTIFIERS | {"result", "rise", "fall", "current", "finding", "total", *_FORMULAS},
    "place": NOW - {"by_zero"} | {"still", "any", "drug", "so_far"},
    "score": NOW | {"result", "current", "total"},
    "organs": NOW | {"result", "current", "total"},
    "age": NOW | {"current", "still"},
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
        raise Misfit('"That date" could be time zero or the other event\'s. Write "time zero" or "that event".')
    rule = _rule(context, draft)
    if rule is None:
        raise Misfit("It restricts nobody. Remove it.")
    return rule


def _rule(context: Context, draft: Draft) -> rules.Truth | None:
    """None stands for "men or women", which is true of everyone."""
    if isinstance(draft, Clause):
        return _clause(context, draft)
    if draft.operator == "not":
        if any(when.needs == "event" for clause in clauses(draft) for when in clause.of(When)):
            raise Misfit(FOR_OR_AGO)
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
    family = clause.subjects.family
    said = {mark for mark in clause.marks if not mark.startswith(("class:", REPLACES))}
    marks = {mark.split(":")[1] if mark.startswith(LABEL) else mark for mark in said}
    if family not in _ALLOWED:
        raise Misfit("It announces a list, but none follows.")
    is_now = marks & {"on", "still", "current"} or ("at_zero" in marks and not is_dated(clause))
    if family == "drug" and is_now and not is_current_use(clause):
        raise Misfit('Write "currently taking", or give only a window, such as "in the 30 days before time zero".')
    for formula in marks & _FORMULAS if family == "lab" else ():
        tests = [context.terminology.measurements[thing.concepts[0].name] for thing in clause.subjects.things]
        if any(test.formula != formula for test in tests):
            raise Misfit("The test is not computed by that formula here.")
    if marks - _ALWAYS - _ALLOWED[family] or [mark.kind for mark in clause.of(Mark)].count("not") > 1:
        raise Misfit
    if marks & {"current", "still"} and family in ("coded", "lab") and is_dated(clause):
        raise Misfit('No record shows that something is "active" or "current". Keep only the window.')
    if (clause.has(Tie) and family not in TIED) or (clause.has(Stretch) and "episode" not in _ALLOWED[family]):
        raise Misfit(*[NO_COUNT] * (family == "lab" and clause.has(Times) and clause.has(Tested)))
    if clause.of(Codes) and family != "coded":
        raise Misfit
    if clause.of(Tested) and family not in (*TESTABLE, "drug", "encounter", "place"):
        raise Misfit
    check_zero(context, {mark.removeprefix("zero_") for mark in marks if mark.startswith("zero_")})
    check_replaced(context.terminology, clause)
    denied = "not" in marks
    if denied and clause.subjects.needed != 1:
        raise Misfit('"No A and B" could deny each or the pair. Write "no A and no B", or "no A or B".')
    rule: rules.Truth | None = _STATES[family](clause) if family in _STATES else _OF_RECORDS[family](context, clause)
    if rule and (clause.of(Tie) or marks & SETTINGS.keys()):
        rule = tied(context, clause, rule, _clause)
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
    marks, is_typed = clause.marks, any(mark.startswith(LABEL) for mark in clause.marks)
    is_index = not is_dated(clause) and bool(
        (clause.of(Tested) and "any" not in marks) or marks & (NOW - {"by_zero"} | _OF_THE_INDEX_STAY)
    )
    if ("length" in marks or marks & {"total", "so_far"}) and not clause.of(Tested):
        raise Misfit
    if not is_index:
        if marks & {"index", "current", "so_far", "total"}:
            raise Misfit
        return event_rule(context, clause)
    has_length = bool(clause.of(Tested))
    if clause.has(Times, Stretch) or marks & {"days", "moments", "new", *PICKING} or (is_typed and has_length):
        raise Misfit
    if is_typed:
        window = Window(end=ON_OR_BEFORE.end, stay=Stay(relation="during"))
        return rules.Exists(events=events_of(context, clause, clause.subjects.things, window))
    return states.place(clause)


def _score(context: Context, clause: Clause) -> rules.Truth:
    is_of_a_day = clause.subjects.family == "organs" and "on_the_day" in clause.marks
    window = window_of(context, clause) if clause.of(When) or is_of_a_day else None
    if window and window.holds:
        raise Misfit
    value = score(context.terminology, clause.subjects.things[0].name, window or BEFORE)
    return rules.Compare(value=value, test=plain_test(clause))


def _says_adult(draft: Draft) -> bool:
    return any(clause.subjects.family == "adult" for clause in clauses(draft))


_OF_RECORDS = {
    "drug": event_rule,
    "coded": event_rule,
    "death": event_rule,
    "encounter": _encounter,
    "lab": lab_rule,
    "score": _score,
    "organs": _score,
}
_STATES: dict[str, Callable[[Clause], rules.Truth | None]] = {
    "age": states.age,
    "adult": states.adult,
    "sex": states.sex,
    "alive": states.alive,
    "place": states.place,
    "observation": states.observation,
    "follow_up": states.observation,
}
