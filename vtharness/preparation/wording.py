"""The built-in reading of a request in words. It makes a plan only if every word is accounted for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from vtharness.contracts.preparing import GOAL, Asked, Unclear, Unread, Wish
from vtharness.knowledge.naming import Namer
from vtharness.preparation import sentences
from vtharness.preparation.clause import Clause
from vtharness.preparation.layout import PARTS, Layout
from vtharness.preparation.phrases import Reader
from vtharness.preparation.vocabulary import PART_WORDS

_STEPS = (
    "The steps are: map names, map units, infer missing labels or classes, merge same-day encounters, drop duplicates, "
    "and drop or blank impossible values."
)
_FAULTS = ("impossible", "sentinels", "backwards")
_ACTIONS: dict[tuple[str | None, str | None], str] = {
    **{(verb, "duplicates"): "drop duplicates" for verb in ("drop", "dedupe", "merge", "ready", None)},
    ("dedupe", None): "drop duplicates",
    **{(verb, thing): f"{verb} impossible" for verb in ("drop", "blank") for thing in _FAULTS},
    **{(None, thing): "blank impossible" for thing in _FAULTS},
    **{(verb, "same day"): "merge same day" for verb in ("merge", "dedupe", "ready", None)},
    **{(verb, "units"): "map units" for verb in ("map", "convert", "merge", "ready", None)},
    **{
        (verb, thing): "map names"
        for verb in ("map", "convert", "merge", "ready", None)
        for thing in ("names", "class")
    },
    **{("infer", thing): "infer" for thing in ("names", "class", None)},
    **{(verb, None): GOAL for verb in ("ready", None)},
}
# What each kind of step may be told, and under which field a column that plays a part goes.
_TAKES: dict[str, tuple[set[str], dict[str, str]]] = {
    "drop duplicates": ({"key", "keep", "time"}, {"time": "time"}),
    "map names": ({"column", "names"}, {"label": "column", "class": "column"}),
    "map units": ({"column"}, {"unit": "column", "label": "label"}),
    "infer": ({"column", "columns"}, {"label": "column", "class": "column", "patient": "patient"}),
    "merge same day": (
        {"rule", "classes", "touching"},
        {"id": "id", "encounter": "id", "patient": "patient", "time": "start", "end": "end", "class": "label"},
    ),
    **dict.fromkeys(
        ("drop impossible", "blank impossible"),
        ({"column", "limits", "sentinels"}, {"label": "label", "unit": "unit"}),
    ),
}
_TAKES[GOAL] = _TAKES["merge same day"]


def read(request: str, layout: Layout, namer: Namer, is_last_resort: bool = False) -> Asked:
    """With `is_last_resort`, no model could read it instead, so advice is given on what is understood of it."""
    advice = sentences.is_advice(request)
    is_lenient = advice and is_last_resort
    said = sentences.said(request, layout, namer, is_lenient)
    reader = Reader(layout, namer, said, advice, is_lenient)
    said = said if is_lenient else sentences.without_preamble(said, reader, layout, namer)
    clauses = sentences.clauses(said.text, reader)
    if not clauses and (not advice or reader.unread):
        raise Unread(f"The request names nothing to do. {_STEPS}")
    clauses, wishes = clauses or [Clause()], []
    for place, clause in enumerate(clauses):
        if len(clauses) > 1 and not place and clause.is_only_a_place:
            continue
        action = _action(clause, advice)
        near = [*reversed(clauses[:place]), *clauses[place + 1 :]]
        if clause.of and not any(one.places for one in clauses):
            clause.tables = layout.holding(namer.measurement(test).target for test in clause.of)
        tests: list[str | None] = [*clause.of] or [None]
        for table in _tables(clause, action, near, layout, advice):
            wishes += [_wish(clause, action, table, test, layout) for test in tests]
    notes = [f'Taken as background, which changes no step: "{one}".' for one in said.background]
    if unread := ", ".join(filter(None, reader.unread)):
        notes.append(f"These words are not understood, so the advice leaves them out: {unread}.")
    return Asked(
        wishes=tuple(dict(zip(map(repr, wishes), wishes, strict=True)).values()), is_advice=advice, notes=tuple(notes)
    )


def _action(clause: Clause, advice: bool) -> str:
    thing, given = clause.thing, clause.given
    if clause.is_of_missing and (advice or clause.verb == "ready"):
        clause.verb = "infer"
    if clause.is_of_missing and clause.verb != "infer":
        raise Unread('What is missing can only be inferred. Say "infer the missing labels".')
    # To say which row stays is to ask for the step.
    if thing == "same day" and "rule" in given and clause.verb in (None, "drop"):
        clause.verb = "merge"
    if thing == "duplicates" and not clause.verb and ("rule" in given or clause.keeps_one):
        clause.verb = "dedupe"
    if not thing and (given.keys() & {"limits", "sentinels"}):
        thing = "impossible"
    elif not thing and clause.verb in ("convert", "map", "ready") and clause.to:
        thing = "units"
    elif not thing and clause.verb == "map" and ("column" in given or clause.is_to_terms):
        thing = "names"
    elif not thing and clause.verb == "merge" and "rule" in given and "encounters" in clause.subjects:
        raise Unclear('Which encounters are to be merged? Say "same-day" or "overlapping".')
    if (clause.verb or advice) and (action := _ACTIONS.get((clause.verb, thing))):
        return action
    if advice:
        return _ACTIONS[None, thing]
    if thing in _FAULTS:
        raise Unclear('Are those rows to be dropped, or only the cells blanked? Say "drop" or "blank".')
    raise Unread(f"It is not clear what is to be done. {_STEPS}")


def _named(clause: Clause, layout: Layout) -> list[str]:
    """A word such as "lab" beside a table's name only describes that table."""
    found = list(clause.tables)
    for subject in clause.subjects:
        tables = layout.tables_of(subject)
        if set(tables) & set(clause.tables) or (clause.tables and not tables):
            continue
        if len(tables) != 1:
            raise Unclear(f"Which table holds the {subject}: {', '.join(tables or list(layout.columns)[:30])}?")
        found += tables
    return list(dict.fromkeys(found))


def _tables(clause: Clause, action: str, near: Sequence[Clause], layout: Layout, advice: bool) -> list[str]:
    if named := _named(clause, layout):
        if len(named) > 1 and not (clause.is_list or advice):
            raise Unclear(f"One part of the request names both {' and '.join(named)}. Which table is to change?")
        return named
    kind = "encounter" if action == "merge same day" or clause.thing == "class" else None
    if action == "map units" or clause.of or clause.is_of_tests or (action, clause.thing) == ("infer", "names"):
        kind = kind or "measurement"
    if clause.thing == "backwards" or clause.given.get("column") == "end":
        kind = "encounter"
    columns = [*clause.given.get("key", ()), *filter(None, [clause.given.get("column")])]

    def fits(table: str) -> bool:
        has_columns = all(one in layout.columns[table] or one in PART_WORDS for one in columns)
        return has_columns and (not kind or layout.kind(table) in (kind, None))

    for other in () if clause.is_of_all else near:
        if (named := _named(other, layout)) and all(map(fits, named)):
            return named
    tables = [table for table in layout.columns if fits(table) and (not kind or layout.kind(table) == kind)]
    if len(tables) == 1:
        return tables
    known = [table for table in tables if layout.kind(table) in ("measurement", "encounter", "drug")]
    if (advice or clause.is_of_all) and known:
        return known
    raise Unclear(f"Which table is meant: {', '.join((tables or list(layout.columns))[:30])}?")


def _wish(clause: Clause, action: str, table: str, test: str | None, layout: Layout) -> Wish:
    given: dict[str, Any] = dict(clause.given)
    if action == "drop duplicates" and given.get("rule") in ("first", "last"):
        given["keep"] = given.pop("rule")
    if action == "merge same day" and "encounters" not in clause.subjects and layout.kind(table) != "encounter":
        if layout.kind(table) or layout.tables_of("encounters"):
            raise Unclear(f'Only encounters are merged by day. If {table} holds them, say "encounters in {table}".')
    fields, parts = _TAKES[action]
    unfit = [*(given.keys() - fields), *(clause.parts.keys() - parts.keys() - set(PARTS))]
    unfit += [one for one in (test, clause.to) if one and not re.search("units|impossible", action)]
    if unfit:
        raise Unread(f'The request\'s {min(unfit)} has no meaning for "{action}".')

    def column(word: str) -> str:
        part = None if word in layout.columns[table] else PART_WORDS.get(word)
        return layout.needed(table, part) if part and part != "id" else layout.column(table, word)

    given |= {key: column(given[key]) for key in given.keys() & {"column", "time"}}
    given |= {key: [column(one) for one in given[key]] for key in given.keys() & {"key", "columns"}}
    given |= {parts[part]: name for part, name in clause.parts.items() if part in parts}
    told = {part: layout.column(table, name) for part, name in clause.parts.items() if part in PARTS}
    layout = replace(layout, told={(table, part): name for part, name in told.items()})
    if clause.thing == "backwards":
        given |= {"column": layout.needed(table, "end"), "not_before": layout.needed(table, "time")}
    only = "exact" if clause.is_exact else clause.thing if clause.thing in ("sentinels", "class") else None
    return Wish.model_validate(
        {"step": action, "table": table, "given": given, "parts": told, "of": test, "to": clause.to, "only": only}
    )
