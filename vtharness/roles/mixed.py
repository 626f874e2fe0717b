"""For sources such as FHIR, where each row has its own code system and its own precision of time."""

import json
from collections.abc import Collection, Mapping, Sequence

from vtharness.contracts.base import digest
from vtharness.contracts.bindings import Binding, Filter, Kind
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Candidate, Grounding, Search, Selector
from vtharness.contracts.memo import Memo
from vtharness.roles.survey import Survey, Surveyor
from vtharness.sources.engine import Engine

PARTIAL_DATES, NO_HOUR = "partial dates", "time zero without an hour"
AT_MIDNIGHT, AS_DATES = "the start of their day", "dates for every patient"

_EVERY_ROW = Survey(selector=Selector(everything=True))
_REMARKS = {
    "day": "with a date but no time of day",
    "span": "dated only by a month, a year or an age",
}


def with_systems_found(
    bindings: Mapping[str, Binding], kinds: Sequence[Kind], engine: Engine, memo: Memo
) -> dict[str, Binding]:
    """So that a list in a system which the source does not use is a question, and not a criterion that nobody meets."""
    surveyor, narrowed = Surveyor(engine, bindings, memo), {}
    for name, binding in bindings.items():
        if binding.kind in kinds and "systems_vary" in binding.caveats and all(map(engine.columns, binding.tables)):
            found = surveyor.spellings(name, _EVERY_ROW, "system")
            systems = tuple(one for one in binding.systems if one in found or one == "local")
            narrowed[name] = binding.model_copy(update={"systems": systems}) if found else binding
    return narrowed


def split_by_precision(
    bindings: dict[str, Binding],
    searches: dict[Concept, list[Search]],
    whole: Sequence[Kind],
    anchors: Collection[Concept],
    surveyor: Surveyor,
) -> dict[Concept, tuple[str, ...]]:
    """Gives the rows that have no time of day bindings of their own, where the study reads any. Changes both."""
    mixed = {name: one for name, one in bindings.items() if {"earliest", "latest"} <= one.fields.keys()}
    surveys = surveyor.survey([one for found in searches.values() for one in found if one.binding in mixed])
    counts = {
        one: surveyor.spellings(one.binding, seen, "earliest") for one, seen in surveys.items() if not seen.missing
    }
    for name in (name for name, one in mixed.items() if one.kind in whole):
        if not surveyor.survey([every := Search(binding=name)])[every].missing:
            counts[every] = surveyor.spellings(name, _EVERY_ROW, "earliest")
    parts = {
        one: {name: part for kind in found for name, part in _parts(one.binding, mixed[one.binding], kind).items()}
        for one, found in counts.items()
        if found.keys() & _REMARKS.keys()
    }
    for one, own in parts.items():
        bindings |= _parts(one.binding, mixed[one.binding], "") | own
    timing = [one for concept in anchors for one in searches.get(concept, ())]
    is_timed = any("" in counts.get(one, ()) for one in timing)
    remarks = {}
    for concept, found in searches.items():
        rows = {kind: sum(counts.get(one, {}).get(kind, 0) for one in found) for kind in _REMARKS}
        remarks[concept] = tuple(f"{_rows(n)} {_REMARKS[kind]}" for kind, n in rows.items() if n)
        found[:] = [one.model_copy(update={"binding": name}) for one in found for name in parts.get(one, [one.binding])]
        if is_timed and concept in anchors:
            found[:] = [each for one in found for each in _on_either_clock(one, bindings, mixed)]
    return remarks


def _on_either_clock(search: Search, bindings: dict[str, Binding], whole: Collection[str]) -> list[Search]:
    """Otherwise one row with only a date would make time zero a date for every patient."""
    binding = bindings[search.binding]
    if search.binding in whole or binding.clock != "date" or "earliest" not in binding.fields:
        return [search]
    either = {
        f"{search.binding}_{name}": binding.model_copy(
            update={"traits": binding.traits | {NO_HOUR: option}, "clock": clock}
        )
        for name, option, clock in (("at_midnight", AT_MIDNIGHT, "timestamp"), ("as_dates", AS_DATES, "date"))
    }
    bindings |= either
    return [search.model_copy(update={"binding": name}) for name in either]


def _parts(name: str, binding: Binding, precision: str) -> dict[str, Binding]:
    first, last = binding.fields["earliest"], binding.fields["latest"]

    def part(where: str, day: str | None = None, option: str | None = None) -> Binding:
        changes = {
            "steps": (*binding.steps, Filter(where=where)),
            "fields": binding.fields | ({"time": day} if day else {}),
            "clock": "date" if day else binding.clock,
            "traits": binding.traits | ({PARTIAL_DATES: option} if option else {}),
        }
        return binding.model_copy(update=changes)

    if precision == "day":
        return {f"{name}_by_day": part(f"({first}) = ({last})", first)}
    if precision == "span":
        is_span = f"({first}) < ({last})"
        return {
            f"{name}_at_first_day": part(is_span, first, "the first day"),
            f"{name}_at_last_day": part(is_span, last, "the last day"),
            f"{name}_undated": part(is_span, None, "no time"),
        }
    return {name: part(f"({first}) IS NULL")}


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def why_dates_matter(grounding: Grounding) -> str:
    names = dict.fromkeys(
        one.concept.name
        for one in grounding.concepts
        if any(PARTIAL_DATES in grounding.bindings[each.binding].traits for each in one.candidates)
    )
    return (
        f"Some rows of {' and '.join(names) or 'the covariates'} are dated only by a month, a year or an age, so "
        "they may fall on either side of a window's edge. Take each at the first day that it can be, at the last, or "
        "as having no time, which is in no window."
    )


def why_hours_matter(grounding: Grounding) -> tuple[str, str]:
    """With the default, which keeps the hours unless most rows lack them."""

    def is_dated(one: Candidate) -> bool:
        return NO_HOUR in grounding.bindings[one.binding].traits

    def is_counted(one: Candidate) -> bool:
        """Each row is under several options."""
        traits = grounding.bindings[one.binding].traits
        return traits.get(NO_HOUR) != AS_DATES and traits.get(PARTIAL_DATES) in (None, "the first day")

    concepts = [one for one in grounding.concepts if any(map(is_dated, one.candidates))]
    read = [each for one in concepts for each in one.candidates if is_counted(each)]
    dated, total = (sum(each.rows for one in some for each in one.found) for some in (filter(is_dated, read), read))
    why = (
        f"Of {_rows(total)} of {' and '.join(one.concept.name for one in concepts)}, which can set time zero, some "
        f"have a date but no time of day ({_rows(dated)}). Take those at the start of their day, or make time zero a "
        "date for every patient, so that nothing earlier on that day is before it and no window can be in hours."
    )
    return why, AT_MIDNIGHT if 2 * dated <= total else AS_DATES


def source_notes(bindings: Sequence[Binding], engine: Engine, memo: Memo) -> tuple[str, ...]:
    """They are remembered, since making them takes reading every file."""
    notes: list[str] = []
    for table in dict.fromkeys(one.table.casefold() for one in bindings if memo.may_read_source):
        key = digest("notes", table, engine.fingerprint(table), memo.generation)
        text = memo.recall(key)
        if not text and (found := engine.notes(table)):
            memo.remember(key, text := json.dumps(found))
        notes += json.loads(text or "[]")
    return tuple(dict.fromkeys(notes))
