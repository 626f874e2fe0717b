"""What a draft is finished against, and how finishing can stop short."""

from collections.abc import Mapping
from dataclasses import dataclass

from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import Doubt, Setting


@dataclass(frozen=True)
class Context:
    terminology: Terminology
    setting: Setting
    answers: Mapping[str, str]


class Undecided(Exception):
    """The words are understood, and leave a choice."""

    def __init__(self, doubt: Doubt) -> None:
        self.doubt = doubt
