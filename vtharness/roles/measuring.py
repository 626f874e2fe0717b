"""Grounding's part in measurements: their units, and those that are computed from others."""

from collections.abc import Iterable, Mapping

from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import GroundedConcept, Scale, Search
from vtharness.contracts.rules import Events
from vtharness.contracts.time import ON_OR_BEFORE, Bound, Window
from vtharness.knowledge.facts import Measurement
from vtharness.knowledge.terminology import Terminology
from vtharness.roles.survey import Survey


def needs(concept: Concept, terminology: Terminology) -> list[Events]:
    """The other measurements that it can be computed from."""
    known = _known(concept, terminology)
    found = [companion] if known and (companion := _companion(known)) else []
    if other := _stand_in(concept, terminology):
        found += [Events(concepts=(other,)), *needs(other, terminology)]
    return found


def conversions(concept: Concept, terminology: Terminology) -> object:
    known = _known(concept, terminology)
    return known and (known, terminology.measurements.get(known.input or ""), terminology.units)


def offered(concept: Concept, units: Iterable[str], terminology: Terminology) -> Scale | None:
    """For the protocol's units, and the usual ones."""
    known = _known(concept, terminology)
    if not known:
        return None
    spelled = sorted({*units, *filter(None, [known.unit]), *known.equals})
    factors = {unit: factor for unit in spelled if (factor := terminology.factor(concept.name, unit))}
    return Scale(unit=known.unit, factors=factors, zeros=terminology.zeros(factors))


def of_rows(concept: Concept, search: Search, survey: Survey, terminology: Terminology) -> Scale | None:
    """For the units that a search found."""
    known = _known(concept, terminology)
    if not known:
        return Scale() if concept.domain == "measurement" else None
    measured = known.input or concept.name
    spellings = {seen.unit or "": seen.unit or search.unit or "" for seen in survey.matched}
    factors = {key: factor for key, unit in sorted(spellings.items()) if (factor := terminology.factor(measured, unit))}
    unit = terminology.measurements[measured].unit
    zeros = {key: zero for key in factors for zero in terminology.zeros([spellings[key]]).values()}
    return Scale(unit=unit, factors=factors, zeros=zeros, formula=known.formula, companion=_companion(known))


def with_stand_ins(
    grounded: GroundedConcept, others: Mapping[Concept, GroundedConcept], terminology: Terminology
) -> GroundedConcept:
    """With the rows that it can be computed from, if the site has all of those."""
    other = _stand_in(grounded.concept, terminology)
    if not other or not all(others[one.concepts[0]].candidates for one in needs(other, terminology)):
        return grounded
    added = [
        one.model_copy(update={"scale": one.scale.model_copy(update={"stands_in": True})})
        for one in others[other].candidates
        if one.scale
    ]
    return grounded.model_copy(
        update={"candidates": (*grounded.candidates, *added), "notes": (*grounded.notes, *others[other].notes)}
    )


def _known(concept: Concept, terminology: Terminology) -> Measurement | None:
    return terminology.measurements.get(concept.name) if concept.domain == "measurement" else None


def _stand_in(concept: Concept, terminology: Terminology) -> Concept | None:
    """Codes in the protocol mean the recorded results alone."""
    known = _known(concept, terminology)
    return (
        Concept(domain="measurement", name=known.otherwise) if known and known.otherwise and not concept.codes else None
    )


def _companion(known: Measurement) -> Events | None:
    if not known.companion:
        return None
    window = Window(start=Bound(offset=-known.companion.within, inclusive=True), end=ON_OR_BEFORE.end)
    return Events(concepts=(Concept(domain="measurement", name=known.companion.measurement),), window=window)
