"""The blocks of a document that the walk has yet to read."""

from collections import deque

from vtharness.documents.blocks import Block, Text
from vtharness.reasoners.builtin.tables import Label, Unplaced


class Pending(deque[Block | Label | Unplaced]):
    @property
    def is_before_list(self) -> bool:
        return bool(self) and isinstance(self[0], Text) and bool(self[0].marker)

    def take_items(self) -> list[Text]:
        items = []
        while self and isinstance(item := self[0], Text) and item.marker:
            items.append(item)
            self.popleft()
        return items
