"""The only way from a source to a model. Every method returns text that `privacy` allows, and never raises on data."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from vtharness.catalog import privacy
from vtharness.catalog.checks import admission_fault, binding_fault
from vtharness.catalog.links import Link, Links, Place, looks_like_id, stated_joins
from vtharness.catalog.probes import Probes, quoted, rows_of
from vtharness.catalog.tallies import Whose, scanned
from vtharness.catalog.wording import name as _name
from vtharness.catalog.wording import text as _text
from vtharness.contracts.base import digest
from vtharness.contracts.bindings import Binding
from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.memo import Memo
from vtharness.contracts.profile import Patient, Profile
from vtharness.contracts.questions import Question
from vtharness.knowledge.packs import Library
from vtharness.knowledge.search import Index, clipped, tokens, within
from vtharness.knowledge.selection import Shown, identifiers
from vtharness.sources.engine import Column, Engine, Table

_MOST_DESCRIBED = 10
_ONE_TABLE, _ONE_LOOK_UP = 600, 700
_MOST_PROFILED, _ONE_PROFILE, _GLANCED_ROWS, _PROFILED_ROWS = 4, 350, 5_000, 200_000
_PERSONAL = "Withheld, because it may hold ids, dates, people or free text."


class _Refused(Exception):
    """Its message is the answer to a look-up."""


class Boundary:
    def __init__(self, engine: Engine, library: Library, memo: Memo, with_comments: bool = True) -> None:
        self._engine, self._library, self._with_comments = engine, library, with_comments
        self._memo, self._probes = memo, Probes(engine, memo)
        # A scan returns rare values too, so only what is made of it may be remembered.
        self._scans = Probes(engine)

    @cached_property
    def _whole(self) -> dict[str, Table]:
        return {table.name: table for table in self._engine.catalog()}

    @cached_property
    def _tables(self) -> dict[str, Table]:
        withheld = self._library.listed("withheld")
        shown = (privacy.as_shown(table, withheld, self._with_comments) for table in self._whole.values())
        return {table.name: table for table in shown if table}

    @cached_property
    def _trusted(self) -> Links:
        """Only the site says who the patient is. A model that could would pick a row's id, and see every value."""
        return Links(self._whole, self._library.patient, self._library.sections("Grounding"), self._probes)

    @cached_property
    def _dictionaries(self) -> list[str]:
        person = self._trusted.patient
        return [
            name
            for name in sorted(self._library.listed("dictionaries") & self._tables.keys())
            if not person or (name != person[0] and (person[1] == "id" or not self._has(name, person[1])))
        ]

    @cached_property
    def _index(self) -> Index:
        return Index(
            [
                (f"{table.name} {table.comment}", " ".join(f"{one.name} {one.comment}" for one in table.columns))
                for table in self._tables.values()
            ]
        )

    def _has(self, table: str, column: str) -> bool:
        return any(one.name == column for one in self._whole[table].columns)

    def is_table(self, name: str) -> bool:
        return name in self._tables

    def fault(self, binding: Binding, stays: Sequence[Binding] = ()) -> str | None:
        """A binding that passed is checked again only when its tables or the skills change."""
        skills = [skill.hash for skill in self._library.skills]
        states = [self._engine.fingerprint(table) for table in binding.tables if self.is_table(table.casefold())]
        key = digest("sound", self._memo.generation, binding, stays, skills, states)
        if self._memo.recall(key):
            return None
        fault = binding_fault(binding, self._tables, self._trusted, self._probes)
        fault = fault or admission_fault(binding, stays, self._probes)
        if not fault:
            self._memo.remember(key, "sound")
        return fault

    # The catalog

    def ranked(self, query: str, shown: Shown) -> list[str]:
        """The tables that the skills name, taking turns and with those that they join first. Then the query's."""
        names = list(self._tables)
        matched = [names[place] for place, _ in self._index.ranked(query, prefixes=True)]
        places = {name: place for place, name in enumerate(matched)}
        joined = {table for one, _, other, _ in stated_joins(shown.sections) for table in (one, other)}
        turns = []
        for order, section in enumerate(shown.sections):
            own = identifiers(section.prose) & self._tables.keys()
            ordered = sorted(own, key=lambda one: (one not in joined, places.get(one, len(names)), one))
            turns += [(one not in joined, turn + order, order, one) for turn, one in enumerate(ordered)]
        return list(dict.fromkeys([*(one for *_, one in sorted(turns)), *matched]))

    def overview(self, query: str, shown: Shown, budget: int, person: Place | None) -> str:
        """`person` stands in for the patient's column in paths, where the site declares none."""
        links = Links(self._tables, self._library.patient or person, shown.sections, self._probes)
        ranked = self.ranked(query, shown)
        cards: dict[str, str] = {}
        for name in ranked[:_MOST_DESCRIBED]:
            card = self._card(name, links, query, _ONE_TABLE)
            cards |= {name: card} if tokens("\n".join([*cards.values(), card])) < 0.85 * budget else {}
        for name in list(cards)[:_MOST_PROFILED]:
            room = min(_ONE_PROFILE, int(0.85 * budget) - tokens("\n".join(cards.values())))
            cards[name] += self._holdings(name, room) if room > _ONE_PROFILE // 3 else ""
        head = f"The source has {len(self._tables):,} tables."
        rest = [name for name in dict.fromkeys([*ranked[:40], *self._tables]) if name not in cards]
        rest = rest if len(rest) <= 60 else [name for name in ranked[:40] if name not in cards]
        others = within(budget - tokens("\n".join([head, *cards.values()])) - 20, map(_name, rest))
        return "\n".join([head, *cards.values(), *[f"Other tables: {', '.join(others)}"] * bool(others)])

    def _card(self, name: str, links: Links, query: str, budget: int) -> str:
        table = self._tables[name]
        head = f"- {_name(name)}" + " (a dictionary)" * (name in self._dictionaries) + _comment(table.comment)
        paths = [] if name in self._dictionaries else [path for path in links.paths(name) if path]
        routes = [f"  to the patient: {', '.join(f'{link} ({link.basis})' for link in path)}" for path in paths]
        routes = within(budget // 2, routes)
        room = budget - tokens("\n".join([head, *routes]))
        best = [table.columns[place] for place, _ in Index([(c.name, c.comment) for c in table.columns]).ranked(query)]
        order = list(dict.fromkeys([*table.columns[:3], *best, *table.columns]))
        bare = within(room, order, lambda one: _column(one, False))
        room -= tokens(", ".join(_column(one, False) for one in bare))
        commented = within(room, bare, lambda one: _comment(one.comment))
        columns = [_column(one, one in commented) for one in table.columns if one in bare]
        columns += [f"and {len(order) - len(bare)} more"] * (len(bare) < len(order))
        return "\n".join([head, f"  columns: {', '.join(columns)}", *routes])

    def _holdings(self, name: str, budget: int) -> str:
        """The table's line of the profile's summary, from its first rows, so that a brief waits for no long scan."""
        from vtharness.catalog.summary import cells

        try:
            known = self._remembered(name, ("holdings",), lambda: self._profiled(name).model_dump_json())
        except VtharnessError:
            return ""
        found = (cells(one, budget - 8) for one in Profile.model_validate_json(known).tables if one.rows)
        return "".join(f"\n  its cells: {line}" for line in found if line)

    def _remembered(self, table: str, asked: tuple[str, ...], answer: Callable[[], str]) -> str:
        skills, whose = [skill.hash for skill in self._library.skills], self._whose(table)
        states = [
            self._engine.fingerprint(one) for one in (table, *(link.target for link in (whose.path if whose else ())))
        ]
        key = digest(asked, self._memo.generation, table, states, skills)
        if not (known := self._memo.recall(key)):
            self._memo.remember(key, known := answer())
        return known

    def _profiled(self, name: str) -> Profile:
        # Imported late, since they are slow to load and only a model is shown a profile.
        from vtharness.catalog.glances import glance
        from vtharness.catalog.profiling import table_profile, unit_spellings
        from vtharness.catalog.sharing import shareable

        probes, units, table = self._scans, unit_spellings(self._library), self._whole[name]
        whose = self._whose(name)
        linking = {*table.keys, *(link.column for link in (whose.path[:1] if whose else ()))}
        linking |= {whose.column} if whose and not whose.path else set()
        coded = [one.name for one in table.columns if self._is_code(name, one.name)]
        first = glance(probes, table, _GLANCED_ROWS, units)
        found = table_profile(probes, first, whose, linking, coded, units, _PROFILED_ROWS)
        person = self._trusted.patient
        patient = Patient(table=person[0], column=person[1], basis="skill") if person else None
        return shareable(Profile(patient=patient, tables=(found,)), self._library, with_comments=False)

    def _whose(self, table: str) -> Whose | None:
        path = next((one for one in self._trusted.paths(table) if all(map(_is_sure, one))), None)
        return Whose(path, self._trusted.patient[1]) if self._trusted.patient and path is not None else None

    def _is_code(self, table: str, column: str) -> bool:
        claimed = self._trusted.claimed(table)
        keyed = any(link.column == column and link.target in self._dictionaries for link in claimed)
        return keyed or (column != "id" and any(self._has(name, column) for name in self._dictionaries))

    # Look-ups

    def find(self, words: str) -> str:
        found = (f"{_name(name)}{_comment(self._tables[name].comment)}" for name in self.ranked(words, Shown())[:15])
        return "; ".join(within(_ONE_LOOK_UP, found)) or "No table matches."

    def describe(self, table: str, shown: Shown, person: Place | None) -> str:
        def card() -> str:
            name = self._table(table).name
            links = Links(self._tables, self._library.patient or person, shown.sections, self._probes)
            rows = self._probes.row_count(name)
            described = self._card(name, links, "", 2 * _ONE_TABLE)
            return f"{privacy.count(rows)} rows\n{described}{self._holdings(name, _ONE_TABLE)}"

        return _answered(card)

    def join(self, table: str, column: str, other: str, key: str) -> str:
        def measured() -> str:
            own = rows_of(self._table(table).name, {"encounter": quoted(self._column(table, column).name)})
            found = self._probes.overlap(own, self._table(other).name, self._column(other, key).name)
            if found.found < privacy.SMALL:
                return f"Of its distinct values, under {privacy.SMALL} are found there."
            each = "about one row" if found.rows_per_key < 1.5 else "several rows"
            return f"Of its distinct values, {privacy.share(found.found, found.keys)} are found there, each in {each}."

        return _answered(measured)

    def values(self, table: str, column: str, containing: str = "") -> str:
        return _answered(lambda: self._values(table, column, containing))

    def entries(self, tables: Sequence[str], names: Sequence[str]) -> list[str]:
        """What the dictionaries among these tables hold under the first of the names that they know."""
        found = []
        for table in [name for name in self._dictionaries if name in tables][:3]:
            answers = ((name, self.values(table, "", name)) for name in names[:4])
            found += [f"{table}, containing {json.dumps(name)}: {text}" for name, text in answers if "\n" in text][:1]
        return found

    def _values(self, table_name: str, column_name: str, containing: str) -> str:
        table = self._table(table_name)
        if table.name in self._dictionaries:
            names = [one.name for one in table.columns[:12]]
            rows = [_text(clipped(row, 150)) for row in self._probes.entries(table.name, names, containing)]
            kept = within(_ONE_LOOK_UP, rows)
            more = ["There may be more. Narrow it with `containing`."] * (len(kept) < len(rows) or len(rows) >= 40)
            return "\n".join([" | ".join(names), *kept, *more]) if rows else "No row."
        column = self._column(table_name, column_name)
        if not self._trusted.patient:
            raise _Refused("Withheld, because no skill declares the patient's column, by which values are counted.")
        is_code, whose = self._is_code(table.name, column.name), self._whose(table.name)
        if not whose:
            raise _Refused("Withheld, because the table is no dictionary and has no sure path to the patient.")
        commented = next(one for one in self._whole[table.name].columns if one.name == column.name)
        is_key = column.name in table.keys or any(link.column == column.name for link in whose.path[:1])
        if is_key or privacy.is_personal(commented) or (looks_like_id(column.name) and not is_code):
            raise _Refused(_PERSONAL)
        frequent = partial(self._frequent, table.name, column.name, whose, containing, is_code)
        return self._remembered(table.name, ("values", column.name, containing), frequent)

    def _frequent(self, table: str, column: str, whose: Whose, containing: str, is_code: bool) -> str:
        scan = scanned(self._scans, table, {column: "values"}, whose, containing="")
        if privacy.looks_personal(scan.tallies[column], scan.patients):
            return _PERSONAL
        scan = scanned(self._scans, table, {column: "values"}, whose, containing=containing) if containing else scan
        common = [one for one in scan.tallies[column].values if (one.patients or 0) >= privacy.SMALL]
        found = sorted(((one.text, one.patients or 0) for one in common), key=lambda one: (-one[1], one[0]))[:40]
        listed = [f"{_text(value)} ({privacy.count(n)})" for value, n in found if privacy.may_show(value, is_code)]
        rare = f"Values from under {privacy.SMALL} patients are not shown, and are still matched."
        return f"With their patients: {', '.join(within(_ONE_LOOK_UP, listed)) or 'none'}. {rare}"

    def _table(self, name: str) -> Table:
        if table := self._tables.get(name.casefold()):
            return table
        raise _Refused("The catalog has no such table.")

    def _column(self, table: str, name: str) -> Column:
        for column in self._table(table).columns:
            if column.name.casefold() == name.casefold():
                return column
        raise _Refused("The table has no such column.")


def for_agent(question: Question) -> dict[str, object]:
    """Even the topic of a question can tell of the data, as "no match" does."""
    if not question.open_to_agents:
        return {"id": question.id, "about": question.about, "text": "Only a person may see and answer this one."}
    counts = {
        option: {arm: privacy.count(patients) for arm, patients in by_arm.items()}
        for option, by_arm in question.counts.items()
    }
    shown = {"id", "about", "words", "text", "options", "default", "counted"}
    return question.model_dump(mode="json", include=shown) | {"counts": counts}


def _answered(look_up: Callable[[], str]) -> str:
    try:
        return look_up()
    except _Refused as refusal:
        return str(refusal)
    except VtharnessError:
        return "It could not be read."


def _is_sure(link: Link) -> bool:
    return link.basis != "overlap only"


def _comment(comment: str) -> str:
    return f" {_text(comment)}" * bool(comment)


def _column(column: Column, with_comment: bool) -> str:
    # An enumeration's type lists its values.
    kind = column.type.partition("(")[0].lower()
    return f"{_name(column.name)} {kind}".strip() + _comment(column.comment) * with_comment
