"""Holds each claim of a filled form against the passage. What the words contradict is a `Fault`."""

import re

from vtharness.contracts.base import find
from vtharness.knowledge.terminology import words_of
from vtharness.reasoners.builtin import frames
from vtharness.reasoners.builtin.unrecordable import is_unrecordable
from vtharness.reasoners.model import forms
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.passage import Passage, terms_in

RECORDS = {"given": "given", "received": "given", "ordered": "ordered", "dispensed": "dispensed"}
STATISTICS = ("most_recent", "lowest", "highest", "mean")
OF_VALUES = ("any_result", "all_results", "first", *STATISTICS)


def check_claims(form: forms.Reading, passage: Passage) -> None:
    for part in (form, *find(form, forms.Test), *find(form, forms.Arm)):
        for record in {getattr(part, name, "not stated") for name in ("record", "anchor_record")} - {"not stated"}:
            _record(record, passage)
    for test in find(form, forms.Test):
        _kind(test, passage)
    for arm in find(form, forms.Arm):
        _label(arm, passage)
    match form:
        case forms.CriterionForm():
            _missing_policy(form, passage)
            side = passage.task.part
            passage.unless(
                not frames.sides(passage.words) - {side}, f"it is an {side}, and its words may say the opposite"
            )
        case forms.TimeZeroForm(design="first_use"):
            says_day = bool(re.search(r"same (?:calendar )?(?:day|date)", passage.kept, re.IGNORECASE))
            passage.unless(says_day == (form.tie == "day"), f"it leaves out only those with two arms in one {form.tie}")


def _record(record: str, passage: Passage) -> None:
    said = {RECORDS[mark] for mark in passage.values("MARK") if mark in RECORDS}
    if said and record not in said:
        raise Fault(f"The passage speaks of drugs {min(said)}, not {record}.")
    passage.unless(said, f"it counts drugs {record}")


def _label(arm: forms.Arm, passage: Passage) -> None:
    own = {thing.name.casefold() for thing in arm.things}
    if arm.name.casefold() in own:
        return
    ingredients = passage.terms.ingredients
    members = {
        one for thing in arm.things for term in terms_in(passage.lexed(thing.name)) for one in ingredients(term.name)
    }
    # "Other statin" and "Non-aspirin" name a drug that the arm may lack.
    named = [] if {"non", "no", "other"} & set(words_of(arm.name)) else terms_in(passage.quoted(arm.name))
    named = [one for one in named if one.domain == "drug"]
    if named and members and not any(members & set(ingredients(one.name)) for one in named):
        raise Fault(f'The arm "{arm.name}" does not have {named[0].name} among its things.')
    passage.quoted(arm.name)


def _kind(test: forms.Test, passage: Passage) -> None:
    marks = passage.values("MARK")
    is_shown = {
        **{kind: kind in marks for kind in STATISTICS},
        **{sex: sex in passage.values("SEX") for sex in ("female", "male")},
        **{way: way in passage.values("CHANGE") for way in ("rise", "fall")},
        "most_recent": "most_recent" in marks or passage.has("LAST"),
        "first": passage.has("FIRST"),
        "all_results": "all" in marks,
        "observed_before": passage.has("OBSERVATION"),
        "observed_after": passage.has("OBSERVATION", "FOLLOW_UP"),
        "unrecordable": is_unrecordable(passage.text),
    }
    passage.unless(is_shown.get(test.kind, True), f'it takes this for a test of the kind "{test.kind}"')
    if test.count_of != "not stated":
        passage.unless(passage.has(f"DISTINCT_{test.count_of.upper()}", "OCCASIONS"), f"it counts {test.count_of}")
    if test.things and test.kind in OF_VALUES:
        said = _statistics_of(test.things[0], passage)
        if said and said <= {*OF_VALUES} and test.kind not in said:
            raise Fault(f"For {test.things[0].name} the passage says {min(said)}, not {test.kind}.")


def _statistics_of(thing: forms.Thing, passage: Passage) -> set[str]:
    """What stands just before a measurement's name says which of its results count."""
    quoted, said = set(terms_in(passage.lexed(thing.quote))), set()
    for place, word in enumerate(passage.words):
        if quoted & set(terms_in([word])):
            near = passage.words[max(place - 3, 0) : place]
            last = next((one for one in near[::-1] if one.type != "OF" and one.value not in ("result", "plain")), word)
            names = {"FIRST": "first", "LAST": "most_recent"}
            said.add(names.get(last.type) or ("all_results" if last.value == "all" else str(last.value)))
    return said


def _missing_policy(form: forms.CriterionForm, passage: Passage) -> None:
    quote, verdict = form.if_unknown_quote, form.if_unknown
    if verdict == "not stated":
        if quote.strip():
            raise Fault("if_unknown_quote goes with an if_unknown.")
        return
    words = passage.quoted(quote)
    found = frames.missing_policy(words, passage.lexed(passage.text)) or frames.split_policy(words)[1]
    if found and found != verdict:
        raise Fault(f'"{quote}" means {found}, not {verdict}.')
    passage.unless(found, f'it reads "{quote}" as: patients with no value {verdict}')
