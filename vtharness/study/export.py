"""The products, and what is shown of the analysis, as files. The same revision always gives the same bytes."""

import re
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

import duckdb
import pyarrow as pa

from vtharness.compiler.products import PRODUCTS
from vtharness.compiler.sql import identifier
from vtharness.contracts.errors import InputError
from vtharness.contracts.study import Contracts, Results
from vtharness.study import findings, patients, variant_tables
from vtharness.study.workspace import Workspace, literal

FORMATS = {"csv": "FORMAT csv, HEADER", "parquet": "FORMAT parquet"}
MANIFEST = "export.json"

_DICTIONARY = "analysis_dictionary"
_ORDERS = {name: product.order for name, product in PRODUCTS.items()} | patients.VIEWS | variant_tables.VIEWS
_ORDERS |= dict.fromkeys(findings.TABLES, "rowid")
# A spreadsheet would run a cell that starts like a formula. A negative number stays as it is.
_FORMULA = r"^\s*[-=+@]|^[\t\r]"
_AS_TEXT = (
    rf"CASE WHEN regexp_matches({{0}}, '{_FORMULA}') AND NOT regexp_full_match({{0}}, '-\d*[.,]?\d+([eE][-+]?\d+)?') "
    "THEN '''' || {0} ELSE {0} END"
)


def product_query(workspace: Workspace, name: str) -> str:
    if name not in _ORDERS:
        raise InputError(f'There is no product "{name}". Choose one of: {", ".join(_ORDERS)}.')
    if name in variant_tables.VIEWS and name not in _present(workspace):
        raise InputError(f"The study has no {name} table, because it computes no named variant.")
    if name not in _present(workspace):
        raise InputError(f"The study has no {name} table: no estimate is made, or it is hidden until approval.")
    columns = ", ".join(PRODUCTS[name].columns) if name in PRODUCTS else "*"
    return f"SELECT {columns} FROM stored.main.{name} ORDER BY {_ORDERS[name]}"


def _present(workspace: Workspace) -> set[str]:
    query = "SELECT table_name FROM information_schema.tables WHERE table_catalog = 'stored' AND table_schema = 'main'"
    return {name for (name,) in workspace.rows(query)}


def _queries(workspace: Workspace, contracts: Contracts, results: Results) -> dict[str, str]:
    present = _present(workspace)
    names = [*PRODUCTS, *["diagnostics"] * bool(results.analysed), *(variant_tables.VIEWS if results.variants else ())]
    names += ["generated_covariates"] * ("generated_covariates" in present)
    queries = {name: product_query(workspace, name) for name in names}
    if results.analysed and "analysis" in present:
        queries |= {name: product_query(workspace, name) for name in ("estimates", *patients.VIEWS)}
        columns = patients.AnalysisTable(contracts, results.analysed).columns
        described = [{"column": one.name, "type": one.kind, "meaning": one.meaning} for one in columns]
        workspace.db.register(_DICTIONARY, pa.Table.from_pylist(described))
        queries[_DICTIONARY] = f"FROM {_DICTIONARY}"
    return queries


def _for_spreadsheets(db: duckdb.DuckDBPyConnection, query: str) -> str:
    cells = []
    for name, kind, *_ in db.execute(f"DESCRIBE {query}").fetchall():
        cell, title = (identifier(one).sql("duckdb") for one in (name, "'" * bool(re.match(_FORMULA, name)) + name))
        cells.append(f"{_AS_TEXT.format(cell) if kind == 'VARCHAR' else cell} AS {title}")
    return f"SELECT {', '.join(cells)} FROM ({query})"


def export(
    workspace: Workspace, contracts: Contracts, results: Results, folder: Path, kind: str, manifest: str
) -> list[Path]:
    queries, names = _queries(workspace, contracts, results), (*_ORDERS, _DICTIONARY)
    return write_tables(workspace.db, queries, folder, kind, (MANIFEST, manifest), names)


def write_tables(
    db: duckdb.DuckDBPyConnection,
    tables: Mapping[str, str],
    folder: Path,
    kind: str,
    manifest: tuple[str, str],
    earlier: Collection[str],
) -> list[Path]:
    """`manifest` is a file's name and text. `earlier` are the tables that an earlier export may have left."""
    if kind not in FORMATS:
        raise InputError(f'There is no format "{kind}". Choose {" or ".join(FORMATS)}.')
    queries, (record, text) = {f"{name}.{kind}": query for name, query in tables.items()}, manifest
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    known = {f"{name}.{kind}" for name in earlier if (folder / record).exists()}
    if foreign := [name for name in queries if name not in known and (folder / name).exists()]:
        raise InputError(f"{folder / foreign[0]} exists and is not from an earlier export. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    db.execute("SET threads = 1")
    with tempfile.TemporaryDirectory(dir=folder, prefix=".export-") as scratch:
        draft = Path(scratch)
        (draft / record).write_text(text, encoding="utf-8", newline="\n")
        for name, query in queries.items():
            rows = _for_spreadsheets(db, query) if kind == "csv" else query
            db.execute(f"COPY ({rows}) TO {literal(draft / name)} ({FORMATS[kind]})")
        # Files of an earlier export go first, so that two revisions never stand side by side.
        if (folder / record).exists() and (folder / record).read_bytes() != (draft / record).read_bytes():
            for old in (folder / f"{name}.{other}" for name in earlier for other in FORMATS):
                old.unlink(missing_ok=True)
        return [(draft / name).replace(folder / name) for name in (record, *queries)]
