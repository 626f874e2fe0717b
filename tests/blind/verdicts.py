"""Runs a protocol on a public sample and compares all five products with its reference SQL.

A set is a folder with `mimic.sql` and `eunomia.sql`, and one folder per case. As a script, it takes sets or
cases and prints each verdict.
"""

import os
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import duckdb

from vtharness import Study, VtharnessError
from vtharness.compiler.products import PRODUCTS

SITES = {"mimic": ("mimic-iv-demo", "mimic-iv"), "eunomia": ("eunomia", "omop")}
SCRATCH = tempfile.TemporaryDirectory()
STEPS = """CREATE TABLE steps AS SELECT criterion_id,
    row_number() OVER (ORDER BY criterion_id[1] DESC, criterion_id[2:]::INT) AS step
    FROM (SELECT DISTINCT criterion_id FROM flags)"""
FAILED = """CREATE TABLE failed AS SELECT patient_id, arm, min(step) FILTER (NOT passed) AS step
    FROM cohort JOIN flags USING (patient_id) JOIN steps USING (criterion_id) GROUP BY ALL"""
EXPECTED = {
    "cohort_index": "SELECT patient_id, arm, index_time FROM cohort",
    "criterion_flags": "SELECT patient_id, criterion_id, met, passed FROM flags",
    "eligibility": "SELECT patient_id, arm, step IS NULL, criterion_id FROM failed LEFT JOIN steps USING (step)",
    "criterion_counts": """SELECT criterion_id, arm, count(*) FILTER (met), count(*) FILTER (met IS NULL),
        count(*) FILTER (passed) FROM cohort JOIN flags USING (patient_id) GROUP BY ALL""",
    "attrition": """SELECT s.step, criterion_id, arm, count(*) FILTER (f.step IS NULL OR f.step > s.step),
        count(*) FILTER (f.step = s.step)
        FROM failed AS f, (FROM steps UNION ALL SELECT NULL, 0) AS s GROUP BY ALL""",
}


def folded(rows):
    return Counter(tuple(str(cell).lower() for cell in row) for row in rows)


@cache
def unpacked(sample):
    """The same text as Parquet, which a hundred cases read far faster."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    with duckdb.connect() as db:
        for file in (Path(os.environ["VTHARNESS_DATA"]) / sample).rglob("*.csv.gz"):
            rows = db.sql(f"FROM read_csv('{file}', all_varchar = true, quote = '\"', escape = '\"')")
            rows.to_parquet(str(folder / f"{file.name.split('.')[0].lower()}.parquet"))
    return folder


def reference(case, sample):
    with duckdb.connect() as db:
        script = (case.parent / f"{case.name.split('-')[0]}.sql").read_text() + ";\n"
        script += (case / "reference.sql").read_text()
        for file in sample.iterdir():
            if file.stem in script.lower() and file.stem != "cohort":
                db.execute(f"CREATE VIEW {file.stem} AS FROM '{file}'")
        db.execute(f"{script};\n{STEPS};\n{FAILED}")
        return {name: folded(db.execute(query).fetchall()) for name, query in EXPECTED.items()}


def delivered(study):
    with duckdb.connect(study / "study.duckdb", read_only=True) as db:
        columns = {name: ", ".join(PRODUCTS[name].columns) for name in EXPECTED}
        return {name: folded(db.execute(f"SELECT {columns[name]} FROM {name}").fetchall()) for name in EXPECTED}


def verdict(case):
    """exact, wrong, asked or failed, and what explains it."""
    sample, pack = SITES[case.name.split("-")[0]]
    sample = unpacked(sample)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            protocol = next(case.glob("protocol.*"))
            study = Study.run(protocol, source=sample, out=Path(scratch) / "study", skills=[pack], accept_defaults=True)
        except VtharnessError as error:
            return "failed", [str(error)]
        if questions := study.questions():
            return "asked", [f"{one.about}: {one.words!r}: {one.text}" for one in questions]
        found = delivered(study.path)
    differences = [
        f"{name}: missing {list(rows - found[name])[:2]}, unexpected {list(found[name] - rows)[:2]}"
        for name, rows in reference(case, sample).items()
        if rows != found[name]
    ]
    return "wrong" if differences else "exact", differences


if __name__ == "__main__":
    tally = Counter()
    for protocol in sorted(found for folder in sys.argv[1:] for found in Path(folder).rglob("protocol.*")):
        word, details = verdict(protocol.parent)
        tally[word] += 1
        print(f"{word:7}{protocol.parent.name}", *details, sep="\n         ", flush=True)
    print(dict(tally))
