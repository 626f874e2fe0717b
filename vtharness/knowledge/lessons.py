"""What a site's earlier studies taught, and which questions that answers."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract, digest
from vtharness.contracts.bindings import Binding, Name
from vtharness.contracts.questions import CODES_FOR, USE_THE_LIST, WITHOUT_HISTORY, Answer, Question, without_history
from vtharness.knowledge.facts import Role

ALL_LISTS = "offered code lists"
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
    within_days: int = Field(default=0, description="The longest horizon that it holds for, if it has a limit")
    quoted: str = Field(default="", description="For people: what of the words or the question is safe to show")
    bindings: dict[Name, Binding] = {}
    origins: tuple[Source, ...] = ()

    @property
    def id(self) -> str:
        where = (self.topic.casefold(), self.part, self.words, self.asked, self.among, self.is_widened and self.role)
        return "m" + digest(self.form, where, self.answer, self.bindings, *filter(None, [self.within_days]))[:7]

    def fits(self, question: Question) -> bool:
        return (
            self.topic == question.topic
            and self.part in ("", part_of(question.about))
            and self.words in ("", mark(question.words))
            and self.asked in ("", mark(question.text))
            and self.among in ((), tuple(sorted(question.options)))
            and (not self.within_days or 0 < question.followed_days <= self.within_days)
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

    def answer_to(self, question: Question, role: Role, redefined: Collection[str] = ()) -> Answer | None:
        """`redefined` are the conditions for which the study's own list is offered in place of the terminology's."""
        if fitting := self.options_for(question, role):
            is_agreed = {one.answer for one in fitting} == {fitting[0].answer} <= set(question.options)
            return taught(question, fitting[0].answer, fitting[0]) if is_agreed else None
        found = {name: self._confirming(name, codes, name in redefined) for name, codes in question.lists.items()}
        lessons = {name: one for name, one in found.items() if one}
        # One answer stands for all its lists, so they must agree on history codes.
        of_history = {one.answer for name, one in lessons.items() if name != without_history(name)}
        text = WITHOUT_HISTORY if WITHOUT_HISTORY in of_history else USE_THE_LIST
        if not found or len(lessons) < len(found) or len(of_history) > 1 or text not in question.options:
            return None
        answer = taught(question, text, *{one.id: one for one in lessons.values()}.values())
        return answer.model_copy(update={"is_unseen": any(one.scope == "site" for one in lessons.values())})

    def _confirming(self, name: str, codes: str, is_redefined: bool) -> Lesson | None:
        known = self.about(f"{CODES_FOR} {name}")
        lesson = agreed(one for one in known if not one.words and one.asked in ("", mark(codes)))
        if lesson and (lesson.form == "list" or (is_redefined and (lesson.form, lesson.answer) == ("codes", codes))):
            return lesson
        # The site's rule is for the lists on which it has never said anything else.
        others = self.about(f"{CODES_FOR} {without_history(name)}")
        if known or is_redefined or any(one.form != "list" for one in others):
            return None
        return next(iter(self.about(ALL_LISTS)), None)


def taught(question: Question, text: str, *lessons: Lesson) -> Answer:
    return Answer(question=question, text=text, origin="learned", lessons=tuple(one.id for one in lessons))


def binding_topic(kind: str) -> str:
    return f"{kind.replace('_', ' ')} records"
