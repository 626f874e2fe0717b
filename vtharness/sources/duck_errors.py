"""What a user is told when DuckDB stops. Its own messages quote cells, so none is passed on whole."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Timer
from typing import Protocol

import duckdb

from vtharness.contracts.errors import InputError, VtharnessError


class Interruptible(Protocol):
    def interrupt(self) -> None: ...


@contextmanager
def stoppable(db: Interruptible, timeout: float | None) -> Iterator[None]:
    """Ctrl-C or the time-out ends the statement that runs inside."""
    is_late, is_over = Event(), Event()

    def stop() -> None:
        is_late.set()
        # An interrupt is lost if it comes between two statements.
        while not is_over.wait(0.02):
            db.interrupt()

    timer = Timer(timeout or 0, stop)
    if timeout:
        timer.start()
    try:
        yield
    except Exception as error:
        # DuckDB turns Ctrl-C into an error of its own, and leaves its threads running.
        if error.args == ("Query interrupted",):
            db.interrupt()
            raise KeyboardInterrupt from None
        if is_late.is_set() and "interrupt" in str(error).casefold():
            raise VtharnessError(
                f"A statement ran past the time-out of {timeout:g} s, and was cancelled. Raise --timeout."
            ) from None
        raise
    finally:
        is_over.set()
        timer.cancel()
        if timeout:
            timer.join()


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
    if isinstance(error, duckdb.ConversionException):
        return InputError("A cell does not have the type that a skill's expression or join needs. Add a CAST there.")
    if isinstance(error, duckdb.BinderException | duckdb.NotImplementedException):
        return InputError(f"A skill's expression does not fit the source: {message.splitlines()[0]}")
    if isinstance(error, duckdb.PermissionException):
        return InputError(f"{where} has a view that reads outside the source, which is not allowed.")
    if isinstance(error, duckdb.IOException | duckdb.InvalidInputException):
        return InputError(f"{where} cannot be read: a file is damaged, cut short or not what its name says.")
    return VtharnessError(f"The query stopped with {type(error).__name__}.")
