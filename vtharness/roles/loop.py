"""The loop that every role runs for each decision: brief, propose, check, then accept, repair or ask."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from pydantic import TypeAdapter

from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.plans import Choice, Origin
from vtharness.contracts.questions import Answer, Question, question_id
from vtharness.knowledge.facts import Role
from vtharness.knowledge.packs import Library
from vtharness.reasoners.briefs import Brief, ChooseTask, Doubt, Pick, ReadTask, Reasoner, Task
from vtharness.roles.memo import Memo

P = TypeVar("P")

KEEP = "keep"
# These questions list names found in the data, and an answer holds only for the names that were listed.
ABOUT_NAMES = ("suspicious names", "brand names")


class Blocked(Exception):
    """The subject cannot be planned until a question is answered."""


@dataclass(frozen=True)
class Loop:
    reasoner: Reasoner
    library: Library
    memo: Memo
    answers: Mapping[str, Answer]
    accept_defaults: bool = False

    def propose(
        self,
        role: Role,
        task: Task,
        expected: type[P],
        check: Callable[[P], str | None] = lambda _: None,
        answers: Mapping[str, str] = {},
    ) -> P | Doubt:
        # An accepted reading stands while its words and skills do, whatever a reasoner would make of them today.
        is_reading = isinstance(task, ReadTask)
        key = (
            digest(self.memo.generation, self.reasoner.name, task, answers, self.library.hash(role))
            if is_reading
            else ""
        )
        if is_reading and (accepted := self.memo.recall(key)):
            return TypeAdapter(expected).validate_json(accepted)
        faults: tuple[str, ...] = ()
        for _ in range(self.reasoner.repairs + 1):
            proposal = self.reasoner.propose(Brief(task, self.library.sections(role), answers, faults))
            if isinstance(proposal, Doubt):
                return proposal
            if not isinstance(proposal, expected):
                raise VtharnessError(f"The reasoner {self.reasoner.name} gave no {expected.__name__}.")
            fault = check(proposal)
            if not fault:
                if is_reading:
                    self.memo.remember(key, proposal.model_dump_json())
                return proposal
            faults += (fault,)
        return Doubt(text=faults[-1])


@dataclass
class Subject:
    """One decision of one role, such as a criterion, with its choices and the questions that it raises."""

    loop: Loop
    role: Role
    about: str
    words: str
    forced: Mapping[str, str] = field(default_factory=dict)
    """Options to assume, when planning what an answer would lead to."""
    choices: list[Choice] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)

    def supposing(self, forced: Mapping[str, str]) -> "Subject":
        """A scratch copy, whose questions and answers go on no record."""
        return Subject(self.loop, self.role, self.about, self.words, forced)

    def regarding(self, about: str, words: str) -> "Subject":
        """The same record, for questions that are about other words."""
        return replace(self, about=about, words=words)

    def decide(
        self,
        task: Task,
        expected: type[P],
        check: Callable[[P], str | None] = lambda _: None,
        way_out: str | None = None,
    ) -> P | None:
        """None when it waits for an answer, or when the answer is `way_out`, the default for unread words."""
        answers: dict[str, str] = {}
        while isinstance(doubt := self.loop.propose(self.role, task, expected, check, answers), Doubt):
            options, default = (doubt.options, doubt.default) if doubt.options or not way_out else ((way_out,), way_out)
            answer = self.ask(doubt.topic, doubt.text, options, default)
            if answer is None or answer == way_out or doubt.topic in answers:
                return None
            answers[doubt.topic] = answer
        return doubt

    def choose(self, topic: str, why: str, options: Sequence[str], default: str | None = None, about: str = "") -> str:
        """By a skill, else by an answer. While the question is open, the likeliest option stands in."""
        options = tuple(options)

        def check(pick: Pick) -> str | None:
            if pick.option not in options:
                raise InputError(
                    f'A skill chooses "{pick.option}" for {topic}, but the options are: {", ".join(options)}.'
                )
            return None

        name = f"{topic} of {about}" if about else topic
        proposal = self.loop.propose(self.role, ChooseTask(topic=topic, options=options), Pick, check)
        if isinstance(proposal, Pick):
            self.note(name, proposal.option, "skill")
            return proposal.option
        default = proposal.default if proposal.default in options else default
        return self.ask(name, why, options, default) or default or options[0]

    def ask(self, topic: str, text: str, options: Sequence[str] = (), default: str | None = None) -> str | None:
        if topic in self.forced:
            return self.forced[topic]
        identity = question_id(self.about, topic, self.words)
        question = Question(
            id=identity,
            about=self.about,
            topic=topic,
            words=self.words,
            text=text,
            options=tuple(options),
            default=default,
        )
        answer = self.loop.answers.get(identity)
        is_outdated = answer and (
            (answer.origin == "default" and answer.text != default)
            or (topic.startswith(ABOUT_NAMES) and answer.question.text != text)
        )
        if not answer or answer.text not in options or is_outdated:
            answer = (
                Answer(question=question, text=default, origin="default")
                if default and self.loop.accept_defaults
                else None
            )
        if not answer:
            self.questions += [question] * all(other.id != identity for other in self.questions)
            return None
        self.answers.append(answer.model_copy(update={"question": question}))
        self.note(topic, answer.text, answer.origin)
        return answer.text

    def block(self, topic: str, text: str) -> Blocked:
        """Asks what only new words can answer."""
        self.ask(topic, text)
        return Blocked()

    def note(self, topic: str, value: str, origin: Origin) -> None:
        choice = Choice(topic=topic, value=value, origin=origin)
        self.choices += [choice] * (choice not in self.choices)


@dataclass
class Planned(Generic[P]):
    """A plan is tentative while its subject has questions, and None while it is blocked."""

    subject: Subject
    plan: P | None
    alternatives: dict[tuple[str, str], P]
    """By question id and option."""


def planned(subject: Subject, planner: Callable[[Subject], P | None]) -> Planned[P]:
    def attempt(trial: Subject) -> P | None:
        try:
            return planner(trial)
        except Blocked:
            return None
        except InputError:
            # An option that only stands in may need an absent table which the real answer does not.
            if trial.questions or trial.forced:
                return None
            raise

    plan = attempt(subject)
    alternatives = {}
    for question in subject.questions:
        for option in question.options:
            if other := attempt(subject.supposing({question.topic: option})):
                alternatives[question.id, option] = other
    return Planned(subject, plan, alternatives)
