"""Grounds concepts from the typed facts in skills."""

from collections.abc import Mapping

from vtharness.contracts.bindings import Binding, Kind, kinds_of
from vtharness.contracts.concepts import Code, Concept
from vtharness.contracts.grounding import Search
from vtharness.knowledge.facts import GroundingFacts, Holding
from vtharness.knowledge.terminology import Terminology


def bindings(facts: GroundingFacts, kind: Kind) -> dict[str, Binding]:
    return {
        name: binding
        if not facts.dates or "dates" in binding.model_fields_set
        else binding.model_copy(update={"dates": facts.dates})
        for name, binding in facts.bindings.items()
        if binding.kind == kind
    }


def searches(concept: Concept, known: Mapping[str, Binding], facts: GroundingFacts, terms: Terminology) -> list[Search]:
    found = []
    for name, binding in known.items():
        if binding.kind in kinds_of(concept) and (search := _search(concept, name, binding, facts, terms)):
            found.append(search.model_copy(update={"by_source": concept.by_source, "only": concept.only}))
    return found


def _search(concept: Concept, name: str, binding: Binding, facts: GroundingFacts, terms: Terminology) -> Search | None:
    holds = facts.holds.get(name, {})
    systems = binding.searchable
    measurement = terms.measurements.get(concept.name) if concept.domain == "measurement" else None
    subject = measurement.input if measurement and measurement.input else concept.name
    loinc = terms.loinc(subject) if measurement else ()
    if concept.domain == "death" or (concept.recorded_as and not concept.codes):
        return Search(binding=name)
    if concept.by_name and (holding := holds.get(concept.name)):
        return Search(binding=name, codes=_local(holding), names=holding.names)
    if codes := tuple(code for code in concept.codes if code.system in systems):
        return Search(binding=name, codes=codes, unit=holds.get(subject, Holding()).unit)
    if concept.recorded_as or concept.only or any(code.excluded for code in concept.codes):
        return None
    # Codes that this binding cannot be searched by yield to the name, but only where the name means the same.
    if concept.codes and concept.domain != "drug" and not {code.code for code in concept.codes} <= set(loinc):
        return None
    if concept.domain == "drug":
        return _drug(concept.name, name, binding, facts, terms)
    if holding := holds.get(subject):
        return Search(binding=name, codes=_local(holding), names=holding.names, unit=holding.unit)
    if loinc and "LOINC" in systems:
        return Search(binding=name, codes=tuple(Code(system="LOINC", code=code) for code in loinc))
    return None


def _drug(drug: str, name: str, binding: Binding, facts: GroundingFacts, terms: Terminology) -> Search | None:
    ingredients = terms.ingredients(drug)
    holdings = [holding for one in ingredients if (holding := facts.holds.get(name, {}).get(one))]
    codes = tuple(code for holding in holdings for code in _local(holding))
    by_name = "name" in binding.fields or bool(binding.lookup)
    if (
        not ingredients
        or not (by_name or codes)
        or (binding.lookup and any(terms.drugs[one].combination for one in ingredients))
    ):
        return None
    names = [spelling for one in ingredients for spelling in (one, *terms.drugs[one].names)]
    names += [spelling for holding in holdings for spelling in holding.names]
    brands = tuple(brand for one in ingredients for brand in terms.drugs[one].brands)
    return Search(
        binding=name,
        names=tuple(names) * by_name,
        codes=codes,
        not_words=facts.not_drug_words,
        suspect_words=facts.suspect_drug_words,
        brands=brands * by_name,
    )


def _local(holding: Holding) -> tuple[Code, ...]:
    return tuple(Code(system="local", code=code) for code in holding.codes)
