"""Times the profile as one table grows, and measures its summary: python -m vtharness.benchmark.profile_speed"""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

import duckdb

from vtharness import sources
from vtharness.catalog.profiling import profile
from vtharness.catalog.sharing import shareable
from vtharness.catalog.summary import summary
from vtharness.knowledge.search import tokens

# A patient has 5 stays, and a stay 10 results. No column is declared a key, and the results name no patient.
_TABLES = {
    "patients": """SELECT 1000000 + n AS patient_id, ['F', 'M'][1 + n % 2] AS sex,
        DATE '1940-01-01' + CAST(hash(n) % 20000 AS INT) AS born FROM range({rows} // 50) t(n)""",
    "stays": """SELECT 20000000 + n AS stay_id, 1000000 + n // 5 AS patient_id,
        TIMESTAMP '2015-01-01' + to_minutes(CAST(hash(n) % 4000000 AS INT)) AS admitted,
        'I' || (10 + hash(n, 1) % 80) || '.' || n % 10 AS icd_code FROM range({rows} // 10) t(n)""",
    "results": """SELECT n AS row_id, 20000000 + n // 10 AS stay_id, 'T' || hash(n) % 300 AS test_code,
        TIMESTAMP '2015-01-01' + to_minutes(CAST(hash(n // 3) % 4000000 AS INT)) AS taken,
        CASE WHEN n % 97 = 0 THEN '<0.1' ELSE CAST(hash(n, 2) % 20000 / 100 AS TEXT) END AS result,
        ['mg/dL', 'mmol/L', 'g/L'][1 + n % 3] AS unit, ['final', 'amended'][1 + CAST(n % 7 = 0 AS INT)] AS status
        FROM range({rows}) t(n)""",
}


def measure(label: str, source: Path) -> None:
    with closing(sources.connect(source)) as engine:
        began, wall = time.process_time(), time.perf_counter()
        found = profile(engine)
        seconds, wall = time.process_time() - began, time.perf_counter() - wall
    rows, size = sum(table.rows for table in found.tables), tokens(summary(shareable(found)))
    cells = (label, f"{len(found.tables):,}", f"{rows:,}", f"{seconds:.1f}", f"{wall:.1f}", f"{size:,}")
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[55_000, 550_000, 1_375_000, 2_750_000, 5_500_000])
    parser.add_argument("--format", choices=("parquet", "csv"), default="parquet")
    parser.add_argument("--source", type=Path, nargs="*", default=[], help="sources to measure as well")
    arguments = parser.parse_args()
    print("| Source | Tables | Rows | CPU seconds | Wall seconds | Summary's tokens |\n|---|--:|--:|--:|--:|--:|")
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder, duckdb.connect() as db:
            for name, query in _TABLES.items():
                db.execute(f"COPY ({query.format(rows=rows)}) TO ?", [f"{folder}/{name}.{arguments.format}"])
            measure(f"{rows:,} results", Path(folder))
    for source in arguments.source:
        measure(source.name, source)


if __name__ == "__main__":
    main()
