"""Routes, doses, coded results, types and lengths of stay, and current use: what narrows a clause's events."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.drafts import Clause, Edge, Misfit, Tested, When
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.windows import is_dated

# A label's mark is "label:FIELD:NAME", or with several names "label:route:oral|intravenous".
LABEL = "label:"
_DOSE_KINDS = ("mass", "activity", "equivalents", "substance")
_BESIDE_A_SUBJECT = ("MARK", "OF", "FOR", "NUMBER", "UNIT", "CMP", "POST_CMP", "LPAR", "COMMA", "COLON")


@lru_cache(maxsize=4)
def _labels(terms: Terminology) -> dict[str, tuple[str, str]]:
    return {
        said.casefold().replace("-", " "): (field, name)
        for field, meanings in terms.labels.items()
        for name, meaning in meanings.items()
        for said in (name, *meaning.names)
    }


def with_labels(words: Sequence[Word], terms: Terminology) -> list[Word]:
    """ "Oral" is a route beside a drug, and part of a name in "oral cancer"."""
    labels = _labels(terms)
    kept: list[Word] = []
    place = 0
    while place < len(words):
        word, end = words[place], place + 1
        for stop in (place + 1, place + 2)[: len(words) - place]:
            field, name = labels.get(" ".join(one.text for one in words[place:stop]).casefold(), ("", ""))
            if field and _has_its_subject(field, kept, words[stop:], terms):
                word, end = replace(word, type="MARK", value=f"{LABEL}{field}:{name}", end=words[stop - 1].end), stop
        is_label = str(word.value).startswith(LABEL)
        if is_label and len(kept) > 1 and kept[-1].type == "OR":
            field, name = labels.get(kept[-2].text.casefold(), ("", ""))
            if str(word.value).startswith(f"{LABEL}{field}:"):
                word, kept = replace(word, value=f"{word.value}|{name}", start=kept[-2].start), kept[:-2]
        kept.append(word)
        place = end
    return kept


def _has_its_subject(field: str, before: Sequence[Word], after: Sequence[Word], terms: Terminology) -> bool:
    def fits(side: Sequence[Word]) -> bool:
        word = next((one for one in side if one.type not in _BESIDE_A_SUBJECT), None)
        if not word or field == "admission_type":
            return bool(word and word.type in ("ENCOUNTER", "STAY") and word.value == "hospital")
        concepts = find(word.value, Concept)
        if field == "route":
            return word.type == "STUDY_DRUG" or any(one.domain == "drug" for one in concepts)
        return any(one.domain == "measurement" and terms.measurements[one.name].coded for one in concepts)

    return fits(after) or (fits(before[::-1]) and not (after and after[0].type == "WORD"))


def is_current_use(clause: Clause) -> bool:
    marks = clause.marks
    is_now = marks & {"current", "still", "on"} or ("at_zero" in marks and marks & {"drug", "received"})
    return clause.subjects.family == "drug" and bool(is_now) and not is_dated(clause) and "by_zero" not in marks


def qualifiers(terms: Terminology, clause: Clause) -> dict[str, Any]:
    """As fields of `rules.Events`."""
    found: dict[str, Any] = {}
    family, tests = clause.subjects.family, clause.of(Tested)
    if said := sorted(mark.split(":")[1:] for mark in clause.marks if mark.startswith(LABEL)):
        found["labels"] = tuple({"field": field, "any_of": sorted(names.split("|"))} for field, names in said)
        _check_routes(terms, clause, [name for field, names in said if field == "route" for name in names.split("|")])
    if family == "drug" and (tests or clause.marks & {"per_day", "per_dose", "dosage"}):
        found["dose"] = _dose(terms, clause)
    if family == "encounter" and tests:
        found["lasting"] = dict(zip(("test", "unit"), length_of(clause), strict=True))
    if found and len(clause.subjects.things) > 1 and not clause.subjects.enclosed:
        raise Misfit("It is not clear whether the route, dose or result is that of each. Say it for each.")
    if "primary" in clause.marks:
        found["labels"] = (*found.get("labels", ()), {"field": "position", "any_of": ["primary"]})
    return found


def _check_routes(terms: Terminology, clause: Clause, routes: Sequence[str]) -> None:
    for concept, route in product((one for thing in clause.subjects.things for one in thing.concepts), routes):
        listed = terms.classes.get(concept.name)
        if listed and not listed.source and concept.name not in terms.local_routes.get(route, (concept.name,)):
            raise Misfit(f'The list of "{concept.name}" is not one of {route} drugs. Name the drugs that count.')


def _dose(terms: Terminology, clause: Clause) -> rules.Dose:
    tests, per = clause.of(Tested), clause.marks & {"per_day", "per_dose"}
    if len(tests) != 1 or len(per) > 1 or tests[0].glue in ("BY", "FOR") or tests[0].sex:
        raise Misfit
    ranges = [(lower, lower if tests[0].bare else upper) for lower, upper in tests[0].ranges]
    units = {edge.amount.unit for pair in ranges for edge in pair if edge} - {None}
    unit = terms.unit(str(min(units, key=str))) if len(units) == 1 else None
    if not unit or unit.kind not in _DOSE_KINDS:
        raise Misfit
    if any(concept.name in terms.classes for thing in clause.subjects.things for concept in thing.concepts):
        raise Misfit("The drugs of a class differ in strength. Give each its own dose.")
    return rules.Dose(test=_ranges(ranges, 1, units.pop()), per="day" if "per_day" in per else "dose" if per else None)


def length_of(clause: Clause) -> tuple[rules.Test, rules.LengthUnit]:
    (test,) = clause.of(Tested)
    units = {edge.amount.unit for pair in test.ranges for edge in pair if edge} - {None}
    if test.bare or test.of_age or test.glue in ("BY", "AT") or units not in ({"hours"}, {"days"}, {"weeks"}):
        raise Misfit
    # "An admission more than 7 days before time zero" says when, and not how long.
    if clause.subjects.family == "encounter" and any(not when.window.start for when in clause.of(When)):
        raise Misfit
    return _ranges(test.ranges, 7 if "weeks" in units else 1), "hours" if "hours" in units else "days"


def plain_test(clause: Clause) -> rules.Test:
    tests = clause.of(Tested)
    if len(tests) != 1 or tests[0].bare or tests[0].of_age or tests[0].glue in ("BY", "FOR"):
        raise Misfit("It gives no comparison, such as > or <.")
    if any(edge.amount.unit for pair in tests[0].ranges for edge in pair if edge):
        raise Misfit
    return _ranges(tests[0].ranges, 1)


def _ranges(ranges: Sequence[tuple[Edge | None, Edge | None]], factor: int, unit: str | None = None) -> rules.Test:
    def limit(edge: Edge | None) -> rules.Limit | None:
        return rules.Limit(value=edge.amount.number * factor, inclusive=edge.inclusive, unit=unit) if edge else None

    return tuple(rules.Range(lower=limit(lower), upper=limit(upper)) for lower, upper in ranges)
