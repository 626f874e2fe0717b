"""The prepared tables as files. The same source and steps always give the same bytes."""

import json
import re
from pathlib import Path

import duckdb

from vtharness.contracts.errors import InputError
from vtharness.preparation.tables import Tables
from vtharness.study.export import write_tables

MANIFEST = "prepared.json"


def export(tables: Tables, folder: Path, kind: str) -> list[Path]:
    if not (names := [name for name in tables.touched if name in tables.columns]):
        raise InputError("The skills have no preparation step, so there is nothing to export.")
    files = {re.sub(r"[^\w.-]|^\.", "_", name): name for name in names}
    if len(files) < len(names):
        raise InputError("Two prepared tables would have the same file name.")
    with duckdb.connect() as db:
        db.execute("SET TimeZone = 'UTC'")
        for place, name in enumerate(names):
            db.register(f"table_{place}", tables.whole(name))
        steps = [step.model_dump(mode="json", exclude_defaults=True) for step in tables.steps]
        manifest = json.dumps({"tables": list(files), "steps": steps}, indent=2, ensure_ascii=False) + "\n"
        queries = {file: f"FROM table_{place} ORDER BY ALL" for place, file in enumerate(files)}
        return write_tables(db, queries, folder, kind, (MANIFEST, manifest), _earlier(folder / MANIFEST))


def _earlier(manifest: Path) -> list[str]:
    try:
        names = json.loads(manifest.read_bytes())["tables"] if manifest.exists() else []
        return [name for name in names if Path(name).name == name]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{manifest} is not from an earlier export. Choose another folder.") from None
