"""Makes a SELECT read its source tables through their preparation steps.

Source cells pass through the steps' layers as they are stored, so an engine still reads each where it is used. A step
adds helper columns, and each use of a column that it changes looks at those first.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from vtharness.compiler.prepare_steps import Change, Layer, Rows, change, helper_name, new_types, typed
from vtharness.compiler.sql import column, commented, identifier, named, select, sql
from vtharness.contracts.bindings import DateStyle
from vtharness.contracts.marks import IDENTIFIER, LISTED, SOURCE_COLUMN, SOURCE_TABLE, STORED
from vtharness.contracts.preparation import AnyStep, MergeSameDay, mark_of


def source_table(table: str, alias: str | None) -> exp.Table:
    schema, _, name = table.casefold().rpartition(".")
    node = exp.Table(this=identifier(name), db=identifier(schema) if schema else None)
    if alias:
        node.set("alias", exp.TableAlias(this=identifier(alias.casefold())))
    node.meta[SOURCE_TABLE] = table.casefold()
    return node


def changed_by(place: int, alias: str) -> exp.Expr:
    """Whether the step at that place, which must bear on the table, changed the row."""
    return column(helper_name(place, "changed"), alias)


def bears_on(step: AnyStep, table: str) -> bool:
    return step.table == table or (isinstance(step, MergeSameDay) and any(one.table == table for one in step.pointers))


def changes(steps: Sequence[AnyStep], tables: Mapping[str, str]) -> exp.Expr:
    """The steps that changed a row, as text. `tables` are by alias."""
    said = [
        sql("CASE WHEN $changed THEN $said ELSE '' END", changed=changed_by(place, alias), said=f"{mark_of(step)} ")
        for place, step in enumerate(steps)
        for alias, table in tables.items()
        if bears_on(step, table)
    ]
    return sql("NULLIF(TRIM($said), '')", said=exp.Concat(expressions=[exp.Literal.string(""), *said]))


def prepared(query: exp.Select, steps: Sequence[AnyStep], dates: DateStyle, of_events: bool = False) -> exp.Select:
    """Changes the query. `of_events`: its first table's rows are events, such as deaths, which no merge may lose."""
    for part in (query.args["from_"], *(query.args.get("joins") or [])) if steps else ():
        if table := part.this.meta_get(SOURCE_TABLE):
            rows = Rows(table, part.this.alias_or_name, dates)
            _Stack(query, rows, steps, of_events and isinstance(part, exp.From)).put_over(part.this)
    return query


class _Stack:
    """Built from the last step to the first, since only then is it known what each must supply."""

    def __init__(self, query: exp.Select, rows: Rows, steps: Sequence[AnyStep], of_events: bool) -> None:
        self._query, self._rows, self._steps, self._of_events = query, rows, steps, of_events
        self._layers: list[exp.Select] = []

    def put_over(self, table: exp.Table, keeps_merged: bool = False) -> None:
        """`keeps_merged` leaves in the rows that the last step would drop."""
        for place in reversed(range(len(self._steps))):
            step, rows = self._steps[place], replace(self._rows, place=place)
            if not bears_on(step, rows.table):
                continue
            self._settle_types(self._steps[: place + 1])
            is_own = step.table == rows.table and not (self._of_events and isinstance(step, MergeSameDay))
            if is_own:
                found = change(step, rows, self._read(), self._marks(place))
                if keeps_merged and place == len(self._steps) - 1:
                    found.layers.pop()
                self._add(found, step)
            if pointers := self._pointers(step):
                self._settle_types(self._steps[: place + 1])
                self._add(self._following(rows, pointers, is_marked=not is_own), step)
        if self._layers:
            cells = [self._rows.cell(name) for name in self._read()]
            for cell in cells:
                cell.meta[STORED] = True
            below = select(*(cells or [named(exp.true(), "is_a_row")])).from_(table.copy(), copy=False)
            for layer in reversed(self._layers):
                below = layer.from_(self._aliased(below), copy=False)
            table.replace(self._aliased(below))

    def _aliased(self, rows: exp.Select) -> exp.Subquery:
        return exp.Subquery(this=rows, alias=exp.TableAlias(this=identifier(self._rows.alias)))

    def _columns(self) -> Iterator[exp.Column]:
        for scope in (self._query, *self._layers):
            for node in scope.dfs(prune=lambda one: isinstance(one, exp.Subquery)):
                if isinstance(node, exp.Column) and node.table == self._rows.alias:
                    yield node

    def _uses(self) -> list[exp.Column]:
        return [one for one in self._columns() if one.meta_get(SOURCE_COLUMN)]

    def _read(self) -> list[str]:
        return sorted({one.name for one in self._uses()})

    def _marks(self, before: int) -> list[exp.Expr]:
        wanted = {one.name for one in self._columns()}
        return [mark for place in range(before) if (mark := changed_by(place, self._rows.alias)).name in wanted]

    def _pointers(self, step: AnyStep) -> list[str]:
        if not isinstance(step, MergeSameDay):
            return []
        own = [step.id] * (self._of_events and step.table == self._rows.table)
        return list(dict.fromkeys([*own, *(one.column for one in step.pointers if one.table == self._rows.table)]))

    def _settle_types(self, steps: Sequence[AnyStep]) -> None:
        """A column that a step writes to has that step's type, and so must whatever it is matched with."""
        types: dict[str, str] = {}
        for step in steps:
            types |= new_types(step) if step.table == self._rows.table else {}
            types |= dict.fromkeys(self._pointers(step), "TEXT")
        for use in self._uses():
            if use.name not in types or not use.parent:
                continue
            if type(use.parent) is exp.Cast:
                use.parent.meta[LISTED] = False
                continue
            beside = list(use.parent.iter_expressions()) if isinstance(use.parent, exp.Predicate) else [use]
            kind = "DOUBLE" if types[use.name] == "TEXT" and any(one.is_number for one in beside) else types[use.name]
            for one in beside:
                if one.meta_get(SOURCE_COLUMN):
                    cast = one.replace(typed(one.copy(), kind))
                    cast.meta[IDENTIFIER] = one.meta_get(IDENTIFIER)

    def _add(self, found: Change, step: AnyStep) -> None:
        for use in self._uses():
            whole = use.parent if type(use.parent) is exp.Cast else use
            if new := found.new.get(use.name):
                cast = exp.Cast(this=new.copy(), to=whole.args["to"].copy())
                whole.replace(sql("COALESCE($new, $old)", new=cast, old=whole))
            elif hidden := found.hidden.get(use.name):
                whole.replace(sql("CASE WHEN NOT $hidden THEN $old END", hidden=hidden, old=whole))
        count = len(self._layers)
        for layer in reversed(found.layers):
            wanted = {one.name for one in self._columns()}
            cells = [named(cell, name) for name, cell in layer.cells.items() if name in wanted]
            if cells or layer.keep:
                rows = select(exp.Column(this=exp.Star(), table=identifier(self._rows.alias)), *cells)
                rows.set("joins", [layer.join] if layer.join else None)
                self._layers.append(rows.where(layer.keep, copy=False) if layer.keep else rows)
        if len(self._layers) > count:
            commented(self._layers[count], f'Prepared by the step "{step.name}": {step.step}')

    def _following(self, rows: Rows, pointers: Sequence[str], is_marked: bool) -> Change:
        layers, new = [], {}
        for number, name in enumerate(pointers):
            alias = helper_name(rows.place, "merges")
            match = sql("$id = $was", id=rows.cell(name, "TEXT", True), was=column("was", alias))
            join = exp.Join(this=self._merges(rows.place).subquery(alias, copy=False), on=match, side="LEFT")
            layers.append(Layer({helper_name(rows.place, f"to_{number}"): column("kept", alias)}, join=join))
            new[name] = rows.helper(f"to_{number}")
        moved = exp.or_(*(sql("$to IS NOT NULL", to=to) for to in new.values()))
        return Change([*layers, *[rows.layer(changed=moved)] * is_marked], new)

    def _merges(self, place: int) -> exp.Select:
        """Each id that the merge at that place does away with, and the one that is kept."""
        rows = Rows(self._steps[place].table, "merged", self._rows.dates, place)
        was, into, table = rows.helper("id"), rows.helper("into"), source_table(rows.table, rows.alias)
        query = select(named(was, "was"), named(sql("MIN($into)", into=into), "kept")).from_(table, copy=False)
        query.where(sql("$was <> $into", was=was, into=into), copy=False).group_by(was.copy(), copy=False)
        steps = [*self._steps[:place], self._steps[place].model_copy(update={"pointers": ()})]
        _Stack(query, rows, steps, False).put_over(table, keeps_merged=True)
        return query
