"""Counts what each statement of the speed comparison's protocols scans, shuffles and sends on a local Spark.

python -m benchmark.spark_cost [PATIENTS]
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import duckdb
import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.classic.dataframe import DataFrame

from benchmark.speed.generate import generate
from vtharness.contracts import limits
from vtharness.sources.spark import SparkEngine
from vtharness.study.study import Study

# At full size nothing with a row for each patient could be broadcast, and a step has many partitions.
AS_AT_FULL_SIZE = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.shuffle.partitions": "2",
}


def nodes(plan: Any) -> Iterator[Any]:
    """A reused exchange has no children, so nothing is counted twice."""
    yield plan
    children = plan.children()
    for place in range(children.size()):
        yield from nodes(children.apply(place))


def cost(plan: Any) -> str:
    scans, shuffles = Counter[str](), Counter[str]()
    for node in nodes(plan):
        name = node.nodeName()
        if name.startswith("Scan parquet"):
            scans[Path(node.relation().location().rootPaths().head().toString()).stem] += 1
        elif name == "Exchange":
            measured = (node.metrics().apply(one).value() for one in ("shuffleRecordsWritten", "dataSize"))
            shuffles.update(dict(zip(("rows", "bytes"), measured, strict=True)), count=1)
    return f"scans {dict(scans)}, shuffles {dict(shuffles)}"


def measure(session: SparkSession, patients: int, folder: Path) -> None:
    for key, value in AS_AT_FULL_SIZE.items():
        session.conf.set(key, value)
    generate(folder / "omop.duckdb", patients)
    with duckdb.connect(folder / "omop.duckdb", read_only=True) as database:
        for (table,) in database.sql("SHOW TABLES").fetchall():
            database.table(table).to_parquet(str(folder / f"{table}.parquet"))
            session.read.parquet(str(folder / f"{table}.parquet")).createOrReplaceTempView(table)
            print(f"{table}: {len(database.table(table))} rows")
    query, to_arrow, frames = SparkEngine.query, DataFrame.toArrow, []

    def kept(frame: DataFrame) -> pa.Table:
        frames.append(frame)
        return to_arrow(frame)

    def counted(engine: SparkEngine, tree: Any, inputs: Any = {}) -> pa.Table:  # noqa: B006
        rows = query(engine, tree, inputs)
        sent = sum(one.nbytes for one in inputs.values())
        plan = frames.pop()._jdf.queryExecution().executedPlan()
        print(f"  {cost(plan)}, sent {sent} B, returned {len(rows)} rows of {rows.nbytes} B", flush=True)
        return rows

    with (
        patch.object(DataFrame, "toArrow", kept),
        patch.object(SparkEngine, "query", counted),
        # At full size, surveys count only rows.
        patch.object(limits, "COUNTED_PATIENTS", 0),
    ):
        for criteria in (6, 30):
            print(f"{criteria} criteria")
            protocol = Path(__file__).with_name("speed") / "protocols" / f"{criteria}.md"
            Study.run(protocol, source=session, skills=["omop"], out=folder / str(criteria), accept_defaults=True)


if __name__ == "__main__":
    local = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    with (
        tempfile.TemporaryDirectory() as scratch,
        SparkSession.builder.master("local[1]").config(map=local).getOrCreate() as spark,
    ):
        measure(spark, int(sys.argv[1]) if sys.argv[1:] else 5000, Path(scratch))
