"""The values that a binding depends on: those that it filters by, its units, its code systems and what it holds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from vtharness.catalog import privacy, wording
from vtharness.catalog.code_systems import systems_of
from vtharness.catalog.links import Place, looks_like_id
from vtharness.catalog.probes import Probes, quoted
from vtharness.catalog.tallies import Count, Tally, tallied
from vtharness.contracts.bindings import Binding, Filter, Join, Latest
from vtharness.contracts.marks import SOURCE_COLUMN, SourceColumn
from vtharness.contracts.preparation import MapNames
from vtharness.knowledge.facts import Holding
from vtharness.knowledge.packs import Library
from vtharness.knowledge.terminology import Terminology, is_same_name
from vtharness.onboarding.checking.baseline import Watched
from vtharness.onboarding.checking.findings import Finding
from vtharness.onboarding.checking.joins import tree_of
from vtharness.sources.engine import Column

_WHOSE = "whose_stay"
_MOST_WATCHED, _MOST_NAMED, _STRAY = 200, 6, 0.05
_IN = " in "
_OF_DIAGNOSES = {"ICD9CM", "ICD10CM", "SNOMED"}


@dataclass(frozen=True)
class Values:
    topic: Literal["values", "units", "code system"]
    patients: Mapping[str, int]
    """Of every value; none for one that may not be named."""

    @property
    def kept(self) -> Watched:
        common = sorted(value for value, patients in self.patients.items() if patients)
        return Watched(topic=self.topic, common=tuple(common), others=len(self.patients) - len(common))

    def named(self, values: Iterable[str]) -> str:
        values = sorted(values)
        shown = [wording.text(value) for value in values if self.patients.get(value)][:_MOST_NAMED]
        rare = sum(not self.patients.get(value) for value in values)
        more = len(values) - rare - len(shown)
        others = [f"{more} more"] * bool(more) + [f"{rare} of under {privacy.SMALL} patients"] * bool(rare)
        return ", ".join([*shown, *others])


@dataclass(frozen=True)
class Present:
    watched: Mapping[str, Values]
    held: Mapping[str, int]
    """For each concept that has a row, at least how many patients have it."""


def _as_mapped(holding: Holding, binding: Binding) -> Holding:
    """With the terms to which the preparation steps rename what it holds."""
    pairs = [pair for step in binding.prepared if isinstance(step, MapNames) for pair in step.pairs]
    codes, names = ([*own, *(term for local, term in pairs if local in own)] for own in (holding.codes, holding.names))
    return holding.model_copy(update={"codes": tuple(codes), "names": tuple(names)})


class Cells:
    def __init__(
        self,
        name: str,
        binding: Binding,
        holds: Mapping[str, Holding],
        terms: Terminology,
        library: Library,
        probes: Probes,
    ) -> None:
        self._name, self._binding, self._terms, self._probes = name, binding, terms, probes
        self._holds = {concept: _as_mapped(one, binding) for concept, one in holds.items() if one.codes or one.names}
        self._withheld = library.listed("withheld")
        self._counted = False
        self._to_person: tuple[Join, ...] = ()
        self._person = binding.fields.get("patient", "")
        self.findings: list[Finding] = []
        self.unnamed: list[Finding] = []

    def present(self, rows: int, person: Place | None, unit: Place | None) -> Present:
        """With no `person` declared, no value may be named. `unit` is the column that a binding's patient is of."""
        binding, fields = self._binding, self._binding.fields
        if "patient" not in fields:
            return Present({}, {})
        self._counted = bool(person)
        if person and unit and person != unit:
            match = f"{quoted(unit[1], _WHOSE)} = {fields['patient']}"
            self._to_person, self._person = (Join(join=unit[0], alias=_WHOSE, match=match),), quoted(person[1], _WHOSE)
        watched = self._filtered()
        cells: dict[str, str] = {
            field: fields[field] for field in ("system", "code") if field in fields and not binding.lookup
        }
        cells |= {field: fields[field] for field in ("unit", "dose_unit") if field in fields}
        cells |= self._of_holdings()
        found = self._tallied(binding, cells) if rows else {}
        for field in ("unit", "dose_unit"):
            if field in found and found[field].distinct <= _MOST_WATCHED:
                watched[f"its {field.replace('_', ' ')}s"] = self._values("units", found[field].values)
        if "held units" in found:
            watched["the units of what it holds"] = self._units(found["held units"].values)
        if "code" in found and (systems := self._systems(found["code"], found.get("system"))):
            watched["its code systems"] = systems
        return Present(watched, self._held(found) if rows else {})

    def _tallied(self, rows: Binding, cells: Mapping[str, str]) -> Mapping[str, Tally]:
        rows = rows.model_copy(update={"steps": (*rows.steps, *self._to_person)})
        return tallied(self._probes, rows, cells, self._person) if cells else {}

    def _values(self, topic: Literal["values", "units"], values: Sequence[Count], is_open: bool = True) -> Values:
        def patients(one: Count) -> int:
            # A held code is the skill's own word.
            is_shown = is_open and self._counted and privacy.may_show(one.text.rpartition(_IN)[2], False)
            return (one.patients or 0) * (is_shown and (one.patients or 0) >= privacy.SMALL)

        return Values(topic, {one.text: patients(one) for one in values})

    # Filters

    def _compared(self) -> dict[tuple[str, SourceColumn], set[str]]:
        """The columns that a step or a field compares with written values, and those values."""
        binding = self._binding
        found: dict[tuple[str, SourceColumn], set[str]] = defaultdict(set)
        steps = [
            one.where if isinstance(one, Filter) else one.match
            for one in binding.steps
            if isinstance(one, Filter | Join)
        ]
        for fragment in (*steps, *binding.fields.values()):
            tree = tree_of(binding, fragment)
            tests: list[tuple[exp.Expr, list[exp.Expr]]] = [
                (test, [test]) for test in tree.find_all(exp.EQ, exp.NEQ, exp.In, exp.Like, exp.ILike)
            ]
            tests += [
                (case.this, [one.this for one in case.args["ifs"]]) for case in tree.find_all(exp.Case) if case.this
            ]
            for subject, sides in tests:
                columns = list(subject.find_all(exp.Column))
                written = {one.name for side in sides for one in side.find_all(exp.Literal)}
                if len(columns) == 1 and written and (source := columns[0].meta_get(SOURCE_COLUMN)):
                    found[columns[0].table, source] |= written
        return found

    def _filtered(self) -> dict[str, Values]:
        compared = self._compared()
        steps = tuple(step for step in self._binding.steps if not isinstance(step, Filter | Latest))
        cells = {f"{alias}.{source.column}": quoted(source.column, alias) for alias, source in compared}
        found = self._tallied(self._binding.model_copy(update={"steps": steps}), cells)
        watched = {}
        for (alias, source), written in compared.items():
            tally = found[about := f"{alias}.{source.column}"]
            if 0 < tally.distinct <= _MOST_WATCHED:
                is_personal = privacy.is_personal(Column(source.column, "")) or looks_like_id(source.column)
                is_open = not is_personal and not {source.table, str(source)} & self._withheld
                # Many values of which few are shared may be surnames, and no status.
                is_open &= not privacy.looks_personal(tally, max(one.patients or 0 for one in tally.values))
                watched[about] = values = self._values("values", tally.values, is_open)
                known = {one.casefold() for one in (*written, *self._binding.systems)}
                if others := [value for value, n in values.patients.items() if n and value.casefold() not in known]:
                    text = f"{about} also has values that the binding does not name: {values.named(others)}."
                    self.unnamed.append(Finding("note", "values", self._name, text))
        return watched

    # Holdings

    def _of_holdings(self) -> dict[str, str]:
        fields, cells = self._binding.fields, {}
        codes = sorted({code for one in self._holds.values() for code in one.codes})
        if codes and "code" in fields:
            code, listed = f"CAST({fields['code']} AS TEXT)", ", ".join(exp.Literal.string(one).sql() for one in codes)
            cells["held"] = f"CASE WHEN {code} IN ({listed}) THEN {code} END"
            if "unit" in fields and self._binding.kind == "measurement":
                cells["held units"] = f"{cells['held']} || '{_IN}' || CAST({fields['unit']} AS TEXT)"
        if "name" in fields and any(one.names for one in self._holds.values()):
            cells["name"] = fields["name"]
        return cells

    def _held(self, found: Mapping[str, Tally]) -> dict[str, int]:
        codes, names = (found.get(cell, Tally()).values for cell in ("held", "name"))
        held: dict[str, int] = {}
        for concept, holding in self._holds.items():
            rows = [one for one in codes if one.text in holding.codes]
            rows += [one for name in holding.names for one in names if is_same_name(one.text, name)]
            held |= {concept: max(one.patients or 0 for one in rows)} if rows else {}
        if absent := [concept for concept in self._holds if concept not in held]:
            listed = ", ".join([*absent[:12], *["..."] * (len(absent) > 12)])
            # A drug is found by its own name too.
            is_by_name = self._binding.kind == "drug" and "name" in self._binding.fields
            is_wrong = not held and len(absent) > 1 and not is_by_name
            text = f"No row has the codes or names that `holds` gives for {listed}."
            self.findings.append(Finding("error" if is_wrong else "note", "codes", self._name, text))
        return held

    def _units(self, found: Sequence[Count]) -> Values:
        values = self._values("units", found)
        for concept, holding in self._holds.items():
            known = self._terms.measurements.get(concept)
            own = [one for one in found if one.text.partition(_IN)[0] in holding.codes] if known and known.unit else []
            if odd := [one for one in own if not self._terms.factor(concept, one.text.partition(_IN)[2])]:
                is_many = sum(one.rows for one in odd) > max(_STRAY * sum(one.rows for one in own), privacy.SMALL)
                text = f"Units of {concept} that cannot be converted: {values.named(one.text for one in odd)}."
                self.findings.append(Finding("error" if is_many else "note", "units", self._name, text))
        return values

    # Code systems

    def _systems(self, codes: Tally, stated: Tally | None) -> Values | None:
        """Those that the rows state, or else those that the form of the codes shows."""
        declared = set(self._binding.systems)
        if stated:
            shares = {one.text: one.rows / stated.filled for one in stated.values}
            values = Values("code system", self._values("values", stated.values).patients)
            strays = {name for name, share in shares.items() if name not in declared and share > _STRAY}
            # A row with no system is found by no code.
            if codes.filled - stated.filled > max(_STRAY * codes.filled, privacy.SMALL):
                text = "Many rows have a code but no system. Give the field `system` a case for them."
                self.findings.append(Finding("error", "code system", self._name, text))
        else:
            found = systems_of(self._binding.kind, "code", codes.values, None) if codes.filled else ()
            shares = {one.system: one.share for one in found}
            values = Values("code system", dict.fromkeys(shares, privacy.SMALL))
            # Only these can be told from each other with certainty.
            is_told = self._binding.kind == "diagnosis" and declared <= _OF_DIAGNOSES
            strays = {
                name
                for name, share in shares.items()
                if is_told and name in _OF_DIAGNOSES - declared and share > _STRAY
            }
        if strays and declared:
            text = f"It has codes of systems that `systems` lacks, which no search finds: {values.named(strays)}."
            self.findings.append(Finding("error", "code system", self._name, text))
        return values
