"""What is asked when something cannot be read, grounded or chosen, and what is answered."""

from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract, digest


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


class Answer(Contract):
    question: Question
    text: str
    origin: Literal["answer", "default"] = "answer"


def question_id(about: str, topic: str, words: str) -> str:
    return "q" + digest(about, topic, " ".join(words.split()))[:7]
