"""The loop that every role runs for each decision: brief, propose, check, then accept, repair or ask."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from vtharness.catalog.boundary import Boundary
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.memo import Memo
from vtharness.contracts.plans import Choice, Origin
from vtharness.contracts.questions import Answer, Bearing, Question, question_id
from vtharness.knowledge.facts import InterpretationFacts, Role
from vtharness.knowledge.lessons import Lesson, agreed, binding_topic, mark, taught
from vtharness.knowledge.packs import Library, merged
from vtharness.knowledge.selection import Selector
from vtharness.reasoners.briefs import (
    CODES_FOR,
    Awaited,
    Bindings,
    BindTask,
    Brief,
    ChooseTask,
    Consultation,
    Doubt,
    Noted,
    Pick,
    ReadTask,
    Reasoner,
    Task,
)
from vtharness.roles import standing

P = TypeVar("P")

KEEP, NO_MATCH, RECORD = "keep", "no match", "record"
# These questions list names found in the data, and an answer holds only for the names that were listed.
_ABOUT_NAMES = ("suspicious names", "brand names", "namesakes", "encounter classes")
# No model hears of these choices, which arise from what is in the data.
_OF_THE_DATA = (
    *_ABOUT_NAMES,
    NO_MATCH,
    "no numbers",
    "units",
    "midnights",
    "descendants",
    "carriers",
    "partial dates",
    "specimens",
    "time zero without an hour",
)
# And no model takes these, which fill a gap in the protocol.
_OF_THE_WORDS = ("waive", "window", "unit", "other record")


class Blocked(Exception):
    """The subject cannot be planned until a question is answered."""


@dataclass
class Thread:
    """What has been said so far about one decision."""

    about: str
    may_ask: bool = True
    answers: dict[str, str] = field(default_factory=dict)
    clarified: list[tuple[str, str]] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    lesson: Lesson | None = None
    """The one that stood in for a model."""


@dataclass(frozen=True)
class Loop:
    reasoner: Reasoner
    selector: Selector
    boundary: Boundary
    memo: Memo
    answers: Mapping[str, Answer]
    accept_defaults: bool = False
    retries: bool = False
    """Whether a decision on which a model failed is put to it again."""

    @cached_property
    def record(self) -> standing.Record:
        return standing.Record(self.memo, self.retries)

    @property
    def library(self) -> Library:
        return self.selector.library

    def brief(self, role: Role, task: Task, answers: Mapping[str, str] = {}) -> Brief:
        return Brief(task, self.selector.typed(role, self.reasoner.query(task)), answers)

    def propose(
        self,
        role: Role,
        task: Task,
        expected: type[P],
        thread: Thread,
        check: Callable[[P], str | None] = lambda _: None,
    ) -> P | Doubt:
        is_model = self.reasoner.is_model
        brief = self.brief(role, standing.narrowed(task) if is_model else task, thread.answers)
        # An accepted reading stands while its words and skills do, whatever a reasoner would make of them today.
        is_kept = is_model or isinstance(task, ReadTask)
        key = (
            standing.key(self.memo.generation, self.reasoner, self.selector, role, brief, self.record)
            if is_kept
            else None
        )
        known = self.record.recall(key, brief.task) if key else standing.Standing()
        outcome = known.outcome(expected)
        # The data may have changed under a binding.
        is_unsure = role == "Grounding" and self.memo.may_read_source and not isinstance(outcome, Doubt)
        if outcome and not (is_unsure and check(cast(P, outcome))):
            thread.notes = known.notes
            return outcome
        if is_model and isinstance(task, BindTask) and (lesson := self._bindings_learned(task)):
            learned = cast(P, Bindings(bindings=lesson.bindings, proposed=tuple(lesson.bindings)))
            if not (self.memo.may_read_source and check(learned)):
                thread.lesson = lesson
                return learned
        if is_model:
            brief = replace(brief, consultation=self._consultation(role, brief.task, thread, check, known.round))
        found = self.reasoner.propose(brief)
        proposal, thread.notes = (found.proposal, found.notes) if isinstance(found, Noted) else (found, ())
        if not isinstance(proposal, expected | Doubt):
            raise VtharnessError(f"The reasoner {self.reasoner.name} gave no {expected.__name__}.")
        if not isinstance(proposal, Doubt) and (fault := check(proposal)):
            return Doubt(text=fault)
        if key and (is_model or not isinstance(proposal, Doubt)):
            self.record.remember(key, brief.task, proposal, thread.notes, known.round)
        return proposal

    def _bindings_learned(self, task: BindTask) -> Lesson | None:
        """They hold while the skills that the model read do."""
        known, skills = self.library.memory.about(binding_topic(task.kind)), mark(self.library.hash("Grounding"))
        return agreed(one for one in known if one.form == "bindings" and one.asked == skills)

    def _consultation(
        self, role: Role, task: Task, thread: Thread, check: Callable[[Any], str | None], round_: int
    ) -> Consultation:
        if role == "Grounding" and not self.memo.may_read_source:
            raise Awaited
        return Consultation(
            role,
            thread.about,
            self.selector.shown(role, self.reasoner.query(task), self.boundary.is_table),
            self.boundary,
            check,
            tuple(thread.clarified),
            (self.memo.generation, round_),
            thread.may_ask and self.memo.may_read_source,
        )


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
    notes: list[str] = field(default_factory=list)
    bears_on: Bearing = "primary"
    followed_days: int = 0

    def supposing(self, forced: Mapping[str, str]) -> "Subject":
        """A scratch copy, whose questions and answers go on no record."""
        return Subject(self.loop, self.role, self.about, self.words, forced)

    def regarding(self, about: str, words: str, bears_on: Bearing = "primary") -> "Subject":
        """The same record, for questions that are about other words."""
        return replace(self, about=about, words=words, bears_on=bears_on)

    def bear_on(self, bearing: Bearing) -> None:
        """For a passage whose rank is known only once it, and the others, have been read."""
        self.bears_on = bearing
        self.questions[:] = [one.model_copy(update={"bears_on": bearing}) for one in self.questions]

    def amend(self, change: Callable[[Question], Question]) -> None:
        """Its questions, both the open and the answered."""
        self.questions[:] = map(change, self.questions)
        self.answers[:] = [one.model_copy(update={"question": change(one.question)}) for one in self.answers]

    def thread(self) -> Thread:
        """No model is asked what an answer that was not given would lead to."""
        return Thread(self.about, may_ask=not self.forced)

    def decide(
        self,
        task: Task,
        expected: type[P],
        check: Callable[[P], str | None] = lambda _: None,
        way_out: str | None = None,
    ) -> P | None:
        """None when it waits for an answer, or when the answer is `way_out`, the default for unread words."""
        thread = self.thread()
        while isinstance(doubt := self.loop.propose(self.role, task, expected, thread, check), Doubt):
            of_model = doubt.cause != "the words"
            options, default = doubt.options, doubt.default
            if way_out and (of_model or not options):
                options, default = (*options, way_out), way_out
            takes_note = of_model and not isinstance(task, ReadTask)
            answer = self.ask(
                doubt.topic,
                doubt.text,
                options,
                default,
                open_to_agents=not of_model,
                takes_note=takes_note,
                is_exact=of_model,
                cause=doubt.topic if doubt.topic.startswith(CODES_FOR) else doubt.unknown,
                bears_on="secondary" if doubt.is_of_a_subgroup else None,
                lists=doubt.lists,
            )
            if answer is None or answer == way_out or doubt.topic in thread.answers:
                return None
            thread.answers[doubt.topic] = answer
            if doubt.cause in ("a model asks", "a model failed"):
                thread.clarified.append((doubt.text, answer))
        if lesson := thread.lesson:
            identity, text = question_id(self.about, lesson.topic, self.words), "Which tables hold them?"
            asked = Question(id=identity, about=self.about, topic=lesson.topic, words=self.words, text=text)
            self.answers.append(taught(asked, lesson.answer, lesson))
        self.notes += [note for note in thread.notes if note not in self.notes]
        return doubt

    def choose(self, topic: str, why: str, options: Sequence[str], default: str | None = None, about: str = "") -> str:
        """By a skill, else by an answer. While the question is open, the likeliest option stands in."""
        options, is_of_data = tuple(options), topic in _OF_THE_DATA

        def check(pick: Pick) -> str | None:
            if pick.option not in options:
                raise InputError(
                    f'A skill chooses "{pick.option}" for {topic}, but the options are: {", ".join(options)}.'
                )
            return None

        name = f"{topic} of {about}" if about else topic
        task = ChooseTask(topic=topic, options=options, why="" if is_of_data or topic in _OF_THE_WORDS else why)
        proposal = self.loop.propose(self.role, task, Pick, self.thread(), check)
        if isinstance(proposal, Pick):
            self.note(name, proposal.option, proposal.origin)
            return proposal.option
        default = proposal.default if proposal.default in options else default
        cause = name if about else why if topic == RECORD else ""
        answer = self.ask(
            name, why, options, default, open_to_agents=not is_of_data, is_exact=topic in _ABOUT_NAMES, cause=cause
        )
        return answer or default or options[0]

    def ask(
        self,
        topic: str,
        text: str,
        options: Sequence[str] = (),
        default: str | None = None,
        *,
        open_to_agents: bool = False,
        takes_note: bool = False,
        is_exact: bool = False,
        cause: str = "",
        bears_on: Bearing | None = None,
        lists: Mapping[str, str] = {},
    ) -> str | None:
        """An answer to an exact question holds only while the question's text is the same."""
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
            takes_note=takes_note,
            open_to_agents=open_to_agents,
            bears_on=bears_on or self.bears_on,
            cause=cause.casefold(),
            lists=dict(lists),
            followed_days=self.followed_days,
        )
        if not (answer := self._answer_to(question, is_exact)):
            self.questions += [question] * all(other.id != identity for other in self.questions)
            return None
        self.answers.append(answer.model_copy(update={"question": question}))
        self.note(topic, answer.text, answer.origin)
        return answer.text

    def _answer_to(self, question: Question, is_exact: bool) -> Answer | None:
        """The study's own answer, else a learned one, else the default if those are accepted."""
        library, own = self.loop.library, self.loop.answers.get(question.id)
        memory = library.memory
        redefined = merged(library.overlay, InterpretationFacts).conditions if question.lists else ()
        learned = memory.answer_to(question, self.role, redefined)
        if own and own.origin == "learned":
            # What the site learns of one list later does not undo a study that took its rule for all.
            if own.is_unseen and memory.has_all(own.lessons) and own.question.lists == question.lists:
                return own
            # When the lesson is forgotten or replaced, a person decides whether this study follows.
            return learned if learned and learned.text == own.text else None
        if own and (question.takes_note or own.text in question.options):
            has_new_default = own.origin == "default" and own.text != question.default
            if not has_new_default and not (is_exact and own.question.text != question.text):
                return own
        # No default decides between lessons that disagree.
        if learned or memory.options_for(question, self.role) or not (question.default and self.loop.accept_defaults):
            return learned
        return Answer(question=question, text=question.default, origin="default")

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
        except Awaited:
            if trial.forced:
                return None
            raise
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
