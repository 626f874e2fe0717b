"""Each published protocol's cohort and primary follow-up in plain SQL, which shares no code with the product."""

import re
from pathlib import Path

import docx
import duckdb

from vtharness.synth.claims import write_claims
from vtharness.synth.claims_vocabulary import Term

HERE = Path(__file__).parent


def acid_suppression(mimic):
    return _run(_tables(mimic.glob("*/*.csv.gz")), "acid_suppression.sql")


def antiplatelets(claims, document):
    database = _tables(claims.glob("*.csv"))
    database.execute("CREATE TABLE listed (name TEXT, concept_id BIGINT, excluded BOOLEAN, descendants BOOLEAN)")
    listed = [
        (title, row["concept id"], row["excluded"] == "YES", row["descendants"] == "YES")
        for title, row in _rows(document)
        if "descendants" in row
    ]
    database.executemany("INSERT INTO listed VALUES (?, ?, ?, ?)", listed)
    return _run(database, "antiplatelets.sql")


def simulate_claims(folder, document, patients):
    """The document's negative controls are the conditions that no drug affects."""
    controls = [
        Term(int(row["concept id"]), row["concept name"], "Condition", "SNOMED", row["concept code"])
        for _, row in _rows(document)
        if "concept code" in row
    ]
    write_claims(folder, patients, controls)


def _rows(document):
    """Every table row of a Word file by its column heads, with the unnumbered line above its table."""
    title = ""
    for block in docx.Document(document).iter_inner_content():
        if isinstance(block, docx.table.Table):
            heads, *rows = ([cell.text.strip() for cell in row.cells] for row in block.rows)
            yield from ((title, dict(zip(map(str.lower, heads), row, strict=True))) for row in rows)
        elif block.text.strip():
            title = re.sub(r"^[\d.\s]+", "", block.text).strip().lower()


def _tables(files):
    database = duckdb.connect()
    for file in files:
        database.read_csv(str(file)).create_view(file.name.partition(".")[0])
    return database


def _run(database, script):
    for name in (script, "products.sql"):
        database.execute((HERE / name).read_text(encoding="utf-8"))
    return database
