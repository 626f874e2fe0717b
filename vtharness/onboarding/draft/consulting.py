"""Asks a model for what the built-in draft did not find, with a study's briefs, checks and boundary."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from pydantic import Field

from vtharness.catalog.boundary import Boundary
from vtharness.contracts.base import Contract, digest
from vtharness.contracts.bindings import Binding, Kind
from vtharness.contracts.concepts import Concept
from vtharness.knowledge.facts import Holding
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.selection import Selector
from vtharness.knowledge.terminology import Terminology
from vtharness.knowledge.writing import write_skill
from vtharness.onboarding.draft.chapter import Chapter, some
from vtharness.onboarding.draft.decisions import LEAVE_OUT, Decisions
from vtharness.onboarding.draft.dictionary import Dictionary
from vtharness.onboarding.draft.events import USE
from vtharness.onboarding.draft.source import Scratch
from vtharness.reasoners.names import reasoner_named
from vtharness.roles.binder import Binder
from vtharness.roles.loop import Loop
from vtharness.sources.engine import Engine, Table
from vtharness.study.site import builtin_for

_KINDS: tuple[Kind, ...] = ("encounter", "death", "drug", "diagnosis", "procedure", "measurement")


class Proposals(Contract):
    """What a model added. It is kept, so that an answer needs no model."""

    reasoner: str = ""
    bindings: dict[str, Binding] = Field(default_factory=dict)
    holds: dict[str, dict[str, Holding]] = Field(default_factory=dict)
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Described:
    """An engine whose catalog has the data dictionary's words as its comments, for the boundary to screen."""

    engine: Engine
    dictionary: Dictionary

    def __getattr__(self, name: str) -> Any:
        return getattr(self.engine, name)

    def catalog(self) -> list[Table]:
        return [
            replace(
                table,
                comment=self.dictionary.of(table.name) or table.comment,
                columns=tuple(
                    replace(one, comment=self.dictionary.of(table.name, one.name) or one.comment)
                    for one in table.columns
                ),
            )
            for table in self.engine.catalog()
        ]


def consult(name: str, engine: Engine, dictionary: Dictionary, chapters: Sequence[Chapter], folder: Path) -> Proposals:
    with tempfile.TemporaryDirectory(prefix="vtharness-") as scratch:
        for chapter in chapters:
            write_skill(Path(scratch), chapter.name, chapter.text())
        library = load_library([scratch])
    builtin, memo = builtin_for(library.sections("Interpretation")), Scratch()
    boundary = Boundary(cast(Engine, _Described(engine, dictionary)), library, memo)
    terms = builtin.language.terminology
    binder = Binder(Loop(reasoner_named(name, builtin, folder), Selector(library, "staged"), boundary, memo, {}), terms)
    binder.bind(*(kind for kind in _KINDS if all(one.kind != kind for one in binder.bindings.values())))
    held = {concept for holdings in binder.facts.holds.values() for concept in holdings}
    holds: dict[str, dict[str, Holding]] = {}
    for concept in (one for one in _usual(terms) if one.name not in held):
        for search in binder.searches(concept)[0]:
            # What the terminology's own codes find needs no `holds`.
            if all(code.system == "local" for code in search.codes):
                holding = Holding(codes=tuple(one.code for one in search.codes), names=search.names, unit=search.unit)
                holds.setdefault(search.binding, {})[concept.name] = holding
    remarks = (f"{one.words}: {question.text}" for one in binder.subjects for question in one.questions)
    proposed = {name: binder.bindings[name] for name in binder.proposed}
    return Proposals(reasoner=name, bindings=proposed, holds=holds, remarks=tuple(remarks))


def _usual(terms: Terminology) -> list[Concept]:
    """Stays, and the tests that grade illness, which most studies read."""
    tests = [name for name, one in terms.measurements.items() if one.worst and one.loinc and not one.formula]
    stays = [Concept(domain="encounter", name=name) for name in ("hospital", "icu")]
    return [*stays, *(Concept(domain="measurement", name=name) for name in tests)]


def of_proposals(proposals: Proposals, chapters: Sequence[Chapter], decisions: Decisions) -> Chapter:
    """A model's proposal has no default, so it is never taken without a person."""
    chapter = Chapter("site-proposals", "What a model found at this site that the built-in draft did not.")
    chapter.say(f"These were proposed by {proposals.reasoner}, and passed the checks that a study makes of a model.")
    drafted = {name: binding for one in chapters for name, binding in one.bindings.items()}
    known = drafted | proposals.bindings
    for kind in _KINDS:
        is_new = all(one.kind != kind for one in drafted.values())
        bindings = {name: one for name, one in proposals.bindings.items() if one.kind == kind and is_new}
        holds = {
            name: one
            for name, one in proposals.holds.items()
            if name in drafted | bindings and known[name].kind == kind
        }
        read = [f"`{one.table}`, as {one.fields}" for one in bindings.values()]
        read += [
            f"{concept} as {', '.join((*holding.codes, *holding.names)) or 'every row'} in `{known[name].table}`"
            for name, held in holds.items()
            for concept, holding in held.items()
        ]
        if read:
            text = f"For {kind} records, the model reads {some(read, len(read))}."
            topic = f"proposal {digest(bindings, holds)[:6]}"
            if decisions.choose(topic, kind, text, (USE, LEAVE_OUT), None, [kind]) == USE:
                lookups = {name: one for name, one in proposals.bindings.items() if one.kind not in _KINDS and bindings}
                chapter.say(text, bindings=bindings | lookups, holds=holds)
    for remark in proposals.remarks:
        chapter.say(f"It did not settle {remark}")
    return chapter
