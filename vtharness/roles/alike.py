"""For sources such as FHIR, which no analyst has described: finds the rows that may be a concept, to ask about them."""

from collections.abc import Mapping
from difflib import get_close_matches

from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import Code, Concept
from vtharness.contracts.grounding import Candidate, Found, Likeness, Search
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.terminology import Terminology, has_words, words_of
from vtharness.roles.survey import Surveyor

# One wrong letter in eight.
_NEARLY = 0.87


class Widener:
    def __init__(
        self, bindings: Mapping[str, Binding], facts: GroundingFacts, terms: Terminology, surveyor: Surveyor
    ) -> None:
        self._bindings, self._facts, self._terms, self._surveyor = bindings, facts, terms, surveyor
        self._added: dict[Concept, dict[str, Likeness]] = {}
        self._unclassed: dict[Concept, dict[str, Found]] = {}

    def widened(self, searches: Mapping[Concept, list[Search]]) -> dict[Concept, list[Search]]:
        probes = {
            (concept, one): probe
            for concept, found in searches.items()
            for one in found
            if "systems_vary" in self._bindings[one.binding].caveats and (probe := self._probe(concept, one))
        }
        self._surveyor.survey(list(probes.values()))  # Together, so that each binding is read once.
        widen = {"measurement": self._with_other_codes, "drug": self._with_misspellings, "encounter": self._of_classes}
        return {
            concept: [
                widen[concept.domain](concept, one, probes[concept, one]) if (concept, one) in probes else one
                for one in found
            ]
            for concept, found in searches.items()
        }

    def marked(self, concept: Concept, candidate: Candidate) -> Candidate:
        """With the codes that were added to its search told from the rest."""
        added = self._added.get(concept, {})
        found = tuple(
            one.model_copy(update={"likeness": added[one.code]} if one.code in added else {"code": None})
            for one in candidate.found
        )
        passed_over = (*candidate.passed_over, *self._unclassed.get(concept, {}).values())
        return candidate.model_copy(update={"found": found, "passed_over": passed_over})

    def _probe(self, concept: Concept, search: Search) -> Search | None:
        """None where the protocol or a skill has said which codes count."""
        if concept.codes or concept.recorded_as:
            return None
        if concept.domain == "measurement" and {code.system for code in search.codes} == {"LOINC"}:
            test = self._test(concept)
            names = (test, *(name for name in self._terms.measurements[test].names if name[2:]))
            others = tuple(word for word in self._facts.not_test_words if not has_words(" ".join(names), word))
            return Search(binding=search.binding, names=names, not_words=others)
        is_open = concept.domain == "encounter" or (concept.domain == "drug" and search.names)
        return Search(binding=search.binding) if is_open else None

    def _test(self, concept: Concept) -> str:
        return self._terms.measurements[concept.name].input or concept.name

    def _with_other_codes(self, concept: Concept, search: Search, probe: Search) -> Search:
        test = self._test(concept)
        known = self._terms.measurements[test]
        listed = {code for one in self._terms.measurements.values() for code in one.loinc}
        listed.update(*self._facts.twins.values())
        added: dict[str, Likeness] = {
            seen.code: "namesake"
            for seen in self._surveyor.survey([probe])[probe].matched
            if seen.code and seen.code not in listed and (known.coded or seen.numbers)
            if not (known.unit and seen.unit and self._terms.unit(seen.unit)) or self._terms.factor(test, seen.unit)
        }
        added |= dict.fromkeys(self._facts.twins.get(test, ()), "twin")
        self._added.setdefault(concept, {}).update(added)
        more = (Code(system="local", code=code) for code in sorted(added))
        return search.model_copy(update={"codes": (*search.codes, *more)})

    def _with_misspellings(self, concept: Concept, search: Search, probe: Search) -> Search:
        """They are asked about as brands are."""
        met = {word for seen in self._surveyor.survey([probe])[probe].matched for word in words_of(seen.name or "")}
        drugs = self._terms.drugs.items()
        met -= {word for key, one in drugs for name in (key, *one.names, *one.brands) for word in words_of(name)}
        near = {word for name in search.names for word in get_close_matches(name.casefold(), met, 10, _NEARLY)}
        return search.model_copy(update={"brands": (*search.brands, *sorted(near))})

    def _of_classes(self, concept: Concept, search: Search, probe: Search) -> Search:
        """Such a binding gives a name only to a class of encounter that it does not know."""
        held = self._facts.holds.get(search.binding, {}).values()
        self._unclassed[concept] = {
            seen.label: Found(label=seen.label, rows=seen.rows, patients=seen.patients, likeness="unknown class")
            for seen in self._surveyor.survey([probe])[probe].matched
            if seen.name and not any(seen.code in one.codes for one in held)
        }
        return search
