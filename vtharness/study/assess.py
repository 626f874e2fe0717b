"""Computes what a planning asks for, and what each option of its open questions would lead to."""

from collections.abc import Callable
from dataclasses import dataclass, field

from vtharness.compiler.products import passed
from vtharness.contracts.errors import InputError
from vtharness.contracts.plans import CohortPlan, CriterionPlan
from vtharness.contracts.questions import Question
from vtharness.contracts.study import Results
from vtharness.roles.eligibility import UNLINKED
from vtharness.roles.loop import KEEP, Planned
from vtharness.study.analyse import Analyst, read_source
from vtharness.study.compute import Computer
from vtharness.study.planning import Planning
from vtharness.study.tally import summarise

_EMPTY = "No patient qualifies for any arm. Check the arms and time zero."
_EMPTIES = (
    "It leaves no patient in the cohort. Check its threshold, unit and window, and whether it is on the right list."
)


@dataclass
class _Counts:
    counted: str
    by_option: dict[str, dict[str, int]] = field(default_factory=dict)


class Assessment:
    def __init__(self, planning: Planning, computer: Computer, progress: Callable[[str], None]) -> None:
        self._planning, self._computer, self._progress = planning, computer, progress
        self._workspace = computer.workspace
        self._counts: dict[str, _Counts] = {}

    def results(self) -> Results | None:
        cohort, computer = self._planning.cohort, self._computer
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
            one
            for attempt in self._planning.criteria.values()
            for one in (attempt.plan, *attempt.alternatives.values())
            if one
        ]
        computer.flags(key, cohort.plan, {computer.flags_key(key, one): one for one in plans})
        for attempt in self._planning.criteria.values():
            self._weigh_options(attempt, key, cohort.plan)
        settled = [
            attempt.plan
            for criterion in self._planning.reading.criteria
            if (attempt := self._planning.criteria[criterion.id]).plan and not attempt.subject.questions
        ]
        flags = {one.id: computer.flags_key(key, one) for one in settled}
        return summarise(self._workspace, cohort.plan.arm_names, settled, key, flags)

    def completed(self, results: Results) -> Results:
        """With the analysis, once nothing is open."""
        (cohort, eligibility), plan = self._planning.whole(), self._planning.analysis.plan
        if not plan.variants:
            return results
        self._progress("Following patients up")
        sources = read_source(self._computer, cohort, results.cohort, plan)
        self._progress("Estimating effects")
        analyst = Analyst(self._workspace, cohort.arm_names, eligibility.criteria, results, plan, sources)
        return results.model_copy(update={"analysed": analyst.analyse()})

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
        for asked in [one for one in attempt.subject.questions if _asks_only_if_it_decides(one)]:
            one, other = tables.get(asked.id) or ("", "")
            if one and not self._workspace.rows(f"FROM {one} EXCEPT FROM {other} LIMIT 1"):
                attempt.subject.questions.remove(asked)

    def _count(self, question: str, counted: str, option: str, cohort: CohortPlan, query: str) -> None:
        counts = self._counts.setdefault(question, _Counts(counted))
        # The arms and several criteria may ask one question, and its counts are those that its label names.
        if counts.counted == counted:
            found = dict(self._workspace.rows(query))
            counts.by_option[option] = {arm.name: found.get(arm.name, 0) for arm in cohort.arms}

    def with_counts(self, question: Question) -> Question:
        counts = self._counts.get(question.id)
        return (
            question.model_copy(update={"counts": counts.by_option, "counted": counts.counted}) if counts else question
        )

    def ask_if_empty(self, results: Results) -> None:
        assert self._planning.cohort
        if (arms := self._planning.cohort.subject).questions:
            return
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
                subject = self._planning.criteria[step.criterion_id].subject
                if not subject.ask("empty cohort", _EMPTIES, (KEEP,), KEEP):
                    self._counts[subject.questions[-1].id] = _Counts("patients who remain", {KEEP: step.remaining})


def _asks_only_if_it_decides(question: Question) -> bool:
    """Rows with no admission or no end are common, and worth a question only where they decide a patient."""
    return question.topic == UNLINKED or (question.topic.startswith("no end of ") and len(question.options) == 2)
