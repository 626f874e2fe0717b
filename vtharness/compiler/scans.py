"""Gathers what a stage needs of each binding, so that the stage reads each once."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from vtharness.compiler import windows
from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.reach import ANY_DAY, NO_DAY, Reach
from vtharness.compiler.sql import Steps, column, date_of, every, named, one_of, over, select, some, sql, table
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import CellTest, Code, DateTest, IdTest, fields_of
from vtharness.contracts.grounding import Selector
from vtharness.contracts.marks import SIEVE

COHORT = "base_cohort"

_BARE = "UPPER(REPLACE($code, '.', ''))"
_FEW = 2
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")


def selected(selector: Selector, alias: str | None = None) -> exp.Expr:
    return every([_matched(selector, alias), *(_passes(test, alias) for test in selector.only)])


def _matched(selector: Selector, alias: str | None) -> exp.Expr:
    if selector.everything:
        return exp.true()
    exact = (one_of(column(name, alias), values) for name, values in selector.values.items())
    by_prefix = has_any_prefix([code for code in selector.prefixes if not code.excluded], alias)
    if excluded := has_any_prefix([code for code in selector.prefixes if code.excluded], alias):
        by_prefix = [sql("$counted AND NOT $excluded", counted=some(by_prefix), excluded=some(excluded))]
    return some([*exact, *by_prefix])


def _passes(test: CellTest, alias: str | None) -> exp.Expr:
    cell: exp.Expr = column(test.cell, alias)
    if isinstance(test, IdTest):
        listed = one_of(cell, [str(one) for one in test.ids])
        return exp.not_(listed) if test.excluded else listed
    limits: list[exp.Expr] = [exp.convert(limit) for limit in test.limits]
    if isinstance(test, DateTest):
        cell, limits = date_of(cell), [date_of(exp.convert(limit.isoformat())) for limit in test.limits]
    elif test.cell == "days":
        cell = windows.length(column("time", alias), column("end", alias), "days")
    template = f"$cell {test.operator} $first" + " AND $last" * (len(limits) > 1)
    return sql(template, cell=cell, first=limits[0], last=limits[-1])


def has_any_prefix(listed: list[Code], alias: str | None = None) -> list[exp.Expr]:
    alike: dict[tuple[str, int], list[Code]] = {}
    for code in listed:
        alike.setdefault((code.system, len(code.first) if code.first == code.last else 0), []).append(code)
    prefixes = []
    for (system, length), codes in alike.items():
        # A study's own list can have thousands of codes, which one test of each length finds far faster.
        if length and len(codes) > _FEW:
            start = sql(f"LEFT({_BARE}, $length)", code=column("code", alias), length=length)
            prefixes.append(_of_system(system, one_of(start, [code.first for code in codes]), alias))
        else:
            prefixes += [_has_prefix(code, alias) for code in codes]
    return prefixes


def _has_prefix(code: Code, alias: str | None = None) -> exp.Expr:
    bare = sql(_BARE, code=column("code", alias))
    if code.first == code.last:
        within = sql("$bare LIKE $prefix", bare=bare, prefix=f"{code.first}%")
    else:
        template = "$bare >= $first AND LEFT($bare, $length) <= $last"
        within = sql(template, bare=bare, first=code.first, length=len(code.last), last=code.last)
    return _of_system(code.system, within, alias)


def _of_system(system: str, test: exp.Expr, alias: str | None) -> exp.Expr:
    return exp.and_(sql("$system = $name", system=column("system", alias), name=system), test, copy=False)


def selector_fields(selector: Selector) -> list[str]:
    return [*selector.values, *(("system", "code") if selector.prefixes else ()), *fields_of(selector.only)]


def are_whole(ids: Iterable[str]) -> bool:
    """Whether each is the one way to write a number that fits a BIGINT."""
    return all(map(_WHOLE.fullmatch, ids))


def listed_fields(selectors: Collection[Selector]) -> set[str]:
    """Those that the selectors only compare with whole numbers."""
    tests = [test for selector in selectors for test in selector.only]
    lists: list[tuple[str, tuple[str, ...]]] = [pair for selector in selectors for pair in selector.values.items()]
    lists += [(test.cell, tuple(map(str, test.ids))) for test in tests if isinstance(test, IdTest)]
    worded = {name for name, ids in lists if not are_whole(ids)}
    worded |= {"code" for selector in selectors if selector.prefixes}
    return {name for name, _ in lists} - worded


def sieve(selectors: Collection[Selector], alias: str | None = None) -> exp.Expr:
    """Lets through all that any of them selects, and maybe more, with one test of each field."""
    values: dict[str, dict[str, None]] = {}
    for selector in selectors:
        for name, ids in selector.values.items():
            values.setdefault(name, {}).update(dict.fromkeys(ids))
    exact = [one_of(column(name, alias), list(ids)) for name, ids in values.items()]
    for test in exact:
        test.meta[SIEVE] = True
    others = (one.model_copy(update={"values": {}}) for one in selectors if one.everything or one.prefixes)
    return some([*exact, *(selected(one, alias) for one in others)])


@dataclass
class _Need:
    fields: list[str] = field(default_factory=list)
    selectors: list[Selector] = field(default_factory=list)
    read: set[str] = field(default_factory=set)
    """The fields that are asked for, and not just tested by a selector."""
    reach: Reach = NO_DAY
    keeps_everyone: bool = False


class Scans:
    def __init__(self, bindings: Mapping[str, Binding]) -> None:
        self.bindings = bindings
        self._needs: dict[str, _Need] = {}

    def rows(self, binding: str, selector: Selector, fields: Sequence[str], reach: Reach = ANY_DAY) -> str:
        """The name of the step that will hold these rows, among others."""
        self.also(binding, selector, fields)
        self._needs[binding].reach |= reach
        return f"{binding}_rows"

    def also(self, binding: str, selector: Selector, fields: Sequence[str]) -> None:
        """More selected rows or more fields, on the days that `rows` asks for."""
        need = self._needs.setdefault(binding, _Need())
        need.fields = list(dict.fromkeys([*need.fields, *fields, *selector_fields(selector)]))
        need.read.update(fields)
        need.selectors += [selector] * (selector not in need.selectors)

    def everyone(self, binding: str) -> str:
        """The same step, which will now hold a row of each patient who has any."""
        name = self.rows(binding, Selector(), [], NO_DAY)
        self._needs[binding].keeps_everyone = True
        return name

    def steps(self, of_cohort: bool) -> Steps:
        steps = Steps()
        for name, need in self._needs.items():
            binding = self.bindings[name]
            source = compile_binding(binding, ["patient", *need.fields], listed_fields(need.selectors) - need.read)
            steps.add(f"{name}_source", source, f'The binding "{name}": {binding.kind} rows, by {binding.clock}')
            wanted = sieve(need.selectors, "e")
            if of_cohort:
                wanted = every([wanted, need.reach.holds(column("time", "e"), column("index_time", "c"))])
                rows, why = _of_cohort(name), "Its one scan, for the base cohort and the days that can matter"
                if need.keeps_everyone and wanted != exp.true():
                    rows = _blanked(rows, need.fields, wanted)
                    why += ". Rows that no rule wants shrink to one blank row per patient, to show who has any"
                elif wanted != exp.true():
                    rows.where(wanted, copy=False)
            else:
                rows = select(*(column(part, "e") for part in ["patient", *need.fields]))
                rows.from_(table(f"{name}_source", "e"), copy=False)
                rows.where(sql("e.patient IS NOT NULL"), wanted, copy=False)
                why = "Its one scan, keeping the rows that are wanted"
            steps.add(f"{name}_rows", rows, why, materialized=True)
        return steps


def _of_cohort(name: str) -> exp.Select:
    rows = select(sql("e.*"), sql("c.index_time")).from_(table(f"{name}_source", "e"), copy=False)
    return rows.join(table(COHORT, "c"), on=sql("c.patient = e.patient"), copy=False)


def _blanked(rows: exp.Select, fields: list[str], wanted: exp.Expr) -> exp.Select:
    marked = rows.select(named(wanted, "wanted"), copy=False)
    kept = (named(sql("CASE WHEN wanted THEN $cell END", cell=column(part)), part) for part in fields)
    return over(marked, "marked", "patient", "index_time", *kept).distinct(copy=False)
