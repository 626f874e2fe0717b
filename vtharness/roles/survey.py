"""Runs grounding's searches against the data. Names are matched here, locally, over every value."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from sqlglot import exp

from vtharness.compiler import VERSION, scans, surveys
from vtharness.compiler.bindings import compile_binding, has_field, missing_from
from vtharness.compiler.sql import some
from vtharness.contracts import limits
from vtharness.contracts.base import Contract, digest
from vtharness.contracts.bindings import Binding, Lookup
from vtharness.contracts.concepts import ICD, fields_of
from vtharness.contracts.grounding import CARRIER, Search, Selector
from vtharness.contracts.memo import Memo
from vtharness.roles import matching
from vtharness.roles.vocabulary import Expansion, Gaps, Row, expand, is_listed, is_mapped, sieve
from vtharness.sources.engine import Engine


class Seen(Contract):
    """One name or code with its unit, as a search met it."""

    label: str
    name: str | None = None
    code: str | None = None
    unit: str | None = None
    rows: int
    patients: int | None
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
    gaps: Gaps = Gaps()
    called: tuple[str, ...] = ()
    """The names of the vocabulary's concepts that were found by name."""
    by_source_alone: Seen | None = None
    """Rows that have a concept of the set, which is not standard, only as their source concept."""


class Surveyor:
    def __init__(self, engine: Engine, bindings: Mapping[str, Binding], memo: Memo) -> None:
        self._engine, self._bindings, self._memo = engine, bindings, memo
        self._lacking: dict[tuple[str, ...], str | None] = {}

    def involved(self, name: str) -> dict[str, Binding]:
        lookup = self._bindings[name].lookup
        names = [name, *filter(None, (lookup.vocabulary, lookup.ancestry, lookup.mapping) if lookup else ())]
        return {one: self._bindings[one] for one in names}

    def fingerprints(self, search: Search) -> dict[str, str]:
        """Mappings are large, and only opened for a search that reads them."""
        read = [one for one in self.involved(search.binding).values() if one.kind != "mapping" or is_mapped(search)]
        tables = (table.casefold() for binding in read for table in binding.tables)
        return {table: self._engine.fingerprint(table) for table in tables}

    def survey(self, searches: Sequence[Search]) -> dict[Search, Survey]:
        """Each binding that has something new to look for is read once."""
        keys = {
            one: digest(VERSION, self._memo.generation, one, self.involved(one.binding), self.fingerprints(one))
            for one in searches
        }
        self._memo.surveys |= {key: one.binding for one, key in keys.items()}
        done = {one: Survey.model_validate_json(text) for one, key in keys.items() if (text := self._memo.recall(key))}
        fresh = {one: Survey(missing=missing) for one in keys if one not in done and (missing := self._missing(one))}
        pending = [one for one in keys if one not in done and one not in fresh]
        if not self._memo.may_read_source:
            return done | fresh | dict.fromkeys(pending, Survey())
        expansions = self._expand([one for one in pending if self._uses_vocabulary(one)])
        # Source codes are counted apart, so a search for every row would meet each twice beside them.
        groups = defaultdict(list)
        for one in pending:
            groups[one.binding, bool(self._bindings[one.binding].lookup and not one.names and not one.codes)].append(
                one
            )
        for (name, _), group in groups.items():
            fresh |= self._scan(name, group, expansions)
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
        tables = self.fingerprints(Search(binding=name))
        key = digest("spellings", VERSION, self._memo.generation, binding, field, selector, tables)
        self._memo.surveys[key] = name
        text = self._memo.recall(key)
        if not text and self._memo.may_read_source:
            rows = self._rows(surveys.compile_spellings(binding, field, selector))
            text = json.dumps({row["text"]: row["n_rows"] for row in rows})
            self._memo.remember(key, text)
        return dict(json.loads(text or "{}"))

    def similar(self, search: Search, name: str) -> tuple[str, ...]:
        """The binding's names that are like those of a search which found nothing."""
        binding = self._bindings[search.binding]
        key = digest("similar", VERSION, self._memo.generation, binding, search, name, self.fingerprints(search))
        text = self._memo.recall(key)
        if not text and self._memo.may_read_source and has_field(binding, "name"):
            is_readable = not self._lacks(search.binding, ["name"])
            rows = self._rows(surveys.compile_names(binding)) if is_readable else []
            wanted = (name, *search.names, *search.brands, *search.exact)
            text = json.dumps(matching.similar(wanted, {row["name"]: row["n_rows"] for row in rows}))
            self._memo.remember(key, text)
        return tuple(json.loads(text or "[]"))

    @cached_property
    def _is_small(self) -> bool:
        """Whether the source has few enough patients to count those of each code."""
        persons = [name for name, one in self._bindings.items() if one.kind == "person"]
        if not persons or self._lacks(persons[0], ["patient"]):
            return True
        binding, most = self._bindings[persons[0]], limits.COUNTED_PATIENTS
        key = digest("size", self._memo.generation, binding, most, self.fingerprints(Search(binding=persons[0])))
        if not (size := self._memo.recall(key)):
            self._memo.remember(key, size := str(self._rows(surveys.compile_size(binding, most + 1))[0]["n_rows"]))
        return int(size) <= most

    def _uses_vocabulary(self, search: Search) -> bool:
        return bool(
            self._bindings[search.binding].lookup and (search.names or any(c.system != "local" for c in search.codes))
        )

    def _lacks(self, name: str, fields: Sequence[str]) -> str | None:
        if (key := (name, *fields)) not in self._lacking:
            query = compile_binding(self._bindings[name], fields)
            self._lacking[key] = missing_from(query, self._engine.columns, self._engine.whereabouts)
        return self._lacking[key]

    def _missing(self, search: Search) -> str | None:
        binding = self._bindings[search.binding]
        fields = ["patient", "time", *(["value", "unit"] * (binding.kind == "measurement"))]
        tested = [*fields_of(search.only), *["source_code"] * search.by_source]
        if absent := [field for field in tested if not has_field(binding, field)]:
            return f"a column for the {absent[0].replace('_', ' ')} of {search.binding}"
        fields += tested
        if (lookup := binding.lookup) and self._uses_vocabulary(search):
            by_source = [search.by_source or code.system in lookup.source_systems for code in search.codes]
            fields += ["source_code"] * any(by_source) + ["code"] * (not by_source or not all(by_source))
            vocabulary = self._bindings[lookup.vocabulary]
            needed = {lookup.vocabulary: [field for field in vocabulary.fields if field not in vocabulary.optional]}
            if lookup.mapping and search.by_source and is_mapped(search):
                needed[lookup.mapping] = ["source", "target"]
            return next(filter(None, (self._lacks(*one) for one in (*needed.items(), (search.binding, fields)))), None)
        return self._lacks(
            search.binding,
            fields + ["name"] * bool(search.names or search.exact) + ["system", "code"] * bool(search.coded),
        )

    def _rows(self, query: exp.Query) -> list[Row]:
        rows: list[Row] = self._engine.query(query).to_pylist()
        return sorted(rows, key=repr)

    def _expand(self, searches: Sequence[Search]) -> dict[Search, Expansion]:
        groups: dict[tuple[str | None, ...], dict[Search, Lookup]] = defaultdict(dict)
        for search in searches:
            lookup = self._bindings[search.binding].lookup
            assert lookup
            groups[lookup.vocabulary, lookup.ancestry, lookup.mapping][search] = lookup
        found = (expand(self._engine, self._bindings, group) for group in groups.values())
        return {one: expansion for group in found for one, expansion in group.items()}

    def _scan(self, name: str, searches: list[Search], expansions: dict[Search, Expansion]) -> dict[Search, Survey]:
        binding = self._bindings[name]
        selectors = {one: _selector(one, expansions.get(one)) for one in searches}
        sieves = [scans.sieve(selectors.values())]
        by_name = [one for one in searches if one not in expansions]
        sieves.append(
            surveys.name_holds([sieve(text) for one in by_name for text in (*one.names, *one.brands, *one.exact)])
        )

        def has(field: str) -> bool:
            return has_field(binding, field) and not self._lacks(name, [field])

        by_source = any("source_code" in selector.values for selector in selectors.values())
        labels = [field for field in ("code", *["source_code"] * by_source, "name", "unit") if has(field)]
        labels += ["system"] * ("code" in labels and not binding.lookup)
        listed = scans.listed_fields(selectors.values())
        survey_of = partial(surveys.compile_survey, binding, with_links=has("encounter"), with_patients=self._is_small)
        rows = self._rows(survey_of(labels, some(sieves), listed=listed))
        found = {one: _sorted_out(one, selectors[one], expansions.get(one), rows) for one in searches}
        for one, survey in found.items():
            if survey.gaps.not_standard and not one.by_source and has("source_code"):
                wanted = surveys.by_source_alone(survey.selector.values.get("code", ()))
                (row,) = self._rows(survey_of([], wanted, tested=["code", "source_code"]))
                seen = _seen(row, "by their source concept alone") if row["n_rows"] else None
                found[one] = survey.model_copy(update={"by_source_alone": seen})
        return found


def _selector(search: Search, expansion: Expansion | None) -> Selector:
    """All but the names, which only the data can supply."""
    values: dict[Any, tuple[str, ...]] = (
        {field: tuple(ids) for field, ids in expansion.ids.items()} if expansion else {}
    )
    plain = [code for code in search.coded if code.system == "local" or not expansion]
    barred = {code.code for code in plain if code.excluded}
    if exact := tuple(code.code for code in plain if code.system not in ICD and code.code not in barred):
        values["code"] = (*values.get("code", ()), *exact)
    prefixes = tuple(code for code in plain if code.system in ICD)
    return Selector(everything=not search.names and not search.codes, prefixes=prefixes, values=values)


def _seen(row: Row, label: str) -> Seen:
    counts = {count: row[f"n_{count}"] for count in ("rows", "untimed", "with_hours", "unlinked", "numbers")}
    name = row.get("name") or None
    return Seen(
        label=label, name=name, code=row.get("code"), unit=row.get("unit"), patients=row.get("n_patients"), **counts
    )


def _sorted_out(search: Search, selector: Selector, expansion: Expansion | None, rows: list[Row]) -> Survey:
    groups: dict[str, list[Seen]] = defaultdict(list)
    names: set[str] = set()
    # An item code is the same whether or not its fluid is a carrier, and only the name tells.
    by_label = search.carriers and any(
        (row.get("name") or "").endswith(CARRIER) and row.get("code") in selector.values.get("code", ()) for row in rows
    )
    for row in rows:
        name = row.get("name") or ""
        ids = [(field, row[field]) for field, values in selector.values.items() if row.get(field) in values]
        if selector.everything or ids or is_listed(row, selector.prefixes):
            is_carrier = search.carriers and name.endswith(CARRIER)
            group = "brand_only" if is_carrier else "matched"
            names |= {name} if by_label and not is_carrier else set()
        elif expansion:
            continue
        elif by_name := matching.group_of(name, search):
            group = by_name
            names |= {name} if group == "matched" else set()
        else:
            continue
        if row["n_rows"]:
            shown = expansion.ids.get(ids[0][0], {}).get(ids[0][1]) if expansion and ids else None
            system = row.get("system") if row.get("system") != "local" else None
            label = shown or " ".join(filter(None, (system, row.get("code"), name))) or "all rows"
            groups[group].append(_seen(row, label))
    if by_label:
        selector = selector.model_copy(update={"values": {}})
    if names:
        selector = selector.model_copy(update={"values": selector.values | {"name": tuple(sorted(names))}})
    ranked: dict[str, Any] = {
        group: tuple(sorted(seen, key=lambda one: (-one.rows, one.label, one.unit or "")))
        for group, seen in groups.items()
    }
    return Survey(
        selector=selector.model_copy(update={"only": search.only}),
        without_descendants=bool(expansion and expansion.without_descendants),
        vocabulary_domains=expansion.domains if expansion else (),
        gaps=expansion.gaps if expansion else Gaps(),
        called=expansion.called if expansion else (),
        **ranked,
    )
