"""Completes a wish into steps, from the skills and the data."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from vtharness.catalog.links import looks_like_id
from vtharness.compiler.prepare_tables import step_fault
from vtharness.compiler.sql import sql
from vtharness.contracts.base import first_problem
from vtharness.contracts.errors import InputError
from vtharness.contracts.preparation import AnyStep, MergeSameDay, Pointer, Step, columns_of
from vtharness.contracts.preparing import Unclear, Wish
from vtharness.knowledge.preparing import testing, with_pointers
from vtharness.knowledge.terminology import Terminology
from vtharness.preparation import mapping, measuring
from vtharness.preparation.inferring_sample import sample
from vtharness.preparation.layout import Layout, which_column
from vtharness.preparation.renaming import Renamer
from vtharness.preparation.tables import Tables

_TESTS = ("sentinels", "limits", "not_before", "when")
_MOST_CLASSES = 20
_NEVER = "9999-12-31"
_CLASSES = ("inpatient", "observation", "emergency", "day case", "urgent care", "outpatient", "virtual")


@dataclass
class Draft:
    """With no step, there was nothing to make one of."""

    step: AnyStep | None
    notes: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    left_rows: int = 0
    meanings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Proposer:
    wish: Wish
    tables: Tables
    layout: Layout
    terminology: Terminology

    def drafts(self) -> list[Draft]:
        match self.wish.step:
            case "map names":
                return [self._names()]
            case "map units":
                return [self._units()]
            case "infer":
                return [self._inference()]
            case "merge same day":
                return [self._merge()]
            case "drop duplicates":
                return [self._duplicates()]
            case _:
                return list(self._impossible())

    @property
    def _table(self) -> str:
        return self.wish.table

    def _given(self, key: str) -> Any:
        return self.wish.given.get(key)

    def _named(self, key: str) -> str | None:
        return self.layout.column(self._table, str(name)) if (name := self._given(key)) else None

    def _needed(self, key: str, part: str) -> str:
        return self._named(key) or self.layout.needed(self._table, part)

    def _optional(self, key: str, part: str) -> str | None:
        return self._named(key) or self.layout.part(self._table, part)

    def _step(self, **found: Any) -> AnyStep:
        """What was given stands."""
        fields = {"step": self.wish.step, "table": self._table} | found
        return self._checked(fields | {key: one for key, one in self.wish.given.items() if key not in found})

    def _checked(self, fields: dict[str, Any]) -> AnyStep:
        try:
            step: AnyStep = TypeAdapter(Step).validate_python(fields)
        except ValidationError as error:
            raise InputError(f"The step is not valid: {first_problem(error)}.") from None
        for name in columns_of(step):
            self.layout.column(step.table, name)
        if fault := step_fault(step, self.tables.engine.columns):
            raise Unclear(f"The step cannot run: {fault}.")
        return step

    def _tested(self, table: str, column: str) -> list[str]:
        """A binding that looks for the old values would silently find none."""
        names = testing(self.layout.bindings, Pointer(table=table, column=column))
        return [f"The binding {name} tests {column} for its values as they are recorded." for name in names]

    @property
    def _renamer(self) -> Renamer:
        return Renamer(self._table, self.tables, self.layout, self.terminology)

    def _names(self) -> Draft:
        layout, table = self.layout, self._table
        if self._given("entries"):
            return Draft(self._step(column=self._needed("column", "label")))
        if not self._given("names") and (user := layout.user_of(table, self._named("column"))):
            given = {key: one for key, one in self.wish.given.items() if key != "column"}
            return replace(self, wish=Wish(step="map names", table=user, given=given))._names()
        is_class = self.wish.only == "class" or (layout.kind(table) == "encounter" and not self._given("column"))
        column = self._needed("column", "class" if is_class else "label")
        is_class = is_class or (column != layout.part(table, "label") and column == layout.part(table, "class"))
        kind: mapping.Kind = "class" if is_class else "drug" if layout.kind(table) == "drug" else "measurement"
        book = found if (found := layout.dictionary(table)) and found.column == column else None
        if names := self._given("names"):
            if book and not set(map(str, names)) & {one for (one,) in self.tables.tally(table, [column])}:
                table, column = book.table, book.name
            notes = [f"{one} Check it." for one in self._tested(table, column)]
            return Draft(self._step(table=table, column=column), notes)
        if layout.kind(table) in ("diagnosis", "procedure") and not self._given("column"):
            return Draft(None, ["Only the names of tests, drugs and patient classes are matched to the terminology."])
        if tested := self._tested(book.table, book.name) if book else self._tested(table, column):
            return Draft(None, [f"{tested[0]} So its names are not mapped."])
        new = self._renamer.in_dictionary(book, kind) if book else self._renamer.in_rows(column, kind)
        return Draft(self._step(**new.fields) if new.fields else None, new.notes, new.left, new.left_rows)

    def _units(self) -> Draft:
        column, label = self._needed("column", "unit"), self._optional("label", "label")
        values = {key: self._given(key) or () for key in ("values", "results")}
        if not any(values.values()):
            value, written = self.layout.needed(self._table, "value"), self.layout.results(self._table)
            names = dict.fromkeys([value, *self.layout.in_the_same_unit(self._table)])
            numbers = [one for one in names if one not in written and self.tables.reads_as(self._table, one, "DOUBLE")]
            values = {"values": numbers, "results": [one for one in names if one not in numbers]}
        if self._given("conversions"):
            return Draft(self._step(column=column, label=label, **values), self._tested(self._table, column))
        if tested := self._tested(self._table, column):
            return Draft(None, [f"{tested[0]} So its units are not mapped."])
        seen = self._measured(label, column)
        conversions, left = seen.conversions(self.wish.to)
        if not label and not conversions and len(seen.rows) > 1:
            # With no test to go by, mixed units would pass for standard ones.
            self.layout.needed(self._table, "label")
        step = self._step(column=column, label=label, conversions=conversions, **values) if conversions else None
        # A spelling that is left for several tests is one thing to settle.
        tests = Counter((unit, why) for (_, unit), why in left.items())
        said = {
            f"{unit} of {name}" if name and tests[unit, why] == 1 else str(unit): why
            for (name, unit), why in left.items()
        }
        notes = self._unconverted(step) if step and any(one.is_scaled for one in conversions) else []
        return Draft(step, notes, said, sum(seen.rows[pair] for pair in left), seen.meanings)

    def _unconverted(self, step: AnyStep) -> list[str]:
        """A limit of normal under an unknown name would stay in the old unit unseen."""
        table, rows = self._table, self.tables.rows(self._table)
        known = {*columns_of(step), *self.layout.candidates(table, "patient"), *self.layout.candidates(table, "time")}
        others = [one for one in self.layout.columns[table] if one not in known and not looks_like_id(one)]
        is_number = "TRY_CAST(REPLACE($text, ',', '.') AS DOUBLE) IS NOT NULL"
        tests = {f"c{place}": sql(is_number, text=rows.text(one)) for place, one in enumerate(others)}
        counts = self.tables.count(table, **tests)
        names = ", ".join(one for one, key in zip(others, tests, strict=True) if counts[key])
        return [f"Numbers in {names} are not converted. If they have this unit, list them in `values`."] * bool(names)

    def _measured(self, label: str | None, unit: str | None) -> measuring.Measured:
        rows = self.tables.tally(self._table, [label, unit]) if label or unit else {}
        held = self._renamer.meanings(label, rows) if label else {}
        return measuring.Measured({(one[0], one[1]): n for one, n in rows.items()}, held, self.terminology).of(
            self.wish.of
        )

    def _inference(self) -> Draft:
        # Imported late, since it loads SciPy.
        from vtharness.preparation.inferring import learn, wanted_accuracy

        is_class = self.wish.only == "class" or self.layout.kind(self._table) == "encounter"
        column = self._needed("column", "class" if is_class else "label")
        if self._given("rules"):
            return Draft(self._step(column=column))
        is_empty = sql("$cell IS NULL", cell=self.tables.rows(self._table).text(column))
        if not (empty := self.tables.count(self._table, empty=is_empty)["empty"]):
            return Draft(None, [f"No cell of {self._table}.{column} is empty."])
        given = dict(self.wish.given)
        patient = self._needed("patient", "patient")
        columns = [self.layout.column(self._table, str(one)) for one in _listed(given.pop("columns", None))]
        accuracy = wanted_accuracy(given.pop("accuracy", None))
        rows = sample(self.tables, self._table, column)
        try:
            learned = learn(rows, column, patient, accuracy=accuracy, columns=columns)
        except InputError as error:
            return Draft(None, [str(error)], {f"an empty {column}": "It cannot be inferred."}, empty)
        given.pop("patient", None)
        note = (
            f"From {', '.join(learned.used)}. For patients held out of the learning, it answers {learned.answered:.1%} "
            f"of {learned.held_out.rows:,} rows, and {learned.accuracy:.2%} of those rightly. "
            "A label that no row has yet cannot be learned, and its rows may get another."
        )
        fields = {"step": "infer", "table": self._table, "column": column, "rules": learned.rules}
        return Draft(self._checked(given | fields), [note])

    def _merge(self) -> Draft:
        key = self._named("id") or self.layout.encounter_id(self._table)
        found: dict[str, Any] = {
            "id": key,
            "patient": self._needed("patient", "patient"),
            "start": self._needed("start", "time"),
            "end": self._optional("end", "end"),
            "label": self._optional("label", "class"),
        }
        if found["patient"] == key:
            raise which_column(self._table, "patient", (one for one in self.layout.columns[self._table] if one != key))
        if self._given("touching") in (True, "true") or self._given("rule") in ("span", "longest"):
            found["end"] = self._needed("end", "end")
        if self._given("rule") == "highest class":
            found["label"] = self._needed("label", "class")
        ranks = self._given("classes") or (self._ranked(found["label"]) if found["label"] else ())
        if self._given("rule") == "highest class" and not ranks:
            raise Unclear(f'How do the classes in {found["label"]} rank? Add them, highest first, as "A > B > C".')
        if self._given("classes") and found["label"]:
            self._check_ranks(found["label"], _listed(ranks))
        found |= {"classes": ranks, "rule": self._given("rule") or "first"}
        step = self._step(**found, pointers=self._pointers(key))
        (step,) = with_pointers([step], self.layout.bindings)
        assert isinstance(step, MergeSameDay)
        present = [one for one in step.pointers if one.column in self.layout.columns.get(one.table, ())]
        return Draft(step.model_copy(update={"pointers": tuple(present)}))

    def _pointers(self, key: str) -> Any:
        if "pointers" in self.wish.given:
            return self._given("pointers")
        layout, table = self.layout, self._table
        found = layout.pointers(table, key)
        is_unknown = not (found or layout.bound(table) or layout.profile(None))
        if is_unknown and any(not layout.part(other, "patient") for other in layout.columns if other != table):
            raise Unclear(
                f"Which other tables point to {table}.{key}? Their names do not say, and their rows would be left "
                "pointing to merged encounters. Run this with the profile, or give `pointers` with --step."
            )
        return found

    def _check_ranks(self, label: str, ranks: list[object]) -> None:
        """A class that is ranked under another name than the rows have would silently rank last."""
        seen = {name.casefold() for (name,) in self.tables.tally(self._table, [label]) if name}
        ranked = {str(one).casefold() for one in ranks}
        if ranked - seen and seen - ranked:
            raise Unclear(
                f'No row has the class "{min(ranked - seen)}". Rank them as {label} has them, or map the classes '
                f"first: {', '.join(sorted(seen)[:_MOST_CLASSES])}."
            )

    def _ranked(self, label: str) -> tuple[str, ...]:
        """The recorded classes, highest first. None unless all are known."""
        seen = [name for (name,) in self.tables.tally(self._table, [label]) if name]
        terms = mapping.map_names(map(mapping.Local, seen), "class", self.terminology).names
        classes = {name: terms.get(name, name) for name in seen}
        is_known = set(classes.values()) <= set(_CLASSES) and len(set(classes.values())) == len({*map(str.lower, seen)})
        return tuple(sorted(seen, key=lambda name: _CLASSES.index(classes[name]))) if is_known else ()

    def _duplicates(self) -> Draft:
        names, notes = self.layout.columns[self._table], []
        key = [self.layout.column(self._table, str(one)) for one in _listed(self._given("key"))]
        if not key:
            row_id = None if self.wish.only == "exact" else self._row_id()
            key = [one for one in names if one != row_id]
            notes += [
                f'Rows that differ only in {row_id} count as duplicates. Say "exact duplicates" to keep them.'
            ] * bool(row_id)
        if self.layout.kind(self._table) == "encounter" and set(self.layout.row_ids(self._table)) - set(key):
            notes.append(
                "Events of a dropped encounter do not move to the one that stays. A same-day merge moves them."
            )
        time = self._named("time")
        ties = [self.layout.column(self._table, str(one)) for one in _listed(self._given("ties"))]
        if time and (
            re.search(r"id$|num|seq|version", time) or not self.tables.reads_as(self._table, time, "TIMESTAMP")
        ):
            ties.insert(0, time)
            time = None
        elif not time and not ties and self._given("keep"):
            time = None if (own := self.layout.part(self._table, "time")) in key else own
        rest = [*ties, *self.layout.row_ids(self._table), *names]
        ties = [one for one in dict.fromkeys(rest) if one not in key]
        return Draft(self._step(key=key, time=time, ties=ties), notes)

    def _row_id(self) -> str | None:
        """A column that tells all rows apart and that nothing points to, in a table of a patient's dated events."""
        layout, table = self.layout, self._table
        is_of_events = layout.part(table, "patient") and layout.candidates(table, "time")
        if not is_of_events or layout.kind(table) in ("encounter", "person"):
            return None
        for name in layout.row_ids(table):
            if name not in layout.candidates(table, "encounter") and not layout.pointers(table, name):
                if self.tables.distinct(table, [name]) == self.tables.distinct(table, layout.columns[table]):
                    return name
        return None

    def _impossible(self) -> Iterator[Draft]:
        layout, table, named = self.layout, self._table, self._named("column")
        value = named or layout.part(table, "value")
        if any(map(self._given, _TESTS)):
            yield Draft(self._as_told(self._needed("column", "value")))
            return
        kind, is_all = layout.kind(table), self.wish.only != "sentinels"
        tests: dict[str, dict[str, Any]] = {}
        meanings: dict[str, str] = {}
        if is_all and kind == "measurement" and not layout.candidates(table, "value"):
            # Else a column that is the value would be tested for sentinels alone.
            layout.needed(table, "value")
        if is_all and kind == "measurement" and value in (*layout.candidates(table, "value"), None):
            value, label = self._needed("column", "value"), self._needed("label", "label")
            unit = self._optional("unit", "unit")
            seen = self._measured(label, unit)
            limits, meanings = seen.limits(), seen.meanings
            if not (limits or unit or layout.profiled(table)):
                layout.needed(table, "unit")
            copies = [one for one in layout.results(table) if self.wish.step == "blank impossible"]
            for name in (value, *copies):
                tests[name] = {"limits": limits, "label": label, "unit": unit}
        start, end = layout.part(table, "time"), layout.part(table, "end")
        if is_all and start and end and start != end and named in (None, end):
            # No profile is needed to know that no stay ends then.
            tests[end] = {"not_before": start} | ({} if layout.described(table) else {"sentinels": [_NEVER]})
        for column in layout.described(table):
            is_meant = column.name == named or (not named and (not is_all or column.name in (value, end)))
            if is_meant and not self.wish.of and (found := measuring.sentinels(column)):
                tests.setdefault(column.name, {})["sentinels"] = found
        if not tests and (is_all or not layout.described(table)):
            where = f"{table}.{named}" if named else table
            raise Unclear(
                f'What is impossible in {where}? Say it, as in "blank -999 in COLUMN" or "drop COLUMN above 300".'
            )
        for name, test in tests.items():
            if any(map(test.get, _TESTS)):
                yield Draft(self._with_words_allowed(self._step(column=name, **test)), meanings=meanings)

    def _as_told(self, column: str) -> AnyStep:
        found: dict[str, Any] = {"column": column}
        limits = self._given("limits")
        if self.wish.of or self.wish.to:
            if not limits:
                raise Unclear(f"Sentinels hold for a whole column. Is {self.wish.of} to be left out of the request?")
            label, unit = self._needed("label", "label"), self._optional("unit", "unit")
            found |= {
                "label": label,
                "unit": unit,
                "limits": self._measured(label, unit).within(limits[0], self.wish.to),
            }
        elif isinstance(limits, list) and all(isinstance(one, dict) for one in limits):
            found |= {"label": self._needed("label", "label")} if any("of" in one for one in limits) else {}
            found |= {"unit": self._needed("unit", "unit")} if any("units" in one for one in limits) else {}
        return self._with_words_allowed(self._step(**found))

    def _with_words_allowed(self, step: AnyStep) -> AnyStep:
        """Limits pass over a result such as "<10", which is no number."""
        if not getattr(step, "limits", ()) or not (column := getattr(step, "column", None)):
            return step
        sentinels = [step.model_copy(update={"limits": (), "when": None})] * bool(getattr(step, "sentinels", ()))
        is_plain = self.tables.after(*sentinels).reads_as(self._table, column, "DOUBLE")
        return step if is_plain else step.model_copy(update={"as_written": True})


def _listed(cell: object) -> list[object]:
    return list(cell) if isinstance(cell, list | tuple) else [cell] * bool(cell)
