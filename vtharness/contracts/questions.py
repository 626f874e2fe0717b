"""What is asked when something cannot be read, grounded or chosen, and what is answered."""

from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract, digest, is_unsaid
from vtharness.contracts.outline import Part

SET_ASIDE, LEAVE_OUT, NO_ESTIMATE = "set it aside", "leave it out", "make no estimate"
CODES_FOR, USE_THE_LIST, WITHOUT_HISTORY = "codes for", "use that list", "use the list without history codes"
OR_ITS_HISTORY, STATUS_AFTER = " or its history", "status after "
# "primary" is the cohort or the primary estimate, and stands wherever that is in doubt.
Bearing = Literal["primary", "calibration", "secondary"]


class Question(Contract):
    id: str
    about: str = Field(description='"E2", "time_zero", "arm1", "O1", ...')
    topic: str
    words: str = Field(description="The protocol's own words")
    text: str = Field(description="What is unclear, and why it matters")
    options: tuple[str, ...] = ()
    default: str | None = None
    counts: dict[str, dict[str, int]] = Field(default={}, description="Patients per arm under each option")
    counted: str = Field(default="", description="What `counts` counts")
    takes_note: bool = Field(default=False, description="Free text is a hint for the model, not new wording")
    open_to_agents: bool = Field(default=False, description="It names nothing from the data, and waives no check")
    bears_on: Bearing = Field(
        default="primary", exclude_if=lambda one: one == "primary", description="The most that may rest on its answer"
    )
    cause: str = Field(default="", exclude_if=is_unsaid, description="Questions with the same are asked as one")
    lists: dict[str, str] = Field(default={}, exclude_if=is_unsaid, description="By name: the lists that it offers")
    uncoded: dict[str, str] = Field(
        default={}, exclude_if=is_unsaid, description="The names that lack codes, each as the words have it, if plain"
    )
    followed_days: int = Field(
        default=0, exclude_if=lambda days: not days, description="The longest horizon that its answer speaks for"
    )
    covers: tuple["Question", ...] = Field(default=(), exclude_if=is_unsaid, description="Its answer settles these too")


class Answer(Contract):
    question: Question
    text: str
    origin: Literal["answer", "default", "model", "learned"] = "answer"
    lessons: tuple[str, ...] = Field(default=(), exclude_if=is_unsaid, description="The learned entries that gave it")
    is_unseen: bool = Field(default=False, exclude_if=is_unsaid, description="Nobody chose it for this very question")

    @property
    def is_a_persons(self) -> bool:
        return self.origin == "answer" and not self.is_unseen


class SavedAnswer(Contract):
    about: str
    topic: str
    words: str
    asked: str = ""
    answer: str
    is_unseen: bool = Field(default=False, exclude_if=is_unsaid, description="It was a default, or no person's choice")


class SavedRewording(Contract):
    """With no `written`, the words are an addition. With no `reworded`, the passage is removed."""

    part: Part
    written: str = ""
    reworded: str | None = None
    read_as: Part | None = None


class AnswerFile(Contract):
    answers: tuple[SavedAnswer, ...] = ()
    rewordings: tuple[SavedRewording, ...] = ()


def without_history(name: str) -> str:
    """The condition or procedure whose history codes a list of this name has. Any other name stays."""
    return name.removesuffix(OR_ITS_HISTORY).removeprefix(STATUS_AFTER)


def question_id(about: str, topic: str, words: str) -> str:
    return "q" + digest(about, topic, " ".join(words.split()))[:7]
