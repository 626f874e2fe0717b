"""The first role: what the protocol says, and only that."""

from functools import partial
from typing import Any

from vtharness.contracts import limits, yaml_text
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.outline import AMONG_CRITERIA, DEFINED_TWICE, LEFT_OVER, Entry, Outline, Part, Script
from vtharness.contracts.protocol import Criterion, Protocol
from vtharness.contracts.questions import NO_ESTIMATE, SET_ASIDE, Bearing, Question
from vtharness.contracts.rules import Unrecordable
from vtharness.contracts.study import Unread
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners import briefs
from vtharness.reasoners.briefs import ReadTask, Setting
from vtharness.reasoners.builtin.glossary import only_points_to_codes
from vtharness.reasoners.builtin.straying import is_of_the_method
from vtharness.reasoners.builtin.uncoded import with_uncoded
from vtharness.roles import script as scripts
from vtharness.roles.arms import check_arms, ingredients
from vtharness.roles.definitions import definition_of
from vtharness.roles.endpoints import read_endpoints
from vtharness.roles.faults import fault_of
from vtharness.roles.giving_up import is_given_up
from vtharness.roles.glossary import Glossary
from vtharness.roles.loop import Loop, Subject, planned
from vtharness.roles.omissions import ask_of_omissions
from vtharness.roles.reading import Reading
from vtharness.roles.variants import named_apart

__all__ = ["Reading", "interpret", "script_of"]

STRAY_OPTIONS: dict[str, Part] = {
    "read it as an inclusion criterion": "inclusion",
    "read it as an exclusion criterion": "exclusion",
}
OTHER_PLACES: dict[str, Part] = {"read it as follow-up": "follow_up", "read it as analysis": "analysis"}
SERIES_OPTIONS: dict[str, Part] = {
    "read each part between semicolons as an inclusion": "inclusion",
    "read each part between semicolons as an exclusion": "exclusion",
}
AS_IT_WAS = "as written"
OWN_LIST, FULLER_TEXT = "use the protocol's own list", "use the fuller text"

_NO_OUTCOME = (
    'The protocol plans an analysis, and no outcome was found in it. Give one, as in "Primary outcome: death within '
    '30 days".'
)
_STRAY = (
    "This reads like a rule of the study, but it is not clear which, or how it combines with its neighbours. "
    "Left unread, it would not affect the cohort. Write each criterion as one list item under its heading."
)
_TO_KEEP = (
    '\nTo keep one as a rule, answer with a line for it, such as "exclusion: its words" or "follow-up: its words", and '
    "end with the option."
)
_DEFAULTS = {"adjustment": "weighting by the propensity score, if there are covariates", "model": "a Cox model"}
_BY_DEFAULT = " If this is set aside, the default runs in its place, since no other sentence gives one: {}."
_AS_WRITTEN = "keep the codes written here"
_SHAPE = 'A definition is a name and its meaning, such as "Heart failure: ICD-10 I50".'


def script_of(subject: Subject, document: Unread, previous: Script, name: str) -> Script | None:
    """None while the subject has a question."""
    if document.is_contract:
        return scripts.from_contract(yaml_text.load(document.text, Protocol, name), previous)
    outline = subject.decide(briefs.OutlineTask(document=document.text), Outline)
    return scripts.from_outline(outline, previous) if outline else None


def interpret(loop: Loop, script: Script, terminology: Terminology) -> Reading:
    return _Interpreter(loop, script, terminology).read()


class _Interpreter:
    def __init__(self, loop: Loop, script: Script, terminology: Terminology) -> None:
        self._loop, self._terminology = loop, terminology
        self._reading = Reading(script)
        self._glossary = Glossary(loop.library, script)
        self._definitions: list[Concept] = []

    def read(self) -> Reading:
        self._glossary.settle_names(self._reading.script.entries, self._subject(Entry(id="lists", part="definition")))
        ask_of_omissions(self._subject(Entry(id="import", part="stray")), self._reading.script.not_carried)
        self._design()
        criteria = self._entries("inclusion", "exclusion")
        read = {entry.id: self._criterion(entry) for entry in criteria}
        # A name may get its codes from a later criterion, so what is unread is tried again.
        for entry in criteria:
            if not read[entry.id] and self._definitions:
                read[entry.id] = self._criterion(entry)
        for side in ("inclusion", "exclusion"):
            found = [one for entry in criteria if entry.part == side and (one := read[entry.id])]
            self._reading.criteria += [
                one.model_copy(update={"order": order}) for order, one in enumerate(found, start=1)
            ]
        endpoints = self._entries("outcome", "follow_up", "analysis")
        self._reading.endpoints = read_endpoints(endpoints, self._decide, self._reading.subjects)
        self._reading.set_aside += self._reading.endpoints.set_aside
        self._variants()
        self._check_definitions()
        if any(not one.given for one in self._entries("analysis")) and not self._entries("outcome"):
            self._subject(Entry(id="outcome", part="outcome")).ask("wording", _NO_OUTCOME, (NO_ESTIMATE,), NO_ESTIMATE)
        for entry in self._entries("stray"):
            if not (self._glossary.has_files and only_points_to_codes(entry.words)):
                self._stray(entry)
        self._say_what_setting_aside_does()
        for subject in self._reading.subjects.values():
            subject.amend(partial(with_uncoded, terms=self._terminology))
        return self._reading

    def _say_what_setting_aside_does(self) -> None:
        analysis = self._reading.endpoints.analysis
        defaults = [text for name, text in _DEFAULTS.items() if not getattr(analysis, name)]

        def completed(question: Question) -> Question:
            text = question.text
            if any(one.endswith(" aside") for one in question.options):
                text += _TO_KEEP * (question.about == "time_zero")
                if defaults and is_of_the_method(question.text if question.about == "time_zero" else question.words):
                    text += _BY_DEFAULT.format(" and ".join(defaults))
            return question.model_copy(update={"text": text})

        for entry in self._entries("time_zero", "follow_up", "analysis", "stray"):
            if subject := self._reading.subjects.get(entry.id):
                subject.questions[:] = map(completed, subject.questions)

    def _stray(self, entry: Entry) -> None:
        is_a_cohort = entry.doubt.startswith(DEFINED_TWICE)
        text = (entry.doubt or _STRAY) + f" (In: {entry.place}.)" * bool(entry.place)
        options: tuple[str, ...] = (OWN_LIST, FULLER_TEXT) if is_a_cohort else (*STRAY_OPTIONS, SET_ASIDE)
        options += (*SERIES_OPTIONS,) * (entry.doubt == AMONG_CRITERIA and "; " in entry.words)
        options += (*OTHER_PLACES,) * (entry.doubt == LEFT_OVER)
        if self._subject(entry).ask("place", text, options) in (SET_ASIDE, OWN_LIST):
            self._reading.set_aside.append(entry.words)

    def _variants(self) -> None:
        reading = self._reading
        for entry in self._entries("variant"):
            given = partial(briefs.VariantsReading, variants=(entry.given,))
            if found := self._decide(entry, briefs.VariantsReading, given, SET_ASIDE):
                reading.variants[entry.id] = named_apart(found.variants, reading.variants.values())
            elif not reading.subjects[entry.id].questions and entry.words not in reading.set_aside:
                reading.set_aside.append(entry.words)

    def _entries(self, *parts: str) -> list[Entry]:
        return [entry for entry in self._reading.script.entries if entry.part in parts and not entry.removed]

    def _subject(self, entry: Entry) -> Subject:
        bears_on: Bearing = "secondary" if entry.part == "variant" else "primary"
        subject = Subject(self._loop, "Interpretation", entry.id, entry.words, bears_on=bears_on)
        self._reading.subjects[entry.id] = subject
        return subject

    def _decide(
        self,
        entry: Entry,
        expected: type[Any],
        as_given: Any,
        way_out: str | None = None,
        subject: Subject | None = None,
    ) -> Any:
        subject, reading = subject or self._subject(entry), self._reading
        if is_given_up(entry, subject):
            if entry.part in ("inclusion", "exclusion"):
                return briefs.CriterionReading(rule=Unrecordable(by_answer=True))
            reading.set_aside.append(entry.words)
            return None
        if entry.given and entry.reworded is None:
            fault = self._fault(entry.given)
            reading.lists[entry.id] = self._glossary.lists_of(entry.given)
            return as_given() if not fault else subject.ask("wording", fault)
        # Words that were just typed are asked about, never set aside.
        way_out = way_out if entry.reworded is None else None
        glossary = self._glossary
        if unplaced := glossary.unplaced(entry.words):
            if subject.ask("wording", unplaced, [way_out] if way_out else (), way_out):
                reading.set_aside.append(entry.words)
            return None
        words = glossary.spelt_out(entry.words)
        setting = Setting(
            arms=reading.all_arms if reading.has_design else (),
            time_zero=reading.time_zero,
            definitions=(*glossary.concepts_for(words, self._loop.reasoner.is_model), *self._defined_in_passing()),
        )

        def check(proposal: object) -> str | None:
            return self._fault(proposal) or glossary.unused(glossary.completed(proposal, words), words)

        proposal = subject.decide(ReadTask(part=entry.part, words=words, setting=setting), expected, check, way_out)
        proposal = glossary.completed(proposal, words)
        if other := glossary.contradicted(proposal):
            subject.ask("codes", other, (_AS_WRITTEN,))
        if not proposal and way_out and not subject.questions:
            reading.set_aside.append(entry.words)
        used = glossary.definitions_in(words)
        if not proposal:
            said = "".join(f' It uses {one.id}, "{one.names[0]}": {one.meaning.rstrip(".")}.' for one in used)
            if entry.written and entry.reworded and not entry.given:
                said += f' The document has "{" ".join(entry.written.split())}", which "{AS_IT_WAS}" restores.'
            subject.questions[:] = [one.model_copy(update={"text": one.text + said}) for one in subject.questions]
        if not subject.forced:
            coded = [one for one in find(proposal, Concept) if one.codes and not glossary.is_offered_anew(one, words)]
            self._definitions += [one for one in coded if one not in self._definitions]
            reading.lists.setdefault(entry.id, []).extend(glossary.lists_of(proposal))
            reading.own.setdefault(entry.id, {}).update(glossary.hashes(proposal, words))
        return proposal

    def _defined_in_passing(self) -> list[Concept]:
        """Names that other passages gave codes, and only ever the same ones."""
        names = [(one.name.casefold(), one.domain) for one in self._definitions]
        return [
            one
            for one, name in zip(self._definitions, names, strict=True)
            if names.count(name) == 1 and not self._glossary.is_listed(one.name)
        ]

    def _check_definitions(self) -> None:
        reading = self._reading
        drugs = ingredients(
            self._terminology, tuple(concept for arm in reading.all_arms for concept in arm.events.concepts)
        )
        entries = [entry for entry in reading.script.entries if not entry.removed]
        for entry in self._entries("definition"):
            found = definition_of(entry)
            fault = self._glossary.conflict(found, entries, drugs if reading.has_design else set()) if found else _SHAPE
            if fault and self._subject(entry).ask("wording", fault, (SET_ASIDE,)):
                reading.set_aside.append(entry.words)

    def _fault(self, proposal: object) -> str | None:
        return fault_of(proposal, self._terminology, self._reading.time_zero, self._loop.reasoner.is_model)

    def _design(self) -> None:
        reading = self._reading
        (entry,) = self._entries("time_zero")
        zero = self._decide(
            entry, briefs.TimeZeroReading, lambda: briefs.TimeZeroReading.model_validate({"time_zero": entry.given})
        )
        if zero:
            reading.set_aside += zero.set_aside
            reading.time_zero = zero.time_zero.model_copy(
                update={"text": entry.reworded or getattr(entry.given, "text", entry.words)}
            )
        arms = self._entries("arm")
        limits.refuse_past(limits.ARMS, len(arms), "Arms", "Split the study.")
        references: list[str] = []
        for arm in arms:
            if found := self._decide(arm, briefs.ArmsReading, lambda arm=arm: briefs.ArmsReading(arms=(arm.given,))):
                reading.arms[arm.id] = found.arms
                references += [arm.id] * found.is_reference
        for identity in references:
            reading.arms[identity] = reading.arms.pop(identity)
        if len(reading.arms) == len(arms):
            check_arms(reading, zero, self._terminology, Subject(self._loop, "Interpretation", "arms", ""))

    def _criterion(self, entry: Entry) -> Criterion | None:
        def read(subject: Subject) -> Criterion | None:
            found = self._decide(entry, briefs.CriterionReading, lambda: entry.given, subject=subject)
            if isinstance(found, briefs.CriterionReading):
                return Criterion(id=entry.id, text=entry.words, rule=found.rule, if_unknown=found.if_unknown)
            return found if isinstance(found, Criterion) else None

        attempt = planned(self._subject(entry), read)
        self._reading.alternatives[entry.id] = attempt.alternatives
        return attempt.plan
