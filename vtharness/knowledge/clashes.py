"""Steps run before a binding filters, picks versions or reads a unit. These are the ways in which the two can clash."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from sqlglot import exp

from vtharness.contracts.bindings import Binding, Filter, Latest
from vtharness.contracts.preparation import (
    AnyStep,
    Conversion,
    DropDuplicates,
    MapNames,
    MapUnits,
    MergeSameDay,
    Pointer,
)
from vtharness.knowledge.facts import Holding
from vtharness.knowledge.preparing import column_at, columns_in, fragments_of, parsed

Holds = Mapping[str, Mapping[str, Holding]]
Columns = Callable[[str], Collection[str] | None]

_IN_A_UNIT = {"unit": ("value", "result", "upper_limit"), "dose_unit": ("dose",)}


def fitted(step: AnyStep, bindings: Mapping[str, Binding]) -> tuple[AnyStep, list[str]]:
    """The step, kept from putting a row that a binding leaves out in the place of one that it reads. With notes."""
    own = [one for one in bindings.values() if one.table.casefold() == step.table]
    if isinstance(step, DropDuplicates):
        if added := list(dict.fromkeys(name for one in own for name in _deciding(one) if name not in step.key)):
            update = {"key": (*step.key, *added), "ties": tuple(one for one in step.ties if one not in added)}
            note = f"Duplicates are also alike in {', '.join(added)}, by which the bindings choose their rows."
            return step.model_copy(update=update), [note]
    if isinstance(step, MergeSameDay) and not step.where and (where := _read_by_any(own)):
        return step.model_copy(update={"where": where}), ["Rows that no binding reads take no part."]
    return step, []


def clash(step: AnyStep, bindings: Mapping[str, Binding], holds: Holds, columns: Columns) -> str | None:
    """Why a study would read wrong rows through the step."""
    for name, binding in bindings.items():
        of_units = _of_units(step, binding, holds.get(name, {}), columns) if isinstance(step, MapUnits) else ()
        for fault in (*_of_versions(step, binding), *_of_literals(step, binding), *of_units):
            return f"the binding {name} {fault}"
    match fitted(step, bindings)[0]:
        case DropDuplicates(key=key) as other if other != step:
            return f"it could keep a row that the bindings leave out. Its `key` must be {', '.join(key)}"
        case MergeSameDay(where=where) as other if other != step:
            return f"it could keep an encounter that the bindings leave out. Give it a `where`, such as {where}"
    return None


def _places(binding: Binding, fragments: Iterable[str]) -> list[Pointer]:
    return [
        one for text in fragments for node in parsed(text).find_all(exp.Column) if (one := column_at(binding, node))
    ]


def _own(binding: Binding, fragments: Iterable[str]) -> list[str]:
    return [one.column for one in _places(binding, fragments) if one.table == binding.table.casefold()]


def _versions(binding: Binding) -> list[Latest]:
    """Not those that pick among joined rows."""
    return [one for one in binding.steps if isinstance(one, Latest) and _own(binding, [one.latest])]


def _filters(binding: Binding) -> list[str]:
    return [one.where for one in binding.steps if isinstance(one, Filter)]


def _deciding(binding: Binding) -> list[str]:
    """Such as a status and a version's number. A field is the row's content, by which duplicates may differ."""
    content = _own(binding, binding.fields.values())
    statuses = [one for one in _own(binding, _filters(binding)) if one not in content]
    return statuses + _own(binding, (text for one in _versions(binding) for text in (one.latest, *one.per)))


def _read_by_any(bindings: Iterable[Binding]) -> str | None:
    def is_own(binding: Binding, text: str) -> bool:
        return len(_own(binding, [text])) == len(list(parsed(text).find_all(exp.Column)))

    tests = [[text for text in _filters(one) if is_own(one, text)] for one in bindings if one.kind == "encounter"]
    if not tests or not all(tests):
        return None
    return exp.or_(*dict.fromkeys(exp.and_(*map(parsed, texts)) for texts in tests)).sql("duckdb")


def _of_versions(step: AnyStep, binding: Binding) -> Iterator[str]:
    if binding.table.casefold() == step.table and _versions(binding):
        if step.step == "drop impossible":
            yield "reads each row's latest version, and dropping that would bring back an older one. Blank the cell"
        elif isinstance(step, MergeSameDay) and binding.kind == "encounter":
            yield "reads each row's latest version, and a merge would take the versions for encounters"


def _of_literals(step: AnyStep, binding: Binding) -> Iterator[str]:
    if isinstance(step, MapNames):
        renamed = step.pairs
    elif isinstance(step, MapUnits):
        renamed = [(one.unit, one.to) for one in step.conversions]
    else:
        return
    place = Pointer(table=step.table, column=step.column)
    for text in fragments_of(binding):
        for test in parsed(text).find_all(exp.EQ, exp.NEQ, exp.In, exp.Case):
            sides = [one.this for one in test.args["ifs"]] if isinstance(test, exp.Case) else [*test.iter_expressions()]
            if any(one and column_at(binding, one) == place for one in (test.this, *sides)):
                written = {one.name.casefold() for one in sides if isinstance(one, exp.Literal)}
                if any(was.strip().casefold() in written and now.casefold() not in written for was, now in renamed):
                    yield f"looks in {step.column} for a value that the step renames"


def _of_units(step: MapUnits, binding: Binding, held: Mapping[str, Holding], columns: Columns) -> Iterator[str]:
    scaled = [one for one in step.conversions if one.is_scaled]
    converted = {Pointer(table=step.table, column=name) for name in (*step.values, *step.results)}
    for unit, fields in _IN_A_UNIT.items() if scaled else ():
        read = {one: columns_in(binding, one) for one in fields if one in binding.fields}
        left = [one for one, places in read.items() if not converted & {*places}]
        follows = Pointer(table=step.table, column=step.column) in columns_in(binding, unit)
        if not follows and len(left) == len(read):
            continue
        if not follows and any(_is_unexpected(one, binding, unit, held) for one in scaled):
            yield f"reads the converted numbers, but does not take their `{unit}` from {step.column}"
        for field in (one for one in left if all(at.column in (columns(at.table) or ()) for at in read[one])):
            yield f"would read its `{field}` in the old unit, since that is in neither `values` nor `results`"


def _is_unexpected(conversion: Conversion, binding: Binding, field: str, held: Mapping[str, Holding]) -> bool:
    """Whether it may reach the binding's rows, and gives them another unit than the skills take for granted."""
    labels = {one.casefold() for one in conversion.of}
    names = {key: {each.casefold() for each in (*one.codes, *one.names)} for key, one in held.items()}
    literals = (one for text in fragments_of(binding) for one in parsed(text).find_all(exp.Literal))
    own = {one.name.casefold() for one in literals}.union(*names.values(), map(str.casefold, held))
    is_open = not any(names.values()) and not binding.steps
    meant = [one for key, one in held.items() if labels & {key.casefold(), *names[key]}] or held.values()
    stated = parsed(binding.fields.get(field, "NULL"))
    assumed = {stated.name} if stated.is_string else {one.unit for one in meant if field not in binding.fields}
    return (is_open or not labels or bool(labels & own)) and assumed != {conversion.to}
