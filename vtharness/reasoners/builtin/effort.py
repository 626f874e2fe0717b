"""Bounds the work of reading. It is counted in steps, not seconds, so that a protocol reads alike on every machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

# A step is roughly a microsecond.
SENTENCE_STEPS = 1_500_000
_PROTOCOL_STEPS, _STEPS_PER_LETTER, _LEAST_STEPS = 4_500_000, 5, 1_000_000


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


def for_a_protocol(letters: int) -> int:
    """What is left for its passages, once a text of this length has been divided into them."""
    return max(_PROTOCOL_STEPS - _STEPS_PER_LETTER * letters, _LEAST_STEPS)


def spend(steps: int) -> None:
    for allowance in _OPEN.get():
        allowance.left -= steps
        if allowance.left < 0:
            raise Spent(allowance.message)
