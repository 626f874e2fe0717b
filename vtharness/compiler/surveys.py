"""The look-ups behind grounding. They return names, codes and counts, never a patient."""

from collections.abc import Collection, Sequence

from sqlglot import exp

from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.scans import are_whole, has_any_prefix, listed_fields, selected, selector_fields
from vtharness.compiler.sql import column, every, named, one_of, over, select, some, sql
from vtharness.contracts.bindings import SHAPES, Binding
from vtharness.contracts.concepts import ICD, Code
from vtharness.contracts.grounding import Selector

_ENTRY = [field for group in SHAPES["vocabulary"] for field in group]
_SPELLED = {
    "earliest": (
        "CASE WHEN earliest = latest THEN 'day' WHEN earliest < latest THEN 'span' END",
        ["earliest", "latest"],
    ),
    "dose": ("CASE WHEN dose IS NOT NULL THEN dose_unit END", ["dose", "dose_unit"]),
    "doses_per_day": ("CASE WHEN doses_per_day > 0 THEN 'stated' END", ["doses_per_day"]),
    "end": ("""CASE WHEN "end" < time THEN 'reversed' WHEN "end" IS NOT NULL THEN 'stated' END""", ["time", "end"]),
}


def name_holds(words: Sequence[str]) -> exp.Expr:
    """A wide first sieve; whole words are matched on what it lets through."""
    plain = sorted({word for word in words if word.isascii() and word.isalnum()})
    others = [sql("LOWER(name) LIKE $pattern", pattern=f"%{word}%") for word in sorted({*words} - {*plain})]
    # One pattern, since each test would lower the name again.
    return some([*[sql("REGEXP_MATCHES(LOWER(name), $any)", any="|".join(plain))] * bool(plain), *others])


def has_code(codes: Sequence[Code]) -> exp.Expr:
    """A wide first sieve too, with one test for all codes that must match whole."""
    whole = sorted({code.code for code in codes if code.system not in ICD})
    return some([one_of(sql("UPPER(code)"), whole), *has_any_prefix([code for code in codes if code.system in ICD])])


def by_source_alone(ids: Sequence[str]) -> exp.Expr:
    template = "$source AND NOT COALESCE($own, FALSE)"
    return sql(template, source=one_of(column("source_code"), ids), own=one_of(column("code"), ids))


def compile_survey(
    binding: Binding,
    labels: Sequence[str],
    wanted: exp.Expr,
    with_links: bool,
    tested: Sequence[str] = (),
    listed: Collection[str] = (),
    with_patients: bool = True,
) -> exp.Select:
    """Rows and patients for each combination of the `labels` fields. Source codes are counted apart.

    `wanted` compares the fields in `listed` only with whole numbers.
    """
    counts = {
        "n_rows": "COUNT(*)",
        "n_untimed": "COUNT(*) - COUNT(time)",
        "n_with_hours": binding.clock == "timestamp" and "COUNT(*) FILTER (WHERE time <> CAST(time AS DATE))",
        "n_unlinked": with_links and "COUNT(*) - COUNT(encounter)",
        "n_numbers": binding.kind == "measurement" and "COUNT(value)",
    }
    extra = [*(["encounter"] * with_links), *(["value"] * (binding.kind == "measurement"))]
    rows = compile_binding(binding, ["patient", "time", *labels, *tested, *extra], {*listed, "encounter"})
    keys = [*["patient"] * with_patients, *labels]
    each = over(rows, "e", *keys, *(named(sql(count), name) for name, count in counts.items() if count))
    each.where(every([sql("patient IS NOT NULL"), wanted]), copy=False).group_by(*map(column, keys), copy=False)
    totals = {name: f"CAST(COALESCE(SUM({name}), 0) AS BIGINT)" if count else "0" for name, count in counts.items()}
    if with_patients:
        totals["n_patients"] = "COUNT(DISTINCT patient)" if "source_code" in labels else "COUNT(*)"
    query = over(each, "e", *_as_text(labels), *(named(sql(total), name) for name, total in totals.items()))
    if "source_code" in labels:
        groups = ([label for label in labels if label != "source_code"], ["source_code"])
        sets = [exp.tuple_(*(column(label, "e") for label in group)) for group in groups]
        return query.group_by(exp.GroupingSets(expressions=sets), copy=False)
    return query.group_by(*(column(label, "e") for label in labels), copy=False) if labels else query


def compile_size(persons: Binding, at_most: int) -> exp.Select:
    return over(compile_binding(persons, ["patient"]).limit(at_most), "e", named(sql("COUNT(*)"), "n_rows"))


def _as_text(fields: Sequence[str]) -> list[exp.Expr]:
    return [named(exp.cast(column(name, "e"), "TEXT", copy=False), name) for name in fields]


def _among(binding: Binding, fields: Sequence[str], key: str, ids: Sequence[str]) -> exp.Select:
    rows = compile_binding(binding, fields, [key] * are_whole(ids))
    return over(rows, "e", *_as_text(fields)).where(one_of(column(key, "e"), ids), copy=False)


def compile_spellings(binding: Binding, field: str, selector: Selector) -> exp.Select:
    """Rows for each `text` of a cell. That of a dose is its unit, and another number or time is only there or not."""
    cell, fields = _SPELLED.get(field, (field, [field]))
    listed = listed_fields([selector]) - set(fields)
    rows = compile_binding(binding, ["patient", *fields, *selector_fields(selector)], listed).subquery("e", copy=False)
    text = sql("COALESCE($cell, '')", cell=sql(cell))
    query = select(named(text, "text"), named(sql("COUNT(*)"), "n_rows")).from_(rows, copy=False)
    return query.where(sql("patient IS NOT NULL"), selected(selector), copy=False).group_by(text, copy=False)


def compile_names(binding: Binding) -> exp.Select:
    rows = compile_binding(binding, ["name"]).subquery("e", copy=False)
    query = select("name", named(sql("COUNT(*)"), "n_rows")).from_(rows, copy=False)
    return query.where(sql("name IS NOT NULL"), copy=False).group_by(column("name"), copy=False)


def compile_entries(vocabulary: Binding, wanted: exp.Expr) -> exp.Select:
    return over(compile_binding(vocabulary, _ENTRY), "v", *_ENTRY).where(wanted, copy=False)


def compile_concepts(vocabulary: Binding, ids: Sequence[str]) -> exp.Select:
    return _among(vocabulary, _ENTRY, "concept", ids)


def compile_descendants(ancestry: Binding, ancestors: Sequence[str]) -> exp.Select:
    return _among(ancestry, ["ancestor", "descendant"], "ancestor", ancestors)


def compile_mapped(mapping: Binding, targets: Sequence[str]) -> exp.Select:
    return _among(mapping, ["source", "target"], "target", targets)


def compile_any_row(ancestry: Binding) -> exp.Select:
    return compile_binding(ancestry, ["ancestor"]).limit(1)


def compile_any_cell(table: str, name: str, value: str) -> exp.Select:
    """A row if any cell of that column holds the value."""
    cells = compile_binding(
        Binding(kind="ancestry", table=table, fields={"ancestor": name, "descendant": name}), ["ancestor"]
    )
    return over(cells, "e", "ancestor").where(one_of(column("ancestor", "e"), [value]), copy=False).limit(1)
