"""Grammar actions for the words on either side of a subject, and for the clause that they make with it."""

from dataclasses import replace

from vtharness.contracts.regex import Regex
from vtharness.contracts.time import MINUTES
from vtharness.reasoners.builtin.drafts import (
    TESTABLE,
    UNCLEAR_WINDOW,
    WEAK_PAST,
    Clause,
    Codes,
    Mark,
    Misfit,
    Modifier,
    Span,
    Tested,
    Things,
    Tie,
    Times,
    When,
    only,
    window_is_set_off,
)
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.parser import Parts, values, word
from vtharness.reasoners.builtin.spacing import check_spacing
from vtharness.reasoners.builtin.ties import TIED, anchored_on_other, with_ties_checked

_WORD_MARKS = {
    **{"PRIOR": "prior", "HISTORY": "history", "FIRST": "first", "LAST": "most_recent", "DISTINCT_DAYS": "days"},
    **{"NOT": "not", "WITHOUT": "not", "MUST": "plain", "PEOPLE": "people", "WHO": "plain", "WITH": "with"},
    **{"ZERO": "at_zero", "ON": "on", "ANYTIME": "ever"},
}
_COUNTABLE = Regex(r"(?i)(?:dose|order|prescription|administration|exposure|dispensing|fill|record|occurrence|event)s?")


def modifiers(parts: Parts) -> tuple[Modifier, ...]:
    found: list[Modifier] = []
    for part in parts:
        if isinstance(part, When) and part.other:
            found.append(anchored_on_other(part))
        elif isinstance(part, Modifier):
            found.append(part)
        elif isinstance(part, Word) and part.type == "CODES":
            found.append(Codes(values((part,), "CODES")[0]))
        elif isinstance(part, Word) and (part.type in ("MARK", "CHANGE") or part.type in _WORD_MARKS):
            found.append(Mark(_WORD_MARKS.get(part.type) or str(part.value)))
            if part.text.lower() in ("never", "recent"):
                found.append(Mark(part.text.lower()))
            if part.text.lower() in ("never", "ever"):
                found.append(Mark("lifelong"))
            if _COUNTABLE.fullmatch(part.text):
                found.append(Mark("countable"))
            if part.type == "ZERO" and part.value:
                found.append(Mark(f"zero_{part.value}"))
    return tuple(found)


def on_pre(parts: Parts) -> tuple[Modifier, ...]:
    glue = word(parts[1:], "OF", "FOR", "WITH", "TO", "IN", "ON", "COLON")
    found = modifiers(parts[:-1] if glue else parts)
    if (
        word(parts[1:], "COMMA")
        and isinstance(parts[0], Word)
        and parts[0].type != "COMMA"
        and found[:1] != (Mark("plain"),)
    ):
        raise Misfit
    # Only a change is "in" something: "a rise in creatinine", but not "given in hospital".
    if glue and glue.type == "IN" and found[0] not in (Mark("rise"), Mark("fall")):
        raise Misfit
    if any(when.needs == "pause" for when in only(found, When)) or only(found, Tie):
        raise Misfit
    return found


def on_of_results(parts: Parts) -> tuple[Modifier, ...]:
    """ "... on the latest sample"."""
    if "result" not in values(parts, "MARK"):
        raise Misfit
    return modifiers(parts[1:])


def on_post(parts: Parts) -> tuple[Modifier, ...]:
    paused = bool(word(parts[:1], "COMMA", "COLON", "LPAR"))
    found = modifiers(parts[1:] if word(parts[:1], "WITH", "WHO") else parts)
    if not paused and any(when.needs == "pause" for when in only(found, When)):
        raise Misfit
    if Mark("not") in found and paused:
        raise Misfit
    return (Mark("pause"), *found) if paused or word(parts, "ANYTIME") else found


def _is_a_dose_or_length(family: str, test: Tested) -> bool:
    units = {edge.amount.unit for edges in test.ranges for edge in edges if edge} - {None}
    if units and units <= {*MINUTES}:
        return family in ("encounter", "place") or (family == "drug" and test.glue in ("OF", "FOR"))
    return bool(units) and family == "drug"


def _parts_conditions(clause: Clause) -> bool:
    """ "History of epilepsy; stroke in the past 6 months" may be two criteria."""
    subjects = clause.subjects
    stands_alone = subjects.things[0].is_bare_name or bool(clause.marks & WEAK_PAST and subjects.family == "coded")
    return bool(subjects.parted) and stands_alone and not subjects.enclosed and not window_is_set_off(clause)


def on_clause(parts: Parts) -> Clause:
    place = next(place for place, part in enumerate(parts) if isinstance(part, Things))
    clause = Clause(only(parts, Things)[0], modifiers(parts[:place]), modifiers(parts[place + 1 :]))
    family, tests = clause.subjects.family, clause.of(Tested)
    # Cheap refusals here keep the number of drafts small.
    if tests and family not in TESTABLE and not _is_a_dose_or_length(family, tests[0]):
        raise Misfit
    if "index" in clause.marks and not tests and not any(mark.startswith("label:") for mark in clause.marks):
        raise Misfit
    if clause.of(Times) and family not in ("drug", "lab", "coded", "encounter", "following"):
        raise Misfit
    if (len(tests) > 1 and not all(test.sex for test in tests)) or len(clause.of(Times)) > 1:
        raise Misfit
    if (
        only(clause.before, Tested)
        and family in ("lab", "following", "encounter")
        and not clause.marks & {"rise", "fall"}
    ):
        raise Misfit
    if only(tuple(one for one in clause.after if one != Mark("pause"))[:1], Codes):
        raise Misfit
    if _parts_conditions(clause) and any(not when.window.is_history for when in only(clause.after, When)):
        raise Misfit(UNCLEAR_WINDOW)
    if clause.of(Span) and not clause.marks & {"rise", "fall"}:
        raise Misfit
    for earlier, later in zip(clause.after, clause.after[1:], strict=False):
        if isinstance(earlier, Span) and isinstance(later, When) and len(later.window.bounds) == 1:
            raise Misfit
    check_spacing(clause)
    return with_ties_checked(clause)


def on_other(parts: Parts) -> Clause:
    """The event that another is tied to. Its article says whether any one of them will do."""
    clause = on_clause(tuple(part for part in parts if not word((part,), "OF", "FOR", "TO")))
    if clause.subjects.family not in TIED or clause.subjects.parted:
        raise Misfit
    opening = next((one.article for one in only(parts[:1], Word)), clause.subjects.things[0].article)
    return replace(clause, before=(*[Mark(f"article_{opening}")] * bool(opening), *clause.before))
