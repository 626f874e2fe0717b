"""A CSV file or a workbook as grids of cells that know their address, and what a spreadsheet made of them."""

import csv
import io
import re
import warnings
import zipfile
from dataclasses import dataclass
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any, Literal

from vtharness.contracts import limits
from vtharness.contracts.errors import InputError
from vtharness.documents.files import read_text, unless_damaged

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
ATLAS_EXPRESSION = "conceptSetExpression.csv"
FILE_BYTES = 10_000_000
CELLS = 1_000_000
_ADVICE = "Keep only the lists that the study uses."


@dataclass(frozen=True)
class Cell:
    text: str
    where: str
    stored_as: Literal["text", "number", "date", "formula"] = "text"
    is_struck: bool = False

    def fault(self, cause: str) -> InputError:
        return InputError(f'{self.where} holds "{self.text[:60]}": {cause}')


@dataclass(frozen=True)
class Sheet:
    names: tuple[str, ...]
    """Its own, if it has one, then its file's."""
    origin: str
    rows: list[list[Cell]]
    """Those that hold something."""


def read_sheets(path: Path) -> list[list[Sheet]]:
    """Each sheet, in every way that it can be divided into columns."""
    if path.suffix.lower() == ".zip":
        raise InputError(f"{path} is a zip file. Unpack it, and give its folder, or ATLAS's {ATLAS_EXPRESSION}.")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a code list that can be read. Save it as .csv or .xlsx.")
    limits.refuse_past(FILE_BYTES, path.stat().st_size, f"Bytes in {path}", _ADVICE)
    if path.suffix.lower().startswith(".xls"):
        return [[sheet] for sheet in unless_damaged(path, lambda: _workbook(path))]
    text = read_text(path)
    divided = [sheet for separator in ",;\t|" if (sheet := _divided(path, text, separator))]
    if not divided:
        raise InputError(f"{path} has a quotation mark that is never closed, or one in the middle of a cell.")
    return [divided]


def _divided(path: Path, text: str, separator: str) -> Sheet | None:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, count = [], 0
    try:
        for row in reader:
            limits.refuse_past(CELLS, count := count + len(row), f"Cells in {path}", _ADVICE)
            at = f"{path}, line {reader.line_num}"
            rows.append([Cell(_tidy(cell), f"{at}, column {place}") for place, cell in enumerate(row, start=1)])
    except csv.Error:
        return None
    return Sheet((path.stem,), path.name, [row for row in rows if any(cell.text for cell in row)])


def _workbook(path: Path) -> list[Sheet]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as packed:
        unpacked = sum(one.file_size for one in packed.infolist())
    limits.refuse_past(5 * FILE_BYTES, unpacked, f"Bytes in {path}, unpacked", _ADVICE)
    with warnings.catch_warnings(action="ignore"):
        book, formulas = load_workbook(path, data_only=True), load_workbook(path)
    sheets = []
    for sheet in (one for one in book.worksheets if one.sheet_state == "visible"):
        limits.refuse_past(CELLS, sheet.max_row * sheet.max_column, f"Cells in {path}, sheet {sheet.title}", _ADVICE)
        at, written = f"{path}, sheet {sheet.title}, cell ", formulas[sheet.title]
        rows = [[_cell(one, written.cell(one.row, one.column), at) for one in row] for row in sheet.iter_rows()]
        for merged in sheet.merged_cells.ranges:
            for row in rows[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
        is_named = not re.fullmatch(r"(?i)(?:sheet|tabelle|feuil|hoja|blad|foglio) ?\d*", sheet.title)
        names = (*[sheet.title] * is_named, path.stem)
        if filled := [row for row in rows if any(cell.text for cell in row)]:
            sheets.append(Sheet(names, f"{path.name}, sheet {sheet.title}", filled))
    return sheets


def _cell(cell: Any, written: Any, at: str) -> Cell:
    value, where, is_struck = cell.value, at + cell.coordinate, bool(cell.font.strike)
    if value is None and written.data_type == "f":
        return Cell(str(written.value), where, "formula")
    if isinstance(value, date | time | timedelta):
        return Cell(str(value).removesuffix(" 00:00:00"), where, "date")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Cell(f"{value:.15G}", where, "number", is_struck)
    return Cell(_tidy("" if value is None else str(value)), where, "text", is_struck)


def _tidy(text: str) -> str:
    """Also without the ="038.9" that keeps a spreadsheet from making a number of it."""
    text = re.sub(r"[\u200b-\u200d\u2060\ufeff\u00ad]", "", text).replace("\xa0", " ").strip()
    return re.sub(r"^=\"(.*)\"$|^'(?=\d)", r"\1", text)
