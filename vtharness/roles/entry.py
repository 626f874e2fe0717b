"""What an event must make true to be time zero. It is planned as a criterion is."""

from vtharness.contracts.grounding import Grounding
from vtharness.contracts.plans import CohortPlan, CriterionPlan
from vtharness.contracts.protocol import AtEvent
from vtharness.roles.eligibility import settled
from vtharness.roles.loop import Subject


def with_provided(subject: Subject, cohort: CohortPlan, grounding: Grounding) -> CohortPlan:
    design = cohort.time_zero
    if not isinstance(design, AtEvent) or not design.provided:
        return cohort
    fields = settled(subject.regarding("time_zero", design.text), design.provided, grounding, cohort)
    return cohort.model_copy(
        update={
            "time_zero": design.model_copy(update={"provided": fields["rule"]}),
            "provided": CriterionPlan(id="I", if_unknown="fail", **fields),
            "choices": tuple(subject.choices),
        }
    )
