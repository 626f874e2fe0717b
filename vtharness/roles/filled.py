"""What grounding adds for generated covariates, which read whole bindings and so search for nothing."""

from collections.abc import Mapping, Sequence

from vtharness.compiler.bindings import Columns, compile_binding, has_field, missing_from
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding, Kind
from vtharness.contracts.concepts import Concept
from vtharness.contracts.generated import Family
from vtharness.contracts.protocol import Arm
from vtharness.contracts.rules import Events

_FIELDS = (
    *("patient", "time", "end", "system", "code", "name", "value", "unit", "position"),
    *("birth_date", "birth_year", "sex", "race", "concept", "class", "ancestor", "descendant"),
)


def kinds_read(parts: Sequence[object]) -> list[Kind]:
    return list(dict.fromkeys(one.kind for one in find(parts, Family)))


def treatments(parts: Sequence[object]) -> list[Events]:
    """The arms' concepts in every kind of record, so that each can be kept out of the covariates."""
    if all(one.is_of_the_person for one in find(parts, Family)):
        return []
    return [Events(concepts=(in_any_row(one),)) for arm in find(parts, Arm) for one in arm.events.concepts]


def in_any_row(concept: Concept) -> Concept:
    """An arm may be some of a drug's rows, or its eras. Its other rows would tell the arm nearly as well."""
    kind = concept.recorded_as and concept.recorded_as.removesuffix("_era")
    return concept.model_copy(update={"recorded_as": kind, "only": ()})


def filled(bindings: Mapping[str, Binding], kinds: Sequence[Kind], columns: Columns) -> dict[str, tuple[str, ...]]:
    """By binding of these kinds, and each that it looks codes up in: the fields whose columns the source has."""
    read = {name: one for name, one in bindings.items() if one.kind in kinds}
    for lookup in [one.lookup for one in read.values() if one.lookup]:
        read |= {name: bindings[name] for name in (lookup.vocabulary, lookup.ancestry) if name}
    return {
        name: tuple(
            field
            for field in _FIELDS
            if has_field(binding, field) and not missing_from(compile_binding(binding, [field]), columns)
        )
        for name, binding in read.items()
    }
