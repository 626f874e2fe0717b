"""The study's record of every request and reply. It is also the cache, and outlives a run that fails."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from vtharness.contracts.exchanges import Exchange, Reply, Request

FILE = "exchanges.jsonl"


class Transcript:
    def __init__(self, folder: Path, reasoner: str) -> None:
        self._file, self._reasoner = folder / FILE, reasoner

    @cached_property
    def exchanges(self) -> list[Exchange]:
        found = []
        for line in self._file.read_bytes().splitlines() if self._file.exists() else ():
            # A crash can cut the last line short.
            with suppress(ValidationError):
                found.append(Exchange.model_validate_json(line))
        return found

    def reply_to(self, request: Request) -> Reply | None:
        replies = (one.reply for one in self.exchanges if one.key == request.key and one.reply)
        return next((reply for reply in replies if reply.stop == "done"), None)

    def sent_at(self, request: Request) -> datetime | None:
        return next((one.at for one in reversed(self.exchanges) if one.key == request.key and one.request), None)

    def add(self, request: Request, reply: Reply | None = None) -> None:
        """The request before it is sent, and then its reply."""
        exchange = Exchange(
            at=datetime.now(UTC),
            reasoner=self._reasoner,
            key=request.key,
            request=None if reply else request,
            reply=reply,
        )
        self.exchanges.append(exchange)
        with self._file.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            is_cut = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * is_cut + exchange.model_dump_json(exclude_none=True).encode() + b"\n")
