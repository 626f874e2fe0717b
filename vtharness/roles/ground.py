"""The second role: every place where each concept could be found. It chooses none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from vtharness.compiler.bindings import without_absent_options
from vtharness.contracts.base import digest, find
from vtharness.contracts.bindings import Binding, kinds_of
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.endpoints import Outcome
from vtharness.contracts.grounding import (
    CARRIER,
    Candidate,
    Found,
    GroundedConcept,
    Grounding,
    Search,
)
from vtharness.contracts.preparation import as_inputs
from vtharness.contracts.protocol import Arm, AtEvent, FirstUse, Landmark
from vtharness.contracts.rules import (
    ULN,
    DaysExposed,
    Events,
    InEncounter,
    Lasting,
    Limit,
    Observed,
    StayLength,
)
from vtharness.contracts.time import Bound, Duration, Stay, Window
from vtharness.knowledge.terminology import Terminology, has_words, is_same_name
from vtharness.reasoners.builtin.grounding import is_defined
from vtharness.roles import concept_sets, filled, measuring, mixed
from vtharness.roles.alike import Widener
from vtharness.roles.binder import Binder
from vtharness.roles.clocks import mixed_clocks
from vtharness.roles.loop import Loop, Subject
from vtharness.roles.matching import is_a_carrier
from vtharness.roles.prepared import through_steps
from vtharness.roles.qualifiers import Qualifiers
from vtharness.roles.refining import refined
from vtharness.roles.survey import Seen, Survey, Surveyor
from vtharness.sources.engine import Engine

CLOCK, WITH_TIMES, DATES_ONLY = "clock", "the columns with a time of day", "dates"
VISITS = Events(concepts=(Concept(domain="encounter", name="visit", recorded_as="encounter"),))


@dataclass
class Grounded:
    grounding: Grounding
    inputs: dict[Concept, dict[str, str]]
    """What each concept's grounding rests on, by name, as hashes."""
    subjects: list[Subject]


def events_of(part: object) -> list[Events]:
    """The events that a part of the protocol reads, also those that it only implies."""
    stays = [stay.encounter for stay in find(part, Stay)] + [rule.encounter for rule in find(part, InEncounter)]
    stays += [length.encounter for length in find(part, StayLength)]
    stays += [bound.anchor for bound in find(part, Bound) if bound.anchor in ("hospital", "icu")]
    implied = [Concept(domain="encounter", name=kind) for kind in dict.fromkeys(stays)]
    implied += [DEATH] * bool(find(part, Landmark))
    spans = [one.spans for one in find(part, DaysExposed)]
    return [*find(part, Events), *(Events(concepts=(concept,)) for concept in implied), *spans]


def uses_hours(part: object) -> bool:
    units = [one.unit for one in find(part, StayLength)] + [one.unit for one in find(part, Lasting)]
    return "hours" in units or any(duration.is_elapsed for duration in find(part, Duration))


def _may_be_history(window: Window | None) -> bool:
    """So may a window of a stay's first hours, in which no such diagnosis can be found."""
    if not window or window.is_history:
        return True
    return uses_hours(window) or bool(window.start and window.start.anchor in ("landmark_event", "hospital", "icu"))


def ground(loop: Loop, parts: Sequence[object], engine: Engine, terminology: Terminology, timed: bool) -> Grounded:
    events = [one for part in parts for one in events_of(part)]
    events += filled.treatments(parts)
    events += [one for concept in find(events, Concept) for one in measuring.needs(concept, terminology)]
    binder = Binder(loop, terminology)
    kinds = [kind for one in events for concept in one.concepts for kind in kinds_of(concept)]
    whole = filled.kinds_read(parts)
    binder.bind("person", *kinds, *whole)
    is_observed = find(parts, Observed) or any(window.observed for window in find(parts, Window))
    if is_observed or any(one.prior_observation for one in find(parts, FirstUse)):
        binder.bind("observation_period")
    if find(parts, Outcome):
        # What ends follow-up, as far as the site records it.
        binder.bind("death", "observation_period")
        events.append(Events(concepts=(DEATH,)))
        if all(binding.kind != "observation_period" for binding in binder.bindings.values()):
            binder.bind("encounter")
            events += events_of(Stay(relation="during"))
            events += [VISITS] * any("all_visits" in binding.caveats for binding in binder.bindings.values())
    # Where diagnoses are coded at discharge, one answer to "history of" reads the index admission.
    histories = [one for one in events if one.concepts[0].codes and _may_be_history(one.window)]
    if histories and any("coded_at_discharge" in binding.caveats for binding in binder.bindings.values()):
        events += events_of(Stay(relation="also"))
        binder.bind("encounter")
    binder.bindings |= mixed.with_systems_found(binder.bindings, kinds, engine, loop.memo)
    bindings = _with_twins(binder.bindings) if timed else dict(binder.bindings)
    searches: dict[Concept, list[Search]] = {}
    notes: dict[Concept, tuple[str, ...]] = {}
    for concept in dict.fromkeys(concept for one in events for concept in one.concepts):
        found, notes[concept] = binder.searches(concept)
        asked = [set(one.records) for one in events if concept in one.concepts]
        offered = _with_twin_searches(found, bindings)
        fitting = [
            one
            for one in offered
            if any(not records or records & set(bindings[one.binding].records) for records in asked)
        ]
        searches[concept] = fitting or offered
    # Only tables in use are opened, so that a broken file elsewhere in the source does no harm.
    used = {one.binding for found in searches.values() for one in found}
    used |= {name for name, binding in bindings.items() if binding.kind in ("person", *whole)}
    qualifiers = Qualifiers(events, terminology)
    for concept, found in searches.items():
        bindings |= {one.binding: qualifiers.as_options(concept, bindings[one.binding]) for one in found}
    bindings |= {name: without_absent_options(bindings[name], engine.columns) for name in used}
    if any(concept.recorded_as for concept in searches):
        bindings |= {name: _with_assumed_ends(bindings[name]) for name in used}
    bindings = refined(bindings, [one for found in searches.values() for one in found], binder.facts, engine.columns)
    bindings = through_steps(bindings, used, loop.library.steps, binder.facts.holds, engine.columns)
    surveyor = Surveyor(engine, bindings, loop.memo)
    widener = Widener(bindings, binder.facts, terminology, surveyor)
    searches = widener.widened(searches)
    imprecise = mixed.split_by_precision(bindings, searches, whole, _anchors(parts), surveyor)
    surveys = surveyor.survey([one for found in searches.values() for one in found])
    for concept, found in searches.items():
        elsewhere = concept_sets.kinds_elsewhere(concept, [surveys[one] for one in found])
        names = [name for name, one in bindings.items() if one.kind in elsewhere and "OMOP" in one.systems]
        bindings |= {name: without_absent_options(bindings[name], engine.columns) for name in names}
        found += [found[0].model_copy(update={"binding": name}) for name in names]
    surveys |= surveyor.survey([one for found in searches.values() for one in found if one not in surveys])
    controls = _of_controls_alone(parts)
    units = _units_of(parts)
    treatments = [concept for arm in find(parts, Arm) for concept in arm.events.concepts]
    clocks = mixed_clocks({one.binding: bindings[one.binding] for one in surveys if surveys[one].matched}, engine)
    concepts, inputs = {}, {}
    for concept, found in searches.items():
        is_coded = qualifiers.is_coded(concept)
        read, remarks = {one: surveys[one] for one in found}, cast(tuple[str, ...], ())
        if concept.is_a_set:
            read, remarks = concept_sets.settled(binder.subject(concept.name), concept, read, bindings)
        is_lost = not any(one.matched for one in read.values()) and (
            concept in treatments or any(one.exact for one in read)
        )
        remarks += _of_names_unmet(read) + imprecise.get(concept, ())
        if concept.domain != "drug" and is_defined(concept, terminology):
            read, lacking = _where_it_is(read)
            remarks += lacking
        remarks += tuple(dict.fromkeys(clocks[one.binding] for one in read if one.binding in clocks))
        candidates = tuple(
            widener.marked(concept, _candidate(concept, one, survey, terminology, is_coded)).model_copy(
                update={
                    "spellings": qualifiers.spellings(concept, one.binding, survey, surveyor),
                    "similar": surveyor.similar(one, concept.name)
                    if is_lost and not survey.missing and (one.names or one.exact)
                    else (),
                }
            )
            for one, survey in read.items()
        )
        concepts[concept] = GroundedConcept(
            concept=concept,
            scale=None if is_coded else measuring.offered(concept, filter(None, units[concept] - {ULN}), terminology),
            candidates=candidates,
            notes=notes[concept],
            is_coded=is_coded,
            remarks=remarks,
            may_be_absent=concept in controls,
        )
        described = [(one, surveyor.involved(one.binding)) for one in found]
        inputs[concept] = {"skills": digest(described, measuring.conversions(concept, terminology))}
        inputs[concept] |= as_inputs(step for _, read in described for one in read.values() for step in one.prepared)
        inputs[concept] |= {
            f"table {table}": state for one in found for table, state in surveyor.fingerprints(one).items()
        }
    grounding = Grounding(
        packs=loop.library.packs,
        bindings=bindings,
        concepts=tuple(measuring.with_stand_ins(one, concepts, terminology) for one in concepts.values()),
        proposed=tuple(name for name in bindings if name.removesuffix(_twin("")) in binder.proposed),
        dose_units=qualifiers.dose_units(concepts.values()),
        labels=qualifiers.labels(),
        ingredients=qualifiers.ingredients(),
        filled=filled.filled(bindings, whole, engine.columns),
        source_notes=mixed.source_notes([bindings[name] for name in sorted(used)], engine, loop.memo),
    )
    return Grounded(grounding, inputs, binder.subjects)


def _anchors(parts: Sequence[object]) -> set[Concept]:
    """Those whose rows can set time zero."""
    anchors = [one.anchor for one in find(parts, Landmark)] + [one.anchor for one in find(parts, AtEvent)]
    timing = [one for one in anchors if one]
    if find(parts, FirstUse) or None in anchors:
        timing += [arm.events for arm in find(parts, Arm)]
    return {concept for events in timing for concept in events.concepts}


def _where_it_is(surveys: dict[Search, Survey]) -> tuple[dict[Search, Survey], tuple[str, ...]]:
    """A definition does not say which table it means, and the others must not lend it their clock or their absence."""
    read = {one: survey for one, survey in surveys.items() if survey.matched}
    read = read or {one: survey for one, survey in surveys.items() if not survey.missing} or surveys
    lacking = dict.fromkeys(survey.missing for one, survey in surveys.items() if survey.missing and one not in read)
    return read, (f"the source lacks {' and '.join(lacking)}, where it might be too",) * bool(lacking)


def _of_names_unmet(surveys: dict[Search, Survey]) -> tuple[str, ...]:
    """One of several names may be mistyped."""
    met = [seen for one in surveys.values() for seen in (*one.matched, *one.brand_only)]
    names = [name for seen in met if seen.name for name in (seen.name, seen.name.removesuffix(CARRIER))]
    # A vocabulary's concept may have only its descendants' rows, so there it need only be listed.
    names += [name for one in surveys.values() for name in one.called]
    wanted = dict.fromkeys(name for one in surveys for name in one.exact)
    unmet = [f'"{name}"' for name in wanted if not any(is_same_name(name, other) for other in names)]
    return (f"nothing is named {' or '.join(unmet)}",) if met and unmet else ()


def _units_of(parts: Sequence[object]) -> dict[Concept, set[str | None]]:
    """Those in the parts that read each concept."""
    units: dict[Concept, set[str | None]] = defaultdict(set)
    for part in parts:
        written = {limit.unit for limit in find(part, Limit)}
        for concept in find(part, Concept):
            units[concept] |= written
    return units


def _of_controls_alone(parts: Sequence[object]) -> set[Concept]:
    controls = [part for part in parts if isinstance(part, Outcome) and part.role == "negative_control"]
    others = [part for part in parts if part not in controls]
    return set(find(controls, Concept)) - set(find(others, Concept))


def _with_twin_searches(found: list[Search], bindings: dict[str, Binding]) -> list[Search]:
    twins = [one.model_copy(update={"binding": _twin(one.binding)}) for one in found]
    return [*found, *(one for one in twins if one.binding in bindings)]


def _with_assumed_ends(binding: Binding) -> Binding:
    """A study that was imported ends each row as its definition's own tools do."""
    end = binding.fields.get("assumed_end")
    return (
        binding.model_copy(update={"fields": binding.fields | {"end": end}})
        if end and binding.clock == "date"
        else binding
    )


def _twin(name: str) -> str:
    return f"{name}_timed"


def _with_twins(written: dict[str, Binding]) -> dict[str, Binding]:
    bindings = {}
    for name, binding in written.items():
        bindings[name] = binding
        if binding.timestamps:
            bindings[name] = binding.model_copy(update={"traits": binding.traits | {CLOCK: DATES_ONLY}})
            changes = {"clock": "timestamp", "fields": binding.fields | binding.timestamps, "timestamps": {}}
            bindings[_twin(name)] = binding.model_copy(
                update=changes | {"traits": binding.traits | {CLOCK: WITH_TIMES}}
            )
    return bindings


def _candidate(concept: Concept, search: Search, survey: Survey, terminology: Terminology, is_coded: bool) -> Candidate:
    scale = None if is_coded else measuring.of_rows(concept, search, survey, terminology)
    unusable = [seen for seen in survey.matched if scale and scale.unit and (seen.unit or "") not in scale.factors]
    return Candidate(
        binding=search.binding,
        missing=survey.missing,
        selector=survey.selector,
        scale=scale,
        found=_found(survey.matched, with_codes=True),
        passed_over=_found(survey.passed_over),
        suspect=tuple(
            sorted(
                {
                    seen.name
                    for seen in survey.matched
                    if seen.name and any(has_words(seen.name, word) for word in search.suspect_words)
                    if not any(is_same_name(seen.name, name) for name in search.exact)
                }
            )
        ),
        brand_only=tuple(
            Found(label=seen.name or "", rows=seen.rows, patients=seen.patients) for seen in survey.brand_only
        ),
        carriers=tuple(
            sorted({seen.name for seen in survey.brand_only if seen.name and is_a_carrier(seen.name, search)})
        ),
        untimed_rows=sum(seen.untimed for seen in survey.matched),
        rows_with_hours=sum(seen.with_hours for seen in survey.matched),
        unusable_rows=sum(seen.numbers for seen in unusable),
        numberless_rows=sum(seen.rows - seen.numbers for seen in survey.matched) if scale else 0,
        unlinked_rows=sum(seen.unlinked for seen in survey.matched),
        without_descendants=survey.without_descendants,
        vocabulary_domains=survey.vocabulary_domains,
    )


def _found(seen: Sequence[Seen], with_codes: bool = False) -> tuple[Found, ...]:
    return tuple(
        Found(
            label=one.label + (f" [{one.unit}]" if one.unit else ""),
            rows=one.rows,
            patients=one.patients,
            code=one.code if with_codes else None,
        )
        for one in seen
    )
