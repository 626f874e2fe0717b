"""Model-written references for three samples, made from the raw files without reading the product's code.

A case's reference gives one row per patient of the base cohort: patient_id, arm, index_time, then `met` for each
criterion in attrition's order. The five products follow from those rows.
"""

import runpy
from pathlib import Path

import duckdb

HERE = Path(__file__).parent
CASES = sorted((path.parent.parent.name, path.parent.name) for path in HERE.glob("*/*/protocol.md"))
COLUMNS = {
    "cohort_index": ("patient_id", "arm", "index_time"),
    "criterion_flags": ("patient_id", "criterion_id", "met", "passed"),
    "eligibility": ("patient_id", "arm", "eligible", "first_failed"),
    "criterion_counts": ("criterion_id", "arm", "n_met", "n_unknown", "n_passed"),
    "attrition": ("step", "criterion_id", "arm", "n_remaining", "n_removed"),
}


def products(sample: str, case: str, data_folder: str | Path) -> dict[str, list[tuple]]:
    """Sorted rows in the order of COLUMNS. `data_folder` is the one that holds all the samples."""
    folder, data = HERE / sample / case, Path(data_folder) / sample
    if (folder / "reference.sql").exists():
        return _tabulate(_run_sql(folder, data), unknown_fails=set())
    reference = runpy.run_path(str(folder / "reference.py"))
    export = runpy.run_path(str(folder.parent / "export.py"))["Export"](data)
    return _tabulate(list(reference["patients"](export)), reference["UNKNOWN_FAILS"])


def _run_sql(folder: Path, data: Path) -> list[dict]:
    with duckdb.connect(config={"threads": 1}) as db:
        db.execute("SET VARIABLE folder = '{}'".format(str(data).replace("'", "''")))
        db.execute((folder.parent / "tables.sql").read_text())
        result = db.execute((folder / "reference.sql").read_text())
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def _tabulate(patients: list[dict], unknown_fails: set[str]) -> dict[str, list[tuple]]:
    criteria = list(patients[0])[3:]

    def passed(patient, criterion):
        if patient[criterion] is None:
            return criterion.startswith("E") and criterion not in unknown_fails
        return patient[criterion] == criterion.startswith("I")

    rows = {name: [] for name in COLUMNS}
    for p in patients:
        failed = next((c for c in criteria if not passed(p, c)), None)
        rows["cohort_index"].append((p["patient_id"], p["arm"], p["index_time"]))
        rows["eligibility"].append((p["patient_id"], p["arm"], failed is None, failed))
        rows["criterion_flags"] += [(p["patient_id"], c, p[c], passed(p, c)) for c in criteria]
    for arm in {p["arm"] for p in patients}:
        members = remaining = [p for p in patients if p["arm"] == arm]
        rows["attrition"].append((0, None, arm, len(members), 0))
        for step, c in enumerate(criteria, 1):
            met = [p[c] for p in members]
            rows["criterion_counts"].append(
                (c, arm, met.count(True), met.count(None), sum(passed(p, c) for p in members))
            )
            kept = [p for p in remaining if passed(p, c)]
            rows["attrition"].append((step, c, arm, len(kept), len(remaining) - len(kept)))
            remaining = kept
    return {name: sorted(found) for name, found in rows.items()}
