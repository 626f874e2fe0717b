"""Lays a study's own lists over the terminology."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property

from vtharness.contracts.base import digest
from vtharness.contracts.concepts import OF_THE_SITE, Code, Concept, Domain
from vtharness.contracts.lists import CodeList
from vtharness.knowledge.facts import Drug, DrugClass, InterpretationFacts, Measurement
from vtharness.knowledge.packs import Library
from vtharness.knowledge.skills import Section
from vtharness.knowledge.terminology import Terminology, has_words, words_of

_DOMAINS: dict[str, Domain] = {"ICD9CM": "diagnosis", "ICD10CM": "diagnosis", "RxNorm": "drug", "LOINC": "measurement"}
_DOMAINS |= {"ICD9Proc": "procedure", "ICD10PCS": "procedure", "CPT4": "procedure"}


def key_of(name: str) -> str:
    """The same for "ACE inhibitors" and "ace-inhibitor"."""
    return re.sub(r"(?<=\w\w)s$", "", " ".join(words_of(name)))


class Names:
    """The terminology's entries, by any of their names."""

    def __init__(self, library: Library) -> None:
        self.terms = Terminology(library.sections("Interpretation"))

    @cached_property
    def drugs(self) -> dict[str, str]:
        named = {name: (*one.names, *one.brands) for name, one in self.terms.drugs.items()}
        return _by_key(named | {name: one.names for name, one in self.terms.classes.items()})

    @cached_property
    def measurements(self) -> dict[str, str]:
        return _by_key({name: one.names for name, one in self.terms.measurements.items()})

    @cached_property
    def conditions(self) -> dict[str, str]:
        return _by_key({name: one.names for name, one in self.terms.conditions.items()})

    @cached_property
    def classes(self) -> list[str]:
        return [key for key, name in self.drugs.items() if name in self.terms.classes]

    def usual_codes(self, name: str) -> tuple[Code, ...]:
        known = self.conditions.get(key_of(name))
        return self.terms.suggested_codes(known) if known else ()

    def ingredients(self, name: str) -> tuple[str, ...]:
        """A name that is not known stands for itself, unless it looks like a slip or a product."""
        key = key_of(name)
        if key in self.drugs:
            return self.terms.ingredients(self.drugs[key])
        if within := [one for one in self.terms.drugs if has_words(name, one)]:
            raise ValueError(f'"{name}" says more than an ingredient. Write "{max(within, key=len)}" alone.')
        if re.search(r"\b(?:etc|other|except|not?)\b", key) or any(f" {one} " in f" {key} " for one in self.classes):
            raise ValueError(f'"{name}" is neither an ingredient nor a whole class. List its ingredients.')
        if near := get_close_matches(key, self.drugs, 1, 0.88):
            raise ValueError(f'"{name}" is not known. If it is not "{self.drugs[near[0]]}", add it to a skill.')
        if not re.fullmatch(r"[^\W\d_]{3,}(?: [^\W\d_]+){0,2}", key):
            raise ValueError(f'"{name}" is not the name of an ingredient.')
        return (" ".join(words_of(name)),)

    def fits_unit(self, one: CodeList) -> bool:
        """Whether results can be converted to the unit that a test's list gives."""
        if one.unit and (known := self.measurements.get(key_of(one.name))):
            return bool(self.terms.factor(known, one.unit))
        return not one.unit or bool(self.terms.unit(one.unit) and not self.terms.zeros([one.unit]))

    def concepts(self, one: CodeList) -> tuple[Concept, ...]:
        """A list of a known drug, class or test goes by the terminology's name for that."""
        key, systems = key_of(one.name), {code.system for code in one.codes}
        # Bicarbonate is a test, and only short for a drug.
        is_a_drug = key in self.drugs and (key not in self.measurements or key_of(self.drugs[key]) == key)
        if one.domain == "measurement" and is_of_the_site(one):
            return (Concept(domain="measurement", name=self.measurements.get(key, one.name), codes=one.codes),)
        if _is_one_ingredient(one):
            return (Concept(domain="drug", name=one.drugs[0]),)
        if one.domain and one.domain not in ("drug", "measurement"):
            return (Concept(domain=one.domain, name=one.name, codes=one.codes),)
        if one.drugs or one.domain == "drug" or (is_a_drug and systems <= {"RxNorm", "OMOP", "local"}):
            return (Concept(domain="drug", name=self.drugs.get(key, one.name), codes=one.codes),)
        if key in self.measurements and systems <= {"LOINC", "OMOP", "local"}:
            return (Concept(domain="measurement", name=self.measurements[key], codes=one.codes),)
        if one.domain:
            return (Concept(domain=one.domain, name=one.name, codes=one.codes),)
        by_domain: dict[Domain, list[Code]] = {}
        for code in one.codes:
            by_domain.setdefault(_DOMAINS.get(code.system, "coded"), []).append(code)
        return tuple(Concept(domain=domain, name=one.name, codes=tuple(codes)) for domain, codes in by_domain.items())


def _is_one_ingredient(one: CodeList) -> bool:
    """Under that ingredient's own name, so that it needs no class."""
    return one.drugs == (" ".join(words_of(one.name)),)


def is_of_the_site(one: CodeList) -> bool:
    """Whether it says what a thing of one domain is called at the site."""
    return bool(one.domain and one.codes) and all(code.system in OF_THE_SITE for code in one.codes)


def has_flags(one: CodeList) -> bool:
    return any(code.excluded or code.without_descendants or code.system == "OMOP" for code in one.codes)


def _by_key(named: dict[str, tuple[str, ...]]) -> dict[str, str]:
    others = {key_of(other): name for name, names in named.items() for other in names}
    return others | {key_of(name): name for name in named}


def with_lists(library: Library, lists: Sequence[CodeList]) -> Library:
    if not lists:
        return library
    names = Names(library)
    terms, classes, conditions, own = names.terms, {}, {}, []
    drugs = {name: Drug() for one in lists for name in one.drugs if name not in terms.drugs}
    tests = {}
    for one in lists:
        concept, *_ = names.concepts(one)
        if _is_one_ingredient(one):
            continue
        if concept.domain == "drug" and is_of_the_site(one) and concept.name not in terms.classes:
            # So that its classes follow.
            drugs[concept.name] = terms.drugs.get(concept.name, Drug()).model_copy(update={"codes": one.codes})
        elif concept.domain == "measurement" and is_of_the_site(one):
            # Its rows are the results themselves, and nothing that they could be computed from.
            changes = {"codes": one.codes, **dict.fromkeys(("formula", "input", "companion", "otherwise"))}
            tests[concept.name] = terms.measurements.get(concept.name, Measurement(unit=one.unit)).model_copy(
                update=changes
            )
        elif one.drugs:
            usual = terms.classes.get(concept.name)
            singular = (key_of(one.name),) * (key_of(one.name) not in names.drugs)
            classes[concept.name] = DrugClass(
                names=usual.names if usual else singular,
                members=one.drugs,
                systemic=bool(usual and usual.systemic),
                source=one.origin,
            )
        elif concept.domain == "drug":
            drugs |= {one.name: Drug()} if key_of(one.name) not in names.drugs else {}
        elif concept.domain != "measurement" or concept.name not in terms.measurements:
            own.append(one.name)
            # Under its other names, the list is offered in place of the terminology's.
            # Those have no flags, so the glossary brings a list that has any.
            known = names.conditions.get(key_of(one.name))
            if known and concept.domain != "measurement" and not has_flags(one) and not is_of_the_site(one):
                codes = {c.system: tuple(d.written for d in one.codes if d.system == c.system) for c in one.codes}
                conditions[known] = terms.conditions[known].model_copy(update={"codes": codes, "source": one.origin})
    facts = InterpretationFacts(
        drugs=drugs, classes=classes, measurements=tests, conditions=conditions, own_names=tuple(own)
    )
    section = Section("the study's lists", "Interpretation", digest(lists), (facts,))
    return replace(library, lists=(*library.lists, *lists), overlay=(*library.overlay, section))
