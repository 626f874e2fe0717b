"""Checks a binding that a model proposed against the catalog and the data. A fault names no cell and no count."""

from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from vtharness.catalog.links import Links
from vtharness.catalog.privacy import SMALL
from vtharness.catalog.probes import Probes, quoted, rows_of
from vtharness.compiler.bindings import alias_of, compile_binding
from vtharness.compiler.fragments import parse_fragment
from vtharness.contracts.bindings import Binding, Join, Unnest
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.marks import SOURCE_COLUMN
from vtharness.sources.engine import Table

_MOST_JOINS = 10
_MOST_ROWS_PER_KEY = 1_000
# Records disagree now and then, and merged patients keep an old id. A wrong key is wrong nearly always.
_NOISE, _MOSTLY = 0.05, 0.5
_NEVER_EMPTY, _MANY_ROWS = ("patient", "time", "name", "code"), 200
_FANS_OUT = "Its joins fan out across patients: {}. Join on keys that belong to one patient."


def binding_fault(binding: Binding, tables: Mapping[str, Table], links: Links, probes: Probes) -> str | None:
    if absent := [table for table in binding.tables if table.casefold() not in tables]:
        return f"The catalog has no table {absent[0]}."
    try:
        checker = _Checker(binding, tables, links, probes)
        if fault := next(checker.of_form(), None):
            return fault
    except InputError as error:
        return str(error)
    try:
        return next(checker.of_data(), None)
    except VtharnessError:
        return "A join, a filter or the patient cannot be computed from the cells. Check the types, and add a CAST."


def admission_fault(binding: Binding, stays: Sequence[Binding], probes: Probes) -> str | None:
    """ "During the index admission" would find nothing if events and stays named admissions by different ids."""

    def ids(one: Binding) -> Binding:
        return one.model_copy(
            update={"fields": {"source_row": one.fields["patient"], "encounter": one.fields["encounter"]}}
        )

    keyed = [one for one in stays if "encounter" in one.fields]
    if "encounter" not in binding.fields or binding.kind == "encounter" or not keyed:
        return None
    found = [probes.found_in(ids(binding), ids(one)) for one in keyed]
    if found[0].keys < SMALL or any(one.share > _NOISE for one in found):
        return None
    used = f"{keyed[0].fields['encounter']}, from {keyed[0].table}"
    return f"The field encounter must hold the same ids as that of the accepted encounter bindings: {used}."


class _Checker:
    def __init__(self, binding: Binding, tables: Mapping[str, Table], links: Links, probes: Probes) -> None:
        self._binding, self._tables, self._links, self._probes = binding, tables, links, probes
        self._joins = {alias_of(one.join, one.alias): one for one in binding.steps if isinstance(one, Join)}
        self._base = alias_of(binding.table, None)
        self._aliases = {self._base: binding.table.casefold()}
        self._aliases |= {alias: join.join.casefold() for alias, join in self._joins.items()}

    def _tree(self, fragment: str) -> exp.Expr:
        own = frozenset(step.into for step in self._binding.steps if isinstance(step, Unnest))
        return parse_fragment(fragment, self._aliases, own, self._binding.dates)

    def _columns(self, alias: str) -> list[str]:
        return [one.name for one in self._tables[self._aliases[alias]].columns]

    def _keys(self, alias: str) -> list[str]:
        """The joined table's columns that its match sets equal to another table's."""
        match = self._tree(self._joins[alias].match).unnest()
        keys = []
        for part in match.flatten() if isinstance(match, exp.And) else [match]:
            sides = [list(side.find_all(exp.Column)) for side in part.iter_expressions()]
            for own, other in (sides, sides[::-1]) if isinstance(part, exp.EQ) else ():
                if {one.table for one in own} == {alias} and other and alias not in {one.table for one in other}:
                    keys += [one.name for one in own]
        return keys

    def of_form(self) -> Iterator[str]:
        binding = self._binding
        if len(self._aliases) < len(binding.tables):
            yield "It joins one table twice. Give each join its own alias."
        if len(self._joins) > _MOST_JOINS:
            yield f"It has more than {_MOST_JOINS} joins."
        compile_binding(binding, binding.fields)
        of_steps = [
            text
            for step in binding.steps
            for name in ("match", "where", "latest", "unnest")
            for text in (getattr(step, name, ""), *getattr(step, "per", ()))
        ]
        for fragment in filter(None, (*binding.fields.values(), *binding.timestamps.values(), *of_steps)):
            for found in self._tree(fragment).find_all(exp.Column):
                if found.meta_get(SOURCE_COLUMN) and found.name not in self._columns(found.table):
                    yield f"The catalog has no column {found.name} in the table {self._aliases[found.table]}."
        for field in ("patient", "time"):
            if field in binding.fields and not self._tree(binding.fields[field]).find(exp.Column):
                yield f"The field {field} must read a column."
        for alias in self._joins:
            if not self._keys(alias):
                yield _FANS_OUT.format(f"the match of {alias} sets none of its columns equal to another table's")

    def _with(self, **fields: str) -> Binding:
        return self._binding.model_copy(update={"fields": fields})

    def of_data(self) -> Iterator[str]:
        binding, probes = self._binding, self._probes
        for alias in self._joins:
            # Measured before the join is run, since a join on a ward or a sex may never finish.
            keyed = rows_of(self._aliases[alias], {"encounter": _joined(self._keys(alias), None)})
            if probes.rows_per_key(keyed) > _MOST_ROWS_PER_KEY:
                yield _FANS_OUT.format(f"very many rows of {alias} share each key")
        if "patient" in binding.fields:
            yield from self._of_patients(binding.fields["patient"])
        rows = probes.row_count(binding.table)
        for field, fragment in binding.fields.items():
            try:
                (filled,) = probes.totals(self._with(**{field: fragment}), f'COUNT("{field}")')
            except VtharnessError:
                yield (
                    f"The field {field} cannot be computed from the cells. Text needs a CAST before arithmetic, "
                    "`value` takes only numbers (use `result` for a column with words too), and a time must be one."
                )
            # A misspelt filter would empty one source silently, while the others still give a cohort.
            if field in _NEVER_EMPTY and filled < SMALL and rows >= _MANY_ROWS and binding.kind != "death":
                yield f"The field {field} is filled in under {SMALL} rows of a large table. Check the steps."
        if "sex" in binding.fields:
            known = "COUNT(*) FILTER (WHERE LOWER(sex) IN ('f', 'm', 'female', 'male'))"
            recorded, understood = probes.totals(self._with(sex=binding.fields["sex"]), "COUNT(sex)", known)
            if understood < _MOSTLY * recorded:
                yield "The field sex must give F, M, female or male. Use CASE."

    def _of_patients(self, patient: str) -> Iterator[str]:
        probes, person = self._probes, self._links.patient
        texts = (patient, *(join.match for join in self._joins.values()))
        read = [found for text in texts for found in self._tree(text).find_all(exp.Column)]
        own = list(dict.fromkeys(found.name for found in read if found.table == self._base))
        if self._joins and probes.shared_keys(self._with(patient=patient, code=_joined(own, self._base))):
            yield _FANS_OUT.format(f"a row of {self._base} reaches more than one patient")
        names = {found.name for found in self._tree(patient).find_all(exp.Column)} - {"id"}
        for alias in self._joins:
            paths = self._links.paths(self._aliases[alias], 1)
            direct = sorted(names & set(self._columns(alias)))[:1]
            if direct or any(all(link.basis != "overlap only" for link in path) for path in paths):
                key = " || '|' || ".join(f"CAST({quoted(name, alias)} AS TEXT)" for name in self._keys(alias))
                if probes.shared_keys(self._with(patient=patient, code=key)) > _NOISE:
                    yield _FANS_OUT.format(f"a row of {alias} is joined to the rows of several patients")
            for name in direct * isinstance(self._tree(patient), exp.Column):
                both = self._with(encounter=patient, source_row=quoted(name, alias))
                joined, other = probes.totals(
                    both, "COUNT(source_row)", "COUNT(*) FILTER (WHERE source_row <> encounter)"
                )
                if other > _MOSTLY * joined:
                    yield _FANS_OUT.format(f"the rows joined from {alias} belong to other patients")
        if person:
            found = probes.overlap(self._with(encounter=patient), *person)
            if found.found < _MOSTLY * found.keys:
                yield f"The field patient does not hold the ids of {'.'.join(person)}. Follow a path to that column."


def _joined(columns: list[str], alias: str | None) -> str:
    return "CONCAT(" + ", '|', ".join(f"CAST({quoted(name, alias)} AS TEXT)" for name in columns) + ", '')"
