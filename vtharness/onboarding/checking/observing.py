"""Runs a whole pack on a source, for its findings and for what a baseline keeps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import get_args

from sqlglot import exp

from vtharness.catalog import privacy
from vtharness.catalog.links import Link, overlap_of, stated_joins
from vtharness.catalog.probes import Probes
from vtharness.compiler.bindings import compile_binding, without_absent_options
from vtharness.contracts.base import digest
from vtharness.contracts.bindings import Binding, Kind
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.marks import SOURCE_COLUMN
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.packs import Library, merged
from vtharness.knowledge.terminology import Terminology
from vtharness.onboarding.checking import joins
from vtharness.onboarding.checking.baseline import Baseline, Bound, Joined
from vtharness.onboarding.checking.cells import Cells, Present
from vtharness.onboarding.checking.findings import Finding, Level
from vtharness.reasoners.builtin import grounding
from vtharness.roles.binder import check_facts, fault_of
from vtharness.roles.prepared import through_steps
from vtharness.sources.engine import Engine

_NEVER_EMPTY = ("patient", "time")


@dataclass
class Observed:
    now: Baseline
    findings: list[Finding]
    unnamed: list[Finding]
    """The values that filters meet and do not name, which is worth saying where there is no baseline."""
    present: dict[str, Present]
    """By binding. It is exact, and so never stored."""


@dataclass
class _Answers:
    """Bindings share their first steps, and so many of their probes."""

    may_read_source: bool = True
    generation: int = 0
    surveys: dict[str, str] = field(default_factory=dict)
    known: dict[str, str] = field(default_factory=dict)

    def recall(self, key: str) -> str | None:
        return self.known.get(key)

    def remember(self, key: str, value: str) -> None:
        self.known[key] = value


def observe(
    engine: Engine, library: Library, may_lack: Callable[[str], bool] = lambda _: False, is_prepared: bool = True
) -> Observed:
    """`may_lack` tells the tables and columns whose absence is no error."""
    return _Observer(engine, library, may_lack, is_prepared).observed()


class _Observer:
    def __init__(self, engine: Engine, library: Library, may_lack: Callable[[str], bool], is_prepared: bool) -> None:
        self._steps = library.steps if is_prepared else ()
        self._may_lack, self._lacks = may_lack, set[str]()
        self._engine, self._library, self._probes = engine, library, Probes(engine, _Answers(), sample=None)
        self._facts = merged(library.sections("Grounding"), GroundingFacts)
        self._terms = Terminology(library.sections("Interpretation"))
        check_facts(self._facts, self._terms)
        self._bindings = {
            name: one for kind in get_args(Kind) for name, one in grounding.bindings(self._facts, kind).items()
        }
        self._findings: list[Finding] = []
        self._unnamed: list[Finding] = []
        self._present: dict[str, Present] = {}
        self._patient = library.patient
        shown = (privacy.as_shown(table, library.listed("withheld"), False) for table in engine.catalog())
        self._shown = {table.name: table for table in shown if table}

    def _unit_of_study(self) -> tuple[str, str] | None:
        """Where a study's patient is a stay, bindings name that, and not the person whom the skills declare."""
        for one in (one for one in self._bindings.values() if one.kind == "person" and not one.traits):
            place = (one.table.casefold(), one.fields["patient"].casefold())
            if self._patient and place[0] == self._patient[0] and place[1] in (self._engine.columns(place[0]) or ()):
                return place
        return self._patient

    def observed(self) -> Observed:
        if self._patient and (absent := list(self._absent_column(*self._patient, "error", "The patient's id"))):
            self._findings += absent
            self._patient = None
        bound = {name: found for name, binding in self._bindings.items() if (found := self._bound(name, binding))}
        stated = dict(self._stated())
        if not self._bindings:
            text = "The skills have no `bindings`, so only the patient's id and the joins in their prose were tested."
            self._findings.append(Finding("note", "rows", "skills", text))
        read = {table.casefold() for binding in self._bindings.values() for table in binding.tables}
        read |= {
            table for one, _, other, _ in stated_joins(self._library.sections("Grounding")) for table in (one, other)
        }
        columns = {
            name: {one.name: one.type.partition("(")[0] for one in table.columns}
            for name, table in self._shown.items()
            if name in read or any(one.endswith(f".{name}") for one in read)
        }
        now = Baseline(
            tables=tuple(self._shown), columns=columns, bindings=bound, joins=stated, lacks=tuple(sorted(self._lacks))
        )
        return Observed(now, self._findings, self._unnamed, self._present)

    def _absent_column(self, table: str, column: str, level: Level, reader: str) -> Iterator[Finding]:
        columns = self._engine.columns(table)
        if columns is None:
            yield Finding(level, "table", table, f"{reader} needs this table, which the source lacks.")
        elif column not in columns:
            shown = [one.name for one in self._shown[table].columns] if table in self._shown else []
            like = "".join(f" Is it now {one}?" for one in get_close_matches(column, shown, 1, 0.5))
            yield Finding(level, "column", f"{table}.{column}", f"{reader} needs this column, which is absent.{like}")

    def _absent(self, name: str, binding: Binding) -> list[Finding]:
        # A study goes on without these, and says what it lacks.
        may_lack = "often_absent" in binding.caveats or binding.kind in ("ancestry", "mapping")
        query = compile_binding(binding, [*binding.fields, "comparator"])
        places = filter(None, (found.meta_get(SOURCE_COLUMN) for found in query.find_all(exp.Column)))
        found: list[Finding] = []
        for place in dict.fromkeys(places):
            level: Level = "note" if may_lack and self._engine.columns(place.table) is None else "error"
            found += self._absent_column(place.table, place.column, level, f"The binding {name}")
        self._lacks |= (known := {one.about for one in found if one.level == "error" and self._may_lack(one.about)})
        return [replace(one, level="note") if one.about in known else one for one in found]

    def _bound(self, name: str, written: Binding) -> Bound | None:
        if fault := fault_of(written, self._bindings):
            raise InputError(f'The binding "{name}" in the skills is not valid. {fault}')
        columns = self._engine.columns
        try:
            binding = without_absent_options(written, columns)
            if absent := self._absent(name, binding):
                self._findings += absent
                # A study that needs none of the fields that are absent still reads the rest.
                rest = tuple(one for one in binding.fields if one not in (*_NEVER_EMPTY, "code", "name"))
                binding = without_absent_options(binding.model_copy(update={"optional": rest}), columns)
                if "time" not in binding.fields or self._absent(name, binding):
                    return None
            bindings = self._bindings | {name: binding}
            binding = through_steps(bindings, [name], self._steps, self._facts.holds, columns)[name]
            rows, filled = self._filled(name, binding)
            found = joins.measure(binding, self._unit_of_study(), self._probes)
            self._findings += joins.findings(name, binding, found)
            holds = self._facts.holds.get(name, {})
            cells = Cells(name, binding, holds, self._terms, self._library, self._probes)
            self._present[name] = present = cells.present(rows, self._patient, self._unit_of_study())
        except VtharnessError as error:
            self._findings.append(Finding("error", "cast", name, str(error)))
            return None
        self._findings += cells.findings
        self._unnamed += cells.unnamed
        return Bound(
            definition=digest(written, binding.prepared),
            rows=privacy.rounded(rows),
            filled={one: joins.coarse(count / rows) for one, count in filled.items() if rows >= privacy.SMALL},
            joins={on: joins.kept(one) for on, one in found.items() if one.rows >= privacy.SMALL},
            watched={about: one.kept for about, one in present.watched.items()},
            held=tuple(concept for concept, patients in present.held.items() if patients >= privacy.SMALL),
        )

    def _filled(self, name: str, binding: Binding) -> tuple[int, dict[str, int]]:
        """Counting a field computes it in every row."""

        def counts(of: Binding, fields: list[str]) -> list[int]:
            return self._probes.totals(of, "COUNT(*)", *(f'COUNT("{one}")' for one in fields))

        if binding.timestamps:
            counts(
                binding.model_copy(update={"clock": "timestamp", "fields": binding.timestamps}), [*binding.timestamps]
            )
        rows, *found = counts(binding, list(binding.fields))
        filled = dict(zip(binding.fields, found, strict=True))
        if not rows:
            # A misspelt filter would empty one source silently, but a small table may well have no such row.
            is_large = self._probes.row_count(binding.table) >= 200 and binding.kind != "death"
            is_only = sum(one.kind == binding.kind for one in self._bindings.values()) == 1
            self._findings.append(Finding("error" if is_large and is_only else "note", "rows", name, "It has no row."))
        for empty in [one for one in _NEVER_EMPTY if rows and filled.get(one) == 0]:
            level: Level = "note" if binding.kind == "death" else "error"
            self._findings.append(Finding(level, "rows", name, f"The field {empty} is empty in every row."))
        return rows, filled

    def _stated(self) -> Iterator[tuple[str, Joined]]:
        for one, column, other, key in dict.fromkeys(stated_joins(self._library.sections("Grounding"))):
            link = Link(one, column, other, key, "skill")
            try:
                # Prose may use an alias, or tell of a table that not every site has.
                if one != other and self._engine.columns(one) and self._engine.columns(other):
                    places = ((one, column), (other, key))
                    absent = [found for at in places for found in self._absent_column(*at, "error", f"The join {link}")]
                    self._findings += absent
                    if not absent and (found := overlap_of(link, self._probes)).keys >= privacy.SMALL:
                        # It has no direction, so the side with fewer rows for each key is its target.
                        fan_out = min(found.rows_per_key, found.own_rows_per_key)
                        yield str(link), Joined(overlap=joins.coarse(found.share), fan_out=round(fan_out, 2))
            except VtharnessError as error:
                self._findings.append(Finding("error", "cast", str(link), str(error)))
