"""How a pair of arms is compared, and what came of it. Counts are exact: whoever shares them hides the small ones."""

from typing import Generic, Literal, Self, TypeVar

from pydantic import Field, model_validator

from vtharness.contracts.base import Contract, is_unsaid

T = TypeVar("T")

Model = Literal["cox", "kaplan_meier", "logistic"]
Adjustment = Literal["none", "regression", "weighting", "overlap", "matching", "strata"]
Contrast = Literal["intention_to_treat", "as_treated", "per_protocol"]
DiagnosticName = Literal["balance", "equipoise", "effective_sample_size", "minimum_detectable_ratio"]


class Limits(Contract):
    """Two points between 0 and 1: the 1st and 99th percentiles are 0.01 and 0.99."""

    lower: float = Field(ge=0, le=1)
    upper: float = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.lower >= self.upper:
            raise ValueError(f"the lower limit, {self.lower:g}, must be below the upper one, {self.upper:g}")
        return self


class Trim(Limits):
    """Patients whose propensity score is outside these limits are left out."""

    by: Literal["score", "percentile"] = "score"


class Method(Contract):
    model: Model = "cox"
    adjustment: Adjustment = "none"
    estimand: Literal["ate", "att"] = Field(default="ate", description="Of weighting and of strata")
    ties: Literal["efron", "breslow"] = "efron"
    contrast: Contrast = "intention_to_treat"
    splines: bool = Field(default=False, description="For continuous covariates in the propensity model")
    trim: Trim | None = None
    truncate: Limits | None = Field(default=None, description="The percentiles at which weights are capped")
    caliper: float = Field(default=0.2, gt=0, description="In standard deviations on the caliper's scale")
    ratio: int = Field(default=1, ge=1, description="The most comparators matched to one treated patient")
    strata: int = Field(default=5, ge=2)
    missing: Literal["indicator", "complete_case"] = "indicator"
    death: Literal["competing", "censored"] = "competing"
    penalty: Literal["l1"] | None = Field(default=None, description="Of the propensity model")
    folds: int = Field(default=10, ge=2, description="Of the cross-validation that sets the penalty")
    caliper_scale: Literal["logit", "score"] = "logit"
    conditional: bool | None = Field(
        default=None, description="Whether the Cox model is fitted within matched sets or strata. None: within strata"
    )
    calibrate: bool = Field(default=False, description="By the negative controls")

    @property
    def has_groups(self) -> bool:
        return self.adjustment in ("matching", "strata")

    @property
    def is_conditional(self) -> bool:
        return self.has_groups and (self.adjustment == "strata" if self.conditional is None else self.conditional)


class Pair(Contract, Generic[T]):
    treated: T
    comparator: T


class Diagnostic(Contract):
    name: DiagnosticName
    value: float | None = Field(description="None if it cannot be computed, which fails")
    threshold: float
    passes_if: Literal["at_most", "at_least"]
    passed: bool


class Moments(Contract):
    """The mean of a binary covariate is a proportion."""

    mean: float
    sd: float


class Balance(Contract):
    """A row of Table 1, over the patients who have a value. An arm in which nobody has one has no moments."""

    name: str
    binary: bool
    n_missing: Pair[int]
    n_true: Pair[int] | None = Field(description="Of a binary covariate, before adjustment")
    before: Pair[Moments | None]
    after: Pair[Moments | None] | None = Field(description="None if no patients were weighted, matched or stratified")
    smd_before: float | None
    smd_after: float | None
    missing_smd_before: float | None = Field(default=None, description="Of being missing, if any value is")
    missing_smd_after: float | None = None


class GeneratedRow(Contract):
    """A generated covariate's means, which for a measurement's value are over the patients who have one."""

    name: str
    binary: bool
    n_patients: Pair[int] = Field(description="Who have it")
    before: Pair[float | None]
    after: Pair[float | None] | None = Field(description="None if no patients were weighted, matched or stratified")
    smd_before: float | None = Field(description="None if the arms share no value")
    smd_after: float | None = Field(description="The same as before, if nothing was adjusted")


class GeneratedBalance(Contract):
    by_family: dict[str, int] = Field(description="How many covariates each gave, without the rare ones")
    n_rare: int
    rows: tuple[GeneratedRow, ...] = Field(description="The largest difference that remains comes first")


class Term(Contract):
    name: str
    value: float
    n_patients: int = Field(description="Who have it, or who lack it if they are fewer")


class Lasso(Contract):
    penalty: float = Field(description="What multiplies the sum of absolute coefficients, against the log-likelihood")
    folds: int
    n_offered: int
    kept: tuple[Term, ...] = Field(description="With their coefficients, the largest first")
    deciding: tuple[Term, ...] = Field(description="With their correlations with the arm, which exceed 0.5")


class Dropped(Contract):
    """A term that a model does without."""

    name: str
    reason: str


class LeftOut(Contract):
    reason: Literal["incomplete", "no_counterpart", "trimmed", "unmatched"]
    n_patients: Pair[int]


class Histogram(Contract):
    """Patients per bin, before adjustment. There is one more edge than bins."""

    edges: tuple[float, ...]
    counts: Pair[tuple[int, ...]]


class Scores(Contract):
    propensity: Histogram
    preference: Histogram
    auc: float
    equipoise: float = Field(description="The share of patients with a preference score from 0.3 to 0.7")
    n_parameters: int
    log_likelihood: float


class WeightSummary(Contract):
    """Over the patients who are kept. The extremes are single patients' values."""

    mean: float
    minimum: float
    maximum: float
    n_truncated: int = 0


class Design(Contract):
    """All that can be known without an outcome."""

    n_before: Pair[int]
    n_after: Pair[int]
    left_out: tuple[LeftOut, ...] = ()
    effective_size: Pair[float] | None = None
    balance: tuple[Balance, ...] = ()
    generated: GeneratedBalance | None = Field(default=None, exclude_if=is_unsaid)
    scores: Scores | None = None
    lasso: Lasso | None = Field(default=None, exclude_if=is_unsaid)
    weights: WeightSummary | None = None
    dropped: tuple[Dropped, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    notes: tuple[str, ...] = Field(default=(), description="Sentences for the reader. They hold no counts")
    not_estimable: str | None = Field(default=None, description="Why no adjusted estimate can be made")


class Power(Contract):
    """Of one outcome. It tells nothing of either arm's events, so it may be shown while estimates are hidden."""

    n_patients: int
    n_events: int
    diagnostic: Diagnostic


class Estimate(Contract):
    """A value with its 95% interval, or the reason that there is none."""

    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    standard_error: float | None = Field(default=None, description="Of the logarithm, for a ratio")
    not_estimable: str | None = None


class EValue(Contract):
    of: Literal["hazard_ratio", "risk_ratio"]
    estimate: float
    limit: float = Field(description="For the confidence limit nearer to 1. It is 1 if the interval holds 1")


class Curve(Contract):
    """Cumulative risk as a step function. It ends where the arm's follow-up does."""

    days: tuple[float, ...]
    risk: tuple[float, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]


class AtRisk(Contract):
    day: float
    n_patients: int


class ArmResult(Contract):
    """Counts are unweighted, and of the patients in this analysis."""

    n_patients: int
    n_events: int
    n_competing: int
    n_deviated: int = Field(default=0, description="Censored for leaving the strategy")
    person_days: float
    risk: Estimate
    competing_risk: Estimate | None = None
    curve: Curve | None = None
    at_risk: tuple[AtRisk, ...] = ()


class Comparison(Contract):
    """A measure that the model does not give is None."""

    arms: Pair[ArmResult]
    risk_day: float | None = Field(description="The day on which risks are taken")
    hazard_ratio: Estimate | None = None
    odds_ratio: Estimate | None = None
    risk_difference: Estimate
    risk_ratio: Estimate
    e_value: EValue | None = None
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[str, ...] = Field(default=(), description="Sentences for the reader. They hold no counts")

    @property
    def measure(self) -> Literal["hazard_ratio", "risk_ratio"]:
        """The ratio that stands for it."""
        return "hazard_ratio" if self.hazard_ratio else "risk_ratio"

    @property
    def ratio(self) -> Estimate:
        return self.hazard_ratio or self.risk_ratio


class SystematicError(Contract):
    """The normal distribution of bias in the logarithm of a ratio."""

    mean: float
    sd: float = Field(ge=0)


class Calibration(Contract):
    """Of the ratio that stands for a comparison."""

    measure: Literal["hazard_ratio", "risk_ratio"]
    n_controls: int
    n_estimable: int
    error: SystematicError | None = Field(description="None if too few controls are estimable")
    estimate: Estimate
    p_value: float | None = None


class Effects(Contract):
    """Of one outcome in one pair of arms."""

    crude: Comparison
    adjusted: Comparison | None = Field(description="None without covariates or without an adjustment")
    power: Power
    calibration: Calibration | None = Field(default=None, exclude_if=is_unsaid)

    @property
    def main(self) -> Comparison:
        return self.adjusted or self.crude
