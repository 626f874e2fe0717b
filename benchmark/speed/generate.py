"""Writes an OMOP database of any size, with 100 events a patient."""

from pathlib import Path

import duckdb

SCRIPTS = [Path(__file__).with_name("data") / f"{name}.sql" for name in ("tables", "vocabulary", "patients")]


def generate(path: Path, patients: int, seed: int = 1, threads: int | None = None) -> None:
    """The file appears only when it is whole."""
    partial = path.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    with duckdb.connect(partial, config={"threads": threads} if threads else {}) as database:
        database.execute("SET enable_progress_bar = false")
        database.execute("SET VARIABLE patients = ?", [patients])
        database.execute("SET VARIABLE seed = ?", [seed])
        for script in SCRIPTS:
            database.execute(script.read_text())
    partial.replace(path)
