"""Scores another system's five files."""

import re
from collections.abc import Callable
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlglot import exp

from vtharness import sources
from vtharness.bench.reference import Products
from vtharness.bench.scoring import Score, compare, differing_rows
from vtharness.bench.truth import Population, arm_names, task_named
from vtharness.compiler.products import PRODUCTS
from vtharness.contracts.bindings import DateStyle
from vtharness.contracts.errors import InputError
from vtharness.contracts.marks import SOURCE_COLUMN, SOURCE_TABLE, SourceColumn
from vtharness.sources.engine import Engine
from vtharness.sources.files import find_tables

_BLANKS = ("", "na", "n/a", "#n/a", "null", "none", "nan", "<na>", "\\n")
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
_WHOLE_NUMBER = re.compile(r"(\d{1,18}|\d{1,3}(?:[,\s]\d{3}){1,5})(?:[.,]00?)?")
# R writes 100000 as 1e+05.
_WITH_EXPONENT = re.compile(r"\d(?:\.\d{1,18})?e\+?\d\d?")
_NO_COPY = (
    "All five products match on the original database, but the same solution must also match on the copy from "
    "`vtharness synth --relabelled`. Give its files with --relabelled."
)


def score_files(folder: Path, copy: Path | None, protocol: str, clarified: bool, population: Population) -> Score:
    task_named(protocol)
    population.check_can_be_scored()
    for one in filter(None, (folder, copy)):
        if not one.is_dir():
            raise InputError(f"{one} is not a folder. Name the folder that holds the five CSV files.")

    def scored(files: Path, relabelled: bool) -> Score:
        products, faults = _read(files)
        truth = population.products(protocol, clarified, relabelled)
        score = compare(products, truth)
        if faults:
            return score.model_copy(update={"cause": "invalid output", "detail": " ".join(faults)})
        detail = score.detail and f"In {files}: {score.detail}"
        if score.cause == "wrong base cohort":
            detail += (
                " Check that --patients and --seed are those given to `synth`, and that --clarified is given for a "
                "revised delivery only. Arm names must be those of `bench tasks`: "
                f"{', '.join(arm_names(protocol, clarified))}."
            )
        return score.model_copy(update={"detail": detail, "differing_rows": differing_rows(products, truth)})

    return scored(folder, relabelled=False).with_copy(
        lambda: scored(copy, relabelled=True) if copy else Score(cause="relabelled copy not given", detail=_NO_COPY)
    )


def _read(folder: Path) -> tuple[Products, list[str]]:
    """The products that can be read, and why any other that is there cannot."""
    products: Products = {}
    faults = []
    present = find_tables(folder)
    if names := [name for name in PRODUCTS if name in present]:
        with closing(sources.connect(str(folder))) as engine:
            for name in names:
                try:
                    products[name] = _rows(engine, name)
                except InputError as error:
                    faults.append(str(error))
    return products, faults


def _rows(engine: Engine, product: str) -> list[tuple[Any, ...]]:
    headers = {re.sub(r"[\s_-]+", "_", header): header for header in sorted(engine.columns(product) or ())}
    columns = PRODUCTS[product].columns
    if absent := [column for column in columns if column not in headers]:
        raise InputError(f"{product} has no column {absent[0]}. It needs {', '.join(columns)}.")
    table = exp.table_(product)
    table.meta[SOURCE_TABLE] = product
    query = exp.select(*(_cell(product, column, headers[column]) for column in columns)).from_(table)
    rows = (tuple(_value(product, *cell) for cell in row.items()) for row in engine.query(query).to_pylist())
    return [row for row in rows if any(cell is not None for cell in row)]


def _cell(product: str, column: str, header: str) -> exp.Expr:
    """The marked casts get the engine's own readers, which know the many spellings of a time."""
    cell = exp.column(header, quoted=True)
    cell.meta[SOURCE_COLUMN] = SourceColumn(product, header, DateStyle())
    return exp.alias_(
        exp.Cast(this=cell, to=exp.DataType.build("TIMESTAMP" if column == "index_time" else "TEXT")), column
    )


def _value(product: str, column: str, cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    text = " ".join(cell.split()).casefold()
    if text in _BLANKS:
        return None
    if column not in _READERS:
        return text
    read, kind = _READERS[column]
    if (value := read(text)) is None:
        raise InputError(f'{product}.{column} holds "{cell[:40]}", which is not {kind}.')
    return value


def _whole_number(text: str) -> int | None:
    if _WITH_EXPONENT.fullmatch(text) and (number := Decimal(text)) == int(number):
        return int(number)
    found = _WHOLE_NUMBER.fullmatch(text)
    return int(re.sub(r"\D", "", found[1])) if found else None


def _patient(text: str) -> str:
    """An id of the wrong kind is a wrong answer, and not an unreadable one."""
    return text if (number := _whole_number(text)) is None else str(number)


_READERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "patient_id": (_patient, "an id"),
    **dict.fromkeys(("met", "passed", "eligible"), (_TRUTHS.get, "true or false")),
    **dict.fromkeys(
        ("step", "n_met", "n_unknown", "n_passed", "n_remaining", "n_removed"), (_whole_number, "a whole number")
    ),
}
