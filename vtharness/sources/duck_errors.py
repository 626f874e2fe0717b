"""Stopping a statement, and what a user is told when one fails. DuckDB's messages quote cells, so none is passed on."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Protocol, TypeVar

import duckdb

from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.resources import OUT_OF_MEMORY

T = TypeVar("T")


class Interruptible(Protocol):
    def interrupt(self) -> None: ...


def stoppable(db: Interruptible, timeout: float | None, statement: Callable[[], T]) -> T:
    """It runs in a thread, since a thread that is inside a database sees neither Ctrl-C nor the clock."""
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(statement)
        try:
            if wait([running], timeout).done:
                return running.result()
            raise VtharnessError(
                f"A statement ran past the time-out of {timeout:g} s, and was cancelled. Raise --timeout."
            )
        finally:
            # An interrupt is lost if it comes before the statement has begun.
            while not running.done():
                db.interrupt()
                wait([running], 0.02)


def is_in_use(error: Exception) -> bool:
    """Whether a file could not be attached because another process, or this one, has it open for writing."""
    return bool(re.search("not set lock|already open in|file handle conflict", str(error)))


def without_cells(error: duckdb.Error, where: str = "The source") -> VtharnessError:
    message = str(error)
    if named := re.search(r"^\s*file = (.+)$", message, re.MULTILINE):
        where = named[1]
    line = re.search(r"CSV Error on Line: (\d+)", message)
    at = f" at line {line[1]}" if line else ""
    if re.search(r"invalid unicode|not utf-8", message, re.IGNORECASE):
        return InputError(f"{where} is not UTF-8 text{at}. Save it as CSV UTF-8.")
    if "state machine" in message or ("new_line" in message and not line):
        return InputError(f"{where} mixes kinds of line ending, or has a stray quote. Save it again as CSV.")
    if line:
        return InputError(f"{where} is not well-formed CSV{at}: a row has too few or too many cells, or an open quote.")
    if isinstance(error, duckdb.OutOfMemoryException):
        return VtharnessError(OUT_OF_MEMORY)
    if isinstance(error, duckdb.ConversionException):
        return InputError("A cell does not have the type that a skill's expression or join needs. Add a CAST there.")
    if isinstance(error, duckdb.BinderException | duckdb.NotImplementedException):
        return InputError(f"A skill's expression does not fit the source: {message.splitlines()[0]}")
    if isinstance(error, duckdb.PermissionException):
        return InputError(f"{where} has a view that reads outside the source, which is not allowed.")
    if isinstance(error, duckdb.IOException | duckdb.InvalidInputException):
        return InputError(f"{where} cannot be read: a file is damaged, cut short or not what its name says.")
    return VtharnessError(f"The query stopped with {type(error).__name__}.")
