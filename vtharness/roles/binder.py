"""Gets grounding its bindings and searches: those that the skills declare, and then a model's."""

from typing import get_args

from vtharness.compiler.bindings import compile_binding
from vtharness.contracts.bindings import Binding, Kind, kinds_of
from vtharness.contracts.concepts import Concept
from vtharness.contracts.errors import InputError
from vtharness.contracts.grounding import Search
from vtharness.contracts.time import EncounterKind
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.lessons import binding_topic
from vtharness.knowledge.packs import merged
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import Bindings, BindTask, Searches, SearchTask
from vtharness.reasoners.builtin import grounding as typed
from vtharness.roles.loop import Loop, Subject
from vtharness.roles.prepared import under_mapped_names

ABOUT = "source"


class Binder:
    def __init__(self, loop: Loop, terminology: Terminology) -> None:
        self._loop, self._terminology = loop, terminology
        self._bound: dict[Kind, tuple[str, ...]] = {}
        self._unsettled: set[Kind] = set()
        self.subjects: list[Subject] = []
        self.facts = merged(loop.library.sections("Grounding"), GroundingFacts)
        check_facts(self.facts, terminology)
        self.bindings: dict[str, Binding] = {}
        for kind in get_args(Kind):
            facts = merged(loop.brief("Grounding", BindTask(kind=kind)).sections, GroundingFacts)
            self.bindings |= typed.bindings(facts, kind)
        for name, binding in self.bindings.items():
            if fault := fault_of(binding, self.bindings):
                raise InputError(f'The binding "{name}" in the skills is not valid. {fault}')
        if not self.bindings and not loop.reasoner.is_model:
            policy = loop.selector.policy
            raise InputError(
                f"The skills ({', '.join(loop.library.packs)}) describe no table"
                + f" under --knowledge {policy}" * (policy != "staged")
                + ". Name a pack with `bindings` in a yaml block, or a --reasoner that reads prose."
            )

    def subject(self, words: str) -> Subject:
        self.subjects.append(Subject(self._loop, "Grounding", ABOUT, words))
        return self.subjects[-1]

    def bind(self, *kinds: Kind) -> None:
        new = [kind for kind in dict.fromkeys(kinds) if kind not in self._bound and self._loop.reasoner.is_model]
        for kind in new:
            self._bind(kind)
        # Only now can the others be checked for naming admissions as the stays do.
        for kind in [one for one in self._bound if "encounter" in new and one not in (*self._unsettled, "encounter")]:
            self._bind(kind)

    def _bind(self, kind: Kind) -> None:
        for name in self._bound.get(kind, ()):
            del self.bindings[name]
        task = BindTask(kind=kind, person=self._person() if kind != "person" else None)
        found = self.subject(binding_topic(kind)).decide(task, Bindings, self._of_bindings)
        self._unsettled |= set() if found else {kind}
        self._bound[kind] = found.proposed if found else ()
        self.bindings |= {name: found.bindings[name] for name in found.proposed} if found else {}

    @property
    def proposed(self) -> list[str]:
        return [name for names in self._bound.values() for name in names]

    def _person(self) -> tuple[str, str] | None:
        persons = [one for one in self.bindings.values() if one.kind == "person"]
        return (
            (persons[0].table.casefold(), persons[0].fields["patient"].rpartition(".")[2].casefold())
            if persons
            else None
        )

    def _of_bindings(self, found: Bindings) -> str | None:
        stays = [one for one in self.bindings.values() if one.kind == "encounter"]
        for name in found.proposed:
            if name in self.bindings:
                return f"The name {name} is taken. Choose another."
            binding = found.bindings[name]
            if fault := self._loop.boundary.fault(binding, stays) or fault_of(binding, self.bindings | found.bindings):
                return f"In {name}: {fault}"
        return None

    def searches(self, concept: Concept) -> tuple[list[Search], tuple[str, ...]]:
        """With what a model added to them."""
        offered = {name: one for name, one in self.bindings.items() if one.kind in kinds_of(concept)}
        if not offered or self._unsettled & set(kinds_of(concept)):
            return [], ()
        steps = self._loop.library.steps
        # The analyst has said what it is called, so no reasoner adds to that.
        if typed.is_defined(concept, self._terminology):
            listed = typed.searches(concept, offered, self.facts, self._terminology)
            return under_mapped_names(concept, listed, offered, steps, self._terminology, is_defined=True), ()

        def check(found: Searches) -> str | None:
            for one in found.searches:
                if one.binding not in offered:
                    return f"There is no binding {one.binding}. Use: {', '.join(offered)}."
                measurement = self._terminology.measurements.get(concept.name)
                if one.binding in self.proposed and one.unit and measurement and measurement.unit:
                    if not self._terminology.factor(measurement.input or concept.name, one.unit):
                        return f"The unit {one.unit} cannot be converted for {measurement.input or concept.name}."
            return None

        subject = self.subject(concept.name)
        task = SearchTask(concept=concept, bindings=offered, proposed=tuple(n for n in self.proposed if n in offered))
        found = subject.decide(task, Searches, check)
        searches = under_mapped_names(concept, found.searches, offered, steps, self._terminology) if found else []
        return searches, tuple(subject.notes)


def check_facts(facts: GroundingFacts, terms: Terminology) -> None:
    if unknown := facts.holds.keys() - facts.bindings.keys():
        raise InputError(f'A skill says what the binding "{min(unknown)}" holds, but none defines that binding.')
    named = {name for name, one in facts.bindings.items() if one.kind == "drug" and "name" in one.fields}
    if unknown := {*facts.carriers, *facts.item_codes} - named:
        raise InputError(
            f'A skill gives carriers or item codes for "{min(unknown)}", which is no binding of drug names.'
        )
    if unknown := facts.twins.keys() - terms.measurements.keys():
        raise InputError(f'A skill lists twins of "{min(unknown)}", which is no known test.')
    known = {*terms.measurements, *terms.drugs, *terms.conditions, *get_args(EncounterKind)}
    for name, holdings in facts.holds.items():
        if unknown := holdings.keys() - known:
            raise InputError(
                f'A skill says that "{name}" holds "{min(unknown)}", which is no known test, drug, '
                "procedure or encounter."
            )


def fault_of(binding: Binding, others: dict[str, Binding]) -> str | None:
    try:
        compile_binding(binding, binding.fields)
    except InputError as error:
        return str(error)
    lookup = binding.lookup
    for kind in ("vocabulary", "ancestry", "mapping") if lookup else ():
        if (other := getattr(lookup, kind)) and (other not in others or others[other].kind != kind):
            return f'Its lookup names "{other}", which is no {kind} binding.'
    return None
