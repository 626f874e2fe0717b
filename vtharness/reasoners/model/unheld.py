"""Finds the words that no form can hold. Only a rewording can say them, so a form that passes over them is asked about.

They are looked for inside a thing's quote too, where a model may have taken them for part of a name.
"""

import re
from collections.abc import Iterator, Sequence

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import AtEvent, FirstUse, Landmark
from vtharness.contracts.rules import Events
from vtharness.contracts.time import Bound
from vtharness.knowledge.terminology import has_words
from vtharness.reasoners import briefs
from vtharness.reasoners.builtin.lexer import Word, normalised
from vtharness.reasoners.model.passage import Passage

_VISIT = r"(?:hospital |inpatient |icu )?(?:visit|encounter|admission|stay|hospitali[sz]ation)"
_NOT_OF_ZERO = r"(?! (?:as|of) (?:the )?(?:time zero|index|cohort entry|baseline))"
_CUES = {
    "position": r"(?:primary|principal|main|secondary|admitting)(?: listed| inpatient| discharge| hospital)* "
    r"(?:position|diagnos[ie]s|code|reason)|first (?:listed|position)",
    "same visit": rf"(?:same|that) {_VISIT}{_NOT_OF_ZERO}|(?:during|in) (?:an?|any) {_VISIT}"
    r"|(?:in|out)patient (?:diagnos|set)\w+",
    "era": r"eras?|stockpil\w+|persistence (?:window|gap)|carr(?:y|ied) (?:over|forward)|early refills?"
    r"|(?:continuous(?:ly)?|uninterrupted) (?:use|used|expos\w+|treat\w+|therapy|on|taking)",
    "which event": r"first (?:qualifying|eligible)|qualifies|criteri(?:a|on) (?:are|is) met"
    r"|(?:meet|satisf)\w* (?:all|every)|limit (?:\w+ ){2,3}to",
    "first ever": r"first (?:ever|time|recorded|lifetime|in life)|(?:newly|first) diagnosed|incident|de novo"
    r"|(?:first|earliest) (?:\w+ )?(?:event|episode|diagnosis)|new (?:onset|episodes?|diagnos[ie]s)"
    r"|never (?:\w+ ){1,2}before",
    "same day": rf"(?:same|that) (?:calendar )?(?:day|date){_NOT_OF_ZERO}",
    "another event": r"accompanied|(?:complicated|followed|preceded) by|of (?:each other|one another)"
    r"|(?:before|after|of) (?:that|this|the same) (?:event|one|diagnosis)|previous one(?! (?:day|week|month|year))"
    r"|(?:least|than) \w+ \w+ apart",
    "interval": r"overlap(?:s|ping|ped)?(?! (?:weight|population))|in progress|throughout(?! follow)|ended"
    r"|ending(?! (?:at|on))|event ends|discharged from",
    "days of exposure": r"days?'? (?:or (?:more|fewer|less) )?(?:of )?(?:exposure|use|therapy|treatment(?! init)|supply"
    r"|supplied|covered|exposed)|(?:exposed|covered) days|cumulative(?! incidence)"
    r"|days or more of(?! \w* ?(?:obs|foll))",
    "one arm": r"in the [\w ]+ (?:arm|group|cohort):",
    "gap": r"gaps?|grace|allowing",
    "washout": r"washout|clean (?:window|period)|none in|no such",
    "total": r"sum of|summed",
    "prior outcome": r"(?:prior|previous|earlier|pre ?existing|prevalent|history of(?: the)?) (?:outcome|event|case)s?"
    r"|(?:outcome|event)s? (?:\w+ ){0,2}(?:before|prior to)|(?:outcome|event) free at|free of the outcome"
    r"|(?:already|never) had|had it|(?:exclud|remov)\w+ (?:patients|people|persons|subjects|those)(?! with missing)"
    r"|(?:that|each) outcome|with the outcome|cannot have|in (?:the \S+|their) history",
    "dating": r"dated (?:by|at|from)|(?:outcome|event) date|dates the|index start date",
    "own horizon": r"(?:days?|months?|years?) \(?for(?! (?:all|each|every|both|the)\b)",
    "generated": r"large (?:scale|set)|data driven|featureextraction|prevalence|covariates that occur|per \w+ code"
    r"|(?:all|every|each) (?:recorded |observed |other )?"
    r"(?:condition|diagnos[ie]|drug|medication|procedure|measurement|device|code)s?",
    "penalty": r"lasso|l1|regulari[sz]\w+|penali[sz]\w+|cross validat\w+",
    "calibration": r"calibrat\w+",
    "category": r"race|ethnicity",
}
_OF_EVENTS = ("position", "same visit", "era")
_OF_RULES = (*_OF_EVENTS, "first ever", "same day", "another event", "interval", "days of exposure", "washout", "total")
# Elsewhere a form holds them, as that of time zero does "the first ever dose" and a washout.
_BY_PART = {
    "arm": (*_OF_EVENTS, "days of exposure", "gap"),
    "time_zero": (*_OF_EVENTS, "which event"),
    **dict.fromkeys(("inclusion", "exclusion"), (*_OF_RULES, "gap", "one arm")),
    "outcome": (*_OF_RULES, "prior outcome", "dating"),
    "follow_up": (*_OF_EVENTS, "prior outcome", "own horizon"),
    "analysis": (*_OF_RULES, "prior outcome", "generated", "penalty", "calibration", "category"),
}
_FOR_A_LENGTH = re.compile(r"(?i)\bfor (?:at least |more than |over |[>≥]=? ?)?\w+ (?:day|week|month|year)s?\b")
_COUNTS_FROM = ("BEFORE", "AFTER", "ON_OR_BEFORE", "ON_OR_AFTER", "SINCE", "SAME_DAY", "PRECEDING", "FOLLOWING")
_FILLERS = ("MARK", "FIRST", "PRIOR", "LAST", "OF", "WHEN_OF")
_EVENTS = ("TERM", "CODES", "ENCOUNTER", "DEATH", "WORD")
_OF_TREATMENT = ("drug", "new", "given", "received", "ordered", "dispensed")


def cues(text: str, part: str) -> dict[str, str]:
    """By what they speak of, the first words that do."""
    plain = normalised(text).replace("-", " ")
    found = {name: re.search(rf"(?i)\b(?:{_CUES[name]})(?!\w)", plain) for name in _BY_PART[part]}
    return {name: words[0] for name, words in found.items() if words}


def doubts(reading: briefs.Proposal, passage: Passage) -> Iterator[str]:
    yield from (f'it makes no use of "{words}"' for words in _passed_over(reading, passage))
    terms, is_criterion = passage.terms, isinstance(reading, briefs.CriterionReading)
    for events in find(reading, Events):
        for one in events.concepts:
            if one.name in terms.measurements and terms.measurements[one.name].adds_up and passage.has("CMP"):
                yield f"it tests single results of {one.name}, and not their total"
            if is_criterion and one.by_name and terms.conditions[one.name].lasts and events.window:
                is_dated = events.window.start and "new" not in passage.values("MARK")
                yield from [f"it counts {one.name} only if it starts in the window"] * bool(is_dated)
            if is_criterion and one.domain == "drug" and (length := _FOR_A_LENGTH.search(passage.kept)):
                yield f'it takes "{length[0]}" for no length of use'


def _passed_over(reading: briefs.Proposal, passage: Passage) -> Iterator[str]:
    yield from cues(passage.kept, passage.task.part).values()
    design = reading.time_zero if isinstance(reading, briefs.TimeZeroReading) else passage.task.setting.time_zero
    own = design.anchor if isinstance(design, Landmark | AtEvent) else None
    anchors = {one.name for one in find(own, Concept)} | {one.anchor for one in find(reading, Bound)}
    if isinstance(design, FirstUse) and passage.task.part in ("time_zero", "arm"):
        anchors |= {one.name for word in passage.words for one in find(word.value, Concept) if one.domain == "drug"}
    named = [one.name for one in find(reading, Concept)]
    for line in passage.kept.split("\n"):
        words = passage.lexed(line)
        yield from _ties(words, anchors, named, passage)
        if isinstance(design, FirstUse) and passage.task.part == "time_zero":
            yield from _other_events(words, passage)


def _ties(words: Sequence[Word], anchors: set[str], named: Sequence[str], passage: Passage) -> Iterator[str]:
    """As in "within 7 days after an infarction", whose window lies around no time zero."""
    for place, word in enumerate(words):
        # "Within 7 days of", and not "30 days of".
        lead = [one.type for one in words[max(place - 3, 0) : place + 1]]
        is_within = lead == ["IN", "NUMBER", "TIME_UNIT", "OF"]
        if not is_within and (word.type not in _COUNTS_FROM or word.text.lower().startswith("these")):
            continue
        at = next((at for at in range(place + 1, len(words)) if words[at].type not in _FILLERS), None)
        if at is not None and words[at].value == "pronoun" and len(named) > 1:
            yield f"{word.text} {words[at].text}"
        if at is None or words[at].type not in _EVENTS:
            continue
        event, rest = words[at], " ".join(one.text for one in words[at : at + 4])
        is_any = any(one.article in ("a", "an") or one.value == "any" for one in words[place + 1 : at + 1])
        names = {str(event.value), *(one.name for one in find(event.value, Concept))}
        is_anchor = names & anchors or any(_opens(rest, one, passage) for one in anchors)
        is_event = event.type != "WORD" or is_any or any(has_words(rest, one) for one in named) or passage.names(rest)
        if is_event and (not is_anchor or (is_any and passage.task.part != "time_zero")):
            yield " ".join(one.text for one in words[place : at + 1])


def _opens(words: str, name: str, passage: Passage) -> bool:
    return has_words(words, name) or bool(set(passage.names(words)) & set(passage.names(name)))


def _other_events(words: Sequence[Word], passage: Passage) -> Iterator[str]:
    """First use is of an arm's own treatment, and these words may put time zero elsewhere."""
    for place, word in enumerate(words):
        if word.type in ("ENCOUNTER", "CODES") or word.value in ("diagnosis", "procedure"):
            yield word.text
        is_dating = word.type in ("FIRST", "WHEN_OF") or (word.type == "OF" and words[place - 1].value == "days")
        following = words[place + 1 : place + 3]
        is_of_treatment = any(one.type in ("TERM", "STUDY_DRUG") or one.value in _OF_TREATMENT for one in following)
        if is_dating and following and following[0].type in ("WORD", "STOP") and not is_of_treatment:
            yield following[0].text
    yield from passage.names(" ".join(word.text for word in words if word.type != "TERM"))
