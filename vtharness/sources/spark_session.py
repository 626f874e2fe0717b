"""A Spark session of our own, whose work can be cancelled and whose errors hold no cell."""

import logging
import re
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

import pyarrow as pa

from vtharness.contracts.errors import AccessError, InputError, VtharnessError
from vtharness.sources import cells
from vtharness.sources.resolving import UnreadableCell
from vtharness.sources.spark_address import Address
from vtharness.sources.spark_casts import MISFIT
from vtharness.sources.spark_sql import SETTINGS

T = TypeVar("T")

_THREAD = "vtharness-spark"
_LOGGERS = ("SQLQueryContextLogger", "DataFrameQueryContextLogger")
# By default pyspark waits ten minutes for a server that is gone. This is about five seconds.
_RETRIES = 4
_SECONDS_TO_STOP = 10
_RULES = "spark.sql.optimizer.excludedRules"
_RAISED = "[USER_RAISED_EXCEPTION]"
_UNREADABLE = re.compile(rf"{re.escape(_RAISED)} {cells.UNREADABLE}\|(\w+)\|([^|]+)\|(.*?)\|end", re.DOTALL)
_LOST = re.compile(
    r"StatusCode\.UNAVAILABLE|RETRIES_EXCEEDED|INVALID_HANDLE|NO_ACTIVE_SESSION|Connection\w+Error|Py4J(Network)?Error"
    "|SparkContext.*(stopped|shut down)|stopped SparkContext"
)


class Session:
    """A user's session is cloned, so its views and credentials serve, and nothing that is set here reaches it."""

    def __init__(self, address: Address, timeout: float | None) -> None:
        self._timeout, self._is_lost = timeout, False
        self._server = f"The Spark server at {address.server}" if address.server else "The Spark session"
        self._spark: Any = None
        opener = _opener(address)
        try:
            self.run(lambda _: self._open(opener))
        except BaseException:
            self.close()
            raise

    def _open(self, opener: Callable[[], Any]) -> None:
        self._spark = opener()
        excluded = self._spark.conf.get(_RULES, None)
        settings = SETTINGS | {"spark.sql.execution.arrow.useLargeVarTypes": "false"}
        for key, value in settings.items():
            self._spark.conf.set(key, f"{excluded},{value}" if excluded and key == _RULES else value)

    def run(self, work: Callable[[Any], T]) -> T:
        """Does the work with the pyspark session in another thread, so that this one can call it off."""
        outcome = _in_a_thread(lambda: work(self._spark))
        try:
            is_late = not wait([outcome], self._timeout).done
        except KeyboardInterrupt:
            self._cancel(outcome)
            raise
        if is_late:
            fate = "was cancelled" if self._cancel(outcome) else "Spark has not confirmed that it is cancelled"
            raise VtharnessError(
                f"A statement ran past the time-out of {self._timeout:g} s, and {fate}. Raise --timeout."
            )
        if error := outcome.exception():
            raise self._explained(error)
        return outcome.result()

    def _cancel(self, outcome: "Future[T]") -> bool:
        def insist() -> None:
            # An interrupt is lost if it comes before the job has begun.
            while not outcome.done():
                if self._spark is not None:
                    self._spark.interruptAll()
                wait([outcome], 0.2)

        _in_a_thread(insist)
        self._is_lost = not wait([outcome], _SECONDS_TO_STOP).done
        return not self._is_lost

    def close(self) -> None:
        if _is_remote(self._spark):
            wait([_in_a_thread(self._release)], _SECONDS_TO_STOP)

    def _release(self) -> None:
        # `stop` would also end a local server that the user has started.
        with suppress(Exception):
            if not self._is_lost:
                self._spark.client.release_session()
        self._spark.client.close()

    def _explained(self, error: BaseException) -> VtharnessError:
        """Spark's messages quote cells and addresses. Its names for its errors do not."""
        if isinstance(error, VtharnessError):
            return error
        kind, (condition, message) = type(error).__name__, _told_by(error)
        if cell := _UNREADABLE.search(message):
            return UnreadableCell(*cell.groups())
        if f"{_RAISED} {MISFIT}" in message or condition.startswith("CAST_"):
            return InputError(
                "A cell does not have the type that a skill's expression or join needs. Add a CAST there."
            )
        if re.search(r"StatusCode\.(UNAUTHENTICATED|PERMISSION_DENIED)", message):
            self._is_lost = True
            return AccessError(
                f"{self._server} refused the token. Put it in SPARK_CONNECT_AUTHENTICATE_TOKEN, or in the address."
            )
        if _LOST.search(f"{kind} {message}"):
            self._is_lost = True
            return VtharnessError(f"{self._server} cannot be reached, or has stopped. Run again once it is up.")
        if "OutOfMemoryError" in message:
            return VtharnessError("Spark ran out of memory. Give its executors more, or lower spark.buffer.pageSize.")
        if condition.startswith("FAILED_READ_FILE"):
            return AccessError(f"Spark cannot read a file of the source ({condition}).")
        if condition.startswith(("DATATYPE_MISMATCH", "INVALID_PARAMETER_VALUE", "INCOMPATIBLE_COLUMN_TYPE")):
            return InputError(f"A skill's expression does not fit the source on Spark ({condition}).")
        if kind == "AnalysisException":
            return AccessError(f"Spark cannot read a table or view of the source ({condition}).")
        return VtharnessError(f"Spark stopped the query with {condition}. Spark's own log has the details.")

    def hand_in(self, view: str, rows: pa.Table) -> None:
        def create(spark: Any) -> None:
            from pyspark.sql import SparkSession
            from pyspark.sql.pandas.types import from_arrow_schema

            active = SparkSession._activeSession
            try:
                frame = spark.createDataFrame(rows, from_arrow_schema(rows.schema, prefer_timestamp_ntz=True))
            finally:
                # Making a DataFrame would make ours the user's active session.
                SparkSession._activeSession = active
            frame.createOrReplaceTempView(view)

        self.run(create)


def _told_by(error: Any) -> tuple[str, str]:
    """Spark's name for the error, or else Python's, and its text."""
    try:
        condition = error.getCondition() if hasattr(error, "getCondition") else None
        return condition or type(error).__name__, f"{error} {error.__cause__ or ''}"
    except Exception as second:
        # Java is asked for both, and may be gone.
        return type(second).__name__, type(second).__name__


def _in_a_thread(work: Callable[[], T]) -> "Future[T]":
    """A daemon, so that a server that never answers cannot keep the program from ending."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name=_THREAD, daemon=True).start()
    return outcome


def _is_not_ours(record: logging.LogRecord) -> bool:
    return record.threadName != _THREAD


def _is_remote(spark: object) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def _opener(address: Address) -> Callable[[], Any]:
    given: Any = address.session
    if given is None and not address.server:
        source = f"(session, {list(address.databases)})" if address.databases else "session"
        raise InputError(f"This study reads a Spark session. Open it from Python, with Study(path, source={source}).")
    # pyspark repeats on every call that it is new to pandas 3, which nothing here uses.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
    warnings.filterwarnings("ignore", "The SQL config 'spark.sql.parser.escapedStringLiterals' has been deprecated")
    try:
        from pyspark.logger import PySparkLogger

        for name in _LOGGERS:
            PySparkLogger.getLogger(name).addFilter(_is_not_ours)
        if given is not None and not _is_remote(given):
            return lambda: type(given)(given.sparkContext, given._jsparkSession.cloneSession())
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.logging import logger
        from pyspark.sql.connect.session import SparkSession
    except ImportError:
        raise InputError("Reading from Spark needs pyspark. Install it with: pip install 'vtharness[spark]'") from None
    logger.addFilter(_is_not_ours)

    def impatient(spark: Any) -> Any:
        spark.client.set_retry_policies([DefaultPolicy(max_retries=_RETRIES)])
        return spark

    def open_remote() -> Any:
        if given is not None:
            return impatient(given.cloneSession())
        spark = impatient(SparkSession(address.url))
        return impatient(spark.cloneSession()) if "session_id" in address.options else spark

    return open_remote
