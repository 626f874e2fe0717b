"""The prepared tables as files. The same source and steps always give the same bytes."""

import json
import re
import tempfile
from pathlib import Path

import duckdb

from vtharness.contracts.errors import InputError
from vtharness.contracts.resources import Resources
from vtharness.preparation.tables import Tables
from vtharness.sources.duck import DuckEngine
from vtharness.sources.duck_tables import literal, quoted
from vtharness.study.export import write_tables

MANIFEST = "prepared.json"


def export(tables: Tables, folder: Path, kind: str, resources: Resources) -> list[Path]:
    if not (names := [name for name in tables.touched if name in tables.columns]):
        raise InputError("The skills have no preparation step, so there is nothing to export.")
    files = {re.sub(r"[^\w.-]|^\.", "_", name): name for name in names}
    if len(files) < len(names):
        raise InputError("Two prepared tables would have the same file name.")
    with (
        tempfile.TemporaryDirectory(prefix="vtharness-") as spill,
        duckdb.connect(config=resources.duckdb_settings | {"temp_directory": spill}) as db,
    ):
        db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        queries = {file: f"{_rows(tables, name, db)} ORDER BY ALL" for file, name in files.items()}
        steps = [step.model_dump(mode="json", exclude_defaults=True) for step in tables.steps]
        manifest = json.dumps({"tables": list(files), "steps": steps}, indent=2, ensure_ascii=False) + "\n"
        return write_tables(db, queries, folder, kind, (MANIFEST, manifest), _earlier(folder / MANIFEST))


def _rows(tables: Tables, name: str, db: duckdb.DuckDBPyConnection) -> str:
    """A server's rows come over in one piece."""
    query, columns = tables.marked(name)
    if isinstance(tables.engine, DuckEngine):
        rows = f"read_parquet({literal(tables.engine.spool(query))})"
    else:
        db.register(name, tables.run(query))
        rows = quoted(name)
    return f"FROM {rows} AS prepared ({', '.join(map(quoted, columns))})"


def _earlier(manifest: Path) -> list[str]:
    try:
        names = json.loads(manifest.read_bytes())["tables"] if manifest.exists() else []
        return [name for name in names if Path(name).name == name]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{manifest} is not from an earlier export. Choose another folder.") from None
