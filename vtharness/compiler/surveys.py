"""The look-ups behind grounding. They return names, codes and counts, never a patient."""

from collections.abc import Sequence

from sqlglot import exp

from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.scans import has_prefix, selected, selector_fields
from vtharness.compiler.sql import column, every, named, one_of, select, some, sql
from vtharness.contracts.bindings import SHAPES, Binding
from vtharness.contracts.concepts import ICD, Code
from vtharness.contracts.grounding import Selector

_SPELLED = {
    "dose": ("CASE WHEN dose IS NOT NULL THEN dose_unit END", ["dose", "dose_unit"]),
    "doses_per_day": ("CASE WHEN doses_per_day > 0 THEN 'stated' END", ["doses_per_day"]),
    "end": ("""CASE WHEN "end" < time THEN 'reversed' WHEN "end" IS NOT NULL THEN 'stated' END""", ["time", "end"]),
}


def name_holds(words: Sequence[str]) -> exp.Expr:
    """A wide first sieve; whole words are matched on what it lets through."""
    return some(sql("LOWER(name) LIKE $pattern", pattern=f"%{word}%") for word in sorted(set(words)))


def has_code(code: Code) -> exp.Expr:
    if code.system in ICD:
        return has_prefix(code)
    return sql("system = $system AND UPPER(code) = $code", system=code.system, code=code.code)


def by_source_alone(ids: Sequence[str]) -> exp.Expr:
    template = "$source AND NOT COALESCE($own, FALSE)"
    return sql(template, source=one_of(column("source_code"), ids), own=one_of(column("code"), ids))


def compile_survey(
    binding: Binding, labels: Sequence[str], wanted: exp.Expr, with_links: bool, tested: Sequence[str] = ()
) -> exp.Select:
    """Rows and patients for each combination of the `labels` fields. Source codes are counted apart."""
    counts = {
        "n_rows": "COUNT(*)",
        "n_patients": "COUNT(DISTINCT patient)",
        "n_untimed": "COUNT(*) - COUNT(time)",
        "n_with_hours": "COUNT(*) FILTER (WHERE time <> CAST(time AS DATE))",
        "n_unlinked": "COUNT(*) - COUNT(encounter)" if with_links else "0",
        "n_numbers": "COUNT(value)" if binding.kind == "measurement" else "0",
    }
    extra = [*(["encounter"] * with_links), *(["value"] * (binding.kind == "measurement"))]
    rows = compile_binding(binding, ["patient", "time", *labels, *tested, *extra]).subquery("e", copy=False)
    query = select(*labels, *(named(sql(count), name) for name, count in counts.items())).from_(rows, copy=False)
    query.where(every([sql("patient IS NOT NULL"), wanted]), copy=False)
    if "source_code" in labels:
        groups = ([label for label in labels if label != "source_code"], ["source_code"])
        return query.group_by(exp.GroupingSets(expressions=[exp.tuple_(*map(column, group)) for group in groups]))
    return query.group_by(*map(column, labels), copy=False) if labels else query


def compile_spellings(binding: Binding, field: str, selector: Selector) -> exp.Select:
    """Rows for each `text` of a cell. That of a dose is its unit, and another number or time is only there or not."""
    cell, fields = _SPELLED.get(field, (field, [field]))
    rows = compile_binding(binding, ["patient", *fields, *selector_fields(selector)]).subquery("e", copy=False)
    text = sql("COALESCE($cell, '')", cell=sql(cell))
    query = select(named(text, "text"), named(sql("COUNT(*)"), "n_rows")).from_(rows, copy=False)
    return query.where(sql("patient IS NOT NULL"), selected(selector), copy=False).group_by(text, copy=False)


def compile_names(binding: Binding) -> exp.Select:
    rows = compile_binding(binding, ["name"]).subquery("e", copy=False)
    query = select("name", named(sql("COUNT(*)"), "n_rows")).from_(rows, copy=False)
    return query.where(sql("name IS NOT NULL"), copy=False).group_by(column("name"), copy=False)


def compile_entries(vocabulary: Binding, wanted: exp.Expr) -> exp.Select:
    fields = [field for group in SHAPES["vocabulary"] for field in group]
    return (
        select(*fields).from_(compile_binding(vocabulary, fields).subquery("v", copy=False)).where(wanted, copy=False)
    )


def compile_descendants(ancestry: Binding, ancestors: Sequence[str]) -> exp.Select:
    rows = compile_binding(ancestry, ["ancestor", "descendant"]).subquery("a", copy=False)
    return select("ancestor", "descendant").from_(rows).where(one_of(column("ancestor"), ancestors), copy=False)


def compile_mapped(mapping: Binding, targets: Sequence[str]) -> exp.Select:
    rows = compile_binding(mapping, ["source", "target"]).subquery("m", copy=False)
    return select("source", "target").from_(rows).where(one_of(column("target"), targets), copy=False)


def compile_any_row(ancestry: Binding) -> exp.Select:
    return compile_binding(ancestry, ["ancestor"]).limit(1)
