"""Each preparation step as layers of helper columns over a table. `prepared` stacks them under a query."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from vtharness.compiler.fragments import parse_fragment
from vtharness.compiler.sql import Part, column, every, one_of, rounded, some, sql
from vtharness.contracts.bindings import DateStyle
from vtharness.contracts.marks import IDENTIFIER, SOURCE_COLUMN, SourceColumn
from vtharness.contracts.preparation import (
    AnyStep,
    Conversion,
    DropDuplicates,
    Infer,
    MapNames,
    MapUnits,
    MergeSameDay,
    RemoveImpossible,
)

_NUMBER = r"-?[0-9]*\.?[0-9]+"
_WRITTEN = rf"^([<>]?=?)\s*({_NUMBER})$"
# As many decimals as a double has.
_DIGITS = """CASE WHEN ABS($x) < 100 THEN CAST(CAST($x AS DECIMAL(38, 13)) AS TEXT)
    WHEN ABS($x) < 10000 THEN CAST(CAST($x AS DECIMAL(38, 11)) AS TEXT)
    ELSE CAST(CAST($x AS DECIMAL(38, 9)) AS TEXT) END"""


@dataclass
class Layer:
    cells: dict[str, exp.Expr] = field(default_factory=dict)
    keep: exp.Expr | None = None
    join: exp.Join | None = None


@dataclass
class Change:
    layers: list[Layer]
    """Innermost first."""
    new: dict[str, exp.Expr] = field(default_factory=dict)
    """By column: its new cell, which is null where the old one stands."""
    hidden: dict[str, exp.Expr] = field(default_factory=dict)
    """By column: whether its cell is blanked."""


def helper_name(place: int, what: str) -> str:
    return f"prepared_{place + 1}_{what}"


@dataclass(frozen=True)
class Rows:
    """A table as the step at `place` finds it."""

    table: str
    alias: str
    dates: DateStyle
    place: int = 0

    def cell(self, name: str, kind: str | None = None, is_id: bool = False) -> exp.Expr:
        found: exp.Expr = column(name, self.alias)
        found.meta[SOURCE_COLUMN] = SourceColumn(self.table, name, self.dates)
        found = typed(found, kind) if kind else found
        found.meta[IDENTIFIER] = is_id
        return found

    def text(self, name: str) -> exp.Expr:
        return self.cell(name, "TEXT")

    def condition(self, fragment: str) -> exp.Expr:
        return parse_fragment(fragment, {self.alias: self.table, self.table: self.table}, frozenset(), self.dates)

    def helper(self, what: str) -> exp.Expr:
        return column(helper_name(self.place, what), self.alias)

    def layer(self, **cells: exp.Expr) -> Layer:
        return Layer({helper_name(self.place, what): cell for what, cell in cells.items()})

    def replacing(self, new: dict[str, exp.Expr], *below: Layer) -> Change:
        cells = {f"new_{place}": cell for place, cell in enumerate(new.values())}
        changed = sql("$new IS NOT NULL", new=self.helper("new_0"))
        layers = [*below, self.layer(**cells), self.layer(changed=changed)]
        return Change(layers, dict(zip(new, map(self.helper, cells), strict=True)))


def typed(cell: exp.Expr, kind: str) -> exp.Expr:
    return exp.Cast(this=cell, to=exp.DataType(this=exp.DType[kind], nested=False))


def new_types(step: AnyStep) -> dict[str, str]:
    """The type of each column that the step writes to."""
    match step:
        case MapNames() | Infer():
            return {step.column: "TEXT"}
        case MapUnits():
            return dict.fromkeys((step.column, *step.results), "TEXT") | dict.fromkeys(step.values, "DOUBLE")
        case MergeSameDay(rule="span", end=str(end)):
            return {end: "TIMESTAMP"}
    return {}


def change(step: AnyStep, rows: Rows, read: Sequence[str], marks: Sequence[exp.Expr]) -> Change:
    """`read` and `marks` are all that is read above the step. They break the last ties, so no tie can show."""
    match step:
        case MapNames():
            return _names(step, rows)
        case MapUnits():
            return _units(step, rows)
        case Infer():
            return _inferred(step, rows)
        case RemoveImpossible():
            return _impossible(step, rows)
        case DropDuplicates():
            return _duplicates(step, rows, read, marks)
        case MergeSameDay():
            return _merged(step, rows, read, marks)


def _case(branches: Iterable[tuple[exp.Expr, exp.Expr]], kind: str) -> exp.Expr:
    ifs = [exp.If(this=when, true=then) for when, then in branches]
    return exp.Case(ifs=ifs) if ifs else typed(exp.null(), kind)


def _double(number: float) -> exp.Expr:
    return typed(exp.Literal.string(repr(float(number))), "DOUBLE")


def _names(step: MapNames, rows: Rows) -> Change:
    by_term = defaultdict(list)
    for local, term in step.names.items():
        if local.strip() != term:
            by_term[term].append(local.strip())
    was, read = rows.helper("was"), {"was": rows.text(step.column)} | ({"id": rows.text(step.id)} if step.id else {})
    tests = [
        (every([one_of(rows.helper("id"), [one.id.strip()]), one_of(was.copy(), [one.name.strip()])]), one.term)
        for one in step.entries
    ]
    tests += [(one_of(was.copy(), names), term) for term, names in by_term.items()]
    terms = ((test, exp.Literal.string(term)) for test, term in tests)
    return rows.replacing({step.column: _case(terms, "TEXT")}, rows.layer(**read))


def _units(step: MapUnits, rows: Rows) -> Change:
    def fits(one: Conversion) -> exp.Expr:
        labelled = [one_of(rows.helper("label"), one.of)] if one.of else []
        readable = [rows.helper("readable")] if one.is_scaled and step.results else []
        return every([one_of(rows.helper("unit"), [one.unit.strip()]), *labelled, *readable])

    def part(kind: str, cells: Iterable[exp.Expr | None]) -> exp.Expr:
        chosen = (sql("$chosen = $n", chosen=rows.helper("chosen"), n=n) for n in range(len(step.conversions)))
        return _case(((when, cell) for when, cell in zip(chosen, cells, strict=True) if cell), kind)

    def converted(number: exp.Expr) -> exp.Expr:
        exact = sql("($x * $by + $plus)", x=number, by=rows.helper("factor"), plus=rows.helper("offset"))
        # Only the arithmetic's noise goes. Any more would move a value that is just twice its upper limit off that.
        template = "CASE WHEN ABS($x - $short) < (1 + ABS($x)) * $noise THEN $short ELSE $x END"
        return sql(template, x=exact, short=rounded(exact), noise=_double(1e-13))

    listed = [(one, one.is_scaled) for one in step.conversions]
    # A result such as "3-5" cannot be converted, so its row keeps its unit.
    template = "$text IS NULL OR REGEXP_MATCHES($text, $form) OR NOT REGEXP_MATCHES($text, '[0-9]')"
    readable = every(sql(template, text=rows.text(name), form=_WRITTEN) for name in step.results)
    labels = {"label": rows.text(step.label)} if step.label else {}
    read = rows.layer(unit=rows.text(step.column), readable=readable, **labels)
    chosen = rows.layer(chosen=_case(((fits(one), exp.convert(n)) for n, one in enumerate(step.conversions)), "INT"))
    scale = rows.layer(
        factor=part("DOUBLE", (_double(one.factor) if is_scaled else None for one, is_scaled in listed)),
        offset=part("DOUBLE", (_double(one.offset) if is_scaled else None for one, is_scaled in listed)),
    )
    units = (exp.Literal.string(one.to) if is_scaled or one.to != one.unit else None for one, is_scaled in listed)
    new = {step.column: part("TEXT", units)}
    is_scaled = sql("$factor IS NOT NULL", factor=rows.helper("factor"))
    for name in step.values:
        new[name] = _case([(is_scaled.copy(), converted(rows.cell(name, "DOUBLE")))], "DOUBLE")
    numbers = {}
    for place, name in enumerate(step.results):
        parts: dict[str, Part] = {"text": rows.text(name), "form": _WRITTEN}
        number = sql("CAST(NULLIF(REGEXP_EXTRACT($text, $form, 2), '') AS DOUBLE)", **parts)
        numbers[f"number_{place}"] = converted(number)
        # Through a decimal, since a double may be written with an exponent, which no result has.
        digits = sql(rf"REGEXP_REPLACE({_DIGITS}, '\.?0+$', '')", x=rows.helper(f"number_{place}"))
        written = sql("REGEXP_EXTRACT($text, $form, 1) || $digits", digits=digits, **parts)
        new[name] = _case([(is_scaled.copy(), written)], "TEXT")
    return rows.replacing(new, read, chosen, scale, rows.layer(**numbers))


def _inferred(step: Infer, rows: Rows) -> Change:
    rules = ((rows.condition(one.when), exp.Literal.string(one.then) if one.then else exp.null()) for one in step.rules)
    is_empty = sql("$cell IS NULL", cell=rows.text(step.column))
    return rows.replacing({step.column: _case([(is_empty, typed(_case(rules, "TEXT"), "TEXT"))], "TEXT")})


def _impossible(step: RemoveImpossible, rows: Rows) -> Change:
    text, sentinels = rows.text(step.column), [one.strip() for one in step.sentinels]
    tests = [one_of(sql("LOWER($text)", text=text), [one.lower() for one in sentinels])]
    if numbers := [_double(float(one)) for one in sentinels if re.fullmatch(_NUMBER, one)]:
        tests.append(exp.In(this=sql("TRY_CAST($text AS DOUBLE)", text=text), expressions=numbers))
    tests.append(
        one_of(sql("LEFT($text, 10)", text=text), [s for s in sentinels if re.fullmatch(r"\d{4}-\d\d-\d\d", s)])
    )
    number = sql("TRY_CAST($text AS DOUBLE)", text=text) if step.as_written else rows.cell(step.column, "DOUBLE")
    # In this order, so that a sentinel such as "n.d." is never read as a number.
    branches = [(some(tests), exp.true())]
    read = {what: rows.text(name) for what, name in (("label", step.label), ("unit", step.unit)) if name}
    for one in step.limits:
        holds = [one_of(rows.helper(what), names) for what, names in (("label", one.of), ("unit", one.units)) if names]
        beyond = [
            sql(f"$x {sign} $limit", x=number, limit=_double(limit))
            for sign, limit in (("<", one.low), (">", one.high))
            if limit is not None
        ]
        branches.append((_case([(every(holds), some(beyond))], "BOOLEAN"), exp.true()))
    if step.not_before:
        # An end with no time of day is not before a start on that day.
        times = {"end": rows.cell(step.column, "TIMESTAMP"), "start": rows.cell(step.not_before, "TIMESTAMP")}
        branches.append((sql("$end < $start AND $end <> CAST(CAST($start AS DATE) AS TIMESTAMP)", **times), exp.true()))
    branches += [(rows.condition(step.when), exp.true())] if step.when else []
    is_bad = sql("COALESCE($found, FALSE)", found=_case(branches, "BOOLEAN"))
    if step.step == "blank impossible":
        is_bad = sql("$bad AND $text IS NOT NULL", bad=is_bad, text=text)
    layers = [rows.layer(**read), rows.layer(changed=is_bad)]
    layers += [Layer(keep=sql("NOT $bad", bad=rows.helper("changed")))] * (step.step == "drop impossible")
    # A dropped row's cell is hidden too, since an engine may read cells before it drops rows.
    return Change(layers, hidden={step.column: rows.helper("changed")})


def _ordered(key: exp.Expr, down: bool = False) -> exp.Expr:
    return exp.Ordered(this=key, desc=down, nulls_first=False)


def _by_content(rows: Rows, names: Iterable[str], down: bool = False) -> list[exp.Expr]:
    """Numbers by size and the rest as text, whatever the column's type."""
    texts = [rows.text(name) for name in dict.fromkeys(names)]
    return [_ordered(key, down) for text in texts for key in (sql("TRY_CAST($text AS DOUBLE)", text=text), text)]


def _window(template: str, per: Sequence[exp.Expr], order: Sequence[exp.Expr] = (), **parts: exp.Expr) -> exp.Expr:
    window = sql(template, **parts)
    window.set("partition_by", [one.copy() for one in per])
    if order:
        window.set("order", exp.Order(expressions=list(order)))
    return window


def _ranked(rows: Rows, per: Sequence[exp.Expr], order: Sequence[exp.Expr]) -> list[Layer]:
    """The keys are computed first, since reading a cell may fail, and a window's keys may not."""
    keys = {f"by_{place}": one.this for place, one in enumerate(order)}
    order = [_ordered(rows.helper(name), one.args["desc"]) for name, one in zip(keys, order, strict=True)]
    return [rows.layer(**keys), rows.layer(rank=_window("ROW_NUMBER() OVER ()", per, order))]


def _duplicates(step: DropDuplicates, rows: Rows, read: Sequence[str], marks: Sequence[exp.Expr]) -> Change:
    cells = {f"key_{place}": rows.cell(name) for place, name in enumerate(step.key)}
    down, keys = step.keep == "last", [rows.helper(name) for name in cells]
    order = [_ordered(rows.cell(step.time, "TIMESTAMP"), down)] if step.time else []
    order += _by_content(rows, (name for name in (*step.ties, *read) if name not in step.key), down)
    order += map(_ordered, marks)
    ranked = _ranked(rows, keys, order or [_ordered(keys[0].copy())])
    has_key = some(sql("$key IS NOT NULL", key=key) for key in keys)
    extra = rows.layer(changed=sql("$rank > 1 AND $has_key", rank=rows.helper("rank"), has_key=has_key))
    return Change([rows.layer(**cells), *ranked, extra, Layer(keep=sql("NOT $extra", extra=rows.helper("changed")))])


def _merged(step: MergeSameDay, rows: Rows, read: Sequence[str], marks: Sequence[exp.Expr]) -> Change:
    """The helper `into` has the id that takes the place of a row's own, which is `id`."""
    patient, own, day = rows.helper("patient"), rows.helper("id"), rows.helper("day")
    start, end = rows.cell(step.start, "TIMESTAMP"), rows.cell(step.end or step.start, "TIMESTAMP")
    ids = {"patient": rows.cell(step.patient, "TEXT", True), "id": rows.cell(step.id, "TEXT", True)}
    takes_part = [sql("$id IS NOT NULL", id=cell) for cell in ids.values()]
    takes_part += [rows.condition(step.where)] if step.where else []
    layers = [rows.layer(**ids, day=_case([(every(takes_part), sql("CAST($x AS DATE)", x=start))], "DATE"))]
    group = [patient, day]
    if step.touching:
        per, by_day = [patient, sql("$day IS NULL", day=day)], _ordered(day.copy())
        last_day = sql("CASE WHEN CAST($end AS DATE) > $day THEN CAST($end AS DATE) ELSE $day END", end=end, day=day)
        before = "MAX($x) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
        layers.append(rows.layer(reach=_window(before, per, [by_day], x=last_day)))
        opens = sql("CASE WHEN $reach IS NULL OR $day > $reach THEN $day END", reach=rows.helper("reach"), day=day)
        layers.append(rows.layer(opened=_window("MAX($x) OVER ()", per, [by_day.copy()], x=opens)))
        group = [patient, rows.helper("opened")]
    down = step.rule == "last"
    order = [*_preferred(step, rows, start, end), _ordered(start.copy(), down), *_by_content(rows, [step.id], down)]
    order += [*(_ordered(rows.text(name)) for name in read if name != step.id), *map(_ordered, marks)]
    layers += _ranked(rows, group, order)
    merges = sql("$day IS NOT NULL AND $size > 1", day=day, size=_window("COUNT(*) OVER ()", group))
    kept = _window("MAX(CASE WHEN $rank = 1 THEN $id END) OVER ()", group, rank=rows.helper("rank"), id=own)
    cells = {"changed": merges, "into": _case([(sql("$day IS NOT NULL", day=day), kept)], "TEXT")}
    if step.rule == "span":
        cells["end"] = _case([(merges.copy(), _window("MAX($end) OVER ()", group, end=end))], "TIMESTAMP")
    layers += [rows.layer(**cells), Layer(keep=sql("$day IS NULL OR $rank = 1", day=day, rank=rows.helper("rank")))]
    return Change(layers, {name: rows.helper("end") for name in new_types(step)})


def _preferred(step: MergeSameDay, rows: Rows, start: exp.Expr, end: exp.Expr) -> list[exp.Expr]:
    if step.rule == "longest":
        return [_ordered(sql("EXTRACT(EPOCH FROM $end) - EXTRACT(EPOCH FROM $start)", start=start, end=end), True)]
    if step.rule == "highest class" and step.label:
        label = sql("LOWER($label)", label=rows.text(step.label))
        places = ((one_of(label.copy(), [one.strip().lower()]), exp.convert(n)) for n, one in enumerate(step.classes))
        return [_ordered(_case(places, "INT"))]
    return []
