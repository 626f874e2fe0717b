"""A document's passages, each assigned to the part of the study that it defines."""

from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract, is_unsaid
from vtharness.contracts.endpoints import Analysis, Outcome
from vtharness.contracts.omissions import Omission
from vtharness.contracts.protocol import Arm, Criterion, Design, Variant

# A `stray` passage looks as if it defines something, but stands where no part of the study does.
# A `definition` reads "Name: meaning", and counts only where another passage uses the name.
# A `variant` is a sensitivity analysis: the study again, with something changed.
Part = Literal[
    "arm", "time_zero", "inclusion", "exclusion", "outcome", "follow_up", "analysis", "variant", "definition", "stray"
]
# Time zero's words are one sentence per line. This marks those that stand in other sections, such as the arms'.
NOTE = "- "
# A stray passage with this doubt may well be a criterion, so it is never set aside together with others.
AMONG_CRITERIA = (
    "This stands among the criteria, but it is not clear on which side, or how it combines with its neighbours. "
    "Left unread, it would not affect the cohort."
)
# One with this doubt is a whole cohort, one part to a line, that could take the place of the study's.
DEFINED_TWICE = (
    "The cohort is defined twice: by the protocol's own list of criteria, and by this fuller text. They may differ."
)
# One with this doubt is a sentence of another passage, which an answer reworded.
LEFT_OVER = (
    "This stood in a passage that was reworded, and the new words do not say it. If it is a rule of the study, say "
    "where it belongs. Set aside, it has no effect."
)


class Passage(Contract):
    part: Part
    text: str = Field(description="The document's words. Sub-items follow on their own lines, indented, after `- `")
    place: str = Field(default="", description="Its section, and its page if the document has pages")
    doubt: str = Field(default="", description="For a stray passage, what is wrong with it, if that is known")


class Outline(Contract):
    title: str = ""
    passages: tuple[Passage, ...] = ()
    background: tuple[str, ...] = ()


class Entry(Contract):
    """One decision's words as they stand in a study. Its id never changes and is never reused."""

    id: str
    part: Part
    written: str = Field(default="", description="In the document; empty for an entry added since")
    place: str = ""
    doubt: str = ""
    reworded: str | None = None
    removed: bool = False
    refiled_from: str | None = Field(default=None, description="The stray passage that it stands for, and goes with")
    given: Arm | Design | Criterion | Outcome | Analysis | Variant | None = Field(
        default=None, description="Its meaning, when the protocol was handed in as a contract"
    )
    lessons: tuple[str, ...] = Field(
        default=(), exclude_if=is_unsaid, description="The learned entries that gave it words, also if since undone"
    )

    @property
    def is_learned(self) -> bool:
        return bool(self.lessons and self.reworded and not self.removed)

    @property
    def words(self) -> str:
        return self.written if self.reworded is None else self.reworded


class Script(Contract):
    """The protocol that a study runs: the document's passages, with every revision made since."""

    title: str = ""
    entries: tuple[Entry, ...] = ()
    background: tuple[str, ...] = ()
    not_carried: tuple[Omission, ...] = Field(default=(), exclude_if=is_unsaid)
    written_order: tuple[str, ...] = Field(default=(), description="The entries' ids, as the document has them")
    retired: tuple[str, ...] = Field(default=(), description="Ids that were once given")

    @property
    def replaced(self) -> dict[str, str]:
        """By id, the document's words for each passage that no longer stands as it was written."""
        standing = {one.words for one in self.entries if not one.removed}
        return {
            one.id: one.written
            for one in self.entries
            if one.written and one.written not in standing and (one.removed or one.reworded) and one.doubt != LEFT_OVER
        }
