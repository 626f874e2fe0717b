"""Spark in local mode: one JVM on the loopback address, with a session and a Spark Connect server."""

import importlib.util
import os
import secrets
import shutil
import socket
import warnings
from contextlib import contextmanager
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from engines.stores import Store

# Tiny tables: planning is all the work, and compiling costs more than it saves.
JAVA = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:-UsePerfData -Xmn512m"
SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.memory": "2g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.maxPlanStringLength": "1000",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.ui.retainedExecutions": "10",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.subexpressionElimination.enabled": "false",
    "spark.buffer.pageSize": "64k",
    "spark.shuffle.compress": "false",
    "spark.shuffle.checksum.enabled": "false",
    "spark.broadcast.compress": "false",
}


def require_spark():
    if not importlib.util.find_spec("pyspark"):
        pytest.skip("pyspark is not installed")
    if not shutil.which("java") and "JAVA_HOME" not in os.environ:
        pytest.skip("Java is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Spark(Store):
    """Each source is a database of Parquet files."""

    def __init__(self, session, port, token, folder):
        self.session, self.port, self.token, self._folder = session, port, token, folder
        self._loaded, self._loader = 0, session.newSession()
        self._loader.conf.set("spark.sql.variable.substitute", "false")

    def address(self, *databases):
        """Only for the name localhost will pyspark send a token without TLS."""
        return f"sc://localhost:{self.port}/;token={self.token};databases={','.join(databases)}"

    def files_of(self, database):
        return self._folder / database

    def database(self, tables):
        from pyspark.sql.pandas.types import from_arrow_schema

        self._loaded += 1
        database = f"site_{self._loaded}"
        self._loader.sql(f"CREATE DATABASE {database}")
        self.files_of(database).mkdir()
        for name, rows in tables.items():
            path = self.files_of(database) / f"{name}.parquet"
            rows = rows.cast(pa.schema(one.with_type(_storable(one.type)) for one in rows.schema))
            pq.write_table(rows, path)
            fields = from_arrow_schema(rows.schema, prefer_timestamp_ntz=True)
            columns = ", ".join(f"`{one.name.replace('`', '``')}` {one.dataType.simpleString()}" for one in fields)
            self._loader.sql(f"CREATE TABLE {database}.`{name}` ({columns}) USING parquet LOCATION '{path}'")
        return database

    def load(self, tables):
        return self.session, [self.database(tables)]


def _storable(kind):
    return pa.timestamp("us", kind.tz) if pa.types.is_timestamp(kind) else kind


@contextmanager
def started(folder):
    require_spark()
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    port, token, logging = free_port(), secrets.token_hex(16), folder / "log4j2.properties"
    logging.write_text(
        "rootLogger.level = off\nappender.none.type = Null\nappender.none.name = none\n"
        "rootLogger.appenderRef.none.ref = none\n"
    )
    settings = SETTINGS | {
        "spark.driver.extraJavaOptions": f"{JAVA} -Dlog4j2.configurationFile={logging}",
        "spark.connect.grpc.binding.port": port,
        "spark.connect.authenticate.token": token,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.local.dir": str(folder),
    }
    # A developer's own settings could point to a real cluster.
    own = {name: value for name, value in os.environ.items() if not name.startswith(("SPARK_", "PYSPARK_", "MASTER"))}
    with patch.dict(os.environ, own | {"SPARK_LOCAL_IP": "127.0.0.1"}, clear=True):
        session = SparkSession.builder.config(map=settings).getOrCreate()
    java = SparkContext._gateway.proc
    try:
        yield Spark(session, port, token, folder)
    finally:
        session.stop()
        java.stdin.close()
        java.wait(30)
