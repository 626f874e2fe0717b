"""Grounds concepts from the typed facts in skills."""

from collections.abc import Mapping

from vtharness.contracts.bindings import Binding, Kind, kinds_of
from vtharness.contracts.concepts import OF_THE_SITE, Code, Concept
from vtharness.contracts.grounding import Fluids, Search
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


def is_defined(concept: Concept, terms: Terminology) -> bool:
    """Whether the study says what it, a member of it or what it is computed from is called at the site."""
    if concept.domain == "measurement" and (known := terms.measurements.get(concept.name)):
        return bool(terms.measurements[known.input or concept.name].codes)
    members = terms.ingredients(concept.name) if concept.domain == "drug" else ()
    return is_named_here(concept) or any(terms.drugs[one].codes for one in members)


def is_named_here(concept: Concept) -> bool:
    """By the site's own names, or a drug by its item codes. No other name is then looked for."""
    systems = {code.system for code in concept.codes}
    return bool(systems) and systems <= set(OF_THE_SITE) and ("name" in systems or concept.domain == "drug")


def _searchable(codes: tuple[Code, ...], name: str, binding: Binding, facts: GroundingFacts) -> tuple[Code, ...]:
    has_items = "local" in binding.systems or name in facts.item_codes
    has_names = "name" in binding.fields or binding.lookup
    return tuple(code for code in codes if (has_names if code.system == "name" else has_items))


def _search(concept: Concept, name: str, binding: Binding, facts: GroundingFacts, terms: Terminology) -> Search | None:
    holds = facts.holds.get(name, {})
    systems = binding.searchable
    measurement = terms.measurements.get(concept.name) if concept.domain == "measurement" else None
    subject = measurement.input if measurement and measurement.input else concept.name
    loinc = terms.loinc(subject) if measurement else ()
    if concept.domain == "death" or (concept.recorded_as and not concept.codes):
        return Search(binding=name)
    if is_named_here(concept):
        codes = _searchable(concept.codes, name, binding, facts)
        unit = holds.get(subject, Holding()).unit
        return Search(binding=name, codes=codes, unit=unit, carriers=concept.domain == "drug") if codes else None
    if not concept.codes and measurement and (defined := terms.measurements[subject].codes):
        codes = _searchable(defined, name, binding, facts)
        return Search(binding=name, codes=codes, unit=holds.get(subject, Holding()).unit) if codes else None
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
    members = {one: terms.drugs[one] for one in terms.ingredients(drug)}
    defined = _searchable(tuple(code for one in members.values() for code in one.codes), name, binding, facts)
    usual = {key: one for key, one in members.items() if not one.codes}
    held = {key: facts.holds.get(name, {}).get(key, Holding()) for key in usual}
    codes = (*defined, *(code for holding in held.values() for code in _local(holding)))
    by_name = bool(usual) and ("name" in binding.fields or bool(binding.lookup))
    if not (by_name or codes) or (binding.lookup and any(one.combination or one.fluid for one in usual.values())):
        return None
    spelled = {key: (key, *one.names, *held[key].names) for key, one in usual.items()}
    fluids = tuple(each for key, one in usual.items() if one.fluid for each in (*spelled[key], *one.brands))
    salts = {each.casefold() for key, one in usual.items() if one.carrier for each in (key, *one.brands)}
    other_forms = [word for word in facts.not_fluid_words if salts and word not in salts]
    return Search(
        binding=name,
        names=tuple(each for names in spelled.values() for each in names) * by_name,
        codes=codes,
        not_words=facts.not_drug_words
        + facts.local_form_words * (drug in terms.classes and terms.classes[drug].systemic),
        suspect_words=(*facts.suspect_drug_words, *other_forms),
        brands=tuple(brand for one in usual.values() for brand in one.brands) * by_name,
        fluids=Fluids(names=fluids, plain_words=facts.plain_fluid_words, not_words=facts.not_fluid_words)
        if fluids
        else None,
        carriers=any(one.carrier or one.fluid or one.codes for one in members.values()),
    )


def _local(holding: Holding) -> tuple[Code, ...]:
    return tuple(Code(system="local", code=code) for code in holding.codes)
