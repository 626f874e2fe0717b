"""Turns names and codes into the ids of a site's vocabulary. A concept set means what it does in OHDSI's Circe."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from vtharness.compiler import surveys
from vtharness.compiler.bindings import compile_binding, has_field, missing_from, without_absent_options
from vtharness.compiler.sql import column, one_of, some
from vtharness.contracts.base import Contract
from vtharness.contracts.bindings import Binding, Lookup
from vtharness.contracts.concepts import ICD, Code
from vtharness.contracts.grounding import Search
from vtharness.knowledge.terminology import has_words, is_same_name, words_of
from vtharness.sources.engine import Engine

Row = dict[str, Any]


class Gaps(Contract):
    """Where a site falls short of a concept set. Each tuple holds concept ids."""

    unlisted: tuple[str, ...] = ()
    not_standard: tuple[str, ...] = ()
    unmapped: bool = False


class Expansion(Contract):
    """A search in a vocabulary's ids."""

    ids: dict[str, dict[str, str]]
    """For `code` and `source_code`: each id, and how to show it."""
    without_descendants: bool = False
    domains: tuple[str, ...] = ()
    gaps: Gaps = Gaps()
    called: tuple[str, ...] = ()


def expand(
    engine: Engine, bindings: Mapping[str, Binding], searches: Mapping[Search, Lookup]
) -> dict[Search, Expansion]:
    """The searches share their vocabulary, whose tables are read together for them all."""
    vocabulary = _Vocabulary(engine, bindings, searches)
    return {one: vocabulary.expansion(one, lookup) for one, lookup in searches.items()}


def sieve(name: str) -> str:
    return max(words_of(name), key=len, default=name)


def is_mapped(search: Search) -> bool:
    return any(code.mapped for code in search.codes)


def is_listed(row: Row, codes: Sequence[Code]) -> bool:
    return {code.excluded for code in codes if _has_code(row, code)} == {False}


def _has_code(row: Row, code: Code) -> bool:
    written = str(row.get("code") or "").upper()
    if code.system not in ICD:
        return written == code.code and code.system in ("local", row.get("system"))
    bare = written.replace(".", "")
    return row.get("system") == code.system and bare >= code.first and bare[: len(code.last)] <= code.last


class _Vocabulary:
    def __init__(self, engine: Engine, bindings: Mapping[str, Binding], searches: Mapping[Search, Lookup]) -> None:
        self._engine = engine
        lookup = next(iter(searches.values()))
        self._concepts = without_absent_options(bindings[lookup.vocabulary], engine.columns)
        codes = list(dict.fromkeys(code for one in searches for code in one.coded))
        wanted = [surveys.has_code([code for code in codes if code.system != "OMOP"])]
        wanted.append(surveys.name_holds([sieve(name) for one in searches for name in (*one.names, *one.exact)]))
        wanted.append(one_of(column("concept"), [code.code for code in codes if code.system == "OMOP"]))
        self._met = self._rows(surveys.compile_entries(self._concepts, some(wanted)))
        self._entries = {row["concept"]: row for row in self._met}
        self._roots = {code: self._roots_of(code) for code in codes}
        self._named = {one: self._ingredients(one.names) | self._called(one, bindings[one.binding]) for one in searches}

        ancestors = {found for ids in self._named.values() for found in ids}
        for one, own in searches.items():
            ancestors.update(found for code in one.coded if _descends(code, own) for found in self._roots[code])
        self._below: dict[str, set[str]] = defaultdict(set)
        self._has_ancestry = False
        if ancestry := self._readable(bindings.get(lookup.ancestry or "")):
            for row in self._rows(surveys.compile_descendants(ancestry, sorted(ancestors))):
                self._below[row["ancestor"]].add(row["descendant"])
            self._has_ancestry = bool(self._below or self._rows(surveys.compile_any_row(ancestry)))
            self._look_up(self._below.values())

        self._sources: dict[str, set[str]] = defaultdict(set)
        targets = {found for code in codes if code.mapped for found in self._family(code, lookup)}
        if targets and (mapping := self._readable(bindings.get(lookup.mapping or ""))):
            for row in self._rows(surveys.compile_mapped(mapping, sorted(targets))):
                self._sources[row["target"]].add(row["source"])
            self._look_up(self._sources.values())

    def expansion(self, search: Search, lookup: Lookup) -> Expansion:
        counted: dict[str, set[str]] = {"code": set(self._named[search]), "source_code": set()}
        counted["code"].update(found for root in self._named[search] for found in self._below[root])
        roots = set(self._named[search])
        for code in sorted(search.coded, key=lambda code: code.excluded):
            is_source = search.by_source or code.system in lookup.source_systems
            ids = self._family(code, lookup)
            ids |= {source for found in ids for source in self._sources[found]} if code.mapped else set()
            field = counted["source_code" if is_source else "code"]
            (field.difference_update if code.excluded else field.update)(ids)
            roots |= set() if is_source else ids if code.system == "OMOP" else self._roots[code]
        listed = [self._entries[found] for found in roots & counted["code"] if found in self._entries]
        descends = (
            search.names
            or search.exact
            or any(_descends(code, lookup) and code.system != "LOINC" for code in search.coded)
        )
        return Expansion(
            ids={field: {found: self._label(found) for found in sorted(ids)} for field, ids in counted.items() if ids},
            without_descendants=bool(descends) and not self._has_ancestry,
            domains=tuple(sorted({str(row["domain"]).lower() for row in listed})),
            gaps=self._gaps([code for code in search.codes if code.system == "OMOP"], lookup),
            called=tuple(sorted({self._entries[found]["name"] for found in self._named[search]})),
        )

    def _gaps(self, codes: Sequence[Code], lookup: Lookup) -> Gaps:
        known = [self._entries[code.code] for code in codes if code.code in self._entries and not code.excluded]
        says_standard = has_field(self._concepts, "standard")
        mapped = [found for code in codes if code.mapped for found in self._family(code, lookup)]
        return Gaps(
            unlisted=tuple(code.code for code in codes if code.code not in self._entries),
            not_standard=tuple(row["concept"] for row in known if says_standard and not row["standard"]),
            unmapped=bool(mapped) and not any(self._sources[found] for found in mapped),
        )

    def _family(self, code: Code, lookup: Lookup) -> set[str]:
        """Itself and its descendants. Those of a set must be in the vocabulary, and its descendants still valid."""
        roots = self._roots[code]
        below = {found for root in roots for found in self._below[root]} if _descends(code, lookup) else set()
        if code.system != "OMOP":
            return roots | below
        valid = {found for found in below if found in self._entries and not self._entries[found]["invalid"]}
        return (roots & self._entries.keys()) | valid

    def _roots_of(self, code: Code) -> set[str]:
        return {code.code} if code.system == "OMOP" else {row["concept"] for row in self._met if _has_code(row, code)}

    def _ingredients(self, names: Sequence[str]) -> set[str]:
        named = [
            row for row in self._met if names and row["name"] and str(row["class"]).lower() in ("ingredient", "none")
        ]
        exact = [row for row in named if words_of(row["name"]) in map(words_of, names)]
        taken = {words_of(row["name"]) for row in exact}
        loose = [name for name in names if words_of(name) not in taken]
        return {row["concept"] for row in named if row in exact or any(has_words(row["name"], name) for name in loose)}

    def _called(self, search: Search, binding: Binding) -> set[str]:
        rows = [row for row in self._met if search.exact and str(row["domain"]).lower() == binding.kind]
        return {row["concept"] for row in rows if any(is_same_name(row["name"] or "", name) for name in search.exact)}

    def _label(self, concept: str) -> str:
        row = self._entries.get(concept)
        return f"{row['system']} {row['code']} {row['name']}" if row else f"concept {concept}"

    def _look_up(self, groups: Iterable[set[str]]) -> None:
        if new := sorted({found for ids in groups for found in ids} - self._entries.keys()):
            rows = self._rows(surveys.compile_concepts(self._concepts, new))
            self._entries |= {row["concept"]: row for row in rows}

    def _readable(self, binding: Binding | None) -> Binding | None:
        lacks = not binding or missing_from(compile_binding(binding, binding.fields), self._engine.columns)
        return None if lacks else binding

    def _rows(self, query: exp.Query) -> list[Row]:
        rows: list[Row] = self._engine.query(query).to_pylist()
        return sorted(rows, key=repr)


def _descends(code: Code, lookup: Lookup) -> bool:
    return not code.without_descendants and code.system not in lookup.source_systems
