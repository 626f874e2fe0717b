"""The three roles that choose, for one reading of the protocol. They need no data."""

from functools import partial
from typing import Any, TypeVar

from vtharness.contracts.base import digest
from vtharness.contracts.grounding import Grounding
from vtharness.contracts.plans import AnalysisPlan, CohortPlan, CriterionPlan, EligibilityPlan
from vtharness.contracts.protocol import AtEvent, Criterion
from vtharness.contracts.study import PlansSoFar
from vtharness.roles.analysis import plan_analysis
from vtharness.roles.cohort import plan_cohort
from vtharness.roles.eligibility import plan_criterion
from vtharness.roles.entry import with_provided
from vtharness.roles.loop import Loop, Planned, Subject, planned
from vtharness.roles.reading import Reading

P = TypeVar("P", CohortPlan, CriterionPlan)


def _with_choices(attempt: Planned[P]) -> P:
    assert attempt.plan
    return attempt.plan.model_copy(update={"choices": tuple(attempt.subject.choices)})


class Planning:
    def __init__(self, loop: Loop, reading: Reading, grounding: Grounding) -> None:
        self._loop, self.reading, self._grounding = loop, reading, grounding
        self.cohort = self._plan_cohort()
        self.criteria = self._plan_criteria()
        self._gate_time_zero()
        words = {name: subject.words for name, subject in reading.subjects.items()}
        self.analysis = plan_analysis(loop, reading.endpoints, words, grounding, self.cohort_plan)

    @property
    def cohort_plan(self) -> CohortPlan | None:
        return self.cohort.plan if self.cohort else None

    @property
    def subjects(self) -> list[Subject]:
        plans: list[Planned[Any] | None] = [self.cohort, *self.criteria.values()]
        return [*(one.subject for one in plans if one), *self.analysis.subjects.values()]

    def whole(self) -> tuple[CohortPlan, EligibilityPlan]:
        """With every choice that was made, once nothing is open."""
        assert self.cohort
        criteria = tuple(_with_choices(self.criteria[one.id]) for one in self.reading.criteria)
        return _with_choices(self.cohort), EligibilityPlan(criteria=criteria)

    def plans_so_far(self) -> PlansSoFar | None:
        if not self.cohort or not self.cohort.plan:
            return None
        asked = (one for subject in (*self.reading.subjects.values(), *self.subjects) for one in subject.questions)
        # That a plan leaves nobody does not unsettle it, and its matches may show why.
        asking = {one.about for one in asked if one.topic != "empty cohort"}
        criteria = (self.criteria[one.id] for one in self.reading.criteria if one.id not in asking)
        outcomes = (one for one in self.analysis.plan.outcomes if one.outcome.id not in asking)
        return PlansSoFar(
            lists=self.reading.used_lists,
            grounding=self._grounding,
            cohort=_with_choices(self.cohort),
            is_cohort_open=self.cohort.subject.about in asking,
            eligibility=EligibilityPlan(criteria=tuple(_with_choices(one) for one in criteria if one.plan)),
            analysis=AnalysisPlan(outcomes=tuple(outcomes)),
        )

    def _plan_cohort(self) -> Planned[CohortPlan] | None:
        reading, design = self.reading, self.reading.time_zero
        if not reading.has_design or not design:
            return None

        def plan(subject: Subject) -> CohortPlan:
            cohort = plan_cohort(subject, reading.all_arms, design, self._grounding)
            return with_provided(subject, cohort, self._grounding)

        words = "\n".join(subject.words for name, subject in reading.subjects.items() if name in reading.arms)
        return planned(Subject(self._loop, "Cohort", "arms", words), plan)

    def _plan_criteria(self) -> dict[str, Planned[CriterionPlan]]:
        def plan(name: str, criterion: Criterion) -> Planned[CriterionPlan]:
            return planned(
                Subject(self._loop, "Eligibility", name, self.reading.subjects[name].words),
                partial(plan_criterion, criterion=criterion, grounding=self._grounding, cohort=self.cohort_plan),
            )

        plans = {one.id: plan(one.id, one) for one in self.reading.criteria}
        # The first reading of an undecided criterion stands in, so that its later questions come in this round.
        for name, readings in self.reading.alternatives.items():
            for answer, criterion in readings.items():
                attempt = plan(name, criterion)
                plans.setdefault(name, attempt).alternatives |= {answer: attempt.plan} if attempt.plan else {}
        return plans

    def _gate_time_zero(self) -> None:
        """Only a criterion's side and meaning count here, so that rewording or moving one builds no new cohort."""
        design = self.reading.time_zero
        if not (self.cohort and self.cohort.plan and isinstance(design, AtEvent) and design.which == "first_eligible"):
            return
        plans = (one.plan for one in self.criteria.values() if one.plan and one.plan.rule)
        bare = (one.model_copy(update={"id": one.id[0], "text": "", "choices": ()}) for one in plans)
        self.cohort.plan = self.cohort.plan.model_copy(update={"gates": tuple(sorted(bare, key=digest))})
