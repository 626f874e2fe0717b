"""Takes a study's inputs through the five roles, to its questions or its results.

It always walks the whole graph. Decisions are cheap to take again; results are computed only when their key is new.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from typing import Any

from vtharness.compiler import VERSION
from vtharness.compiler.products import passed
from vtharness.contracts.base import digest, find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.errors import InputError
from vtharness.contracts.plans import CohortPlan, CriterionPlan, EligibilityPlan, Plan
from vtharness.contracts.protocol import Criterion
from vtharness.contracts.questions import Question
from vtharness.contracts.study import Analysed, Contracts, Inputs, Manifest, Node, Results, State
from vtharness.knowledge.facts import Role
from vtharness.knowledge.packs import Library
from vtharness.knowledge.terminology import Terminology
from vtharness.roles.analysis import parts_of, plan_analysis
from vtharness.roles.cohort import plan_cohort
from vtharness.roles.eligibility import UNLINKED, plan_criterion
from vtharness.roles.ground import Grounded, events_of, ground, uses_hours
from vtharness.roles.interpret import Reading, interpret
from vtharness.roles.loop import KEEP, Loop, Planned, Subject, planned
from vtharness.sources.engine import Engine
from vtharness.study.analyse import Analyst, read_source
from vtharness.study.analysis_nodes import analysis_nodes
from vtharness.study.compute import Computer, summarise
from vtharness.study.workspace import Workspace

Progress = Callable[[str], None]

_EMPTY = "No patient qualifies for any arm. Check the arms and time zero."
_EMPTIES = (
    "It leaves no patient in the cohort. Check its threshold, unit and window, and whether it is on the right list."
)


def derive(
    inputs: Inputs, loop: Loop, terminology: Terminology, engine: Engine, workspace: Workspace, progress: Progress
) -> State:
    progress("Interpreting the protocol")
    reading = interpret(loop, inputs.script, terminology)
    progress("Grounding its concepts in the source")
    readings = [one for options in reading.alternatives.values() for one in options.values()]
    cohort_parts: list[object] = [*reading.all_arms, reading.time_zero, *reading.criteria, *readings]
    grounded = ground(
        loop, [*cohort_parts, *parts_of(reading.endpoints)], engine, terminology, uses_hours(cohort_parts)
    )
    if any(subject.questions for subject in grounded.subjects):
        return halted(inputs, loop.library, [*reading.subjects.values(), *grounded.subjects])
    return _Derivation(inputs, loop, reading, grounded, engine, workspace, progress).state()


def halted(inputs: Inputs, library: Library, subjects: Sequence[Subject]) -> State:
    """A state that stops before any plan is made."""
    answered = {answer.question.id: answer for subject in subjects for answer in subject.answers}
    return State(
        inputs=inputs.model_copy(update={"answers": inputs.answers | answered}),
        manifest=_manifest(library, {}),
        graph={},
        questions=tuple({one.id: one for subject in subjects for one in subject.questions}.values()),
        answered=tuple(answered.values()),
    )


def _manifest(library: Library, tables: Mapping[str, str]) -> Manifest:
    versions = {name: version(name) for name in ("vtharness", "duckdb", "sqlglot")} | {"compiler": str(VERSION)}
    skills = {skill.name: skill.hash for skill in library.skills}
    return Manifest(versions=versions, skills=skills, tables=dict(sorted(tables.items())))


@dataclass
class _Counts:
    counted: str
    by_option: dict[str, dict[str, int]] = field(default_factory=dict)


class _Derivation:
    def __init__(
        self,
        inputs: Inputs,
        loop: Loop,
        reading: Reading,
        grounded: Grounded,
        engine: Engine,
        workspace: Workspace,
        progress: Progress,
    ) -> None:
        self._inputs, self._loop, self._workspace, self._progress = inputs, loop, workspace, progress
        self._counts: dict[str, _Counts] = {}
        self._reading, self._grounded = reading, grounded
        self._grounding = self._grounded.grounding
        self._computer = Computer(engine, workspace, self._grounding.bindings)
        self._computer.fingerprints |= {
            key[6:]: state
            for one in self._grounded.inputs.values()
            for key, state in one.items()
            if key.startswith("table ")
        }
        self._cohort = self._plan_cohort()
        self._criteria = self._plan_criteria()
        words = {name: subject.words for name, subject in reading.subjects.items()}
        self._analysis = plan_analysis(loop, reading.endpoints, words, self._grounding, self._cohort_plan)

    def state(self) -> State:
        results = self._compute() if self._workspace.may_read_source else None
        order = {entry.id: place for place, entry in enumerate(self._inputs.script.entries)}
        asked = {
            question.id: self._with_counts(question) for subject in self._subjects() for question in subject.questions
        }
        questions = sorted(asked.values(), key=lambda question: order.get(question.about, 0))
        answered = {answer.question.id: answer for subject in self._subjects() for answer in subject.answers}
        is_whole = results and not questions
        if results and is_whole:
            results = results.model_copy(update={"hashes": self._workspace.product_hashes()})
            results = results.model_copy(update={"analysed": self._analyse(results)})
        graph = self._graph()
        self._computer.check_source_held_still()
        return State(
            inputs=self._inputs.model_copy(update={"answers": self._inputs.answers | answered}),
            manifest=_manifest(self._loop.library, self._computer.fingerprints),
            graph=graph,
            questions=tuple(questions),
            answered=tuple(answered.values()),
            contracts=self._contracts() if is_whole else None,
            results=results if is_whole else None,
        )

    # Plans

    def _subject(self, role: Role, about: str) -> Subject:
        return Subject(self._loop, role, about, self._reading.subjects[about].words)

    def _subjects(self) -> list[Subject]:
        plans: list[Planned[Any] | None] = [self._cohort, *self._criteria.values()]
        return [
            *self._reading.subjects.values(),
            *self._grounded.subjects,
            *(one.subject for one in plans if one),
            *self._analysis.subjects.values(),
        ]

    @property
    def _cohort_plan(self) -> CohortPlan | None:
        return self._cohort.plan if self._cohort else None

    def _plan_cohort(self) -> Planned[CohortPlan] | None:
        reading = self._reading
        if not reading.has_design or not reading.time_zero:
            return None
        subject = Subject(
            self._loop,
            "Cohort",
            "arms",
            "\n".join(reading.subjects[name].words for name in reading.subjects if name in reading.arms),
        )
        return planned(
            subject, partial(plan_cohort, arms=reading.all_arms, design=reading.time_zero, grounding=self._grounding)
        )

    def _plan_criteria(self) -> dict[str, Planned[CriterionPlan]]:
        def plan(subject: Subject, criterion: Criterion) -> Planned[CriterionPlan]:
            return planned(
                subject,
                partial(plan_criterion, criterion=criterion, grounding=self._grounding, cohort=self._cohort_plan),
            )

        plans = {one.id: plan(self._subject("Eligibility", one.id), one) for one in self._reading.criteria}
        # The first reading of an undecided criterion stands in, so that its later questions come in this round.
        for name, readings in self._reading.alternatives.items():
            for answer, criterion in readings.items():
                attempt = plan(self._subject("Eligibility", name), criterion)
                plans.setdefault(name, attempt).alternatives |= {answer: attempt.plan} if attempt.plan else {}
        return plans

    # Results

    def _compute(self) -> Results | None:
        cohort, computer = self._cohort, self._computer
        self._progress("Building the base cohort")
        for (question, option), other in cohort.alternatives.items() if cohort else ():
            try:
                key = computer.cohort(other)
            except InputError:
                continue
            counts = f"SELECT arm, count(*) FROM {self._workspace.table(key)} WHERE left_out IS NULL GROUP BY arm"
            self._count(question, "patients in the base cohort", option, other, counts)
        if not cohort or not cohort.plan:
            return None
        key = computer.cohort(cohort.plan)
        self._progress("Assessing eligibility")
        plans = [
            one for attempt in self._criteria.values() for one in (attempt.plan, *attempt.alternatives.values()) if one
        ]
        computer.flags(key, cohort.plan, {computer.flags_key(key, one): one for one in plans})
        for attempt in self._criteria.values():
            self._weigh_options(attempt, key, cohort.plan)
        settled = [
            attempt.plan
            for criterion in self._reading.criteria
            if (attempt := self._criteria[criterion.id]).plan and not attempt.subject.questions
        ]
        results = summarise(
            self._workspace, cohort.plan, settled, key, {one.id: computer.flags_key(key, one) for one in settled}
        )
        if not cohort.subject.questions:
            self._ask_if_empty(cohort.subject, results)
        return results

    def _analyse(self, results: Results) -> Analysed | None:
        plan, cohort = self._analysis.plan, self._cohort_plan
        if not plan.variants or not cohort:
            return None
        self._progress("Following patients up")
        sources = read_source(self._computer, cohort, results.cohort, plan)
        self._progress("Estimating effects")
        criteria = self._contracts().eligibility.criteria
        return Analyst(self._workspace, cohort.arm_names, criteria, results, plan, sources).analyse()

    def _weigh_options(self, attempt: Planned[CriterionPlan], cohort: str, cohort_plan: CohortPlan) -> None:
        tables: dict[str, list[str]] = {}
        for (question, option), plan in attempt.alternatives.items():
            flags = self._workspace.table(self._computer.flags_key(cohort, plan)).sql()
            counts = (
                f"SELECT arm, count(*) FROM {flags} JOIN {self._workspace.table(cohort)} USING (patient_id) WHERE "
                f"{passed(plan)} GROUP BY arm"
            )
            self._count(question, f"patients who pass {plan.id}", option, cohort_plan, counts)
            tables.setdefault(question, []).append(flags)
        # Rows with no admission are common, and worth a question only where they decide a patient.
        for asked in [one for one in attempt.subject.questions if one.topic == UNLINKED]:
            one, other = tables.get(asked.id) or ("", "")
            if one and not self._workspace.rows(f"FROM {one} EXCEPT FROM {other} LIMIT 1"):
                attempt.subject.questions.remove(asked)

    def _count(self, question: str, counted: str, option: str, cohort: CohortPlan, query: str) -> None:
        found = dict(self._workspace.rows(query))
        self._counts.setdefault(question, _Counts(counted)).by_option[option] = {
            arm.name: found.get(arm.name, 0) for arm in cohort.arms
        }

    def _with_counts(self, question: Question) -> Question:
        counts = self._counts.get(question.id)
        return (
            question.model_copy(update={"counts": counts.by_option, "counted": counts.counted}) if counts else question
        )

    def _ask_if_empty(self, arms: Subject, results: Results) -> None:
        base, *steps = results.steps
        if not any(base.remaining.values()):
            arms.ask("empty cohort", _EMPTY, (KEEP,), KEEP)
            return
        for earlier, step in zip(results.steps, steps, strict=False):
            if (
                step.criterion_id
                and not any(step.remaining.values())
                and (any(earlier.remaining.values()) or not any(step.passed.values()))
            ):
                subject = self._criteria[step.criterion_id].subject
                if not subject.ask("empty cohort", _EMPTIES, (KEEP,), KEEP):
                    self._counts[subject.questions[-1].id] = _Counts("patients who remain", {KEEP: step.remaining})

    def _contracts(self) -> Contracts:
        def whole(attempt: Planned[CriterionPlan]) -> CriterionPlan:
            assert attempt.plan
            return attempt.plan.model_copy(update={"choices": tuple(attempt.subject.choices)})

        assert self._cohort and self._cohort.plan
        return Contracts(
            protocol=self._reading.protocol(),
            grounding=self._grounding,
            cohort=self._cohort.plan.model_copy(update={"choices": tuple(self._cohort.subject.choices)}),
            eligibility=EligibilityPlan(
                criteria=tuple(whole(self._criteria[one.id]) for one in self._reading.criteria)
            ),
            analysis=self._analysis.plan,
        )

    # The graph

    def _graph(self) -> dict[str, Node]:
        reading = self._reading
        meanings: dict[str, object] = {"time_zero": reading.time_zero, **reading.arms}
        meanings |= {one.id: (one.rule, one.if_unknown) for one in reading.criteria}
        meanings |= {one.id: one for one in reading.endpoints.outcomes}
        meanings |= {name: (meanings.get(name), one) for name, one in reading.endpoints.passages.items()}
        graph = {
            f"reading of {name}": Node(
                inputs={"its words": digest(subject.words.split()), "its meaning": digest(meanings.get(name))}
                | reading.own.get(name, {})
            )
            for name, subject in reading.subjects.items()
        }
        graph |= {_node_of(concept): Node(inputs=inputs) for concept, inputs in self._grounded.inputs.items()}

        def plan_node(plan: Plan | None, subject: Subject, part: object, *needs: str) -> Node:
            concepts = dict.fromkeys(_node_of(concept) for concept in find(events_of(part), Concept))
            chosen = [(one.topic, one.value) for one in subject.choices if one.topic != "empty cohort"]
            shared = (plan.persons, plan.periods) if plan else None
            return Node(inputs={"its answers or choices": digest(chosen, shared)}, needs=(*needs, *concepts))

        if self._cohort:
            design = [f"reading of {name}" for name in ("time_zero", *reading.arms)]
            graph["plan of the cohort"] = plan_node(
                self._cohort.plan, self._cohort.subject, (reading.all_arms, reading.time_zero), *design
            )
            graph["base cohort"] = Node(
                inputs=self._computer.inputs(self._cohort.plan) if self._cohort.plan else {},
                needs=("plan of the cohort",),
            )
        for criterion in reading.criteria:
            name, attempt = criterion.id, self._criteria[criterion.id]
            graph[f"plan of {name}"] = plan_node(attempt.plan, attempt.subject, criterion, f"reading of {name}")
            graph[f"flags of {name}"] = Node(
                inputs=self._computer.inputs(attempt.plan) if attempt.plan else {},
                needs=(f"plan of {name}", "base cohort"),
            )
        unread = [
            f"reading of {entry.id}"
            for entry in self._inputs.script.entries
            if entry.part in ("arm", "time_zero", "inclusion", "exclusion", "stray")
            and entry.id in reading.subjects
            and reading.subjects[entry.id].questions
        ]
        graph["products"] = Node(needs=("base cohort", *(f"flags of {one.id}" for one in reading.criteria), *unread))

        def concepts_of(plan: Plan) -> list[str]:
            return list(dict.fromkeys(_node_of(supply.concept) for supply in plan.supplies))

        return graph | analysis_nodes(self._analysis.plan, self._computer, concepts_of)


def _node_of(concept: Concept) -> str:
    codes = f" ({', '.join(code.written for code in concept.codes)})" if concept.codes else ""
    return f"grounding of the {concept.domain.replace('coded', 'code')} {concept.name}{codes}".replace(
        "the death death", "death"
    )
