"""The contracts of the three roles that choose. A plan holds all that the compiler needs, and each choice's origin."""

from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Scale, Selector
from vtharness.contracts.protocol import Analysis, Arm, Outcome, TimeZero
from vtharness.contracts.rules import Events, Record, Truth
from vtharness.contracts.time import Clock

Origin = Literal["protocol", "skill", "default", "model", "answer"]


class Choice(Contract):
    topic: str
    value: str
    origin: Origin


class Feed(Contract):
    """The rows of one binding that stand for a concept."""

    binding: str
    selector: Selector
    scale: Scale | None = None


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


class CohortPlan(Plan):
    arms: tuple[Arm, ...]
    time_zero: TimeZero
    clock: Clock
    traits: dict[str, str] = Field(default={}, description="The option taken, for the whole study, in each trait")

    @property
    def arm_names(self) -> list[str]:
        return [arm.name for arm in self.arms]


class CriterionPlan(Plan):
    id: str
    text: str = ""
    rule: Truth | None = Field(description="None when the criterion is waived")
    if_unknown: Literal["pass", "fail"]
    unlinked_by_time: bool = Field(default=False, description="A row that names no admission joins one by its time")


class EligibilityPlan(Contract):
    criteria: tuple[CriterionPlan, ...] = Field(description="In the order of attrition")


class OutcomePlan(Plan):
    outcome: Outcome


class AnalysisPlan(Contract):
    outcomes: tuple[OutcomePlan, ...]
    analysis: Analysis
    choices: tuple[Choice, ...] = ()
