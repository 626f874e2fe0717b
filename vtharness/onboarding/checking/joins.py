"""How each join of a binding treats the rows that reach it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp

from vtharness.catalog.links import Place
from vtharness.catalog.privacy import SMALL
from vtharness.catalog.probes import Probes, quoted
from vtharness.compiler.bindings import alias_of
from vtharness.compiler.fragments import parse_fragment
from vtharness.contracts.bindings import Binding, Join, Unnest
from vtharness.onboarding.checking.baseline import Joined
from vtharness.onboarding.checking.findings import Finding

PATIENT = "the patient's table"
_MOSTLY, _REPEATS = 0.5, 1.05


@dataclass(frozen=True)
class Measured:
    rows: int
    """Those that have a key."""
    overlap: float
    fan_out: float
    picks: bool = False
    """The join or a later step chooses among the rows, so that to lose or repeat some may be meant."""


def coarse(share: float) -> float:
    return round(share * 50) / 50


def kept(found: Measured) -> Joined:
    return Joined(overlap=coarse(found.overlap), fan_out=round(found.fan_out, 2))


def tree_of(binding: Binding, fragment: str) -> exp.Expr:
    tables = {alias_of(binding.table, None): binding.table.casefold()}
    tables |= {alias_of(one.join, one.alias): one.join.casefold() for one in binding.steps if isinstance(one, Join)}
    own = frozenset(step.into for step in binding.steps if isinstance(step, Unnest))
    return parse_fragment(fragment, tables, own, binding.dates)


def measure(binding: Binding, patient: Place | None, probes: Probes) -> dict[str, Measured]:
    """By alias. The field `patient` is a join too."""
    joins = [(place, step) for place, step in enumerate(binding.steps) if isinstance(step, Join)]
    found = {alias_of(join.join, join.alias): _measured(binding, place, join, probes) for place, join in joins}
    if patient and "patient" in binding.fields:
        ids = probes.overlap(binding.model_copy(update={"fields": {"encounter": binding.fields["patient"]}}), *patient)
        # Bindings that differ in a trait may well use another id.
        found[PATIENT] = Measured(ids.keys, ids.share, 1, picks=bool(binding.traits))
    return found


def _measured(binding: Binding, place: int, join: Join, probes: Probes) -> Measured:
    alias, match = alias_of(join.join, join.alias), tree_of(binding, join.match)
    read = list(match.find_all(exp.Column))
    own, other = ([one for one in read if (one.table == alias) == is_own] for is_own in (True, False))
    if not own or not other:
        return Measured(0, 0, 1)
    fields = {"encounter": quoted(other[0].name, other[0].table if other[0].table != other[0].name else None)}
    before = binding.model_copy(update={"steps": binding.steps[:place], "fields": fields})
    steps = (*before.steps, join.model_copy(update={"required": False}))
    after = before.model_copy(update={"steps": steps, "fields": fields | {"name": quoted(own[0].name, alias)}})
    (rows,) = probes.totals(before, "COUNT(encounter)")
    all_rows, matches = probes.totals(after, "COUNT(encounter)", "COUNT(name) FILTER (WHERE encounter IS NOT NULL)")
    matched = rows - (all_rows - matches)
    later = [
        text
        for step in binding.steps[place + 1 :]
        for text in (getattr(step, "where", ""), getattr(step, "latest", ""))
        if text and any(one.table == alias for one in tree_of(binding, text).find_all(exp.Column))
    ]
    picks = bool(later or match.find(exp.Literal, exp.Boolean, exp.Null))
    return Measured(rows, matched / max(rows, 1), matches / matched if matched > 0 else 1, picks)


def findings(name: str, binding: Binding, found: Mapping[str, Measured]) -> Iterator[Finding]:
    required = {alias_of(one.join, one.alias) for one in binding.steps if isinstance(one, Join) and one.required}
    # A person's rows are merged, and so are doses that are known to repeat.
    may_repeat = binding.kind == "person" or "repeats_doses" in binding.caveats
    for alias, one in found.items():
        if one.rows >= SMALL and not one.picks:
            if one.overlap < _MOSTLY:
                is_lost = alias in (*required, PATIENT)
                what = "ids" if alias == PATIENT else "rows"
                text = f"Only {coarse(one.overlap):.0%} of its {what} are found in {alias}."
                yield Finding("error" if is_lost else "note", "overlap", name, text)
            if one.fan_out > _REPEATS:
                text = f"The join to {alias} repeats each row {one.fan_out:.1f} times."
                yield Finding("note" if may_repeat else "error", "fan-out", name, text)
