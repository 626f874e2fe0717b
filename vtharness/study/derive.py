"""Takes a study's inputs through the five roles, to its questions or its results.

It always walks the whole graph. Decisions are cheap to take again; results are computed only when their key is new.
"""

from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version

from vtharness.compiler import VERSION
from vtharness.contracts.base import digest, find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.plans import Plan
from vtharness.contracts.study import Contracts, Inputs, Manifest, Node, State
from vtharness.knowledge.packs import Library
from vtharness.knowledge.terminology import Terminology
from vtharness.roles.analysis import parts_of
from vtharness.roles.ground import Grounded, events_of, ground, uses_hours
from vtharness.roles.interpret import Reading, interpret
from vtharness.roles.loop import Loop, Subject
from vtharness.sources.engine import Engine
from vtharness.study.analysis_nodes import analysis_nodes
from vtharness.study.assess import Assessment
from vtharness.study.compute import Computer
from vtharness.study.planning import Planning
from vtharness.study.prepared import with_inferred, with_step_nodes
from vtharness.study.variant_tables import with_variants
from vtharness.study.variants import Varied, read_variants
from vtharness.study.workspace import Workspace

Progress = Callable[[str], None]


def derive(
    inputs: Inputs, loop: Loop, terminology: Terminology, engine: Engine, workspace: Workspace, progress: Progress
) -> State:
    progress("Interpreting the protocol")
    reading = interpret(loop, inputs.script, terminology)
    progress("Grounding its concepts in the source")
    variants = read_variants(loop, reading)
    readings = [reading, *(one.reading for one in variants if one.reading)]
    cohort_parts = [part for one in readings for part in (*one.all_arms, one.time_zero, *one.criteria)]
    cohort_parts += [one for options in reading.alternatives.values() for one in options.values()]
    parts = [*cohort_parts, *(part for one in readings for part in parts_of(one.endpoints))]
    grounded = ground(loop, list(dict.fromkeys(parts)), engine, terminology, uses_hours(cohort_parts))
    if any(subject.questions for subject in grounded.subjects):
        state = halted(inputs, loop.library, [*reading.subjects.values(), *grounded.subjects])
        return state.model_copy(update={"readings": reading.in_words()})
    return _Derivation(inputs, loop, reading, variants, grounded, engine, workspace, progress).state()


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


class _Derivation:
    def __init__(
        self,
        inputs: Inputs,
        loop: Loop,
        reading: Reading,
        variants: Sequence[Varied],
        grounded: Grounded,
        engine: Engine,
        workspace: Workspace,
        progress: Progress,
    ) -> None:
        self._inputs, self._loop, self._workspace, self._progress = inputs, loop, workspace, progress
        self._reading, self._variants, self._grounded = reading, variants, grounded
        self._grounding = self._grounded.grounding
        self._computer = Computer(engine, workspace, self._grounding.bindings)
        self._computer.fingerprints |= {
            key[6:]: state
            for one in self._grounded.inputs.values()
            for key, state in one.items()
            if key.startswith("table ")
        }
        self._planning = planning = Planning(loop, reading, self._grounding)
        self._cohort, self._criteria, self._analysis = planning.cohort, planning.criteria, planning.analysis

    def state(self) -> State:
        assessment, may_read = (
            Assessment(self._planning, self._computer, self._progress),
            self._workspace.may_read_source,
        )
        if results := assessment.results() if may_read else None:
            assessment.ask_if_empty(results)
        if not may_read or not any(subject.questions for subject in self._subjects()):
            settled = {answer.question.id: answer for subject in self._subjects() for answer in subject.answers}
            for variant in self._variants:
                variant.plan(self._loop, self._grounding, settled, self._computer, self._progress)
        order = {entry.id: place for place, entry in enumerate(self._inputs.script.entries)}
        asked = {one.id: assessment.with_counts(one) for subject in self._subjects() for one in subject.questions}
        questions = sorted(asked.values(), key=lambda question: order.get(question.about, 0))
        answered = {answer.question.id: answer for subject in self._subjects() for answer in subject.answers}
        is_whole = results and not questions
        if results and is_whole:
            results = with_inferred(self._computer, self._contracts(), assessment.completed(results))
            of_variants = {one.name: one.results() for one in self._variants if one.is_planned}
            results = with_variants(self._workspace, results, of_variants)
        graph = with_step_nodes(self._graph(), self._loop.library.steps)
        self._computer.check_source_held_still()
        return State(
            inputs=self._inputs.model_copy(update={"answers": self._inputs.answers | answered}),
            manifest=_manifest(self._loop.library, self._computer.fingerprints),
            graph=graph,
            questions=tuple(questions),
            answered=tuple(answered.values()),
            readings=self._reading.in_words(),
            plans_so_far=None if is_whole else self._planning.plans_so_far(),
            contracts=self._contracts() if is_whole else None,
            results=results if is_whole else None,
        )

    def _subjects(self) -> list[Subject]:
        return [
            *self._reading.subjects.values(),
            *self._grounded.subjects,
            *self._planning.subjects,
            *(one.subject for one in self._variants),
        ]

    def _contracts(self) -> Contracts:
        cohort, eligibility = self._planning.whole()
        return Contracts(
            protocol=self._reading.protocol(),
            grounding=self._grounding,
            cohort=cohort,
            eligibility=eligibility,
            analysis=self._analysis.plan,
            variants={one.name: one.branch(cohort, eligibility) for one in self._variants if one.is_planned},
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
            is_gated = self._cohort.plan and self._cohort.plan.gates
            graph["base cohort"] = Node(
                inputs=self._computer.inputs(self._cohort.plan) if self._cohort.plan else {},
                needs=("plan of the cohort", *(f"plan of {one.id}" for one in reading.criteria if is_gated)),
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

        for variant in self._variants:
            graph |= variant.nodes(self._computer)
        return graph | analysis_nodes(self._analysis.plan, self._computer, concepts_of)


def _node_of(concept: Concept) -> str:
    codes = f" ({', '.join(code.written for code in concept.codes)})" if concept.codes else ""
    return f"grounding of the {concept.domain.replace('coded', 'code')} {concept.name}{codes}".replace(
        "the death death", "death"
    )
