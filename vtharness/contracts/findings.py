"""What the analysis found. It holds counts and estimates, and no patient."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract, is_unsaid
from vtharness.contracts.estimates import Design, Diagnostic, Effects, Estimate, Pair, Power

PRIMARY = "primary"

Reason = Literal[
    "outcome", "death", "switching", "stopping", "discharge", "ICU discharge", "horizon", "end of observation"
]


class Contrasted(Contract):
    """An arm against the reference, among all eligible patients or in a subgroup."""

    arm: str
    comparator: str
    subgroup: str | None = None


class Balanced(Contrasted):
    variant: str = PRIMARY
    design: Design


class Compared(Contrasted):
    variant: str
    outcome_id: str
    is_control: bool = Field(default=False, description="The outcome is a negative control")
    has_own_design: bool = Field(default=False, description="Matched or stratified again, without prior outcomes")
    power: Power
    diagnostics: tuple[Diagnostic, ...] = Field(description="The design's and the outcome's")
    effects: Effects | None = Field(description="None while estimates are hidden")

    @property
    def failed(self) -> tuple[Diagnostic, ...]:
        return tuple(one for one in self.diagnostics if not one.passed)


def controls_of(one: Compared, comparisons: Sequence[Compared]) -> list[Compared]:
    alike = (one.variant, one.arm, one.subgroup)
    return [each for each in comparisons if each.is_control and (each.variant, each.arm, each.subgroup) == alike]


class Ended(Contract):
    """How many eligible patients' follow-up ended for one reason."""

    variant: str
    outcome_id: str
    arm: str
    reason: Reason | Literal["outcome unknown", "prior outcome"]
    at_risk: bool = Field(description="False if it ended before risk started, or the outcome is unknown or came before")
    part: str | None = Field(default=None, exclude_if=is_unsaid, description="Of a composite: which was the event")
    n_patients: int


class Headline(Contrasted):
    """The one figure that stands for a comparison: the adjusted ratio if there is one, else the crude."""

    outcome_id: str
    analysis: Literal["crude", "adjusted"]
    measure: Literal["hazard_ratio", "risk_ratio"]
    estimate: Estimate
    n_patients: Pair[int]
    n_events: Pair[int]
    failed: tuple[Diagnostic, ...]


class Findings(Contract):
    designs: tuple[Balanced, ...] = ()
    comparisons: tuple[Compared, ...] = ()
    endings: tuple[Ended, ...] = ()
    hidden: bool = Field(default=False, description="The study is blind, and this revision is not approved")

    def headlines(self, outcome_id: str) -> tuple[Headline, ...]:
        """In all eligible patients, one for each arm but the reference."""
        found = []
        for one in self.comparisons:
            if one.effects and (one.variant, one.outcome_id, one.subgroup) == (PRIMARY, outcome_id, None):
                best = one.effects.main
                found.append(
                    Headline(
                        arm=one.arm,
                        comparator=one.comparator,
                        outcome_id=outcome_id,
                        analysis="adjusted" if one.effects.adjusted else "crude",
                        measure=best.measure,
                        estimate=best.ratio,
                        n_patients=Pair(
                            treated=best.arms.treated.n_patients, comparator=best.arms.comparator.n_patients
                        ),
                        n_events=Pair(treated=best.arms.treated.n_events, comparator=best.arms.comparator.n_events),
                        failed=one.failed,
                    )
                )
        return tuple(found)

    def design_of(self, one: Compared) -> Design:
        """A variant that only follows patients otherwise has the primary design."""
        alike = {each.variant: each for each in self.designs if (each.arm, each.subgroup) == (one.arm, one.subgroup)}
        return (alike.get(one.variant) or alike[PRIMARY]).design

    def blinded(self) -> "Findings":
        comparisons = tuple(one.model_copy(update={"effects": None}) for one in self.comparisons)
        return Findings(designs=self.designs, comparisons=comparisons, hidden=True)


class Scenario(Contract):
    """The study with one decision taken otherwise."""

    kind: Literal["as planned", "criterion dropped", "other answer", "other policy"]
    about: str = ""
    change: str = Field(description="In words")
    eligible: dict[str, int] = Field(default={}, description="By arm")
    headlines: tuple[Headline, ...] = Field(default=(), description="Of the primary outcome; none while hidden")
    not_computed: str | None = None


class Sensitivity(Contract):
    scenarios: tuple[Scenario, ...] = Field(description="The first is the study as planned")
    hidden: bool = False
