"""A log of writes, with a line of JSON for each event. An event is on the disk before anything is sent for it."""

import os
from collections.abc import Callable
from pathlib import Path

from vtharness.contracts.errors import InputError


def replay(file: Path, take: Callable[[bytes], None]) -> None:
    """A last line without its end was cut by a crash. Other damage is refused, since it would hide a write."""
    *lines, _ = (file.read_bytes() if file.exists() else b"").split(b"\n")
    for number, line in enumerate(lines, 1):
        try:
            take(line)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"Line {number} of {file} is damaged. Restore the file from a backup.") from None


def append(file: Path, line: str) -> None:
    file.parent.mkdir(exist_ok=True)
    with file.open("a+b") as log:
        log.seek(max(log.tell() - 1, 0))
        if log.read(1) not in (b"", b"\n"):
            log.truncate(file.read_bytes().rfind(b"\n") + 1)
        log.write(line.encode() + b"\n")
        log.flush()
        os.fsync(log.fileno())
