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
    calibrated: Estimate | None = Field(default=None, exclude_if=is_unsaid)
    n_patients: Pair[int]
    n_events: Pair[int]
    failed: tuple[Diagnostic, ...]


def _headline(one: Compared, effects: Effects) -> Headline:
    treated, comparator = effects.main.arms.treated, effects.main.arms.comparator
    return Headline(
        arm=one.arm,
        comparator=one.comparator,
        outcome_id=one.outcome_id,
        analysis="adjusted" if effects.adjusted else "crude",
        measure=effects.main.measure,
        estimate=effects.main.ratio,
        calibrated=effects.calibration.estimate if effects.calibration else None,
        n_patients=Pair(treated=treated.n_patients, comparator=comparator.n_patients),
        n_events=Pair(treated=treated.n_events, comparator=comparator.n_events),
        failed=one.failed,
    )


class Findings(Contract):
    primary_id: str | None = Field(default=None, exclude_if=is_unsaid)
    designs: tuple[Balanced, ...] = ()
    comparisons: tuple[Compared, ...] = ()
    endings: tuple[Ended, ...] = ()
    hidden: bool = Field(default=False, description="The study is blind, and this revision is not approved")

    @property
    def named(self) -> list[str]:
        """The named variants. Only they have designs of their own."""
        return list(dict.fromkeys(one.variant for one in self.designs if one.variant != PRIMARY))

    def without_named(self) -> "Findings":
        named, parts = self.named, {part: cells for part, cells in self if isinstance(cells, tuple)}
        return self.model_copy(
            update={part: tuple(one for one in cells if one.variant not in named) for part, cells in parts.items()}
        )

    def eligible(self, variant: str) -> dict[str, int]:
        """By arm."""
        pairs = [one for one in self.designs if (one.variant, one.subgroup) == (variant, None)]
        treated = {one.arm: one.design.n_before.treated for one in pairs}
        return treated | {one.comparator: one.design.n_before.comparator for one in pairs}

    def of(self, outcome_id: str, variant: str = PRIMARY) -> list[Compared]:
        """In all eligible patients, one for each arm but the reference."""
        return [
            one
            for one in self.comparisons
            if (one.variant, one.outcome_id, one.subgroup) == (variant, outcome_id, None)
        ]

    def headlines(self, outcome_id: str, variant: str = PRIMARY) -> tuple[Headline, ...]:
        return tuple(_headline(one, one.effects) for one in self.of(outcome_id, variant) if one.effects)

    def design_of(self, one: Compared) -> Design:
        """A variant that only follows patients otherwise has the primary design."""
        alike = {each.variant: each for each in self.designs if (each.arm, each.subgroup) == (one.arm, one.subgroup)}
        return (alike.get(one.variant) or alike[PRIMARY]).design

    def blinded(self) -> "Findings":
        comparisons = tuple(one.model_copy(update={"effects": None}) for one in self.comparisons)
        return Findings(primary_id=self.primary_id, designs=self.designs, comparisons=comparisons, hidden=True)


class Scenario(Contract):
    """The study with one decision taken otherwise."""

    kind: Literal["as planned", "criterion dropped", "other answer", "other policy", "other preparation", "variant"]
    about: str = ""
    change: str = Field(description="In words")
    eligible: dict[str, int] = Field(default={}, description="By arm")
    headlines: tuple[Headline, ...] = Field(default=(), description="Of the primary outcome; none while hidden")
    not_computed: str | None = None

    @property
    def events(self) -> dict[str, tuple[int, int]]:
        """By arm: patients with the primary outcome, and those who were followed."""
        treated = {one.arm: (one.n_events.treated, one.n_patients.treated) for one in self.headlines}
        others = {one.comparator: (one.n_events.comparator, one.n_patients.comparator) for one in self.headlines}
        return treated | others


class Sensitivity(Contract):
    scenarios: tuple[Scenario, ...] = Field(description="The first is the study as planned")
    hidden: bool = False
