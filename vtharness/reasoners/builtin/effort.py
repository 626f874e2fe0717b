"""Bounds the work of reading. It is counted in steps, not seconds, so that a protocol reads alike on every machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

# A step is roughly a microsecond.
SENTENCE_STEPS = 1_500_000
PROTOCOL_STEPS = 4_000_000


class Spent(Exception):
    """Its message says which allowance."""


@dataclass
class _Allowance:
    left: int
    message: str


_OPEN: ContextVar[tuple[_Allowance, ...]] = ContextVar("allowances", default=())


@contextmanager
def allowing(steps: int, message: str) -> Iterator[None]:
    token = _OPEN.set((*_OPEN.get(), _Allowance(steps, message)))
    try:
        yield
    finally:
        _OPEN.reset(token)


def spend(steps: int) -> None:
    for allowance in _OPEN.get():
        allowance.left -= steps
        if allowance.left < 0:
            raise Spent(allowance.message)
