"""JSON that knows its place and what of it has been read, so that nothing is passed over in silence."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any

from pydantic import ValidationError

from vtharness.contracts import limits
from vtharness.contracts.base import first_problem
from vtharness.contracts.errors import InputError
from vtharness.contracts.omissions import Omission

_DEEPEST = 4 * limits.NESTING


class Uncarried(Exception):
    """The rule language cannot say this."""

    def __init__(self, node: "Node", why: str) -> None:
        super().__init__(why)
        self.node = node


class Node:
    """One JSON object. A key that is null is taken as absent, as in Circe."""

    def __init__(self, cells: object, file: str, path: tuple[str, ...] = (), omissions: list[Omission] | None = None):
        self._file, self._path = file, path
        self.omissions = [] if omissions is None else omissions
        if not isinstance(cells, dict):
            raise InputError(f"{self.place()} must be a JSON object.")
        limits.refuse_past(_DEEPEST, len(path), f"Levels of nesting in {file}", "Flatten the groups.")
        self._cells: dict[str, Any] = {key: cell for key, cell in cells.items() if cell is not None}
        self._read: set[str] = set()
        self._children: dict[str, Node] = {}
        self._is_dropped = False

    def __contains__(self, key: str) -> bool:
        return key in self._cells and self._cells[key] != []

    def place(self, key: str = "") -> str:
        return ", ".join(filter(None, (self._file, ".".join(filter(None, (*self._path, key))))))

    def fault(self, key: str, wanted: str) -> InputError:
        found = f"is {str(self._cells[key])[:40]}, and " if key in self._cells else "is missing. It "
        return InputError(f"{self.place(key)} {found}must be {wanted}.")

    def raw(self, key: str) -> Any:
        self._read.add(key)
        return self._cells.get(key)

    def child(self, key: str) -> "Node | None":
        return None if self.raw(key) is None else self._node(key, self._cells[key])

    def required(self, key: str) -> "Node":
        if child := self.child(key):
            return child
        raise self.fault(key, "a JSON object")

    def children(self, key: str) -> list["Node"]:
        if not isinstance(cells := self.raw(key), list | None):
            raise self.fault(key, "a list")
        return [self._node(f"{key}[{place}]", one) for place, one in enumerate(cells or ())]

    def only_child(self) -> tuple[str, "Node"]:
        """Of a wrapper such as {"DrugEra": {...}}."""
        if len(self._cells) != 1:
            raise InputError(f"{self.place()} must have exactly one key, which names its kind.")
        return min(self._cells), self.required(min(self._cells))

    def flag(self, key: str, default: bool = False) -> bool:
        if not isinstance(cell := self.raw(key), bool | None):
            raise self.fault(key, "true or false")
        return default if cell is None else cell

    def number(self, key: str, default: float | None = None) -> float:
        """ATLAS's forms write some numbers as text."""
        cell = self.raw(key)
        try:
            number = float(default if cell is None else cell)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if isinstance(cell, bool) or not math.isfinite(number):
            raise self.fault(key, "a number")
        return number

    def whole(self, key: str, default: int | None = None) -> int:
        if not (number := self.number(key, default)).is_integer():
            raise self.fault(key, "a whole number")
        return int(number)

    def day(self, key: str) -> date:
        try:
            return date(*map(int, str(self.raw(key)).split("-")))
        except (TypeError, ValueError, OverflowError):
            raise self.fault(key, "a date such as 2020-01-31") from None

    def choice(self, key: str, options: Sequence[str], default: str | None = None) -> str:
        said = default if self.raw(key) is None else self._cells[key]
        for option in options:
            if option.lower() == str(said).lower():
                return option
        raise self.fault(key, f"one of {', '.join(options)}")

    def text(self, key: str) -> str:
        return " ".join(str(self.raw(key) or "").split())

    def concept_ids(self, key: str) -> tuple[int, ...]:
        concepts = self.children(key)
        for one in concepts:
            one.drop()
        return tuple(one.whole("CONCEPT_ID") for one in concepts)

    def omit(self, key: str, text: str, decisive: bool = True) -> None:
        self._read.add(key)
        omission = Omission(place=self.place(key), text=text, decisive=decisive)
        self.omissions += [omission] * (omission not in self.omissions)

    def drop(self) -> None:
        """What is unread in it needs no mention."""
        self._is_dropped = True

    @contextmanager
    def or_left_out(self, what: str) -> Iterator[None]:
        try:
            yield
        except Uncarried as cause:
            cause.node.omit("", f"{cause}, so {what} is left out")
            self.drop()
        except ValidationError as error:
            self.omit("", f"{first_problem(error).rpartition(': ')[2]}, so {what} is left out")
            self.drop()

    def name_the_unread(self) -> None:
        for key, cell in self._cells.items() if not self._is_dropped else ():
            if key not in self._read and cell != []:
                # ATLAS writes a flag such as ConditionTypeExclude where it has nothing to apply to.
                if not (key.endswith("TypeExclude") and isinstance(cell, bool)):
                    self.omit(key, "this key is not read", decisive=cell is not False)
        for child in self._children.values() if not self._is_dropped else ():
            child.name_the_unread()

    def _node(self, step: str, cells: object) -> "Node":
        if step not in self._children:
            self._children[step] = Node(cells, self._file, (*self._path, step), self.omissions)
        return self._children[step]
