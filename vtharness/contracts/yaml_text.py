"""Contracts as YAML text."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from yaml.representer import SafeRepresenter
from yaml.resolver import Resolver

from vtharness.contracts import limits
from vtharness.contracts.base import first_problem
from vtharness.contracts.errors import InputError

M = TypeVar("M", bound=BaseModel)

# Each level of a rule is a mapping and a list, under a few levels of protocol and over a few of window.
_DEEPEST = 2 * limits.NESTING + 12
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_ENDS = (yaml.SequenceEndEvent, yaml.MappingEndEvent)
_PLAIN_TAGS = (None, "!", "tag:yaml.org,2002:seq", "tag:yaml.org,2002:map")


class _Reader:
    """Scalars stay text until the contract types them, so the code 0389 and the word `no` survive.

    It builds straight from libyaml's events, which checks the depth on the way and is several times as fast as `load`.
    """

    def __init__(self, text: str, where: str) -> None:
        self._loader, self._where = yaml.CSafeLoader(text), where
        self._events: Iterator[Any] = iter(self._loader.get_event, None)

    def document(self) -> Any:
        found: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                if found:
                    raise _fault("but found another document", event)
                found.append(self._value(next(self._events), 1))
        return found[0] if found else None

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            if event.tag in (None, "!"):
                return None if event.implicit[0] and event.value in _NULLS else event.value
            return self._loader.construct_document(yaml.ScalarNode(event.tag, event.value, event.start_mark))
        if kind is yaml.AliasEvent:
            raise InputError(f"{self._where} uses a YAML alias. Write the repeated part out.")
        if depth > _DEEPEST:
            limits.refuse_past(_DEEPEST, depth, f"Levels of YAML nesting in {self._where}", "Flatten the rule.")
        if event.tag not in _PLAIN_TAGS:
            raise _fault(f"the tag {event.tag} is not known", event)
        parts = takewhile(lambda part: type(part) not in _ENDS, self._events)
        if kind is yaml.SequenceStartEvent:
            return [self._value(part, depth + 1) for part in parts]
        mapping: dict[object, Any] = {}
        for part in parts:
            key = self._value(part, depth + 1)
            if isinstance(key, (list, dict)):
                raise _fault("found unhashable key", part)
            if key in mapping:
                raise _fault(f'the key "{part.value}" stands twice', part)
            mapping[key] = self._value(next(self._events), depth + 1)
        return mapping


def _fault(problem: str, event: Any) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def parse(text: str, where: str) -> Any:
    try:
        return _Reader(text, where).document()
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where} is not valid YAML{line}: {error.problem}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{where} is not valid YAML: {str(error).splitlines()[0]}.") from None


def load(text: str, model: type[M], where: str) -> M:
    try:
        return model.model_validate(parse(text, where) or {})
    except ValidationError as error:
        raise InputError(f"{where} is not valid: {first_problem(error)}.") from None


def dump(contract: BaseModel) -> str:
    content = contract.model_dump(mode="json", exclude_none=True)
    events = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(), *_events(content), yaml.DocumentEndEvent()]
    return str(yaml.emit([*events, yaml.StreamEndEvent()], Dumper=yaml.CSafeDumper, allow_unicode=True, width=120))


def _events(value: object) -> Iterator[yaml.Event]:
    """What `yaml.dump` would emit. It is several times as slow, since it works out each repeated text again."""
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True)
        for key, part in value.items():
            yield _scalar_once(key)
            yield from _events(part)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True)
        for part in value:
            yield from _events(part)
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar_once(value) if isinstance(value, str) else _scalar(value)


def _scalar(value: object) -> yaml.Event:
    node: Any = SafeRepresenter().represent_data(value)
    plain = Resolver().resolve(yaml.ScalarNode, node.value, (True, False))  # type: ignore[no-untyped-call]
    return yaml.ScalarEvent(None, node.tag, (node.tag == plain, isinstance(value, str)), node.value)


_scalar_once = lru_cache(maxsize=10_000)(_scalar)
