"""Reads what is said about an outcome beside its event: who is left out, what dates it, what must go with it."""

import re
from dataclasses import dataclass, field

from vtharness.contracts import outcome_parts, rules
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.endpoints import AnalysisReading, OutcomeReading
from vtharness.contracts.joining import UNTIL_RISK_STARTS, joined
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import BEFORE, Bound, Duration, Window
from vtharness.knowledge.terminology import has_words
from vtharness.reasoners.builtin.context import Undecided
from vtharness.reasoners.builtin.endpoints.phrases import LENGTH, folded, length_in
from vtharness.reasoners.builtin.endpoints.pieces import Reader, trimmed
from vtharness.reasoners.builtin.language import Unread

_PEOPLE = r"(?:patients|people|persons|subjects|participants|individuals|those|anyone)"
_BE = r"(?:is|are|was|were|will be|should be|must be)"
_HAD = (
    rf"(?:all )?{_PEOPLE} (?:with|who (?:have |has )?(?:already )?(?:ha(?:ve|d|s)|experienced?)) (?:an? |any )?"
    r"(?P<earlier>(?:(?:prior|previous|pre-?existing|earlier|prevalent|history of|occurrence of|record of) )*)"
    r"(?P<what>.+?)(?P<when> (?:before|prior to|on or before|at any time|any time|in the|within|during) .+?)?"
)
_FROM = (
    r"(?: (?:from|for|in) (?:(?:the )?analys[ie]s (?:of|for) )?(?:th(?:at|is|e)(?: respective| corresponding)?|each)"
    r" (?:outcome(?:'s)?(?: analysis)?|analysis|endpoint)(?: only| alone)?)?"
)
_PRIOR = tuple(
    Regex(one, re.IGNORECASE)
    for one in (
        rf"{_HAD} {_BE} (?:excluded|removed|left out|omitted){_FROM}",
        rf"(?:we (?:will )?)?(?:exclud(?:e|ed|ing)|remov(?:e|ed|ing)|leav(?:e|ing) out) {_HAD}{_FROM}",
        r"(?:cannot|must not) have (?:had )?(?:an? |any )?(?P<earlier>)(?P<what>.+?)(?P<when> (?:before|prior to) .+)",
    )
)
_THE_OUTCOME = Regex(
    r"(?i)it|one|(?:(?:the|that|this|same|respective) )*(?:outcome|event|endpoint)s?(?: event| of interest)?"
)
_RISK_STARTS = Regex(r"(?:before|prior to) (?:start of )?(?:risk window|time at risk)(?: starts?)?")
_FIRST = Regex(
    r"(?:limit(?:ed)?|restrict(?:ed)?)(?: (?:initial events|qualifying cohort|cohort entry events))? to(?: :)? "
    r"(?:first|earliest)(?: ever)? (?:event|occurrence)(?: per (?:person|patient)| in (?:person|patient) history)?"
    r"|first (?:occurrence|event|record) in (?:person|patient) history|(?:only )?first ever (?:event|occurrence)s?"
    r"(?: only| counts?)?"
)
_IDLE = Regex(
    r"limit (?:initial events|qualifying cohort) to : all events per person"
    r"|with continuous observation of at least 0 days prior and 0 days after event index date"
    r"|only first (?:event|occurrence|episode)(?: (?:after time 0|after time zero|during follow up))? (?:counts"
    r"|is counted|will be counted)"
)
_DATED = Regex(
    rf"(?i)(?:(?:it|the (?:outcome|event)) {_BE} )?(?:dated|timed) (?:by|at|to|on|from)(?: the (?:date|time) of)? "
    r"(?P<by>.+)"
    rf"|(?:the )?(?:(?:event|outcome|onset) (?:date|time)|(?:date|time) of (?:the )?(?:event|outcome|onset))(?: {_BE}"
    r"|:)"
    r"(?: (?:that|the date|the time) of)? (?P<of>.+)|(?P<subject>.+) dates (?:it|the (?:event|outcome))"
)
_WITH_EACH = Regex(
    r"(?i)(?:all|each|both)(?: of)?(?: (?:these|them|the|which))?(?: (?:conditions?|events?|components?|outcomes?"
    r"|diagnoses))?"
    rf"(?: (?:{_BE}|must|had to be|has to be|have to be))? (?:(?P<with>accompanied by|with|requir(?:e|es|ing)) |occur"
    r"(?:ring)? )(?P<what>.+)"
)
_NEW_EPISODE = Regex(
    rf"(?:with|using) (?:{LENGTH} (?:washout|clean window)|(?:washout|clean window)(?: period)? of {LENGTH})"
    r"(?: period)?"
    r"(?: between (?:events|episodes))?"
    rf"|with no (?:such|other|earlier|previous) (?:event|episode) in (?:prior|previous|preceding) {LENGTH}"
    rf"|(?:events|codes|diagnoses|records) within {LENGTH} of (?:each other|previous 1|earlier 1) "
    r"(?:are|count as|belong to) (?:1|same|single) (?:episode|event)"
)
_NESTED = Regex(
    r"(?i)(?P<what>(?:at least|at most|exactly) \d+ (?:\w+ )?(?:occurrence|exposure|era)s? of .+?),? "
    r"(?P<when>(?:where event starts|starting) .*(?:index|cohort entry) start date)"
)
_COVERING = Regex(
    r"(?i)starting anytime on or before cohort entry start date and ending between 0 days before and all days after "
    r"cohort entry start date"
)
_COVERS = (
    "where event starts between all days before and 0 days after index start date and event ends between 0 days "
    "before and all days after index start date"
)
_LIMITED = (
    "Only a patient's first such event ever counts, so whoever had one before risk starts is left out of this outcome."
)


def prior_in(reader: Reader, text: str) -> tuple[Window, str] | None:
    """When the earlier outcome lies, and its name unless it is just "the outcome"."""
    found = next(filter(None, (one.fullmatch(trimmed(text)) for one in _PRIOR)), None)
    if not found or not (found["earlier"] or found["when"]):
        return None
    when = (found["when"] or "").strip()
    window = UNTIL_RISK_STARTS if _RISK_STARTS.fullmatch(folded(when)) else reader.window(when) if when else BEFORE
    is_earlier = window == UNTIL_RISK_STARTS or (window and window.end and not window.end.offset)
    if not window or not is_earlier:
        return None
    return window, "" if _THE_OUTCOME.fullmatch(found["what"]) else found["what"]


def of_all_outcomes(reader: Reader, text: str) -> AnalysisReading | None:
    """A sentence by itself. One that names a condition and no outcome may be a criterion."""
    found = prior_in(reader, text)
    if not found or (found[1] and not re.search(r"(?i)\b(?:outcome|endpoint)", text)):
        return None
    return AnalysisReading(prior=found[0], outcomes=(found[1],) * bool(found[1]))


def with_notes(reading: OutcomeReading, notes: list[str]) -> OutcomeReading:
    noted = joined(reading.analysis or AnalysisReading(), AnalysisReading(notes=tuple(notes)))
    return reading.model_copy(update={"analysis": noted}) if notes else reading


@dataclass
class Remarks:
    reader: Reader
    prior: Window | None = None
    earlier: str = ""
    dated_by: str = ""
    near: tuple[rules.Near, ...] = ()
    gap: Duration | None = None
    notes: list[str] = field(default_factory=list)

    def takes(self, text: str) -> bool:
        text, plain = trimmed(text), folded(trimmed(text))
        if not self.prior and (prior := prior_in(self.reader, text)):
            self.prior, self.earlier = prior
        elif not self.prior and _FIRST.fullmatch(plain):
            self.prior = UNTIL_RISK_STARTS
            self.notes.append(_LIMITED)
        elif not self.dated_by and (dated := _DATED.fullmatch(text)):
            self.dated_by = dated["by"] or dated["of"] or dated["subject"]
        elif near := self._near(_tie(each)) if (each := _WITH_EACH.fullmatch(text)) else self._nested(text):
            self.near += near
        elif not self.gap and _NEW_EPISODE.fullmatch(plain):
            self.gap = length_in(plain)
        else:
            return bool(_IDLE.fullmatch(plain))
        return True

    def without_them(self, text: str) -> str:
        """The sentence but for its clauses that are remarks."""
        marks = [one for one in self.reader.outermost(text) if one.type in ("COMMA", "SEMICOLON")]
        for place, mark in reversed(list(enumerate(marks))):
            end = marks[place + 1].start if place + 1 < len(marks) else len(text)
            # What dates it may be a list, which runs to the next words of follow-up.
            if _DATED.fullmatch(trimmed(text[mark.end : end])):
                ends = (
                    one.start
                    for one in marks[place + 1 :]
                    if re.match(r"(?i);|, (?:within|by|from|until|censor)", text[one.start :])
                )
                end = next(ends, len(text))
            if self.takes(text[mark.end : end]):
                return self.without_them(text[: mark.start] + text[end:])
        return text

    def applied(self, reading: OutcomeReading) -> OutcomeReading:
        rule = reading.rule
        assert rule
        if self.earlier and not self._is_all_of(rule, self.earlier):
            raise Unread(
                f'It leaves out patients with "{self.earlier}", which is not this outcome. Write "patients with a '
                "prior "
                'outcome are excluded", or add an exclusion criterion.'
            )
        if self.near or self.gap:
            parts = outcome_parts.alternatives(rule)
            if DEATH in find(rule, Concept) or not all(isinstance(one, rules.Exists) for one in parts):
                raise Unread(
                    "What it says of all its parts does not fit each. Write it after those for which it holds."
                )
            rule = rewrite(rule, rules.Exists, self._narrowed)
        update = {"rule": rule, "prior": self.prior, "dated_by": self._place(rule)}
        return with_notes(reading.model_copy(update=update), self.notes)

    def _near(self, tie: str) -> tuple[rules.Near, ...]:
        try:
            rule = self.reader.rule(f"ICD-10 A00 {tie}", "after")
        except Unread:
            return ()
        return (
            rule.events.near
            if isinstance(rule, rules.Exists) and not (rule.events.window or rule.events.labels)
            else ()
        )

    def _nested(self, text: str) -> tuple[rules.Near, ...]:
        """A rule of an ATLAS outcome cohort, whose index date is the outcome's own."""
        if not (found := _NESTED.fullmatch(text)):
            return ()
        text = f"{found['what']} {_COVERS}" if _COVERING.fullmatch(found["when"]) else text
        rule = self.reader.rule(re.sub(r"(?i)(?<=\d )visit (?=occurrence)", "", text), "before")
        inner = rule.rule if isinstance(rule, rules.Not) else rule
        if not isinstance(inner, rules.Exists) or not inner.events.window or inner.events.near:
            return ()
        window = rewrite(inner.events.window, Bound, lambda one: one.model_copy(update={"anchor": "row"}))
        return (rules.Near(events=inner.events.model_copy(update={"window": window}), absent=inner is not rule),)

    def _narrowed(self, one: rules.Exists) -> rules.Exists:
        update = {"near": (*one.events.near, *self.near), "after_gap": self.gap or one.events.after_gap}
        return one.model_copy(update={"events": one.events.model_copy(update=update)})

    def _place(self, rule: rules.Truth) -> int | None:
        if not self.dated_by:
            return None
        parts = rule.rules if isinstance(rule, rules.AllOf) else ()
        places = [place for place, part in enumerate(parts) if self._is_all_of(part, self.dated_by)]
        if len(places) == 1:
            return places[0]
        # An event that others only accompany is dated by its own time anyway.
        if not parts and self._is_all_of(rule, self.dated_by):
            return None
        raise Unread(
            f'"{self.dated_by}" is to date the outcome, and is not exactly one of its parts. Name that part in full.'
        )

    def _is_all_of(self, rule: rules.Truth, name: str) -> bool:
        """Whether the name stands for every event of the rule, as "the transfusion or endoscopy" may."""
        name = re.sub(r"(?i)^(?:(?:the|an?|first|earliest|earlier|of) )+", "", name)
        names = [re.sub(r"(?i)^(?:the|an?) ", "", one) for one in self.reader.split(name, "OR", "COMMA", "AND")]
        fits = [
            [self._stands_for(each, one) for each in names]
            for events in rules.outer_events(rule)
            for one in events.concepts
        ]
        return bool(fits) and all(map(any, fits)) and all(map(any, zip(*fits, strict=True)))

    def _stands_for(self, name: str, concept: Concept) -> bool:
        name = re.sub(
            r"(?i)^(?:fall|drop|rise) in |(?<=\w) (?:drop|fall|rise|diagnosis(?: code)?|code|result)$", "", name
        )
        if has_words(concept.name, name) or name.lower() == concept.domain:
            return True
        try:
            return concept in find(self.reader.rule(name, "after"), Concept)
        except Undecided:
            return False


def _tie(each: re.Match[str]) -> str:
    return f"with {each['what']}" if each["with"] else each["what"]
