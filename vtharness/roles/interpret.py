"""The first role: what the protocol says, and only that."""

from dataclasses import dataclass, field
from typing import Any

from vtharness.contracts import limits, yaml_text
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.lists import CodeList
from vtharness.contracts.outline import Entry, Outline, Part, Script
from vtharness.contracts.protocol import Arm, Criterion, Design, FirstUse, Protocol
from vtharness.contracts.rules import ULN, Change, Compare, Events, Label, Limit, Range, Results
from vtharness.contracts.study import Unread
from vtharness.contracts.time import Bound
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners import briefs
from vtharness.reasoners.briefs import ReadTask, Setting
from vtharness.reasoners.builtin.glossary import only_points_to_codes
from vtharness.roles import script as scripts
from vtharness.roles.definitions import definition_of
from vtharness.roles.endpoints import SET_ASIDE, Endpoints, read_endpoints
from vtharness.roles.glossary import Glossary
from vtharness.roles.loop import Loop, Subject, planned

STRAY_OPTIONS: dict[str, Part] = {
    "read it as an inclusion criterion": "inclusion",
    "read it as an exclusion criterion": "exclusion",
}

_STRAY = (
    "This reads like a rule of the study, but it is not clear which, or how it combines with its neighbours. "
    "Left unread, it would not affect the cohort. Write each criterion as one list item under its heading."
)
_AS_WRITTEN = "keep the codes written here"
_SHAPE = 'A definition is a name and its meaning, such as "Heart failure: ICD-10 I50".'
_TOO_FEW_ARMS = (
    "A comparison needs two or more arms, and {count} found. List them under a heading such as "
    '"Treatment strategies", or write them here: "Heparin: heparin given; Enoxaparin: enoxaparin given".'
)


@dataclass
class Reading:
    """As much of the protocol as could be read."""

    script: Script
    subjects: dict[str, Subject] = field(default_factory=dict)
    arms: dict[str, tuple[Arm, ...]] = field(default_factory=dict)
    time_zero: Design | None = None
    criteria: list[Criterion] = field(default_factory=list)
    alternatives: dict[str, dict[tuple[str, str], Criterion]] = field(default_factory=dict)
    """For a criterion that waits on a choice of reading: each reading, by question id and option."""
    endpoints: Endpoints = field(default_factory=Endpoints)
    set_aside: list[str] = field(default_factory=list)
    lists: dict[str, list[CodeList]] = field(default_factory=dict)
    """By entry: the lists that its reading uses."""
    own: dict[str, dict[str, str]] = field(default_factory=dict)
    """By entry: a hash of each of the study's own lists and definitions that it uses."""

    @property
    def all_arms(self) -> tuple[Arm, ...]:
        return tuple(arm for arms in self.arms.values() for arm in arms)

    @property
    def has_design(self) -> bool:
        return not any(
            subject.questions for name, subject in self.subjects.items() if name.startswith(("arm", "time_zero"))
        )

    @property
    def used_lists(self) -> tuple[CodeList, ...]:
        return tuple(dict.fromkeys(one for lists in self.lists.values() for one in lists))

    def protocol(self) -> Protocol:
        assert self.time_zero
        return Protocol(
            title=self.script.title,
            arms=self.all_arms,
            time_zero=self.time_zero,
            criteria=tuple(self.criteria),
            outcomes=tuple(self.endpoints.outcomes),
            analysis=self.endpoints.analysis,
            set_aside=tuple(self.set_aside),
            background=self.script.background,
            places={
                entry.id: entry.place
                for entry in self.script.entries
                if entry.place and entry.id in {one.id for one in self.criteria}
            },
            notes=self._notes(),
            lists=self.used_lists,
        )

    def _notes(self) -> dict[str, tuple[str, ...]]:
        """An arm's stand under its name, since one passage may hold several arms."""
        notes = {name: tuple(subject.notes) for name, subject in self.subjects.items() if subject.notes}
        of_arms = {f"arm {arm.name}": notes[name] for name, arms in self.arms.items() if name in notes for arm in arms}
        return of_arms | {name: found for name, found in notes.items() if name not in self.arms}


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
        self._check_definitions()
        for entry in self._entries("stray"):
            if self._glossary.has_files and only_points_to_codes(entry.words):
                continue
            text = (entry.doubt or _STRAY) + f" (In: {entry.place}.)" * bool(entry.place)
            if self._subject(entry).ask("place", text, (*STRAY_OPTIONS, SET_ASIDE)) == SET_ASIDE:
                self._reading.set_aside.append(entry.words)
        return self._reading

    def _entries(self, *parts: str) -> list[Entry]:
        return [entry for entry in self._reading.script.entries if entry.part in parts and not entry.removed]

    def _subject(self, entry: Entry) -> Subject:
        self._reading.subjects[entry.id] = Subject(self._loop, "Interpretation", entry.id, entry.words)
        return self._reading.subjects[entry.id]

    def _decide(
        self,
        entry: Entry,
        expected: type[Any],
        as_given: Any,
        way_out: str | None = None,
        subject: Subject | None = None,
    ) -> Any:
        subject, reading = subject or self._subject(entry), self._reading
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
        drugs = self._ingredients(tuple(concept for arm in reading.all_arms for concept in arm.events.concepts))
        entries = [entry for entry in reading.script.entries if not entry.removed]
        for entry in self._entries("definition"):
            found = definition_of(entry)
            fault = self._glossary.conflict(found, entries, drugs if reading.has_design else set()) if found else _SHAPE
            if fault and self._subject(entry).ask("wording", fault, (SET_ASIDE,)):
                reading.set_aside.append(entry.words)

    def _fault(self, proposal: object) -> str | None:
        """What no reading may do, whoever proposed it."""
        terms = self._terminology
        for concept in find(proposal, Concept):
            is_known = (
                terms.ingredients(concept.name) if concept.domain == "drug" else concept.name in terms.measurements
            )
            # A model says in grounding how a drug that the terminology lacks is named at the site.
            is_known = is_known or (concept.domain == "drug" and self._loop.reasoner.is_model)
            if concept.domain in ("drug", "measurement") and not is_known and not concept.codes:
                return (
                    f'The {concept.domain} "{concept.name}" is not in the skills\' terminology. Correct it, or add '
                    "it to a skill."
                )
        for rule in (*find(proposal, Results), *find(proposal, Change), *find(proposal, Compare)):
            names = [one.name for one in find(rule, Concept) if one.domain == "measurement"]
            for unit in {limit.unit for limit in find(rule, Limit)} - {None} if names else ():
                known = terms.measurements.get(names[0])
                if unit == ULN and known and known.formula:
                    return f"{names[0]} is computed, so it has no upper limit of normal."
                if unit and unit != ULN and not (known and terms.factor(names[0], unit)):
                    advice = f"Use {known.unit}" if known and known.unit else "It has no unit"
                    return f"{unit} cannot be converted for {names[0]}. {advice}."
        anchors = {bound.anchor for bound in find(proposal, Bound)}
        if "landmark_event" in anchors and isinstance(self._reading.time_zero, FirstUse):
            return "It counts from a landmark's event, but time zero is the first use of a treatment."
        return None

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
            self._check_arms(zero)

    def _check_arms(self, zero: briefs.TimeZeroReading | None) -> None:
        reading = self._reading
        if len(reading.all_arms) < 2:
            text = _TOO_FEW_ARMS.format(count="one was" if reading.all_arms else "none was")
            self._subject(Entry(id="arms", part="arm")).ask("wording", text)
        limits.refuse_past(limits.ARMS, len(reading.all_arms), "Arms", "Split the study.")
        names: set[str] = set()
        drugs: set[object] = set()
        earlier: list[Events] = []
        for identity, arms in reading.arms.items():
            for arm in arms:
                if arm.name.casefold() in names:
                    reading.subjects[identity].ask("wording", f'Two arms are named "{arm.name}". Name them apart.')
                elif any(self._share_rows(arm.events, other) for other in earlier):
                    reading.subjects[identity].ask(
                        "wording",
                        (
                            "Another arm has the same treatment, so its patients would be in neither. Define the "
                            "arms apart."
                        ),
                    )
                names.add(arm.name.casefold())
                drugs |= self._ingredients(arm.events.concepts)
                earlier.append(arm.events)
        if not zero or len(reading.all_arms) < 2:
            return
        subject = reading.subjects["time_zero"]
        strangers = [one for one in zero.mentions if not self._ingredients((one,)) & drugs]
        if strangers or any(self._ingredients(listed) != drugs for listed in zero.drug_lists):
            subject.ask("wording", 'It names other drugs than the arms do. Write "the first dose of any study drug".')
        stated = {arm.events.records for arm in reading.all_arms} - {()}
        if zero.insists and stated - {zero.records}:
            subject.ask("wording", f"It speaks of drugs {zero.records[0]}, and an arm does not. Use one word in both.")
        elif zero.records and stated <= {zero.records}:
            for identity, arms in reading.arms.items():
                reading.arms[identity] = tuple(_with_records(arm, zero) for arm in arms)

    def _share_rows(self, one: Events, other: Events) -> bool:
        """Arms of one drug may be told apart by its route or dose."""

        def meanings(label: Label) -> set[str]:
            return {each for name in label.any_of for each in self._terminology.meanings(label.field, name) or (name,)}

        pairs = [(a, b) for a in one.labels for b in other.labels if a.field == b.field]
        if any(not meanings(a) & meanings(b) for a, b in pairs):
            return False
        if one.dose and other.dose and one.dose.per == other.dose.per:
            if all(_is_below(a, b) or _is_below(b, a) for a in one.dose.test for b in other.dose.test):
                return False
        return bool(self._ingredients(one.concepts) & self._ingredients(other.concepts))

    def _ingredients(self, concepts: tuple[Concept, ...]) -> set[object]:
        return {
            part
            for concept in concepts
            for part in self._terminology.ingredients(concept.name) or concept.codes or (concept.name,)
        }

    def _criterion(self, entry: Entry) -> Criterion | None:
        def read(subject: Subject) -> Criterion | None:
            found = self._decide(entry, briefs.CriterionReading, lambda: entry.given, subject=subject)
            if isinstance(found, briefs.CriterionReading):
                return Criterion(id=entry.id, text=entry.words, rule=found.rule, if_unknown=found.if_unknown)
            return found if isinstance(found, Criterion) else None

        attempt = planned(self._subject(entry), read)
        self._reading.alternatives[entry.id] = attempt.alternatives
        return attempt.plan


def _is_below(one: Range, other: Range) -> bool:
    top, bottom = one.upper, other.lower
    if not top or not bottom or top.unit != bottom.unit:
        return False
    return top.value < bottom.value or (top.value == bottom.value and not (top.inclusive and bottom.inclusive))


def _with_records(arm: Arm, zero: briefs.TimeZeroReading) -> Arm:
    if all(concept.domain != "drug" for concept in arm.events.concepts):
        return arm
    return arm.model_copy(update={"events": arm.events.model_copy(update={"records": zero.records})})
