"""What a protocol says of outcomes, follow-up and the analysis."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from vtharness.contracts import rules
from vtharness.contracts.base import Contract, is_unsaid
from vtharness.contracts.estimates import Adjustment, Limits, Model, Trim
from vtharness.contracts.estimates import Contrast as Contrast
from vtharness.contracts.generated import Generated
from vtharness.contracts.time import Bound, Duration, Window

OutcomeRole = Literal["primary", "secondary", "negative_control"]
AFTER_TIME_ZERO = Bound(inclusive=False)
FROM_DAY_0, FROM_DAY_1 = (Bound(offset=Duration(amount=day, unit="days"), inclusive=True) for day in (0, 1))
DEVIATIONS = ("stopping", "switching")


class Censoring(Contract):
    """Ends follow-up. The stays are those that cover time zero, and switching is the first event of another arm."""

    at: Literal["discharge", "icu_discharge", "stopping", "switching"]
    grace: Duration | None = Field(default=None, description="For stopping: time at risk after the supply ends")
    gap: Duration | None = Field(
        default=None, exclude_if=is_unsaid, description="For stopping: the longest break in use. None is the grace"
    )
    stockpiling: bool = Field(default=False, exclude_if=is_unsaid, description="For stopping, as in an era")
    competes: bool = Field(default=False, description="For a discharge: the outcome cannot happen after it")

    @model_validator(mode="after")
    def _only_stopping_has_a_grace(self) -> Self:
        if self.grace and (self.at != "stopping" or self.grace.amount < 0):
            raise ValueError("only stopping has a grace period, and it is zero or longer")
        if (self.gap or self.stockpiling) and (self.at != "stopping" or (self.gap and self.gap.amount < 0)):
            raise ValueError("only stopping has a gap, which is zero or longer, or stockpiling")
        if self.competes and self.at in DEVIATIONS:
            raise ValueError("only a discharge competes with an outcome")
        return self


class RiskWindow(Contract):
    """Death and the end of observation always end it."""

    start: Bound | None = Field(default=None, description="None starts after time zero")
    horizon: Duration | None = Field(default=None, description="From time zero. None follows until observation ends")
    censoring: tuple[Censoring, ...] = ()

    @model_validator(mode="after")
    def _lies_after_time_zero(self) -> Self:
        lag = self.start.offset.rough_minutes if self.start and self.start.offset else 0
        if lag < 0 or (self.start and self.start.anchor != "time_zero"):
            raise ValueError("risk starts at time zero, or a fixed time after it")
        if self.horizon and (self.horizon.amount <= 0 or self.horizon.rough_minutes < lag):
            raise ValueError("the horizon lies after time zero and after the start of risk")
        if len({one.at for one in self.censoring}) < len(self.censoring):
            raise ValueError("a censoring event stands twice")
        return self

    @property
    def is_in_hours(self) -> bool:
        """Otherwise follow-up is counted in calendar days."""
        return any(one and one.is_elapsed for one in (self.horizon, self.start and self.start.offset))


def is_late(start: Bound | None) -> bool:
    """Whether some time after time zero is not at risk. From day 1 on, none is."""
    return bool(start and start.offset and start.offset.amount > 0 and start != FROM_DAY_1)


def deviations_in(window: RiskWindow | None) -> set[str]:
    return {one.at for one in (window.censoring if window else ()) if one.at in DEVIATIONS}


class Outcome(RiskWindow):
    id: str = Field(pattern=r"^O[1-9][0-9]*$")
    text: str = ""
    role: OutcomeRole | None = None
    rule: rules.Truth = Field(description="Events with no window of their own are those in the risk window")
    binary: bool = Field(default=False, description="Had it or not, whatever the time")
    dated_by: int | None = Field(
        default=None,
        ge=0,
        exclude_if=lambda cell: cell is None,
        description="Of parts that must all hold: the place, from 0, of the one that dates it",
    )
    prior: Window | None = Field(
        default=None, exclude_if=is_unsaid, description="Who had it in this window is left out of this outcome alone"
    )

    @model_validator(mode="after")
    def _is_dated_by_a_part(self) -> Self:
        _check_dating(self.rule, self.dated_by)
        return self


def _check_dating(rule: rules.Truth | None, place: int | None) -> None:
    if place is not None and not (isinstance(rule, rules.AllOf) and place < len(rule.rules)):
        raise ValueError("an outcome is dated by one of several parts that must all hold")


def has_onset(rule: rules.Truth) -> bool:
    """Whether the rule comes true at a moment and stays so. Any other can only be a binary outcome."""
    match rule:
        case rules.Exists(events=rules.Events(window=Window(holds="end") as window)):
            return _reaches_past_time_zero(window)
        case rules.Exists() | rules.Change() | rules.Results(quantifier="any"):
            return _can_begin(rule.events)
        case rules.Compare(value=rules.Count() as count, test=(rules.Range(lower=rules.Limit() as least, upper=None),)):
            needs_one = least.value > 0 or (least.value == 0 and not least.inclusive)
            return needs_one and count.of in (None, "moments", "days") and _can_begin(count.events)
        case rules.AnyOf() | rules.AllOf() | rules.AtLeast():
            return all(map(has_onset, rule.rules))
    return False


def _can_begin(events: rules.Events) -> bool:
    """An event that only overlaps its window may have begun before risk did."""
    return not events.window or (not events.window.holds and _reaches_past_time_zero(events.window))


def _reaches_past_time_zero(window: Window) -> bool:
    end = window.end
    return not end or end.anchor != "time_zero" or bool(end.offset and end.offset.amount > 0)


class CalendarYear(Contract):
    """Of time zero."""

    kind: Literal["calendar_year"] = "calendar_year"


class Category(Contract):
    """A fact of the person with no order. Each of its values is one binary covariate."""

    kind: Literal["category"] = "category"
    of: Literal["race"]


Trait = Annotated[rules.Truth | rules.Value | CalendarYear | Category, Field(discriminator="kind")]


class Covariate(Contract):
    """A truth is a binary covariate, and a value a continuous one. Events with no window are any before time zero."""

    name: str = Field(min_length=1)
    rule: Trait


class Subgroup(Contract):
    name: str = Field(min_length=1)
    rule: rules.Truth


class Analysis(Contract):
    """Only what is stated. The fields of the method mean what they do in `Method`."""

    text: str = ""
    model: Model | None = None
    adjustment: Adjustment | None = None
    estimand: Literal["ate", "att"] | None = None
    ties: Literal["efron", "breslow"] | None = None
    splines: bool | None = None
    trim: Trim | None = None
    truncate: Limits | None = None
    caliper: float | None = Field(default=None, gt=0)
    ratio: int | None = Field(default=None, ge=1)
    strata: int | None = Field(default=None, ge=2)
    missing: Literal["indicator", "complete_case"] | None = None
    death: Literal["competing", "censored"] | None = None
    penalty: Literal["l1"] | None = Field(default=None, exclude_if=is_unsaid)
    folds: int | None = Field(default=None, ge=2, exclude_if=is_unsaid)
    caliper_scale: Literal["logit", "score"] | None = Field(default=None, exclude_if=is_unsaid)
    conditional: bool | None = Field(default=None, exclude_if=lambda cell: cell is None)
    calibrate: bool | None = Field(default=None, exclude_if=lambda cell: cell is None)
    generated: Generated | None = Field(default=None, exclude_if=is_unsaid)
    contrasts: tuple[Contrast, ...] = Field(default=(), description="The first is the primary one")
    covariates: tuple[Covariate, ...] = ()
    subgroups: tuple[Subgroup, ...] = ()
    not_followed: tuple[str, ...] = Field(default=(), description="Passages for whose sake no estimate is made")

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for parts in (self.covariates, self.subgroups):
            names = [one.name.casefold() for one in parts]
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f'"{repeated[0]}" stands twice')
        return self


class OwnHorizon(Contract):
    outcome: str = Field(description="As the passage names it")
    horizon: Duration


class AnalysisReading(Analysis):
    """One passage."""

    implied: tuple[str, ...] = Field(default=(), description="Fields that yield to what another passage states")
    secondary: tuple[Contrast, ...] = Field(default=(), description="Those of its contrasts that are not primary")
    set_aside: tuple[str, ...] = Field(default=(), description="Its words that an answer left unread")
    look_back: Window | None = Field(default=None, description="For the covariates that have no window of their own")
    follow_up: RiskWindow | None = None
    outcomes: tuple[str, ...] = Field(default=(), description="What it speaks of as outcomes. Each must be one")
    risks_at: tuple[Duration, ...] = Field(default=(), description="Each must be some outcome's horizon")
    horizons: tuple[OwnHorizon, ...] = Field(default=(), exclude_if=is_unsaid)
    prior: Window | None = Field(default=None, exclude_if=is_unsaid, description="Of every outcome that has none")
    stopping: Censoring | None = Field(default=None, exclude_if=is_unsaid, description="For wherever it censors")
    notes: tuple[str, ...] = Field(default=(), exclude_if=is_unsaid, description="What is not followed to the letter")


class OutcomeReading(RiskWindow):
    """One passage. With no rule, it only says how patients are followed."""

    role: OutcomeRole | None = None
    rule: rules.Truth | None = None
    binary: bool = False
    dated_by: int | None = Field(default=None, ge=0, exclude_if=lambda cell: cell is None)
    prior: Window | None = Field(default=None, exclude_if=is_unsaid)
    is_open_ended: bool = Field(default=False, description="It names the end of observation, and no horizon")
    ends_at: tuple[str, ...] = Field(default=(), description="Other events that end follow-up. Each must be an outcome")
    analysis: AnalysisReading | None = None

    @model_validator(mode="after")
    def _is_dated_by_a_part(self) -> Self:
        _check_dating(self.rule, self.dated_by)
        return self
