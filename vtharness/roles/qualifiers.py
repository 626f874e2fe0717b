"""Grounding's part in routes, doses, coded results and current use: how the site fills the cells that they read."""

from collections.abc import Iterable, Sequence

from vtharness.compiler.bindings import has_field
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import Concept
from vtharness.contracts.events import sharing_encounters
from vtharness.contracts.grounding import GroundedConcept, Size, Spelling, label_key
from vtharness.contracts.rules import Dose, Events, Label, Limit, qualifying_fields
from vtharness.knowledge.terminology import Terminology
from vtharness.roles.survey import Survey, Surveyor


class Qualifiers:
    """Those of all the events that a study reads."""

    def __init__(self, events: Sequence[Events], terminology: Terminology) -> None:
        self._events, self._terms = events, terminology
        self._linked = {concept for one in sharing_encounters(events) for concept in one.concepts}

    def as_options(self, concept: Concept, binding: Binding) -> Binding:
        """So that a qualifier whose column is absent is a question, like one that no skill describes.

        A stay's end is no option.
        """
        read = [field for field in self._fields(concept) if field != "end" or concept.domain != "encounter"]
        read += ["encounter"] * (concept in self._linked)
        read = [field for field in read if field in binding.fields]
        return binding.model_copy(update={"optional": (*binding.optional, *read)})

    def is_coded(self, concept: Concept) -> bool:
        if concept.domain != "measurement":
            return False
        known = self._terms.measurements.get(concept.name)
        return known.coded if known else all(one.labels for one in self._events if concept in one.concepts)

    def spellings(
        self, concept: Concept, name: str, survey: Survey, surveyor: Surveyor
    ) -> dict[str, tuple[Spelling, ...]]:
        """By each field that is read and that the binding of this name has."""
        skipped = ("dose_unit", *["finding"] * (not self.is_coded(concept)))
        return {
            field: tuple(
                Spelling(text=text, rows=rows, meanings=self._terms.meanings(field, text))
                for text, rows in surveyor.spellings(name, survey, field).items()
            )
            for field in self._fields(concept)
            if field not in skipped and not survey.missing and has_field(surveyor.involved(name)[name], field)
        }

    def labels(self) -> dict[str, tuple[str, ...]]:
        """A label covers nothing if the skills lack any of it."""
        covered = {}
        for label in find(self._events, Label):
            each = [self._terms.meanings(label.field, name) for name in label.any_of]
            covered[label_key(label)] = tuple(dict.fromkeys(sum(each, ()))) if all(each) else ()
        return covered

    def dose_units(self, concepts: Iterable[GroundedConcept]) -> dict[str, Size]:
        written = {limit.unit or "" for limit in find(find(self._events, Dose), Limit)}
        candidates = (candidate for one in concepts for candidate in one.candidates)
        written |= {one.text for candidate in candidates for one in candidate.spellings.get("dose", ())}
        units = {text: self._terms.unit(text) for text in sorted(written)}
        return {text: Size(kind=unit.kind, size=unit.size) for text, unit in units.items() if unit}

    def ingredients(self) -> dict[str, tuple[str, ...]]:
        if not any(one.ongoing for one in self._events):
            return {}
        drugs = (one.name for one in find(self._events, Concept) if one.domain == "drug")
        return {name: self._terms.ingredients(name) or (name,) for name in drugs}

    def _fields(self, concept: Concept) -> list[str]:
        fields = (field for one in self._events if concept in one.concepts for field in qualifying_fields(one))
        return list(dict.fromkeys(fields))
