"""Which of a site's preparation steps each binding reads through."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import sqlglot
from sqlglot import exp

from vtharness.contracts.base import rewrite
from vtharness.contracts.bindings import Binding, Join
from vtharness.contracts.preparation import AnyStep, MergeSameDay, OnTable, Pointer, steps_for

_SAME_CELL = (exp.Cast, exp.Paren, exp.Trim, exp.Upper, exp.Lower)


def with_steps(bindings: Mapping[str, Binding], steps: Sequence[AnyStep]) -> dict[str, Binding]:
    if not steps:
        return dict(bindings)
    steps, found = with_pointers(as_spelled(steps, bindings.values()), bindings), {}
    for name, one in bindings.items():
        # What a joined encounter says of the patient, such as a death, stays true whichever encounter is kept.
        is_of_the_patient = one.kind in ("person", "death") and "encounter" not in one.fields
        own = [step for step in steps if not (is_of_the_patient and isinstance(step, MergeSameDay))]
        found[name] = one.model_copy(update={"prepared": steps_for(_tables(one).values(), as_spelled(own, [one]))})
    return found


def as_spelled(steps: Sequence[AnyStep], bindings: Iterable[Binding]) -> tuple[AnyStep, ...]:
    """With the tables' names as the bindings have them, which may be with or without the schema."""
    tables = sorted({table for one in bindings for table in _tables(one).values()})

    def spelled(part: OnTable | Pointer) -> OnTable | Pointer:
        same = [one for one in tables if one.endswith(f".{part.table}") or part.table.endswith(f".{one}")]
        return part.model_copy(update={"table": same[0]}) if len(same) == 1 and part.table not in tables else part

    return rewrite(rewrite(tuple(steps), Pointer, spelled), OnTable, spelled)


def with_pointers(steps: Sequence[AnyStep], bindings: Mapping[str, Binding]) -> list[AnyStep]:
    """Whatever the bindings use as a merged encounter's id follows it too, though it was bound after the step."""

    def completed(step: MergeSameDay) -> MergeSameDay:
        found = {*step.pointers, *_pointing_to(Pointer(table=step.table, column=step.id), bindings)}
        return step.model_copy(update={"pointers": tuple(sorted(found, key=lambda one: (one.table, one.column)))})

    return [completed(step) if isinstance(step, MergeSameDay) else step for step in steps]


def column_of(binding: Binding, field: str) -> Pointer | None:
    """The column that a field is, but for its type, spaces and letter case."""
    return column_at(binding, parsed(binding.fields[field])) if field in binding.fields else None


def columns_in(binding: Binding, field: str) -> list[Pointer]:
    found = parsed(binding.fields[field]).find_all(exp.Column) if field in binding.fields else ()
    return [one for node in found if (one := column_at(binding, node))]


def testing(bindings: Mapping[str, Binding], place: Pointer) -> list[str]:
    """The bindings that compare the column or compute with it, and do not only hand it on."""

    def tests(binding: Binding, fragment: str) -> bool:
        tree = parsed(fragment)
        read = (node for node in tree.find_all(exp.Column) if column_at(binding, node) == place)
        return any(
            node.find_ancestor(exp.EQ, exp.NEQ, exp.In, exp.Like, exp.ILike, exp.RegexpLike, exp.Case) for node in read
        )

    return [name for name, one in bindings.items() if any(tests(one, text) for text in fragments_of(one))]


def fragments_of(binding: Binding) -> list[str]:
    of_steps = (getattr(step, key, "") for step in binding.steps for key in ("match", "where"))
    return [*binding.fields.values(), *filter(None, of_steps)]


def _pointing_to(key: Pointer, bindings: Mapping[str, Binding]) -> Iterator[Pointer]:
    is_admission = any(one.kind == "encounter" and column_of(one, "encounter") == key for one in bindings.values())
    for binding in bindings.values():
        found = [column_of(binding, "encounter")] * is_admission
        found += [other for one, other in joined_on(binding) if one == key]
        yield from (one for one in found if one and one != key)


def joined_on(binding: Binding) -> Iterator[tuple[Pointer, Pointer]]:
    """Each two columns that a join sets equal, both ways round."""
    for join in (step for step in binding.steps if isinstance(step, Join)):
        for equality in parsed(join.match).find_all(exp.EQ):
            if (left := column_at(binding, equality.left)) and (right := column_at(binding, equality.right)):
                yield from ((left, right), (right, left))


def column_at(binding: Binding, node: exp.Expr) -> Pointer | None:
    while isinstance(node, _SAME_CELL):
        node = node.this
    if not isinstance(node, exp.Column):
        return None
    table = _tables(binding).get(node.table.casefold()) if node.table else binding.table
    return Pointer(table=table, column=node.name) if table else None


def _tables(binding: Binding) -> dict[str, str]:
    """By alias."""
    listed = [(binding.table, None), *((one.join, one.alias) for one in binding.steps if isinstance(one, Join))]
    return {(alias or table.rpartition(".")[2]).casefold(): table.casefold() for table, alias in listed}


def parsed(fragment: str) -> exp.Expr:
    try:
        return sqlglot.parse_one(fragment, dialect="duckdb")
    except sqlglot.errors.SqlglotError:
        # The compiler says what is wrong with it.
        return exp.null()
