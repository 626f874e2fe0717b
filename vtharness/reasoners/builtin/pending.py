"""The blocks of a document that the walk has yet to read."""

from collections import deque
from dataclasses import dataclass

from vtharness.documents.blocks import Block, Heading, Text
from vtharness.reasoners.builtin.printed import Printed
from vtharness.reasoners.builtin.routing import Route
from vtharness.reasoners.builtin.tables import Label, Unplaced


@dataclass
class Cut:
    """A passage whose part is already known."""

    route: Route
    text: str
    page: int = 0


Piece = Block | Label | Unplaced | Printed | Cut


class Pending(deque[Piece]):
    @property
    def is_before_list(self) -> bool:
        return bool(self) and isinstance(self[0], Text) and bool(self[0].marker)

    def take_items(self) -> list[Text]:
        items = []
        while self and isinstance(item := self[0], Text) and item.marker:
            items.append(item)
            self.popleft()
        return items

    def body(self) -> list[Piece]:
        """What stands before the next heading or row label."""
        end = next((place for place, one in enumerate(self) if isinstance(one, Heading | Label)), len(self))
        return [self[place] for place in range(end)]

    def rewrite(self, count: int, pieces: list[Piece]) -> None:
        """Puts these in the place of the next `count`."""
        for _ in range(count):
            self.popleft()
        self.extendleft(reversed(pieces))
