"""Makes a profile safe to share, by the rules of `privacy`."""

from collections.abc import Iterable

from vtharness.catalog import privacy
from vtharness.catalog.columns import BOUNDED, OLD_AGES, span
from vtharness.catalog.times import SHIFTED_BIRTHS
from vtharness.contracts.profile import ColumnProfile, JoinProfile, Profile, TableProfile, Value
from vtharness.knowledge.packs import Library
from vtharness.sources.engine import Column, Table

_MOST_VALUES = 40


def shareable(exact: Profile, library: Library | None = None, with_comments: bool = True) -> Profile:
    """No id, date, free text or value of under 11 patients is left, and counts are `privacy.rounded`."""
    withheld = library.listed("withheld") if library else frozenset()
    shown = {}
    for table in exact.tables:
        columns = tuple(Column(one.name, one.type, one.comment) for one in table.columns)
        if kept := privacy.as_shown(Table(table.name, columns, table.comment), withheld, with_comments):
            shown[table.name] = kept
    places = {(name, column.name) for name, table in shown.items() for column in table.columns}
    patient = exact.patient
    # A table that is only much joined to may be one of stays, and 11 stays may be one patient's.
    counted = bool(patient and patient.basis != "joins")
    unreadable = (
        name for name in exact.unreadable if privacy.as_shown(Table(name, (Column("", "?"),)), withheld, False)
    )
    return Profile(
        patient=patient if patient and (patient.table, patient.column) in places else None,
        tables=tuple(_table(one, shown[one.name], places, counted) for one in exact.tables if one.name in shown),
        unreadable=dict.fromkeys(unreadable, "It could not be read."),
    )


def _table(table: TableProfile, shown: Table, places: set[tuple[str, str]], counted: bool) -> TableProfile:
    def joins(found: Iterable[JoinProfile]) -> tuple[JoinProfile, ...]:
        return tuple(_join(one) for one in found if {(one.table, one.column), (one.target, one.key)} <= places)

    comments = {one.name: one.comment for one in shown.columns}
    path = joins(table.path or ())
    return TableProfile(
        name=table.name,
        comment=shown.comment,
        rows=privacy.rounded(table.rows),
        patients=None if table.patients is None else privacy.rounded(table.patients),
        columns=tuple(_column(one, comments, counted) for one in table.columns if one.name in comments),
        keys=tuple(key for key in table.keys if key in comments),
        duplicates=privacy.rounded(table.duplicates),
        joins=joins(table.joins),
        path=path if table.path is not None and len(path) == len(table.path) else None,
    )


def _join(join: JoinProfile) -> JoinProfile:
    keys = privacy.rounded(join.keys)
    ratios = {"fan_out": round(join.fan_out, 1), "rows_per_key": float(f"{join.rows_per_key:.2g}")}
    return join.model_copy(update={"keys": keys, "found": round(keys * round(join.overlap * 20) / 20), **ratios})


def _column(column: ColumnProfile, comments: dict[str, str], counted: bool) -> ColumnProfile:
    is_standard = any(one.system != "local" for one in column.codes)

    def common(values: Iterable[Value]) -> list[Value]:
        """A bound, such as "> 89", is there to hide a value."""
        return [
            one
            for one in values
            if counted and (not column.personal or (BOUNDED.fullmatch(one.text) and column.numbers))
            if (one.patients or 0) >= privacy.SMALL and privacy.may_show(one.text, is_standard)
        ]

    values = common(column.values)
    # A sentinel is one of a few fixed forms, so it may stand even for a date. The last two are no cells at all.
    sentinels = [
        one
        for one in column.sentinels
        if (counted and (one.patients or 0) >= privacy.SMALL) or one.text in (OLD_AGES, SHIFTED_BIRTHS)
    ]
    numbers = column.numbers
    if numbers:
        read = sorted(((float(one.text.replace(",", ".")), one) for one in values), key=lambda pair: pair[0])
        numbers = numbers.model_copy(update=span(read))
    return column.model_copy(
        update={
            # An enumeration's type lists its values.
            "type": column.type.partition("(")[0],
            "comment": comments[column.name],
            **{name: privacy.rounded(getattr(column, name)) for name in ("missing", "distinct", "exception_rows")},
            "times": column.times and column.times.model_copy(update={"years": None}),
            "numbers": numbers,
            "codes": tuple(one.model_copy(update={"share": round(one.share, 1)}) for one in column.codes),
            "unit_column": column.unit_column if column.unit_column in comments else None,
            "values": _rounded(values[:_MOST_VALUES]),
            "sentinels": _rounded(sentinels),
            "exceptions": _rounded(common(column.exceptions)),
        }
    )


def _rounded(values: Iterable[Value]) -> tuple[Value, ...]:
    return tuple(
        Value(text=one.text, rows=privacy.rounded(one.rows), patients=privacy.rounded(one.patients or 0) or None)
        for one in values
    )
