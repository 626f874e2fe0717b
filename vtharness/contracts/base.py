"""What every contract shares: it is frozen, strict about unknown fields, and has a content hash."""

import hashlib
import json
from collections.abc import Callable, Iterator
from typing import TypeVar, cast

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_jsonable_python

T = TypeVar("T")

# Most parts are of these types, and pydantic's `isinstance` is slow.
_LEAVES = frozenset((str, int, float, bool, type(None)))


class Contract(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


C = TypeVar("C", bound=Contract)


def is_unsaid(cell: object) -> bool:
    """Such a field is left out of a contract's text, and so of its hash."""
    return not cell


def digest(*parts: object) -> str:
    text = json.dumps(to_jsonable_python(parts), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def find(node: object, kind: type[T]) -> list[T]:
    """Every distinct part of `node` of this type, in the order written. Plain text and numbers are no parts."""
    found: list[T] = []
    alike: dict[int, list[T]] = {}
    for part in _walk(node):
        if isinstance(part, kind) and part not in (others := alike.setdefault(_rough_hash(part), [])):
            others.append(part)
            found.append(part)
    return found


def _rough_hash(part: object) -> int:
    try:
        return hash(part)
    except TypeError:
        # It holds a dict.
        return 0


def _walk(node: object) -> Iterator[object]:
    waiting = [node]
    while waiting:
        if type(part := waiting.pop()) in _LEAVES:
            continue
        yield part
        if isinstance(part, (tuple, list)):
            waiting += reversed(part)
        elif isinstance(part, Contract):
            waiting += reversed(vars(part).values())


def rewrite(node: T, kind: type[C], change: Callable[[C], object]) -> T:
    """`node` with each of its parts of this type changed, innermost first."""
    result: object = node
    if isinstance(node, Contract):
        parts = {name: rewrite(part, kind, change) for name, part in vars(node).items()}
        result = node.model_copy(update=parts)
    elif isinstance(node, tuple):
        result = tuple(rewrite(part, kind, change) for part in node)
    return cast(T, change(result) if isinstance(result, kind) else result)


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(str(step) for step in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
