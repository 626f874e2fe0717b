"""The products, and what is shown of the analysis, as files. The same revision always gives the same bytes."""

import tempfile
from pathlib import Path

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
# A spreadsheet would run a cell that starts like a formula. A negative id is a number, and stays as it is.
_AS_TEXT = (
    r"CASE WHEN regexp_matches({0}, '^\s*[-=+@]|^[\t\r]') AND NOT regexp_full_match({0}, '-\d+') THEN '''' || {0} "
    r"ELSE {0} END AS {0}"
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


def _for_spreadsheets(workspace: Workspace, query: str) -> str:
    columns = ((identifier(name).sql("duckdb"), kind) for name, kind, *_ in workspace.rows(f"DESCRIBE {query}"))
    cells = [_AS_TEXT.format(name) if kind == "VARCHAR" else name for name, kind in columns]
    return f"SELECT {', '.join(cells)} FROM ({query})"


def export(
    workspace: Workspace, contracts: Contracts, results: Results, folder: Path, kind: str, manifest: str
) -> list[Path]:
    if kind not in FORMATS:
        raise InputError(f'There is no format "{kind}". Choose {" or ".join(FORMATS)}.')
    queries = {f"{name}.{kind}": query for name, query in _queries(workspace, contracts, results).items()}
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    if not (folder / MANIFEST).exists() and (foreign := [name for name in queries if (folder / name).exists()]):
        raise InputError(f"{folder / foreign[0]} exists and is not from an earlier export. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    workspace.db.execute("SET threads = 1")
    with tempfile.TemporaryDirectory(dir=folder, prefix=".export-") as scratch:
        draft = Path(scratch)
        (draft / MANIFEST).write_text(manifest, encoding="utf-8", newline="\n")
        for name, query in queries.items():
            rows = _for_spreadsheets(workspace, query) if kind == "csv" else query
            workspace.db.execute(f"COPY ({rows}) TO {literal(draft / name)} ({FORMATS[kind]})")
        # Files of an earlier export go first, so that two revisions never stand side by side.
        if (folder / MANIFEST).exists() and (folder / MANIFEST).read_bytes() != (draft / MANIFEST).read_bytes():
            for old in (folder / f"{name}.{other}" for name in (*_ORDERS, _DICTIONARY) for other in FORMATS):
                old.unlink(missing_ok=True)
        return [(draft / name).replace(folder / name) for name in (MANIFEST, *queries)]
