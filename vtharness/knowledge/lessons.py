"""What a site's earlier studies taught, and which questions that answers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract, digest
from vtharness.contracts.bindings import Binding, Name
from vtharness.contracts.questions import CODES_FOR, USE_THE_LIST, Answer, Question
from vtharness.knowledge.facts import Role

Scope = Literal["site", "concept", "words"]


class Source(Contract):
    study: str
    revision: int
    question: str
    by: str
    at: datetime
    accepted_by: str = ""


class Lesson(Contract):
    """It answers a question on its topic that fits each of `part`, `words`, `asked` and `among` that it has."""

    form: Literal["option", "list", "codes", "rewording", "definition", "bindings"]
    scope: Scope
    role: Role
    topic: str
    answer: str
    is_widened: bool = Field(default=False, description="A person made it the site's rule, for this role alone")
    part: str = Field(default="", description="How the passage's id begins")
    words: str = Field(default="", description="The mark of the passage's words")
    asked: str = Field(default="", description="The mark of what the question showed, which may be names in the data")
    among: tuple[str, ...] = Field(default=(), description="The options")
    quoted: str = Field(default="", description="For people: what of the words or the question is safe to show")
    bindings: dict[Name, Binding] = {}
    origins: tuple[Source, ...] = ()

    @property
    def id(self) -> str:
        where = (self.topic.casefold(), self.part, self.words, self.asked, self.among, self.is_widened and self.role)
        return "m" + digest(self.form, where, self.answer, self.bindings)[:7]

    def fits(self, question: Question) -> bool:
        return (
            self.topic == question.topic
            and self.part in ("", part_of(question.about))
            and self.words in ("", mark(question.words))
            and self.asked in ("", mark(question.text))
            and self.among in ((), tuple(sorted(question.options)))
        )

    def contradicts(self, other: "Lesson") -> bool:
        """Whether some question would get a different answer from each."""
        conditions = ((getattr(self, name), getattr(other, name)) for name in ("part", "words", "asked", "among"))
        return (
            self.topic.casefold() == other.topic.casefold()
            and all(not own or not theirs or own == theirs for own, theirs in conditions)
            and (self.role == other.role or not (self.is_widened or other.is_widened))
            and (self.answer, self.bindings) != (other.answer, other.bindings)
        )


class LearnedFacts(Contract):
    """The only facts of a skill of the kind `learned`."""

    learned: tuple[Lesson, ...] = ()


def mark(text: str) -> str:
    """Recognises a text that may not be kept."""
    return digest(text.split())[:12]


def part_of(about: str) -> str:
    return about.rstrip("0123456789")


def agreed(lessons: Iterable[Lesson]) -> Lesson | None:
    """Of lessons that contradict each other, none counts."""
    found = list(lessons)
    return found[0] if found and not any(found[0].contradicts(one) for one in found) else None


@dataclass(frozen=True)
class Memory:
    lessons: tuple[Lesson, ...] = ()

    def has_all(self, identities: Iterable[str]) -> bool:
        return all(any(one.id == identity for one in self.lessons) for identity in identities)

    def about(self, topic: str) -> list[Lesson]:
        return [one for one in self.lessons if one.topic.casefold() == topic.casefold()]

    def options_for(self, question: Question, role: Role) -> list[Lesson]:
        return [
            one
            for one in self.about(question.topic)
            if one.form == "option" and one.fits(question) and (one.role == role or not one.is_widened)
        ]

    def answer_to(self, question: Question, role: Role) -> Answer | None:
        if fitting := self.options_for(question, role):
            is_agreed = {one.answer for one in fitting} == {fitting[0].answer} <= set(question.options)
            return taught(question, fitting[0].answer, fitting[0]) if is_agreed else None
        confirmed = self._confirmed(question.lists)
        return taught(question, USE_THE_LIST, *confirmed) if confirmed else None

    def _confirmed(self, offered: Mapping[str, str]) -> list[Lesson]:
        """A lesson for every list, or none at all."""
        found = [
            agreed(one for one in self.about(f"{CODES_FOR} {name}") if not one.words and one.asked in ("", mark(codes)))
            for name, codes in offered.items()
        ]
        confirmed = [one for one in found if one and one.form == "list"]
        return confirmed if len(confirmed) == len(offered) else []


def taught(question: Question, text: str, *lessons: Lesson) -> Answer:
    return Answer(question=question, text=text, origin="learned", lessons=tuple(one.id for one in lessons))


def binding_topic(kind: str) -> str:
    return f"{kind.replace('_', ' ')} records"
