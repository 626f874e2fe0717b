"""Runs grounding's searches against the data. Names are matched here, locally, over every value."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlglot import exp

from vtharness.compiler import VERSION, surveys
from vtharness.compiler.bindings import compile_binding, has_field, missing_from
from vtharness.compiler.scans import selected
from vtharness.compiler.sql import column, one_of, some
from vtharness.contracts.base import Contract, digest
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import ICD, Code
from vtharness.contracts.grounding import Search, Selector
from vtharness.contracts.memo import Memo
from vtharness.knowledge.terminology import has_words, words_of
from vtharness.sources.engine import Engine

Row = dict[str, Any]


class Seen(Contract):
    """One name or code with its unit, as a search met it."""

    label: str
    name: str | None = None
    unit: str | None = None
    rows: int
    patients: int
    untimed: int
    with_hours: int
    unlinked: int
    numbers: int


class Survey(Contract):
    missing: str | None = None
    selector: Selector = Selector()
    matched: tuple[Seen, ...] = ()
    passed_over: tuple[Seen, ...] = ()
    brand_only: tuple[Seen, ...] = ()
    without_descendants: bool = False
    vocabulary_domains: tuple[str, ...] = ()


class _Expansion(Contract):
    """A search in a vocabulary's ids."""

    ids: dict[str, dict[str, str]]
    """For `code` and `source_code`: each id, and how to show it."""
    without_descendants: bool = False
    domains: tuple[str, ...] = ()


class Surveyor:
    def __init__(self, engine: Engine, bindings: Mapping[str, Binding], memo: Memo) -> None:
        self._engine, self._bindings, self._memo = engine, bindings, memo

    def involved(self, name: str) -> dict[str, Binding]:
        lookup = self._bindings[name].lookup
        names = [name, *filter(None, (lookup.vocabulary, lookup.ancestry) if lookup else ())]
        return {one: self._bindings[one] for one in names}

    def fingerprints(self, name: str) -> dict[str, str]:
        tables = (table.casefold() for binding in self.involved(name).values() for table in binding.tables)
        return {table: self._engine.fingerprint(table) for table in tables}

    def survey(self, searches: Sequence[Search]) -> dict[Search, Survey]:
        """Each binding that has something new to look for is read once."""
        keys = {
            one: digest(VERSION, self._memo.generation, one, self.involved(one.binding), self.fingerprints(one.binding))
            for one in searches
        }
        done = {one: Survey.model_validate_json(text) for one, key in keys.items() if (text := self._memo.recall(key))}
        fresh = {one: Survey(missing=missing) for one in keys if one not in done and (missing := self._missing(one))}
        pending = [one for one in keys if one not in done and one not in fresh]
        if not self._memo.may_read_source:
            return done | fresh | dict.fromkeys(pending, Survey())
        expansions = self._expand([one for one in pending if self._uses_vocabulary(one)])
        for name in dict.fromkeys(one.binding for one in pending):
            fresh |= self._scan(name, [one for one in pending if one.binding == name], expansions)
        for one, survey in fresh.items():
            self._memo.remember(keys[one], survey.model_dump_json())
        return done | fresh

    def spellings(self, name: str, survey: Survey, field: str) -> dict[str, int]:
        """How the rows that a search found, also those by a brand alone, fill a cell."""
        selector = survey.selector
        if brands := [seen.name for seen in survey.brand_only if seen.name]:
            names = (*selector.values.get("name", ()), *brands)
            selector = selector.model_copy(update={"values": selector.values | {"name": names}})
        binding = self._bindings[name]
        key = digest("spellings", VERSION, self._memo.generation, binding, field, selector, self.fingerprints(name))
        text = self._memo.recall(key)
        if not text and self._memo.may_read_source:
            rows = self._rows(surveys.compile_spellings(binding, field, selector))
            text = json.dumps({row["text"]: row["n_rows"] for row in rows})
            self._memo.remember(key, text)
        return dict(json.loads(text or "{}"))

    def _uses_vocabulary(self, search: Search) -> bool:
        return bool(
            self._bindings[search.binding].lookup and (search.names or any(c.system != "local" for c in search.codes))
        )

    def _lacks(self, name: str, fields: Sequence[str]) -> str | None:
        return missing_from(compile_binding(self._bindings[name], fields), self._engine.columns)

    def _missing(self, search: Search) -> str | None:
        binding = self._bindings[search.binding]
        fields = ["patient", "time", *(["value", "unit"] * (binding.kind == "measurement"))]
        if binding.lookup and self._uses_vocabulary(search):
            by_source = [code.system in binding.lookup.source_systems for code in search.codes]
            fields += ["source_code"] * any(by_source) + ["code"] * (not by_source or not all(by_source))
            return self._lacks(
                binding.lookup.vocabulary, list(self._bindings[binding.lookup.vocabulary].fields)
            ) or self._lacks(search.binding, fields)
        return self._lacks(
            search.binding, fields + ["name"] * bool(search.names) + ["system", "code"] * bool(search.codes)
        )

    def _rows(self, query: exp.Query) -> list[Row]:
        rows: list[Row] = self._engine.query(query).to_pylist()
        return sorted(rows, key=repr)

    def _expand(self, searches: Sequence[Search]) -> dict[Search, _Expansion]:
        groups = defaultdict(list)
        for search in searches:
            lookup = self._bindings[search.binding].lookup
            assert lookup
            groups[lookup.vocabulary, lookup.ancestry].append(search)
        return {one: found for pair, group in groups.items() for one, found in self._expand_in(*pair, group).items()}

    def _expand_in(self, vocabulary: str, ancestry: str | None, searches: list[Search]) -> dict[Search, _Expansion]:
        known = self._bindings[vocabulary]
        wanted = [surveys.has_code(code) for one in searches for code in one.codes]
        wanted.append(surveys.name_holds([_sieve(name) for one in searches for name in one.names]))
        entries = self._rows(surveys.compile_entries(known, some(wanted)))
        roots = {one: _roots(one, entries) for one in searches}
        standard = {one: [row for row in roots[one] if not self._is_source(one, row)] for one in searches}
        ancestors = sorted({row["concept"] for rows in standard.values() for row in rows})
        descendants: dict[str, set[str]] = defaultdict(set)
        has_ancestry = bool(ancestry and not self._lacks(ancestry, ["ancestor", "descendant"]))
        if ancestry and has_ancestry:
            for row in self._rows(surveys.compile_descendants(self._bindings[ancestry], ancestors)):
                descendants[row["ancestor"]].add(row["descendant"])
            has_ancestry = bool(descendants or self._rows(surveys.compile_any_row(self._bindings[ancestry])))
        below = sorted({one for ids in descendants.values() for one in ids})
        entries += self._rows(surveys.compile_entries(known, one_of(column("concept"), below))) if below else []
        labels = {row["concept"]: f"{row['system']} {row['code']} {row['name']}" for row in entries}
        expansions = {}
        for one in searches:
            ids = {
                "code": {found for row in standard[one] for found in (row["concept"], *descendants[row["concept"]])},
                "source_code": {row["concept"] for row in roots[one] if self._is_source(one, row)},
            }
            lookup = self._bindings[one.binding].lookup
            assert lookup
            has_descendants = bool(one.names) or any(
                code.system not in (*lookup.source_systems, "LOINC") for code in one.codes
            )
            expansions[one] = _Expansion(
                ids={
                    field: {found: labels.get(found, f"concept {found}") for found in sorted(ids[field])}
                    for field in ids
                    if ids[field]
                },
                without_descendants=has_descendants and not has_ancestry,
                domains=tuple(sorted({str(row["domain"]).lower() for row in standard[one]})),
            )
        return expansions

    def _is_source(self, search: Search, entry: Row) -> bool:
        lookup = self._bindings[search.binding].lookup
        return bool(lookup and entry["system"] in lookup.source_systems)

    def _scan(self, name: str, searches: list[Search], expansions: dict[Search, _Expansion]) -> dict[Search, Survey]:
        binding = self._bindings[name]
        selectors = {one: _selector(one, expansions.get(one)) for one in searches}
        sieves = [selected(selector) for selector in selectors.values()]
        by_name = [one for one in searches if one not in expansions]
        sieves.append(surveys.name_holds([_sieve(text) for one in by_name for text in (*one.names, *one.brands)]))

        def has(field: str) -> bool:
            return has_field(binding, field) and not self._lacks(name, [field])

        labels = [field for field in ("code", "source_code", "name", "unit") if has(field)]
        labels += ["system"] * ("code" in labels and not binding.lookup)
        rows = self._rows(surveys.compile_survey(binding, labels, some(sieves), has("encounter")))
        return {one: _sorted_out(one, selectors[one], expansions.get(one), rows) for one in searches}


def _sieve(name: str) -> str:
    return max(words_of(name), key=len, default=name)


def _roots(search: Search, entries: list[Row]) -> list[Row]:
    found = [row for row in entries if any(_has_code(row, code) for code in search.codes)]
    named = [row for row in entries if row["name"] and str(row["class"]).lower() in ("ingredient", "none")]
    exact = [row for row in named if words_of(row["name"]) in map(words_of, search.names)]
    taken = {words_of(row["name"]) for row in exact}
    loose = [name for name in search.names if words_of(name) not in taken]
    return found + exact + [row for row in named if any(has_words(row["name"], name) for name in loose)]


def _has_code(row: Row, code: Code) -> bool:
    written = str(row.get("code") or "").upper()
    if code.system not in ICD:
        return written == code.code and code.system in ("local", row.get("system"))
    bare = written.replace(".", "")
    return row.get("system") == code.system and bare >= code.first and bare[: len(code.last)] <= code.last


def _selector(search: Search, expansion: _Expansion | None) -> Selector:
    """All but the names, which only the data can supply."""
    values: dict[Any, tuple[str, ...]] = (
        {field: tuple(ids) for field, ids in expansion.ids.items()} if expansion else {}
    )
    plain = [code for code in search.codes if code.system == "local" or not expansion]
    if exact := tuple(code.code for code in plain if code.system not in ICD):
        values["code"] = (*values.get("code", ()), *exact)
    prefixes = tuple(code for code in plain if code.system in ICD)
    return Selector(everything=not search.names and not search.codes, prefixes=prefixes, values=values)


def _sorted_out(search: Search, selector: Selector, expansion: _Expansion | None, rows: list[Row]) -> Survey:
    groups: dict[str, list[Seen]] = defaultdict(list)
    names = set()
    for row in rows:
        name = row.get("name") or ""
        ids = [(field, row[field]) for field, values in selector.values.items() if row.get(field) in values]
        if selector.everything or ids or any(_has_code(row, code) for code in selector.prefixes):
            group = "matched"
        elif expansion:
            continue
        elif any(has_words(name, wanted) for wanted in (*search.names, *search.brands)):
            is_named = any(has_words(name, wanted) for wanted in search.names)
            is_barred = any(has_words(name, word) for word in search.not_words)
            group = "passed_over" if is_barred else "matched" if is_named else "brand_only"
            names |= {name} if group == "matched" else set()
        else:
            continue
        if row["n_rows"]:
            shown = expansion.ids.get(ids[0][0], {}).get(ids[0][1]) if expansion and ids else None
            system = row.get("system") if row.get("system") != "local" else None
            label = shown or " ".join(filter(None, (system, row.get("code"), name))) or "all rows"
            counts = {
                count: row[f"n_{count}"]
                for count in ("rows", "patients", "untimed", "with_hours", "unlinked", "numbers")
            }
            groups[group].append(Seen(label=label, name=name or None, unit=row.get("unit"), **counts))
    if names:
        selector = selector.model_copy(update={"values": selector.values | {"name": tuple(sorted(names))}})
    ranked: dict[str, Any] = {
        group: tuple(sorted(seen, key=lambda one: (-one.rows, one.label, one.unit or "")))
        for group, seen in groups.items()
    }
    return Survey(
        selector=selector,
        without_descendants=bool(expansion and expansion.without_descendants),
        vocabulary_domains=expansion.domains if expansion else (),
        **ranked,
    )
