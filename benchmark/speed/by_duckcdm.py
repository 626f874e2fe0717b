"""The duckcdm rival: `python by_duckcdm.py SOURCE DEFINITION OUT` generates an ATLAS cohort.

These are the steps of its server's "generate", but the results go to a file of their own, so the source is only read.
"""

import sys
from pathlib import Path

import duckdb
from duckcdm.circe import build_cohort_query
from duckcdm.sqlrender import render
from duckcdm.webapi.sources import Source


def build(source: str, definition: str, out: str) -> None:
    results = Source(1, "speed", "speed", out)
    with results.con as database:
        database.execute(f"ATTACH {duckdb.ConstantExpression(source)} AS cdm (READ_ONLY)")
        sql = build_cohort_query(
            Path(definition).read_text(),
            cdm_schema="cdm.main",
            result_schema="results",
            target_table="results.cohort",
            cohort_id=1,
            generate_stats=True,
        )
        results.execute_script(render(sql))


if __name__ == "__main__":
    build(*sys.argv[1:])
