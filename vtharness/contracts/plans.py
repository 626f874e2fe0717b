"""The contracts of the three roles that choose. A plan holds all that the compiler needs, and each choice's origin."""

from typing import Annotated, Literal

from pydantic import Field

from vtharness.contracts.base import Contract, find, is_unsaid
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import DEVIATIONS, Outcome
from vtharness.contracts.estimates import Contrast, Method
from vtharness.contracts.findings import Reason
from vtharness.contracts.generated import GeneratedPlan
from vtharness.contracts.grounding import Cells, Scale, Selector
from vtharness.contracts.outcome_parts import alternatives
from vtharness.contracts.protocol import Arm, TimeZero
from vtharness.contracts.rules import Events, Record, Truth, Value
from vtharness.contracts.time import Bound, Clock, Duration

Origin = Literal["protocol", "skill", "default", "model", "answer", "learned"]

# How the topic of a choice begins, when it gave up an outcome or a covariate.
UNPLANNED = "cannot be computed"

_REASONS: dict[str, Reason] = {
    "death": "death",
    "observation_period": "end of observation",
    "last_discharge": "end of observation",
    "last_visit": "end of observation",
    "discharge": "discharge",
    "icu_discharge": "ICU discharge",
    "stopping": "stopping",
    "switching": "switching",
}
# A rule can read these without naming them: a stay for its window, a weight for a formula.
_IMPLIED = ("encounter", "measurement")


class Choice(Contract):
    topic: str
    value: str
    origin: Origin


class Feed(Contract):
    """The rows of one binding that stand for a concept."""

    binding: str
    selector: Selector
    scale: Scale | None = None
    cells: Cells = Field(default=Cells(), exclude_if=lambda cells: cells == Cells())


class Supply(Contract):
    """Where a concept comes from, when it is asked for as these records."""

    concept: Concept
    records: tuple[Record, ...] = ()
    feeds: tuple[Feed, ...]
    scale: Scale | None = Field(default=None, description="For the units that the protocol uses")


class Plan(Contract):
    supplies: tuple[Supply, ...] = ()
    persons: tuple[str, ...] = Field(default=(), description="The bindings that give age and sex")
    periods: tuple[str, ...] = Field(default=(), description="The bindings that give observation periods")
    choices: tuple[Choice, ...] = ()

    def supplies_of(self, events: Events) -> list[Supply]:
        return [
            supply
            for supply in self.supplies
            if supply.concept in events.concepts
            and (supply.concept.domain != "drug" or supply.records == events.records)
        ]

    def feeds_of(self, events: Events) -> list[Feed]:
        return [feed for supply in self.supplies_of(events) for feed in supply.feeds]

    @property
    def bindings(self) -> list[str]:
        fed = [feed.binding for supply in self.supplies for feed in supply.feeds]
        return list(dict.fromkeys([*fed, *self.persons, *self.periods]))


class RulePlan(Plan):
    id: str
    text: str = ""
    unlinked_by_time: bool = Field(default=False, description="A row that names no admission joins one by its time")


class CriterionPlan(RulePlan):
    rule: Truth | None = Field(description="None when the criterion is waived")
    if_unknown: Literal["pass", "fail"]


class CohortPlan(Plan):
    arms: tuple[Arm, ...]
    time_zero: TimeZero
    clock: Clock
    traits: dict[str, str] = Field(default={}, description="The option taken, for the whole study, in each trait")
    provided: CriterionPlan | None = Field(
        default=None, exclude_if=is_unsaid, description="What an event must make true to be time zero"
    )
    gates: tuple[CriterionPlan, ...] = Field(
        default=(), exclude_if=is_unsaid, description="The criteria, where time zero is the first event that passes"
    )

    @property
    def bindings(self) -> list[str]:
        judged = [name for plan in (self.provided, *self.gates) if plan for name in plan.bindings]
        return list(dict.fromkeys([*super().bindings, *judged]))

    @property
    def arm_names(self) -> list[str]:
        return [arm.name for arm in self.arms]


class EligibilityPlan(Contract):
    criteria: tuple[CriterionPlan, ...] = Field(description="In the order of attrition")


class CovariatePlan(RulePlan):
    """Its `text` is its name. A subgroup, and an outcome with no onset, are measured in the same way."""

    rule: Annotated[Truth | Value, Field(discriminator="kind")] | None = Field(description="None is the calendar year")


class OnsetPlan(RulePlan):
    """The first moment, from the start of risk on, at which the rule is true."""

    rule: Truth
    start: Bound

    def of_part(self, part: Truth) -> "OnsetPlan":
        """Without the other parts' rows, so that it is the same plan in every outcome that has the part."""
        unused = {one for one in find(self.rule, Concept) if one.domain not in _IMPLIED} - set(find(part, Concept))
        supplies = tuple(one for one in self.supplies if one.concept not in unused)
        return self.model_copy(update={"rule": part, "supplies": supplies})


class EndingPlan(Plan):
    """One moment for each patient at which follow-up can end."""

    at: Literal[
        "death",
        "observation_period",
        "last_discharge",
        "last_visit",
        "discharge",
        "icu_discharge",
        "stopping",
        "switching",
    ]
    plus: Duration | None = Field(default=None, description="The grace period, or how long after the last discharge")
    arms: tuple[Arm, ...] = ()
    gap: Duration | None = Field(default=None, exclude_if=is_unsaid, description="For stopping. None is `plus`")
    stockpiling: bool = Field(default=False, exclude_if=is_unsaid)

    @property
    def reason(self) -> Reason:
        return _REASONS[self.at]


class OutcomePlan(Contract):
    outcome: Outcome = Field(description="With every default filled in")
    found_by: OnsetPlan | CovariatePlan
    endings: tuple[EndingPlan, ...]
    if_dead: Literal["absent", "present", "unknown"] | None = Field(
        default=None, description="An outcome with no onset, in a patient who dies first. None leaves it to the rule"
    )
    parts: tuple[str, ...] = Field(default=(), exclude_if=is_unsaid, description="Of a composite: their names")
    provided: CovariatePlan | None = Field(
        default=None, exclude_if=is_unsaid, description="What must hold beside the part that dates it"
    )
    had_before: tuple[CovariatePlan, ...] = Field(
        default=(), exclude_if=is_unsaid, description="Any of these leaves a patient out of this outcome"
    )
    choices: tuple[Choice, ...] = ()

    @property
    def supplies(self) -> list[Supply]:
        return find([self.found_by.supplies, self.provided.supplies if self.provided else ()], Supply)

    @property
    def details(self) -> list[OnsetPlan | CovariatePlan]:
        """What is read besides `found_by` and the endings: each part, then `provided`, then `had_before`."""
        parts = []
        if self.parts and isinstance(self.found_by, OnsetPlan):
            parts = [self.found_by.of_part(one) for one in alternatives(self.found_by.rule)]
        return [*parts, *([self.provided] if self.provided else []), *self.had_before]


class AnalysisPlan(Contract):
    """With no variant, no estimate is made."""

    outcomes: tuple[OutcomePlan, ...] = ()
    primary_id: str | None = Field(default=None, description="None if the primary outcome is not computed")
    covariates: tuple[CovariatePlan, ...] = ()
    subgroups: tuple[CovariatePlan, ...] = ()
    generated: GeneratedPlan | None = Field(default=None, exclude_if=is_unsaid)
    variants: dict[str, Method] = Field(default={}, description="`primary` first")
    choices: tuple[Choice, ...] = ()

    @property
    def plans(self) -> list[Plan]:
        of_outcomes = [plan for one in self.outcomes for plan in (one.found_by, *one.endings, *one.details)]
        return [*of_outcomes, *self.covariates, *self.subgroups]

    @property
    def primary(self) -> OutcomePlan | None:
        return next((one for one in self.outcomes if one.outcome.id == self.primary_id), None)

    def endings_in(self, variant: str, outcome: OutcomePlan) -> list[EndingPlan]:
        """Beside another contrast, intention to treat is not censored for leaving the strategy."""
        ignores = len(self.variants) > 1 and self.variants[variant].contrast == "intention_to_treat"
        return [one for one in outcome.endings if not (ignores and one.at in DEVIATIONS)]

    def contrast_of(self, variant: str, outcome: OutcomePlan) -> Contrast:
        """One outcome may be followed on treatment while the others are not."""
        contrast = self.variants[variant].contrast
        is_censored = any(one.at in DEVIATIONS for one in self.endings_in(variant, outcome))
        return "as_treated" if contrast == "intention_to_treat" and is_censored else contrast
