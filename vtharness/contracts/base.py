"""What every contract shares: it is frozen, strict about unknown fields, and has a content hash."""

import hashlib
import json
from collections.abc import Callable, Iterator
from functools import cache
from operator import is_
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_jsonable_python

T = TypeVar("T")

_LEAVES = frozenset((str, int, float, bool, type(None)))
# pydantic's `isinstance` is slow.
_is_a: Callable[[type, type], bool] = cache(issubclass)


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
        if _is_a(type(part), kind) and part not in (others := alike.setdefault(_rough_hash(part), [])):
            others.append(part)
            found.append(part)
    return found


def _rough_hash(part: object) -> int:
    try:
        return hash(part)
    except TypeError:
        # It holds a dict.
        return 0


def _walk(node: object) -> Iterator[Any]:
    waiting = [node]
    while waiting:
        if type(part := waiting.pop()) in _LEAVES:
            continue
        yield part
        if isinstance(part, (tuple, list)):
            waiting += reversed(part)
        elif _is_a(type(part), Contract):
            waiting += reversed(vars(part).values())


def rewrite(node: T, kind: type[C], change: Callable[[C], object]) -> T:
    """`node` with each of its parts of this type changed, innermost first."""
    result: Any = node
    if _is_a(type(node), Contract):
        changed = {
            name: new
            for name, part in vars(node).items()
            if type(part) not in _LEAVES and (new := rewrite(part, kind, change)) is not part
        }
        result = result.model_copy(update=changed) if changed else node
    elif isinstance(node, tuple):
        parts = tuple([rewrite(part, kind, change) for part in node])
        result = node if all(map(is_, parts, node)) else parts
    return cast(T, change(result) if _is_a(type(result), kind) else result)


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(str(step) for step in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
