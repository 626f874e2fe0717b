"""What a draft is finished against, and how finishing can stop short."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import Side
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import Doubt, Setting


@dataclass(frozen=True)
class StandIns:
    """Lets a name with no codes take the terminology's list, or with `placeholders` none yet, and records which did."""

    placeholders: bool = False
    listed: set[Concept] = field(default_factory=set)


@dataclass(frozen=True)
class Context:
    terminology: Terminology
    setting: Setting
    answers: Mapping[str, str]
    stand_ins: StandIns | None = None
    side: Side | None = None
    """Set for an eligibility criterion, and not for an outcome or a covariate."""

    @property
    def is_outcome(self) -> bool:
        """Its reader settles beforehand that a window with no direction lies after time zero."""
        return not self.side and self.answers.get("direction") == "after"

    def chosen(self, doubt: Doubt) -> str:
        if (answer := self.answers.get(doubt.topic, "")) not in doubt.options:
            raise Undecided(doubt)
        return answer


class Undecided(Exception):
    """The words are understood, and leave a choice."""

    def __init__(self, doubt: Doubt) -> None:
        self.doubt = doubt
