"""Renders the simulator's facts as one of the benchmark's hospitals, which `synthetic_dbs` defines as data."""

import tempfile
from importlib.resources import files
from pathlib import Path

import duckdb

from vtharness.contracts.errors import InputError
from vtharness.synth import hospital_filler
from vtharness.synth.facts import Facts
from vtharness.synth.hospital_tables import run_script

NAMES = ("simple", "clinical", "federated", "enterprise")

# Every table takes at least one block, and the default block is 256 KiB.
_FILE_OPTIONS = "TYPE duckdb, BLOCK_SIZE 16384, STORAGE_VERSION 'v1.4.0'"


def write(name: str, facts: Facts, path: Path) -> None:
    """Replaces `path` with a DuckDB file, or leaves it as it was."""
    if name not in NAMES:
        raise InputError(f'There is no synthetic hospital "{name}". Choose one of: {", ".join(NAMES)}.')
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as folder:
            draft = Path(folder) / "hospital.duckdb"
            _render(name, facts, draft)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another file.") from None


def _render(name: str, facts: Facts, path: Path) -> None:
    root = Path(str(files("vtharness.synthetic_dbs")))
    with duckdb.connect(config={"temp_directory": str(path.parent / "spill")}) as db:
        db.execute("SET enable_progress_bar = false")
        for table, rows in facts.tables().items():
            db.register(f"fact_{table}", rows)
        quoted = str(path).replace("'", "''")
        db.execute(f"ATTACH '{quoted}' AS hospital ({_FILE_OPTIONS}); USE hospital; BEGIN")
        for script in (*sorted((root / "common").glob("*.sql")), *sorted((root / name).glob("*.sql"))):
            run_script(db, script.read_text(encoding="utf-8"))
        if (style := root / name / "filler.yaml").exists():
            hospital_filler.fill(db, root / "common", style)
        db.execute("COMMIT; CHECKPOINT hospital")
