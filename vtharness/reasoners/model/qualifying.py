"""Holds a form's routes, doses, coded results, current use and scores against the passage's words."""

import re
from collections.abc import Iterator
from typing import TypeVar

from vtharness.contracts import rules
from vtharness.contracts.base import Contract, find, rewrite
from vtharness.contracts.concepts import Concept
from vtharness.knowledge.terminology import has_words, words_of
from vtharness.reasoners.model import forms
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.passage import Passage

T = TypeVar("T")

_CURRENT = r"\b(?:current(?:ly)?|ongoing|concomitant(?:ly)?|concurrent(?:ly)?)\b"
_OTHER = r"\bother (?:study|trial|index|arm)"
_DAILY = r"\bdaily\b|(?:\bper |\ba |\beach |/ ?)d(?:ay)?\b"
# What a quote must say to bear out each kind.
_CUES = {
    "current_use": rf"{_CURRENT}|\b(?:taking|on)\b",
    "other_study_drug": _OTHER,
    "daily_dose": _DAILY,
    "each_dose": r"(?:\bper |\bsingle |\beach |/ ?)dose\b",
    "stay_so_far": r"\bso far\b|\bto date\b|\b(?:at|by|before) (?:time zero|baseline|the index date)",
    "whole_stay": r"\b(?:total|whole|entire|overall)\b",
}
_ANOTHER_SCORE = r"\b(?:age.adjusted|modified|updated|combined)\b"
_OF_SUBJECTS = ("TERM", "STAY", "PLACE", "ENCOUNTER")


def check_cue(kind: str, words: str, passage: Passage) -> None:
    is_shown = kind not in _CUES or re.search(_CUES[kind], words, re.IGNORECASE)
    passage.unless(is_shown, f'it reads "{words}" as {kind.replace("_", " ")}')


def label_of(qualifier: forms.Qualifier, passage: Passage) -> rules.Label:
    known = passage.terms.labels.get(qualifier.kind, {})
    for name in qualifier.labels:
        if name not in known:
            raise Fault(f'There is no {qualifier.kind} "{name}". Use one of: {", ".join(known)}. Or ask.')
    said = _labels_in(qualifier.quote, qualifier.kind, passage)
    if said and said != set(qualifier.labels):
        raise Fault(f'"{qualifier.quote}" means {" or ".join(sorted(said))}.')
    passage.unless(said, f'it reads "{qualifier.quote}" as {" or ".join(qualifier.labels)}')
    return rules.Label.model_validate({"field": qualifier.kind, "any_of": qualifier.labels})


def scores_in(text: str, passage: Passage) -> list[str]:
    listed = passage.terms.scores.items()
    return [name for name, one in listed if any(has_words(text, each) for each in (name, *one.names))]


def as_worded(rule: T) -> T:
    """Without a score's items and the window of current use, for which the passage has no words."""
    rule = rewrite(rule, rules.Score, lambda _: rules.Age())
    return rewrite(rule, rules.Events, lambda one: one.model_copy(update={"window": None}) if one.ongoing else one)


def words_used(form: forms.Reading, passage: Passage) -> Iterator[str]:
    """The words that bear out its qualifiers. Any other word in their quotes must still be accounted for."""
    for one in find(form, forms.Qualifier):
        known = passage.terms.labels.get(one.kind, {})
        said = [name for label in one.labels for name in (label, *known[label].names)]
        said += re.findall(_CUES[one.kind], one.quote, re.IGNORECASE) if one.kind in _CUES else []
        yield from (word for text in said for word in words_of(text))
    for kind in {test.kind for test in find(form, forms.Test)} & _CUES.keys():
        yield from words_of(" ".join(re.findall(_CUES[kind], passage.kept, re.IGNORECASE)))


def lost(reading: Contract, passage: Passage) -> Iterator[str]:
    """Words that narrow a rule and that the reading does not use, even where a thing's quote takes them in."""
    free = " ".join(word.text for word in passage.words if word.type not in _OF_SUBJECTS)
    events, scores = find(as_worded(reading), rules.Events), find(reading, rules.Score)
    domains = {one.domain for one in find(events, Concept)} | {"encounter" for _ in find(reading, rules.InEncounter)}
    for field, domain in (("route", "drug"), ("finding", "measurement"), ("admission_type", "encounter")):
        used = {name for label in find(events, rules.Label) if label.field == field for name in label.any_of}
        yield from sorted(_labels_in(free, field, passage) - used) if domain in domains else ()
    doses = find(events, rules.Dose)
    for pattern, text, is_lost in (
        (_CURRENT, free, "drug" in domains and not any(one.ongoing for one in events)),
        (_OTHER, passage.kept, "drug" in domains and not any(one.other_arm for one in events)),
        (_DAILY, passage.kept, doses and all(one.per != "day" for one in doses)),
        (_ANOTHER_SCORE, passage.kept, scores),
    ):
        if is_lost and (found := re.search(pattern, text, re.IGNORECASE)):
            yield found[0]
    yield from (name for name in scores_in(passage.kept, passage) if name not in [one.name for one in scores])


def _labels_in(text: str, field: str, passage: Passage) -> set[str]:
    """Longer names go first, so that "not detected" leaves no "detected"."""
    names = {
        f" {' '.join(words_of(name))} ": label
        for label, meaning in passage.terms.labels.get(field, {}).items()
        for name in (label, *meaning.names)
    }
    rest, found = f" {' '.join(words_of(text))} ", set()
    for name in sorted(names, key=len, reverse=True):
        if name in rest:
            rest = rest.replace(name, " ")
            found.add(names[name])
    return found
