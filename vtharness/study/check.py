"""Reads a protocol with no database: what is understood, what would be asked, and what is unsound."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Literal, cast

from vtharness.catalog.boundary import Boundary
from vtharness.contracts import endpoint_words, rules, words
from vtharness.contracts.base import find
from vtharness.contracts.checked import Checked, CheckedCriterion
from vtharness.contracts.outline import Entry, Script
from vtharness.contracts.protocol import Criterion
from vtharness.contracts.study import Unread
from vtharness.documents.files import read_document
from vtharness.knowledge import packs
from vtharness.knowledge.lists import with_lists
from vtharness.knowledge.selection import Selector
from vtharness.knowledge.terminology import Terminology
from vtharness.report.design import design_warnings
from vtharness.roles.definitions import with_definitions
from vtharness.roles.interpret import Reading, interpret, script_of
from vtharness.roles.loop import Loop, Subject
from vtharness.study.lists import Locations, read_files
from vtharness.study.site import builtin_for


@dataclass
class _Forgetful:
    may_read_source: bool = False
    generation: int = 0
    _values: dict[str, str] = field(default_factory=dict)

    def recall(self, key: str) -> str | None:
        return self._values.get(key)

    def remember(self, key: str, value: str) -> None:
        self._values[key] = value


def check(protocol: str | PathLike[str], *, skills: Locations = (), codes: Locations = ()) -> Checked:
    """With the built-in reasoner. `skills` may add terminology, and `codes` are the study's own lists."""
    path, named = Path(protocol), [skills] if isinstance(skills, str | PathLike) else skills
    library = packs.load_library([packs.locate(str(pack)) for pack in named])
    library = with_lists(library, read_files(codes, library).lists)
    document = read_document(path)
    unread = Unread(text=document.text, is_contract=document.is_contract)
    script = script_of(Subject(_loop(library), "Interpretation", "protocol", ""), unread, Script(), path.name)
    assert script
    library = with_definitions(library, script)
    reasoner = builtin_for(library.sections("Interpretation"))
    reading = interpret(_loop(library), script, reasoner.language.terminology)
    read = {one.id: one for one in reading.criteria}
    for criterion in reading.criteria:
        _ask_about_gaps(reading.subjects[criterion.id], criterion, reasoner.language.terminology)
    entries = [one for side in ("inclusion", "exclusion") for one in script.entries if one.part == side]
    as_rules = {name: one.rule for name, one in read.items()}
    return Checked(
        arms={arm.name: words.subject(arm.events) for arm in reading.all_arms},
        time_zero=words.time_zero(reading.time_zero) if reading.time_zero else "",
        criteria=tuple(_checked(entry, read.get(entry.id), reading) for entry in entries),
        outcomes={one.id: endpoint_words.outcome(one) for one in reading.endpoints.outcomes},
        questions=tuple(question for subject in reading.subjects.values() for question in subject.questions),
        warnings=tuple(design_warnings(reading.time_zero, reading.all_arms, as_rules, "timestamp")),
        background=script.background,
        lists=reading.used_lists,
    )


def _loop(library: packs.Library) -> Loop:
    reasoner = builtin_for(library.sections("Interpretation"))
    # Only a model looks through the boundary.
    return Loop(reasoner, Selector(library, "staged"), cast(Boundary, None), _Forgetful(), {})


def _ask_about_gaps(subject: Subject, criterion: Criterion, terms: Terminology) -> None:
    """Those that any site would ask about."""
    for events in find(criterion.rule, rules.Events):
        if not events.window:
            name = " or ".join(concept.name for concept in events.concepts)
            subject.ask(f"window of {name}", f'It does not say when "{name}" counts. Add a window.')
    tests: list[rules.Results | rules.Change | rules.Compare] = [
        *find(criterion.rule, rules.Results),
        *find(criterion.rule, rules.Change),
        *find(criterion.rule, rules.Compare),
    ]
    for test in tests:
        name = find(test, rules.Events)[0].concepts[0].name if rules.takes_a_unit(test) else ""
        known = terms.measurements.get(name)
        if known and known.unit and any(not limit.unit for limit in find(test, rules.Limit)):
            subject.ask(f"unit of {name}", f"The number for {name} has no unit. Add one, such as {known.unit}.")


def _checked(entry: Entry, criterion: Criterion | None, reading: Reading) -> CheckedCriterion:
    status: Literal["read", "asks", "not_computable"] = "asks" if reading.subjects[entry.id].questions else "read"
    readback = ""
    if criterion:
        status = "not_computable" if isinstance(criterion.rule, rules.Unrecordable) else status
        readback = words.rule(criterion.rule) + words.if_unknown(criterion.if_unknown)
    return CheckedCriterion(id=entry.id, text=entry.words, status=status, readback=readback, place=entry.place)
