"""Named variants. Each is planned as the study is, so it has the study's keys wherever it has its results."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from vtharness.contracts.base import digest
from vtharness.contracts.errors import AccessError, InputError
from vtharness.contracts.grounding import Grounding
from vtharness.contracts.plans import UNPLANNED, CohortPlan, EligibilityPlan
from vtharness.contracts.questions import LEAVE_OUT, SET_ASIDE, Answer, Question, question_id
from vtharness.contracts.study import Branch, Node, Results
from vtharness.roles.loop import Loop, Subject
from vtharness.roles.reading import Reading
from vtharness.roles.variants import varied
from vtharness.study.assess import Assessment
from vtharness.study.compute import Computer
from vtharness.study.planning import Planning


def read_variants(loop: Loop, reading: Reading) -> list["Varied"]:
    """None until the design is read."""
    found = []
    for entry, variants in reading.variants.items() if reading.has_design and reading.time_zero else ():
        for variant in variants:
            found.append(
                one := Varied(variant.name, Subject(loop, "Interpretation", entry, reading.subjects[entry].words))
            )
            # A criterion that it drops may only be waiting for an answer.
            if not any(subject.questions for name, subject in reading.subjects.items() if name in variant.drops):
                try:
                    one.reading = varied(reading, entry, variant)
                except InputError as error:
                    one.give_up(str(error))
    return found


class Varied:
    """`subject` is that of its passage. Its questions go there, so that new words reword the variant."""

    def __init__(self, name: str, subject: Subject) -> None:
        self.name, self.subject = name, subject
        self.reading: Reading | None = None
        self._planning: Planning | None = None
        self._assessed: tuple[Assessment, Results] | None = None

    @property
    def is_planned(self) -> bool:
        return bool(self._planning)

    def give_up(self, why: str) -> None:
        """The study does not rest on a variant, so there is always a way out."""
        text = f'The variant "{self.name}" cannot be computed. {why}'
        topic = f"cannot be computed: {self.name}"
        self.subject.ask(topic, text, (SET_ASIDE,), SET_ASIDE, is_exact=True, bears_on="secondary")

    def plan(
        self,
        loop: Loop,
        grounding: Grounding,
        settled: Mapping[str, Answer],
        computer: Computer,
        progress: Callable[[str], None],
    ) -> None:
        """`settled` holds the study's own answers. They hold here too, and only what they leave open is asked."""
        if not self.reading:
            return
        answers = _Answers({**loop.answers, **settled}, self._own_id, self._lead)
        try:
            planning = Planning(replace(loop, answers=answers), self.reading, grounding)
            assessment = Assessment(planning, computer, lambda stage: progress(f"{stage} ({self.name})"))
            results = assessment.results() if computer.workspace.may_read_source else None
        except AccessError:
            # A missing grant is no reason to leave a variant out.
            raise
        except InputError as error:
            self.give_up(str(error))
            return
        asked = [question for subject in planning.subjects for question in subject.questions]
        given = [answer for subject in planning.subjects for answer in subject.answers]
        of_the_study = {(name, one.question.text) for name, one in settled.items()}
        own = [one.question for one in given if (one.question.id, one.question.text) not in of_the_study]
        if blocked := next(filter(_stops_a_variant, (*asked, *own)), None):
            self.give_up(blocked.text)
            return
        self._planning, self._assessed = planning, (assessment, results) if results else None
        self.subject.questions += [self._as_own(assessment.with_counts(question)) for question in asked]
        for answer in given:
            question = self._as_own(answer.question)
            if question.id in loop.answers or answer.question.id not in settled:
                self.subject.answers.append(answer.model_copy(update={"question": question}))

    def results(self) -> Results:
        assert self._assessed
        assessment, results = self._assessed
        return assessment.completed(results)

    def branch(self, *of_the_study: CohortPlan | EligibilityPlan) -> Branch:
        assert self._planning
        cohort, eligibility = self._planning.whole()
        return Branch(
            cohort=None if cohort in of_the_study else cohort,
            eligibility=None if eligibility in of_the_study else eligibility,
            analysis=self._planning.analysis.plan,
        )

    def nodes(self, computer: Computer) -> dict[str, Node]:
        if not self._planning or not (cohort := self._planning.cohort_plan):
            return {}
        key, analysis = computer.cohort_key(cohort), self._planning.analysis.plan
        criteria = [one.plan for one in self._planning.criteria.values() if one.plan]
        flags = [(one.id, one.if_unknown, computer.flags_key(key, one)) for one in criteria]
        read = [computer.inputs(one) for one in (*analysis.plans, analysis.generated) if one]
        patients = f"cohort of the variant {self.name}"
        return {
            patients: Node(inputs={"its base cohort": key, "its criteria": digest(flags)}),
            f"estimates of the variant {self.name}": Node(
                inputs={"its plan": digest(analysis), "what it reads": digest(read)}, needs=(patients,)
            ),
        }

    @property
    def _lead(self) -> str:
        return f'In the variant "{self.name}": '

    def _topic(self, identity: str) -> str:
        return f"{self.name}, {identity}"

    def _own_id(self, identity: str) -> str:
        return question_id(self.subject.about, self._topic(identity), self.subject.words)

    def _as_own(self, question: Question) -> Question:
        own = {"id": self._own_id(question.id), "topic": self._topic(question.id), "text": self._lead + question.text}
        own |= {"about": self.subject.about, "words": self.subject.words, "bears_on": "secondary", "cause": ""}
        return question.model_copy(update=own)


def _stops_a_variant(question: Question) -> bool:
    """Without a covariate or its primary outcome, it would be another analysis under the same name."""
    drops_a_part = question.topic.startswith(UNPLANNED) and {LEAVE_OUT, SET_ASIDE} & set(question.options)
    return not question.options or bool(drops_a_part and question.bears_on == "primary")


class _Answers(Mapping[str, Answer]):
    """The study's answers, with the variant's own laid over them."""

    def __init__(self, answers: Mapping[str, Answer], own_id: Callable[[str], str], lead: str) -> None:
        self._answers, self._own_id, self._lead = answers, own_id, lead

    def __getitem__(self, identity: str) -> Answer:
        if not (own := self._answers.get(self._own_id(identity))):
            return self._answers[identity]
        asked = own.question.model_copy(update={"text": own.question.text.removeprefix(self._lead)})
        return own.model_copy(update={"question": asked})

    def __iter__(self) -> Iterator[str]:
        return iter(self._answers)

    def __len__(self) -> int:
        return len(self._answers)
