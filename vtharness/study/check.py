"""Reads a protocol with no database: what is understood, what would be asked, and what is unsound."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Literal, cast

from vtharness.catalog.boundary import Boundary
from vtharness.contracts import design_words, endpoint_words, rules, variant_words, words
from vtharness.contracts.base import find
from vtharness.contracts.checked import Checked, CheckedCriterion, Lack
from vtharness.contracts.concepts import Concept
from vtharness.contracts.lists import MODEL_LABELLED
from vtharness.contracts.outline import Entry, Script
from vtharness.contracts.questions import Question
from vtharness.contracts.study import Unread
from vtharness.documents.files import read_document
from vtharness.knowledge import packs
from vtharness.knowledge.lists import with_lists
from vtharness.knowledge.selection import Selector
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import (
    CODES_FOR,
    NO_CODES,
    USE_THE_LIST,
    USE_THE_WINDOW,
    Brief,
    Doubt,
    Noted,
    Proposal,
    ReadTask,
    Reasoner,
    Task,
)
from vtharness.reasoners.builtin.effort import allowing, for_a_protocol
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner
from vtharness.report.design import design_warnings
from vtharness.roles.definitions import with_definitions
from vtharness.roles.interpret import Reading, interpret, script_of
from vtharness.roles.loop import Loop, Subject
from vtharness.study.lists import Locations, read_files
from vtharness.study.site import builtin_for

_SPENT = "Not checked: the passages before it took all the work that one check does. Simplify those that ask."


@dataclass
class _Forgetful:
    may_read_source: bool = False
    generation: int = 0
    surveys: dict[str, str] = field(default_factory=dict)
    _values: dict[str, str] = field(default_factory=dict)

    def recall(self, key: str) -> str | None:
        return self._values.get(key)

    def remember(self, key: str, value: str) -> None:
        self._values[key] = value


@dataclass
class _Taken:
    """The built-in reasoner, with the terminology's lists and windows taken as offered. A run confirms each."""

    reasoner: BuiltinReasoner
    name: str = "builtin"
    is_model: bool = False
    listed: set[str] = field(default_factory=set)
    sketches: dict[str, rules.Rule | None] = field(default_factory=dict)
    """By a criterion's words, which may not have been accepted."""

    def query(self, task: Task) -> str:
        return self.reasoner.query(task)

    def propose(self, brief: Brief) -> Proposal | Noted | Doubt:
        # Nobody answers a check, so an answer is only supposed, for counts that a check does not make.
        return Doubt(text="", topic=min(brief.answers)) if brief.answers else self._taking(brief)

    def _taking(self, brief: Brief) -> Proposal | Noted | Doubt:
        found = self.reasoner.propose(brief)
        if isinstance(found, Doubt) and found.sketch and found.topic not in brief.answers:
            if offer := next((one for one in (USE_THE_LIST, USE_THE_WINDOW) if one in found.options), None):
                self.listed |= {one.name for one in find(found.sketch, Concept) if one.name in found.topic}
                return self._taking(replace(brief, answers={**brief.answers, found.topic: offer}))
        if isinstance(brief.task, ReadTask):
            proposal = found.proposal if isinstance(found, Noted) else found
            self.sketches[brief.task.words] = getattr(proposal, "sketch", None) or getattr(proposal, "rule", None)
        return found


def check(protocol: str | PathLike[str], *, skills: Locations = (), codes: Locations = ()) -> Checked:
    """With the built-in reasoner. `skills` may add terminology, and `codes` are the study's own lists."""
    path, named = Path(protocol), [skills] if isinstance(skills, str | PathLike) else skills
    library = packs.load_library([packs.locate(str(pack)) for pack in named])
    library = with_lists(library, read_files(codes, library).lists)
    document = read_document(path)
    unread = Unread(text=document.text, is_contract=document.is_contract)
    outlining = _loop(library, builtin_for(library.sections("Interpretation")))
    script = script_of(Subject(outlining, "Interpretation", "protocol", ""), unread, Script(), path.name)
    assert script
    library = with_definitions(library, script)
    reasoner = builtin_for(library.sections("Interpretation"))
    taken = _Taken(reasoner)
    with allowing(for_a_protocol(len(document.text)), _SPENT):
        reading = interpret(_loop(library, taken), script, reasoner.language.terminology)
    entries = [one for side in ("inclusion", "exclusion") for one in script.entries if one.part == side]
    as_rules = {one.id: one.rule for one in reading.criteria}
    return Checked(
        arms={arm.name: words.subject(arm.events) for arm in reading.all_arms},
        time_zero=design_words.time_zero(reading.time_zero) if reading.time_zero else "",
        criteria=tuple(_checked(entry, reading, taken, reasoner.language.terminology) for entry in entries),
        outcomes={one.id: endpoint_words.outcome(one) for one in reading.endpoints.outcomes},
        analysis=endpoint_words.analysis(reading.endpoints.analysis),
        variants={one.name: variant_words.variant(one) for group in reading.variants.values() for one in group},
        notes={name: tuple(one.notes) for name, one in reading.subjects.items() if one.notes and name not in as_rules},
        questions=tuple(question for subject in reading.subjects.values() for question in subject.questions),
        warnings=tuple(design_warnings(reading.time_zero, reading.all_arms, as_rules, "timestamp")),
        background=script.background,
        lists=reading.used_lists,
    )


def _loop(library: packs.Library, reasoner: Reasoner) -> Loop:
    # Only a model looks through the boundary.
    return Loop(reasoner, Selector(library, "staged"), cast(Boundary, None), _Forgetful(), {})


def _checked(entry: Entry, reading: Reading, taken: _Taken, terms: Terminology) -> CheckedCriterion:
    subject = reading.subjects[entry.id]
    criterion = next((one for one in reading.criteria if one.id == entry.id), None)
    rule = criterion.rule if criterion else taken.sketches.get(entry.words)
    gaps = list(_gaps(rule, terms))
    lacks = [_lack(question, gaps) for question in subject.questions] + [lack for lack, _, _ in gaps]
    for _, topic, text in gaps if criterion else ():
        subject.ask(topic, text)
    status: Literal["read", "asks", "not_computable"] = "asks" if subject.questions else "read"
    lines = []
    if rule:
        status = "not_computable" if isinstance(rule, rules.Unrecordable) else status
        said = words.rule(rule).replace(words.codes((NO_CODES,)), NO_CODES.code)
        lines = [said + words.if_unknown(criterion.if_unknown if criterion else None), *subject.notes]
        own = {one.name.casefold() for one in reading.used_lists if one.origin != MODEL_LABELLED}
        lines += _lists_in(rule, taken.listed, own, terms)
    return CheckedCriterion(
        id=entry.id,
        text=entry.words,
        status=status,
        readback="\n".join(dict.fromkeys(lines)),
        lacks=tuple(dict.fromkeys(lacks)),
        place=entry.place,
    )


def _lack(question: Question, gaps: Sequence[tuple[Lack, str, str]]) -> Lack:
    if question.topic.startswith(CODES_FOR):
        return "codes"
    if question.topic == "direction":
        return "window"
    # With a sketch and no options, the grammar read it and a check of its units refused it.
    return "unit" if not question.options and any(lack == "unit" for lack, _, _ in gaps) else "wording"


def _gaps(rule: rules.Rule | None, terms: Terminology) -> Iterator[tuple[Lack, str, str]]:
    """What any site would ask about, each with its question's topic and text."""
    for events in find(rule, rules.Events):
        if not events.window:
            name = " or ".join(concept.name for concept in events.concepts)
            yield "window", f"window of {name}", f'It does not say when "{name}" counts. Add a window.'
    if any(not dose.per for dose in find(rule, rules.Dose)):
        yield (
            "unit",
            "dose",
            'It does not say whether the amount is of one dose or of a day. Add "per dose" or "daily".',
        )
    if any(not stay.until for stay in find(rule, rules.StayLength)):
        yield "window", "length of stay", 'It does not say where the length ends. Add "at time zero" or "total".'
    tests: list[rules.Results | rules.Change | rules.Compare] = [
        *find(rule, rules.Results),
        *find(rule, rules.Change),
        *find(rule, rules.Compare),
    ]
    for test in tests:
        name = find(test, rules.Events)[0].concepts[0].name if rules.takes_a_unit(test) else ""
        known = terms.measurements.get(name)
        units = {limit.unit for limit in find(test, rules.Limit)} - {rules.ULN}
        if known and known.unit and not all(unit and terms.factor(name, unit) for unit in units):
            yield "unit", f"unit of {name}", f"The number for {name} has no unit. Add one, such as {known.unit}."


def _lists_in(rule: rules.Rule, listed: Collection[str], own: Collection[str], terms: Terminology) -> Iterator[str]:
    for concept in find(rule, Concept):
        if concept.name in listed and set(concept.codes) <= set(terms.suggested_codes(concept.name)):
            yield f'To confirm: the codes of "{concept.name}" are a {terms.list_origin(concept.name)}.'
        elif concept.domain == "drug" and concept.name in terms.classes and concept.name.casefold() not in own:
            members = ", ".join(terms.ingredients(concept.name))
            yield f'To confirm: "{concept.name}" is a model-labelled list: {members}.'
