"""The hand-tuned rival: `python by_hand.py SOURCE CRITERIA OUT` runs the files in sql/."""

import sys
from pathlib import Path

import duckdb

SQL = Path(__file__).with_name("sql")


def build(source: str, criteria: int, out: str) -> None:
    with duckdb.connect(out) as database:
        database.execute(f"ATTACH {duckdb.ConstantExpression(source)} AS cdm (READ_ONLY)")
        for name in ("settings", f"rules-{criteria}", "cohort", f"flags-{criteria}", "products"):
            database.execute((SQL / f"{name}.sql").read_text())


if __name__ == "__main__":
    build(sys.argv[1], int(sys.argv[2]), sys.argv[3])
