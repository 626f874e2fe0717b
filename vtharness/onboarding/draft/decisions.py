"""What the data cannot settle. While a question is open its likeliest option stands in, and studies are told."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from vtharness.contracts.base import Contract
from vtharness.contracts.bindings import Kind
from vtharness.contracts.questions import Answer, Question, question_id

AS_LISTED, ONE_BY_ONE = "as listed", "ask about each"
LEAVE_OUT = "leave it out"
TABLES, TIMES, ROWS, LABELS = "tables", "time columns", "rows that count", "names and codes"

# Those of these topics that have a default are asked as one.
_FOLDED = (TABLES, TIMES, ROWS, LABELS)
ALL_DEFAULTS = question_id("source", "defaults", "")
FOLDED_TEXT = (
    "The names and values suggest which tables to use, which time counts, which rows are void and what local names "
    "mean, but do not prove it."
)


class Decision(Contract):
    question: Question
    taken: str
    """The option that the skills follow."""
    kinds: tuple[Kind, ...] = ()
    """A study that reads any of these rests on it. With none, every study does."""
    values: tuple[str, ...] = ()
    """An answer may also list some of these."""

    def is_settled(self, answers: Mapping[str, Answer]) -> bool:
        return self.question.id in answers and answers[self.question.id].text == self.taken


@dataclass
class Decisions:
    answers: dict[str, Answer]
    accept_defaults: bool = False
    made: dict[str, Decision] = field(default_factory=dict)

    def choose(
        self,
        topic: str,
        about: str,
        text: str,
        options: Sequence[str],
        default: str | None,
        kinds: Sequence[Kind] = (),
        values: Sequence[str] = (),
    ) -> str:
        identity = question_id(about, topic, "")
        options = tuple(dict.fromkeys(options))
        question = Question(
            id=identity, about=about, topic=topic, words="", text=text, options=options, default=default
        )
        earlier = self.answers.pop(identity, None)
        if earlier and _still_holds(earlier, question, values):
            self.answers[identity] = earlier.model_copy(update={"question": question})
        elif default and self.accept_defaults:
            self.answers[identity] = Answer(question=question, text=default, origin="default")
        taken = self.answers[identity].text if identity in self.answers else default or options[0]
        kinds = (*self.made[identity].kinds, *kinds) if identity in self.made else kinds
        self.made[identity] = Decision(
            question=question, taken=taken, kinds=tuple(dict.fromkeys(kinds)), values=tuple(values)
        )
        return taken

    def is_answered(self, topic: str, about: str) -> bool:
        return question_id(about, topic, "") in self.answers


def _still_holds(answer: Answer, question: Question, values: Sequence[str]) -> bool:
    if answer.origin == "default":
        return answer.text == question.default
    return answer.text in question.options or bool(listed(answer.text, values))


def still_open(made: Iterable[Decision], answers: Mapping[str, Answer]) -> list[Decision]:
    """Those that bear on every study come first, then those with no default."""
    waiting = [one for one in made if not one.is_settled(answers)]
    fold = folded(waiting)
    if fold and fold.question.covers[1:] and ALL_DEFAULTS not in answers:
        waiting = [*(one for one in waiting if one.question not in fold.question.covers), fold]
    return sorted(waiting, key=lambda one: (bool(one.kinds), bool(one.question.default)))


def folded(waiting: Sequence[Decision]) -> Decision | None:
    alike = [one for topic in _FOLDED for one in waiting if one.question.topic == topic and one.question.default]
    lines = "; ".join(f"{one.question.about}: {one.question.default}" for one in alike)
    question = Question(
        id=ALL_DEFAULTS,
        about="source",
        topic="defaults",
        words="",
        text=f"{FOLDED_TEXT} The draft has {lines}. To change one, answer it by its own id.",
        options=(AS_LISTED, ONE_BY_ONE),
        default=AS_LISTED,
        covers=tuple(one.question for one in alike),
    )
    kinds = tuple(dict.fromkeys(kind for one in alike for kind in one.kinds))
    return Decision(question=question, taken=AS_LISTED, kinds=kinds) if alike else None


def listed(answer: str, values: Sequence[str]) -> list[str]:
    """The values that an answer names with commas between, or none if it names anything else."""
    known = {value.casefold(): value for value in values}
    named = [known.get(part.strip().strip("\"'").casefold()) for part in answer.removeprefix("only ").split(",")]
    return [value for value in named if value] if all(named) else []
